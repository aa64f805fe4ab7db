"""Sixteen forms of one Mamdani rule base against ferrifuzz, in a batch and for one record, on one thread.

    python -m benchmarks.forms [triangles] [gaussians] [--scale 0.1]

Six inputs of three terms, 27 rules and five output sets. Needs the `benchmarks` extra.
"""

import sys
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

import fuzzyshell
from benchmarks.findings import Finding, at_least, best_time, main

NAMES = [f"x{index}" for index in range(6)]
TERMS = {"low": (-60, 0, 60), "middle": (10, 50, 90), "high": (40, 100, 160)}
CENTERS = (10, 30, 50, 70, 90)
REACH, WIDTH, SPREAD = 25, 10, 3
METHODS = {"centroid": "centroid", "bisector": "bisector", "mean_of_maxima": "mom", "type-2": "centroid"}
AGREEMENT = 0.5  # the median gap to ferrifuzz, which takes 200 steps from 0 to 100


def rule_lines(seed: int = 0) -> list[tuple[list[tuple[str, str]], int]]:
    """Every combination of three terms, each on three inputs drawn at random."""
    random = np.random.default_rng(seed)
    return [
        (list(zip(random.choice(NAMES, 3, False), terms, strict=True)), int(random.integers(len(CENTERS))))
        for terms in product(TERMS, repeat=3)
    ]


def text(shape: str, implication: str, method: str) -> str:
    spread = f" ± {SPREAD}" if method == "type-2" else ""
    lines = [f"use {implication} for implication"]
    lines += [] if spread else [f"use {method} for defuzzification"]
    for name in NAMES:
        lines.append(f"input {name} from 0 to 100")
        lines += [f"    {term} peaks at {b} from {a} to {c}{spread}" for term, (a, b, c) in TERMS.items()]
    lines += ["output y from 0 to 100", "    default 50"]
    for index, center in enumerate(CENTERS):
        triangle = f"peaks at {center} from {center - REACH} to {center + REACH}"
        gaussian = f"is gaussian(center {center}, width {WIDTH})"
        lines.append(f"    s{index} {triangle if shape == 'triangles' else gaussian}{spread}")
    for tests, index in rule_lines():
        lines.append(f"if {' and '.join(f'{name} is {term}' for name, term in tests)} then y is s{index}")
    return "\n".join(lines) + "\n"


def peer(shape: str, implication: str, method: str):
    import ferrifuzz as ff

    def triangle(a, b, c):
        if method != "type-2":
            return ff.mf.triangle(a, b, c)
        upper = ff.mf.trapezoid(a - SPREAD, b - SPREAD, b + SPREAD, c + SPREAD)
        return ff.mf.it2(upper, ff.mf.triangle(a + SPREAD, b, c - SPREAD), 1 - SPREAD / (b - a))

    def gaussian(center):
        """It has no Gaussian of uncertain mean, so it gets one of uncertain width, which is less work."""
        if method != "type-2":
            return ff.mf.gaussian(center, WIDTH)
        return ff.mf.it2(ff.mf.gaussian(center, WIDTH + SPREAD), ff.mf.gaussian(center, WIDTH - SPREAD))

    system = ff.FuzzySystem(
        defuzz_method=METHODS[method], implication="mamdani" if implication == "min" else "larsen"
    )
    for name in NAMES:
        variable = ff.Variable(name, 0, 100)
        for term, corners in TERMS.items():
            variable[term] = triangle(*corners)
        system.add_input(variable)
    output = ff.Variable("y", 0, 100)
    for index, center in enumerate(CENTERS):
        is_straight = shape == "triangles"
        output[f"s{index}"] = (
            triangle(center - REACH, center, center + REACH) if is_straight else gaussian(center)
        )
    system.add_output(output)
    for tests, index in rule_lines():
        system.add_rule(f"IF {' AND '.join(f'{name} IS {term}' for name, term in tests)} THEN y IS s{index}")
    return system


def cells(shape: str, scale: float) -> Iterator[Finding]:
    rows = np.random.default_rng(1).uniform(0, 100, (max(2000, int(200_000 * scale)), len(NAMES))).round(2)
    columns = dict(zip(NAMES, np.ascontiguousarray(rows.T), strict=True))
    lists = rows[:2000].tolist()
    records = [dict(zip(NAMES, row, strict=True)) for row in lists]
    for implication, method in product(("min", "product"), METHODS):
        rules, system = fuzzyshell.loads(text(shape, implication, method)), peer(shape, implication, method)
        ours, theirs = rules.infer_many(columns, threads=1)["y"].value, system.compute_batch(columns)["y"]
        name, gap = f"{implication}, {method}", np.nanmedian(abs(ours - theirs))
        if gap > AGREEMENT * (1 + SPREAD * (method == "type-2")):
            yield Finding(f"{name}: the median gap between the tools", f"{gap:.2g}", "small", False)
        works = [
            partial(rules.infer_many, columns, threads=1),
            partial(system.compute_batch, columns),
            lambda rules=rules: [rules.infer(record)["y"].value for record in records],
            lambda system=system: [system.evaluate(row)[0] for row in lists],
        ]
        batch, peer_batch, one, peer_one = map(best_time, works)
        yield at_least(f"{name}: a batch, {len(rows) / batch:,.0f} rows/s", peer_batch / batch, 5)
        yield at_least(f"{name}: one record, {one / len(lists) * 1e6:.1f} µs", peer_one / one, 0.5)


LINES = {shape: (f"{shape} as output sets", partial(cells, shape)) for shape in ("triangles", "gaussians")}

if __name__ == "__main__":
    sys.exit(main(LINES, __doc__))
