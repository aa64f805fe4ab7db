"""Time rule bases of shapes and sizes that nothing was tuned to, through the Python interface.

    python -m benchmarks.shapes [forms] [sizes] [largest] [--scale 0.1]

Each figure is: the time to load and score a first record; the time for a later record; rows a second.
"""

import re
import resource
import sys
import time
from collections.abc import Iterator

import numpy as np

import fuzzyshell
from benchmarks.findings import Finding, at_most, best_time, main
from benchmarks.workloads import mamdani

A, D = mamdani().text, mamdani(spread=3.0).text


def curved(text: str) -> str:
    return re.sub(r"peaks at (\S+) from \S+ to \S+", r"is gaussian(center \1, width 8)", text)


def using(text: str, **choices: str) -> str:
    return "".join(f"use {choice} for {role}\n" for role, choice in choices.items()) + text


def scorecard(rules: int, inputs: int, lines: str = "", conclusion: str = "+=") -> str:
    random = np.random.default_rng(0)
    terms = " low falls from 20 to 60\n mid peaks at 50 from 10 to 90\n high rises from 40 to 80\n"
    text = (
        "".join(f"input x{i} from 0 to 100\n{lines}{terms}" for i in range(inputs))
        + "output y\n higher is better\n"
    )
    for _ in range(rules):
        tests = [f"x{i} is {random.choice(['low', 'mid', 'high'])}" for i in random.choice(inputs, 3, False)]
        text += f"if {' and '.join(tests)} then y {conclusion} {random.normal():.2f}\n"
    return text


def categories(count: int) -> str:
    names = [f"c{index}" for index in range(count)]
    degrees = ", ".join(f"{name}: {index % 10 / 10}" for index, name in enumerate(names))
    inputs = "".join(f"input x{i} one of {', '.join(names)}\n good is {{{degrees}}}\n" for i in range(5))
    return (
        inputs + "output y\n higher is better\n" + "".join(f"if x{i} is good then y += 1\n" for i in range(5))
    )


def chain(depth: int) -> str:
    terms = " low falls from 0 to 100\n high rises from 0 to 100\n"
    text = f"input y0 from 0 to 100\n{terms}"
    for k in range(1, depth + 1):
        text += f"output y{k} from 0 to 100\n{terms}if y{k - 1} is low then y{k} is high\n"
        text += f"if y{k - 1} is high then y{k} is low\n"
    return text


FORMS = {
    "A, for comparison": A,
    "product and sum": using(A, implication="product", aggregation="sum"),
    "product and max": using(A, implication="product"),
    "probabilistic sum": using(A, implication="product", aggregation="probabilistic_sum"),
    "bisector": using(A, defuzzification="bisector"),
    "mean of maxima": using(A, defuzzification="mean_of_maxima"),
    "Gaussian sets": curved(A),
    "Gaussian sets, product": using(curved(A), implication="product"),
    "Gaussian sets, product and sum": using(curved(A), implication="product", aggregation="sum"),
    "Gaussian sets, bisector": using(curved(A), defuzzification="bisector"),
    "Gaussian sets, probabilistic sum": using(
        curved(A), implication="product", aggregation="probabilistic_sum"
    ),
    "D, for comparison": D,
    "type-2, center of sets": using(D, type_reduction="center_of_sets"),
    "type-2, Gaussian sets": curved(D),
    "1,000 categories": categories(1000),
    "a chain of 50 outputs": chain(50),
    "nine in ten values missing": scorecard(100, 20, " optional, skips rules\n"),
}


def table_for(rules, rows: int) -> dict:
    random, table = np.random.default_rng(1), {}
    for each in rules.model.inputs:
        values = random.choice(each.categories, rows) if each.categories else random.uniform(0, 100, rows)
        table[each.name] = np.where(random.random(rows) < 0.9, np.nan, values) if each.optional else values
    return table


def timed(name: str, text: str, rows: int) -> tuple[Finding, float, float]:
    start = time.perf_counter()
    rules = fuzzyshell.loads(text)
    record = {name: column[0].item() for name, column in table_for(rules, 1).items()}
    rules.decide(record)
    first = time.perf_counter() - start
    one = best_time(lambda: [rules.decide(record) for _ in range(20)]) / 20
    table = table_for(rules, rows)
    each = best_time(lambda: rules.infer_many(table, threads=1)) / rows
    return Finding(name, f"{first * 1e3:7,.0f} ms {one * 1e6:8,.0f} µs {1 / each:12,.0f} rows/s"), first, each


def forms(scale: float) -> Iterator[Finding]:
    for name, text in FORMS.items():
        yield timed(name, text, max(2000, int(200_000 * scale)))[0]


def sizes(scale: float) -> Iterator[Finding]:
    rows = max(2000, int(50_000 * scale))
    for pair in [((1000, 50), (10_000, 50)), ((500, 50), (5000, 500))]:
        measured = [
            timed(f"{r:,} TSK rules, {i} inputs", scorecard(r, i, conclusion="="), rows) for r, i in pair
        ]
        yield from (finding for finding, _, _ in measured)
        yield at_most("growth of loading", measured[1][1] / measured[0][1], 15)
        yield at_most("growth of scoring", measured[1][2] / measured[0][2], 15)


def largest(scale: float) -> Iterator[Finding]:
    rules = max(10, int(100_000 * scale))
    yield timed(f"{rules:,} TSK rules, 50 inputs", scorecard(rules, 50, conclusion="="), 2000)[0]
    yield Finding("peak memory", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10:,} MB")


LINES = {
    "forms": ("other forms", forms),
    "sizes": ("ten times the size", sizes),
    "largest": ("a very large file", largest),
}

if __name__ == "__main__":
    sys.exit(main(LINES, __doc__))
