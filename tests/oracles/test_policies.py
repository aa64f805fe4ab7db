"""Generated policies against their meaning on paper, through every way to score."""

from datetime import date, timedelta
from fractions import Fraction
from random import Random

import numpy as np
import pyarrow as pa
import pytest

import fuzzyshell
from fuzzyshell.language import format_text, parse, write
from tests.oracles.policies import Policy, completed, rounded


def assert_as_expected(expected, found):
    """`found` has the columns of a scored table."""
    if expected is None:
        assert "Not far too much" in found.pop("error") and set(found.values()) == {None}
        return
    assert {name: found[name] for name in expected.shown} == expected.shown
    assert (found["fee"], found["decision"]) == (expected.fee, expected.decision)
    assert found["bonus"] == pytest.approx(expected.bonus, abs=1e-9)
    support = None if expected.bonus is None else max(expected.supports.values())
    assert found["decision_support"] == pytest.approx(support, abs=1e-9)
    assert (found["error"] is None) == (expected.bonus is not None)


def as_columns(decision):
    outputs = decision["outputs"]
    found = {name: outputs[name]["value"] for name in ("fee", "bonus")} | {"error": decision["error"]}
    category = outputs["decision"]
    return found | decision["shown"] | {"decision": category["band"], "decision_support": category["value"]}


@pytest.mark.parametrize("case", range(6))
def test_one_record_a_batch_and_the_module(case, seed):
    policy = Policy(seed)
    rules, records, module = fuzzyshell.loads(policy.text), policy.draw(60), {"__name__": "exported"}
    exec(fuzzyshell.export(rules, "python"), module)
    batch = rules.infer_many(records)
    for row, record in enumerate(records):
        expected, decision = policy.decide(record), rules.decide(record)
        assert_as_expected(expected, as_columns(decision.to_dict()))
        assert_as_expected(expected, as_columns(module["decide"](record)))
        columns = {name: batch[name].value for name in ("fee", "bonus")} | batch.shown
        columns["decision_support"] = batch["decision"].value
        found = {name: None if np.isnan(values[row]) else values[row] for name, values in columns.items()}
        assert_as_expected(
            expected, found | {"decision": batch["decision"].band[row], "error": batch.errors.get(row)}
        )
        if expected and expected.bonus is not None:
            of_batch = {name: values[row] for name, values in batch["decision"].degrees.items()}
            of_module = module["decide"](record)["outputs"]["decision"]["degrees"]
            for degrees in (decision["decision"].degrees, of_batch, of_module):
                assert degrees == pytest.approx(expected.supports, abs=1e-9)


@pytest.mark.parametrize("as_text", [False, True])
def test_sql(database, as_text):
    for seed in range(1 if database.dialect in ("duckdb", "spark") else 3):
        policy = Policy(f"{seed} {as_text}")
        records = policy.draw(150)
        rows = [{"position": at} | record for at, record in enumerate(records)]
        if as_text:
            rows = [
                row | {name: row[name] and f"{row[name]} 23:59:00" for name in ("start", "end")}
                for row in rows
            ]
        database.load("records", pa.Table.from_pylist(rows))
        query = fuzzyshell.export(fuzzyshell.loads(policy.text), "sql", dialect=database.dialect)
        names, found = database.run(query)
        for record, row in zip(records, sorted(found, key=lambda row: row[0]), strict=True):
            results = dict(list(zip(names, row, strict=True))[len(rows[0]) :])
            assert_as_expected(policy.decide(record), results)


@pytest.mark.parametrize("case", range(3))
def test_writing_and_formatting_keep_the_meaning(case, seed):
    model = parse(text := Policy(seed).text)
    formatted = format_text(text)
    assert parse(write(model)) == model and format_text(formatted) == formatted


def test_the_calendar_on_days_of_three_centuries(seed):
    random, first = Random(seed), date(1900, 1, 1)
    text = "input a date\ninput b date\n" + "".join(
        f"output {unit}\nalways {unit} = {unit}(a, b)\n" for unit in ("days", "months", "years")
    )
    starts = [first + timedelta(random.randrange(400, 109_000)) for _ in range(4000)]
    ends = [
        start + timedelta(random.choice([-1, 1]) * random.choice([28, 29, 30, 31, 365, 366, 77]))
        for start in starts
    ]
    batch = fuzzyshell.loads(text).infer_many({"a": starts + starts, "b": ends + starts[::-1]})
    for unit, outcomes in batch.items():
        pairs = zip(starts + starts, ends + starts[::-1], strict=True)
        assert outcomes.value.tolist() == [completed(unit, *pair) for pair in pairs]


@pytest.mark.parametrize("formula", ["a * b", "a - b", "100 * a / b", "(a + 1000000) - (b + 1000000)"])
def test_rounding_is_as_on_paper(formula, seed):
    random = Random(seed)
    calls = [("floor", 0), ("ceil", 0), *(("round", digits) for digits in (-1, 0, 1, 2, 3))]
    outputs = [
        f"output y{at}\nalways y{at} = {f}({formula}{f', {d}' * bool(d)})" for at, (f, d) in enumerate(calls)
    ]
    a = [Fraction(random.randint(-4000, 4000) * 5, random.choice([10, 100, 1000])) for _ in range(1500)]
    b = [Fraction(random.choice([1, 2, 4, 5, 7, 25, 100, 107, 1000]), random.choice([1, 10, 100])) for _ in a]
    rules = fuzzyshell.loads("\n".join(["input a", "input b", *outputs]))
    batch = rules.infer_many({"a": np.array(a, float), "b": np.array(b, float)})
    exact = [eval(formula, {"a": x, "b": y}) for x, y in zip(a, b, strict=True)]
    for outcomes, (function, digits) in zip(batch.values(), calls, strict=True):
        assert outcomes.value.tolist() == [float(rounded(function, each, digits)) for each in exact]
