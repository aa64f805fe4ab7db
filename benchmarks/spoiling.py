"""Sound rule bases with rows drawn from them, and ways to spoil them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

import fuzzyshell
from benchmarks.findings import DATA, ROOT
from fuzzyshell.language import phrase, splice
from fuzzyshell.model import And, ConcludesFormula, ConcludesTerm, Is, Number, find, variables_in

Random = np.random.Generator
WORDS = ("low", "medium", "high")
GRADES = ("poor", "weak", "fair", "good", "great")


@dataclass
class Sound:
    """A rule base that is right, and a way to draw its inputs. A numeric target gets this `noise`."""

    text: str
    inputs: Callable[[int, Random], dict]
    noise: float = 0

    def __post_init__(self) -> None:
        self.rules = fuzzyshell.loads(self.text)
        self.output = self.rules.model.outputs[-1]

    def rows(self, count: int, random: Random) -> tuple[dict, np.ndarray]:
        """A table with the target `t`, and the true values."""
        table = self.inputs(count, random)
        truth = self.rules.infer_many(table)[self.output.name].value
        if self.output.probability:
            target = np.where(np.isnan(truth), np.nan, random.random(count) < truth)
        else:
            target = truth + random.normal(0, self.noise, count)
        return table | {"t": target}, truth

    def excess_loss(self, rules: fuzzyshell.RuleBase, table: dict, truth: np.ndarray) -> float:
        """The expected log likelihood that a row loses. One without a value is scored at the mean."""
        values = rules.infer_many(table)[self.output.name].value[np.isfinite(truth)]
        truth = truth[np.isfinite(truth)]
        values = np.where(np.isnan(values), truth.mean(), values)
        if not self.output.probability:
            return float(np.mean((values - truth) ** 2) / (2 * self.noise**2))
        return float(
            np.mean(truth * np.log(truth / values) + (1 - truth) * np.log((1 - truth) / (1 - values)))
        )


# Sound rule bases


def _uniform(names: list[str]) -> Callable[[int, Random], dict]:
    return lambda count, random: {name: random.uniform(0, 100, count) for name in names}


def _resampled(path, keep: list[str]) -> Callable[[int, Random], dict]:
    def draw(count: int, random: Random) -> dict:
        table = pl.read_csv(path, infer_schema_length=None).select(keep)
        return {column.name: column.to_numpy() for column in table[random.integers(len(table), size=count)]}

    return draw


def shipped(name: str, path, noise: float = 0) -> Callable[[Random], Sound]:
    def make(random: Random) -> Sound:
        rules = fuzzyshell.load(ROOT / "rulebases" / f"{name}.frules")
        return Sound(rules.text, _resampled(path, rules.inputs), noise)

    return make


def personal_loan(random: Random) -> Sound:
    def draw(count: int, random: Random) -> dict:
        income = random.lognormal(10.8, 0.4, count).round()
        return {
            "income": income,
            "monthly_debt": (income / 12 * random.beta(4, 8, count)).round(),
            "record": random.choice(["clean", "slow", "defaulted"], count, p=[0.6, 0.3, 0.1]),
            "bankrupt": np.zeros(count, bool),
        }

    return Sound((ROOT / "rulebases" / "personal_loan.frules").read_text(), draw, 5)


def _ramped_inputs(names: list[str], random: Random, spread: str) -> list[str]:
    lines = []
    for name in names:
        low, high = random.integers(10, 35), random.integers(50, 70)
        lines += [
            f"input {name} from 0 to 100",
            f"    low  falls from {low} to {low + random.integers(10, 30)}{spread}",
            f"    high rises from {high} to {high + random.integers(10, 25)}{spread}",
        ]
    return lines


def _points_rules(names: list[str], output: str, count: int, scale: float, random: Random) -> list[str]:
    conditions: dict[frozenset, str] = {}
    while len(conditions) < count:
        chosen = sorted(random.choice(names, random.choice([1, 1, 2, 2, 3][: len(names) + 1]), replace=False))
        tests = [f"{name} is {random.choice(['low', 'high'])}" for name in chosen]
        conditions[frozenset(tests)] = " and ".join(tests)
    return [
        f"rule {output}_{at}\n    if {condition} then {output} {random.choice(['+=', '-='])} "
        f"{scale * random.uniform(0.4, 1.3):.2g}"
        for at, condition in enumerate(conditions.values())
    ]


def scorecard(random: Random, spread: str = "", probability: bool = True) -> Sound:
    """Thirty rules of one to three conditions, on ten inputs."""
    names = [f"x{index}" for index in range(10)]
    lines = [f"use {random.choice(['min', 'product'])} for and", *_ramped_inputs(names, random, spread)]
    lines += (
        ["output y probability", "    starts at 0.5"] if probability else ["output y", "    starts at 50"]
    )
    lines += _points_rules(names, "y", 30, 1 if probability else 10, random)
    return Sound("\n".join(lines) + "\n", _uniform(names), 10)


def grid(random: Random, kind: str, spread: str = "") -> Sound:
    """Twenty-seven rules, one for each corner of three inputs. Their conclusions rise or fall with each."""
    names, is_curved = ["a", "b", "c"], random.random() < 0.5
    lines = [f"use {random.choice(['min', 'product'])} for and"]
    for name in names:
        left, middle, right = random.integers(5, 25), random.integers(40, 60), random.integers(75, 95)
        shapes = [
            f"falls from {left} to {middle}",
            f"peaks at {middle} from {left} to {right}",
            f"rises from {middle} to {right}",
        ]
        if is_curved:
            shapes = [f"is gaussian(center {center}, width 16)" for center in (left, middle, right)]
        lines += [
            f"input {name} from 0 to 100",
            *(f"    {word} {shape}{spread}" for word, shape in zip(WORDS, shapes, strict=True)),
        ]
    lines.append("output y from 0 to 100")
    for grade, center in zip(GRADES, range(10, 100, 20), strict=True):
        if kind == "mamdani":
            shape = (
                f"is gaussian(center {center}, width 9)"
                if is_curved
                else f"peaks at {center} from {center - 20} to {center + 20}"
            )
            lines.append(f"    {grade} {shape}{spread}")
        elif kind == "levels":
            lines.append(f"    {grade} = {center}")
    slopes = random.choice([-1, 1], 3) * random.uniform(8, 18, 3)
    for corner in product(range(3), repeat=3):
        value = float(np.clip(50 + slopes @ (np.array(corner) - 1) + random.normal(0, 6), 5, 95))
        conclusion = {
            "constants": f"= {value:.0f}",
            "lines": f"= {0.8 * value:.0f} + {random.uniform(0.05, 0.3):.2f} * a",
        }.get(kind, f"is {GRADES[int(value // 20)]}")
        condition = " and ".join(f"{name} is {WORDS[at]}" for name, at in zip(names, corner, strict=True))
        lines.append(f"if {condition} then y {conclusion}")
    return Sound("\n".join(lines) + "\n", _uniform(names), 5)


def chain(random: Random) -> Sound:
    """A Mamdani or TSK grid, whose result a scorecard reads beside other inputs."""
    first = grid(random, random.choice(["mamdani", "constants"])).text.replace("then y", "then capacity")
    terms = "output capacity from 0 to 100\n    low  falls from 15 to 55\n    high rises from 45 to 85"
    names = ["d", "e", "f"]
    lines = [first.replace("output y from 0 to 100", terms), *_ramped_inputs(names, random, "")]
    lines += [
        "output y",
        "    starts at 50",
        "if capacity is low then y -= 25",
        "if capacity is high then y += 20",
    ]
    lines += _points_rules(names, "y", 6, 10, random)
    return Sound("\n".join(lines) + "\n", _uniform(["a", "b", "c", *names]), 4)


FAMILIES: dict[str, Callable[[Random], Sound]] = {
    "mortgage": shipped("mortgage", ROOT / "rulebases" / "samples" / "boston_1990.csv"),
    "sovereign": shipped("sovereign", DATA / "sovereign_ratings_panel.csv", 6),
    "personal-loan": personal_loan,
    "scorecard": scorecard,
    "tsk": lambda random: grid(random, random.choice(["constants", "lines", "levels"])),
    "mamdani": lambda random: grid(random, "mamdani"),
    "type-2-scorecard": lambda random: scorecard(random, " ± 3", probability=False),
    "type-2-tsk": lambda random: grid(random, random.choice(["constants", "levels"]), " ± 3"),
    "type-2-mamdani": lambda random: grid(random, "mamdani", " ± 3"),
    "chain": chain,
}


# Ways to spoil one. Each gives the new text.


def _one(items, random: Random):
    items = list(items)
    if not items:
        raise LookupError("This rule base cannot be spoiled in that way.")
    return items[random.integers(len(items))]


def _replaced(text: str, changes: dict) -> str:
    for span, new in sorted(changes.items(), reverse=True):
        text = text[: span.start] + new + text[span.end :]
    return text


def _tests(model, but=()) -> list[Is]:
    names = [each.name for each in (*model.inputs, *model.lets) if each.name not in but]
    return [Is(name, term) for name in names for term in model.variable[name].term]


def deleted_rule(rules, random: Random) -> str:
    return _replaced(rules.text, {_one(rules.rules, random).span: ""})


def deleted_rules(rules, random: Random) -> str:
    """Up to four that read one variable."""
    name = _one(variables_in(rules.rules), random)
    reading = [rule for rule in rules.rules if name in variables_in(rule.condition)]
    chosen = sorted(random.permutation(reading), key=lambda rule: len(variables_in(rule.condition)))
    return _replaced(rules.text, {rule.span: "" for rule in chosen[: min(4, len(rules.rules) // 2)]})


def wrong_input(rules, random: Random) -> str:
    rule = _one(rules.rules, random)
    test = _one(find(Is, rule.condition), random)
    others = set(variables_in(rule.condition)) - {test.variable}
    return _replaced(
        rules.text,
        {test.span: phrase(_one((each for each in _tests(rules.model, others) if each != test), random))},
    )


def wrong_conclusion(rules, random: Random) -> str:
    (conclusion,) = _one(rules.rules, random).conclusions
    output = rules.model.output[conclusion.output]
    if isinstance(conclusion, ConcludesTerm):
        new = ConcludesTerm(
            output.name,
            _one((each for each in output.term if each != conclusion.term and each not in WORDS), random),
        )
    elif conclusion.operator == "=":
        number = next(find(Number, conclusion))
        return splice(rules.text, {number.span: (number.value + 40) % 100})
    else:
        new = ConcludesFormula(output.name, "+=" if conclusion.operator == "-=" else "-=", conclusion.formula)
    return _replaced(rules.text, {conclusion.span: phrase(new)})


def moved_terms(rules, random: Random) -> str:
    """One or two, each by one or two times the width of its ramp."""
    model, changes = rules.model, {}
    used = {(test.variable, test.term) for test in find(Is, rules.rules)}
    terms = [model.variable[name].term.get(term) for name, term in sorted(used)]
    for _ in range(random.integers(1, 3)):
        (shape,) = _one((term for term in terms if term and term.shapes), random).shapes
        places = shape.numbers[:1] if shape.kind == "gaussian" else shape.numbers
        width = (
            shape.numbers[1].value
            if shape.kind == "gaussian"
            else np.ptp([each.value for each in places]) / len(places) * 2
        )
        shift = float(f"{random.choice([-1, 1]) * random.uniform(0.5, 1.5) * width:.2g}")
        changes |= {number.span: round(number.value + shift, 6) for number in places}
    return splice(rules.text, changes)


def spurious_rule(rules, random: Random) -> str:
    model = _one(rules.rules, random)
    first = _one(_tests(rules.model), random)
    tests = [first, _one(_tests(rules.model, [first.variable]), random)][: random.integers(1, 3)]
    new = f"\n\nrule spurious\n    if {' and '.join(map(phrase, tests))} then {phrase(model.conclusions[0])}"
    return _replaced(rules.text, {model.span: rules.text[model.span.start : model.span.end] + new})


def lost_condition(rules, random: Random) -> str:
    condition = _one((rule.condition for rule in rules.rules if isinstance(rule.condition, And)), random)
    lost = _one(condition.conditions, random)
    return _replaced(
        rules.text,
        {condition.span: " and ".join(phrase(each) for each in condition.conditions if each is not lost)},
    )


def extra_condition(rules, random: Random) -> str:
    condition = _one(rules.rules, random).condition
    extra = _one(_tests(rules.model, variables_in(condition)), random)
    return _replaced(rules.text, {condition.span: f"{phrase(condition)} and {phrase(extra)}"})


SPOILINGS = (
    deleted_rule,
    deleted_rules,
    wrong_input,
    wrong_conclusion,
    moved_terms,
    spurious_rule,
    lost_condition,
    extra_condition,
)
