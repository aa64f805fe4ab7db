"""Consultations on generated rule bases, against scoring every completion of the answers on a grid."""

from itertools import product

import numpy as np
import pytest

import fuzzyshell
from fuzzyshell.explaining.outlook import Outlook, Reasoner
from tests.oracles.generate import CATEGORIES, SHAPES, STRAIGHT, RoundGenerator

GRID = [0, 1e-3, 1, 1.99, 2, 3, 3.5, 4, 5, 5.01, 6, 7, 8, 9, 10]
BANDS = '    higher is {}\n    band "Low" below {}\n    band "Middle" below {}\n    band "High" otherwise\n'
# What else a file may hold: knock-outs, caps, a policy that a blank leaves open, and a division by zero.
EXTRAS = [
    "policy\nif colour is known and colour is red then y is {worst}",
    "policy\nif a > 6 then y is {worst}",
    "policy\nif a < 3 or c > 8 then y is at best Middle",
    "policy\nif b > 7 and a > 2 then y is {worst}",
    "let share = choose(a > 5, 1 / c, 1)",
    "output z\n    band no below 1\n    band yes otherwise\nif y > 4 and c > 4 then z += 2",
    "assume a + 1 >= c",
    "output verdict one of Bad, Fair, Good\n    higher is better\n    default Fair\n"
    "if a > 3 then verdict is Good\nif y < 2 or c > 7 then verdict is Bad\n"
    "policy\nif round(a) > y + 5 then verdict is Bad",
    "output fee\nif a > 4 then fee += c",
]


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    """Samples find nearly every question that matters. With only two, the proof must find the others."""
    monkeypatch.setattr("fuzzyshell.explaining.outlook.MOST_SAMPLES", 2)


def rulebase(generator, kind):
    system = generator.system(kind)
    output = system.outputs[0]
    output.default = generator.choice([None, 1, 1])
    output.rules = output.rules[: generator.randint(2, 6)]
    direction, worst = generator.choice([("better", "Low"), ("worse", "High")])
    bands = BANDS.format(direction, generator.randint(1, 4), generator.randint(5, 9))
    head = f"{output.lines[0]}\n"
    extras = "\n".join(generator.sample(EXTRAS, generator.randint(0, 3))).format(worst=worst)
    return system, fuzzyshell.loads(system.text.replace(head, head + bands) + extras)


def consulted(reasoner, record):
    """The inputs that are asked for, and the outlook at the end."""
    encoded, known = reasoner.rules.decide(record).encoded, {}
    while question := (outlook := Outlook(reasoner, dict(known))).question:
        at = reasoner.rules.model.position[question.name]
        assert at not in known
        known[at] = encoded[at]
    return [reasoner.rules.inputs[at] for at in known], outlook


def completions(rules, record, asked, generator, most):
    def values(variable):
        if variable.name in asked:
            return [record[variable.name]]
        return [*(CATEGORIES if variable.categories else GRID), *([None] if variable.optional else [])]

    rows = list(product(*map(values, rules.model.inputs)))
    rows = generator.sample(rows, min(len(rows), most))
    return [record, *(dict(zip(rules.inputs, row, strict=True)) for row in rows)]


def assert_holds(outlook, decision):
    if outlook.refusal:
        assert decision.error and all(each.band is None and each.value is None for each in decision.values())
        return
    assert outlook.knock_outs or not decision.error
    for name, outcome in decision.items():
        output = outlook.model.output[name]
        band, ends, interval_bands = outlook.estimate(output)
        assert outcome.band == band
        assert outcome.interval_bands in (interval_bands, None)
        assert {each.title for each in outlook.policies if each.limits(name)} <= set(outcome.policies)
        if ends:
            assert ends[0] - 1e-9 <= outcome.value <= ends[1] + 1e-9
        if name == "fee" and not outlook.knock_outs:
            assert ends[0] == ends[1]
    fired = {each.rule.span: (each.lower, each.upper) for each in decision.firing}
    if not decision.error:
        assert all(np.allclose(fired[rule.span], ends) for rule, ends in outlook.rules)


def breaks_the_assumption(rules, record):
    return rules.model.assumptions and record["a"] + 1 < (2.5 if record["c"] is None else record["c"])


def check(seed, kind, uncertainty, shapes, systems, most):
    skipped = 0
    for number in range(systems):
        generator = RoundGenerator(f"{seed} {number}", uncertainty, shapes, blanks=number % 3 != 2)
        system, rules = rulebase(generator, kind)
        reasoner = Reasoner(rules)
        for record in generator.records(system, 3):
            record = {name: record[name] for name in rules.inputs}
            asked, outlook = consulted(reasoner, record)
            if len(asked) < len(record):
                skipped += 1
                for other in completions(rules, record, asked, generator, most):
                    if outlook.refusal or not breaks_the_assumption(rules, other):
                        assert_holds(outlook, rules.decide(other))
    return skipped


@pytest.mark.parametrize(("kind", "uncertainty"), [("scorecard", None), ("scorecard", 1), ("tsk", None)])
def test_no_skipped_answer_changes_the_decision(kind, uncertainty):
    assert check(0, kind, uncertainty, SHAPES, systems=3, most=150)


@pytest.mark.slow
@pytest.mark.parametrize("shapes", [STRAIGHT, SHAPES], ids=["straight", "any"])
@pytest.mark.parametrize("uncertainty", [None, 1])
@pytest.mark.parametrize("kind", ["scorecard", "tsk", "mamdani"])
def test_no_skipped_answer_changes_the_decision_in_many_rule_bases(kind, uncertainty, shapes):
    is_slow = kind == "mamdani"
    assert check(1, kind, uncertainty, shapes, systems=5 if is_slow else 20, most=60 if is_slow else 1000)
