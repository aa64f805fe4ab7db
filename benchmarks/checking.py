"""How long `check` takes on large rule bases, and how much it leaves unsettled.

Run: python -m benchmarks.checking
"""

import random
import time
from collections import Counter
from itertools import product

import fuzzyshell

SHOULDERS = ["low falls from 2 to 5", "mid rises from 2 to 4, falls from 6 to 8", "high rises from 5 to 8"]


def table(inputs: int) -> str:
    """A TSK rule for every cell of a grid of ten triangles to an input."""
    lines = ["use product for and", "output y from 0 to 100"]
    for at in range(inputs):
        lines += [
            f"input x{at} from 0 to 9",
            *(f"t{n} peaks at {n} from {n - 1} to {n + 1}" for n in range(10)),
        ]
    for cell in product(range(10), repeat=inputs):
        condition = " and ".join(f"x{at} is t{n}" for at, n in enumerate(cell))
        lines.append(f"if {condition} then y = {sum(cell)}")
    return "\n".join([*lines, "require y rises with x0"])


def scattered(count: int, kind: str) -> str:
    """Rules of four conditions each, over twenty inputs."""
    pick = random.Random(0)
    lines = [line for at in range(20) for line in (f"input x{at} from 0 to 10", *SHOULDERS)]
    lines += ["output y from 0 to 10", 'band "Low" below 5', 'band "High" otherwise']
    if kind == "mamdani":
        lines += [f"s{n} peaks at {2 + 2 * n} from {2 * n} to {4 + 2 * n}" for n in range(4)]
    for _ in range(count):
        tests = [f"x{at} is {pick.choice(['low', 'mid', 'high'])}" for at in pick.sample(range(20), 4)]
        conclusion = f"is s{pick.randrange(4)}" if kind == "mamdani" else f"+= {pick.uniform(-1, 1):.3f}"
        lines.append(f"if {' and '.join(tests)} then y {conclusion}")
    return "\n".join([*lines, "require y rises with x0"])


def main() -> None:
    for size, inputs in ((1_000, 3), (10_000, 4)):
        texts = {"table": table(inputs), **{kind: scattered(size, kind) for kind in ("mamdani", "scorecard")}}
        for kind, text in texts.items():
            rules = fuzzyshell.loads(text)
            start = time.process_time()
            codes = Counter(finding.code for finding in fuzzyshell.check(rules))
            print(
                f"{size:>6,} rules, {kind:<9} {time.process_time() - start:5.1f} s  {dict(codes)}", flush=True
            )


if __name__ == "__main__":
    main()
