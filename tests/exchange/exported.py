"""Rule bases and records on which every export is compared with `infer`."""

import math
from datetime import date, timedelta
from pathlib import Path
from random import Random

import fuzzyshell
from tests.oracles.generate import STRAIGHT, Generator

SHIPPED = sorted((Path(__file__).parents[2] / "rulebases").glob("*.frules"))

ODD_NAMES = r"""
rulebase "It's \ a ''' {0} title"
input `it's "x" \ %s {0}` from 0 to 10
    `hi'gh` rises from 2 to 8
input kind one of "o'clock", "back\", "'); DROP TABLE records; --", "${env:HOME}", "{1} <0> 100%",
        "Très  Élevé", "Straße"
    column "Ki'nd; -- /*"
input class from 0 to 1
input exp from 0 to 1
input t0 from 0 to 1
input c1 from 0 to 1
output `y'; -- "z"` from 0 to 100
    band "lo'w\" below 20
    band "{0} ${x} \n" otherwise
if `it's "x" \ %s {0}` is `hi'gh` then `y'; -- "z"` += 7 * class + exp(exp) - t0 * c1
if kind is "o'clock" then `y'; -- "z"` += 1
if kind is "back\" then `y'; -- "z"` += 2
if kind is "'); DROP TABLE records; --" then `y'; -- "z"` += 4
if kind is "${env:HOME}" then `y'; -- "z"` += 8
if kind is "{1} <0> 100%" then `y'; -- "z"` += 16
if kind is "Très  Élevé" then `y'; -- "z"` += 32
if kind is "Straße" then `y'; -- "z"` += 64
"""

FAINT = """
use product for and
input a from 0 to 1000
    near is gaussian(center 0, width 1){spread}
    far  is gaussian(center 0.001, width 1){spread}
    some rises from 0 to 1000
input b from 0 to 1000
    near is bell(center 1, width 0.01, slope 20)
    on   is sigmoid(center 500, slope 3)
output y from 0 to 10
    {low}
    {high}
if a is near and b is near then y is low
if a is far and b is near then y is high
if a is extremely near and a is very some and b is on then y is high
"""
LEVELS = {"low": "low = 1", "high": "high = 9"}
SETS = {"low": "low falls from 1 to 6", "high": "high peaks at 7 from 3 to 10"}

FORMULAS = """
input a
input b
    optional, skips rules
let quotient = a / b
    optional, counts as 1
let grown = exp(a) * a
    optional, counts as -1
let wave = sin(a * a * a) + cos(exp(a))
    optional, counts as 3
let raised = a ^ b + min(exp(a) ^ b, 3)
    optional, counts as 2
let lost = min(exp(a) - exp(2 * a), 5)
    optional, counts as 4
output p probability
output q from -50 to 50
output r from -50 to 50
always p += a
always q += min(max(quotient, -9), 9) + min(grown, 9) + wave + min(max(raised, -9), 9) + max(lost, -9)
if a > -1000 then r = log(a + 5) + sqrt(abs(a)) + choose(a * a > 4, 1, 2) + p
"""

POLICIES = """
input a from 0 to 10
    high rises from 5 to 8
input b from 0 to 10
    optional, skips rules
    high rises from 2 to 9
input c from 0 to 10
    optional, skips rules
input flag yes or no
output first from 0 to 1
    higher is worse
    band "Good" below 0.3
    band "Fair" below 0.7
    band "Bad" otherwise
output second from 0 to 1
    default 0.25
output third from 0 to 1
output fourth from 0 to 1
if a is high then first = a / 10
if b is high then first = 0.1, second = 0.5, fourth = 1 / (c - 5)
always third = first / 2
policy "Flagged" if flag is yes then first is "Bad"
policy "Both" if b > 8 and c > 8 then first is at best "Fair"
"""

WRITTEN = {
    "odd names": ODD_NAMES,
    "faint levels": FAINT.format(spread="", **LEVELS),
    "faint type-2 levels": FAINT.format(spread=" ± 0.001", **LEVELS),
    "faint sets": FAINT.format(spread="", **SETS),
    "formulas": FORMULAS,
    "policies": POLICIES.replace('" if', '"\nif'),
}

# Each kind of output that SQL can hold: the kind, the size of ±, and the operators.
KINDS = [
    ("scorecard", None, {"and": "hamacher_product", "or": "hamacher_sum"}),
    ("scorecard", 1, {"and": "einstein_product", "or": "einstein_sum"}),
    ("tsk", None, {"and": "product", "or": "probabilistic_sum"}),
    ("tsk", None, {"and": "bounded_difference", "or": "bounded_sum"}),
    ("tsk", 1, {"and": "product"}),
    ("tsk", 1, {"type_reduction": "nie_tan"}),
    ("tsk", 1, {"type_reduction": "blend(lower 0.4, upper 0.6)"}),
    *(
        ("mamdani", None, {"implication": i, "aggregation": a})
        for i in ("min", "product")
        for a in ("max", "sum")
    ),
    ("mamdani", 1, {"type_reduction": "center_of_sets"}),
]


def generated(seed, kind, uncertainty, use, shapes=STRAIGHT):
    generator = Generator(f"{seed} {kind} {use}", uncertainty, blanks=True)
    system = generator.system(kind, use, **({"shapes": shapes} if kind == "mamdani" else {}))
    return fuzzyshell.loads(system.text)


def records(rules, count, seed=0):
    """Mostly sound, with blanks, codes, ends of ranges, and about one bad cell in seven records."""
    random, inputs = Random(seed), rules.model.inputs

    def cell(variable):
        is_bad = random.random() < 0.15 / len(inputs)
        if random.random() < (0.5 if is_bad else 0.2 * variable.optional):
            return None
        if variable.yes_no:
            return random.random() < 0.15
        if variable.categories:
            word = "un'known\\" if is_bad else random.choice(variable.categories)
            return random.choice([word, word.upper(), f" {word.replace(' ', '  ')}\t"])
        if variable.is_date:
            day = date(2024, 2, 29) + timedelta(random.randint(-3000, 0 if variable.optional else 900))
            return random.choice(["2023-02-29", "soon", "2024-13-01"]) if is_bad else day.isoformat()
        if variable.range is None:
            return (
                random.choice([-1, 1])
                * random.choice([0, 1, 2, 3, 0.5, 1e-250, 1e-160, 400, 800, 1e200])
                * 1.0
            )
        low, high = variable.range
        if is_bad:
            return random.choice([low - 1.5, high * 2 + 1, math.inf, -1e308, math.nan])
        special = [low, high, *(code for code in variable.missing_codes if not isinstance(code, str))]
        roll = random.random()
        if roll < 0.2:
            return float(random.choice(special) if roll < 0.07 else random.randint(math.ceil(low), int(high)))
        value = low + (high - low) * random.random() ** random.choice([1, 1, 3])
        return float(round(value)) if variable.decimals == 0 and roll < 0.97 else value

    return [{variable.column or variable.name: cell(variable) for variable in inputs} for _ in range(count)]
