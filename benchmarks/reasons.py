"""Times explanations on the shipped rule bases: python -m benchmarks.reasons"""

import json
import time
from functools import partial

import numpy as np

import fuzzyshell
from fuzzyshell.files import shipped

ROWS = 100_000


def seconds(work):
    """The least processor time of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def applicants(explainer):
    random, table = np.random.default_rng(0), {}
    for scale in explainer.scales:
        categories = scale.variable.categories
        values = (
            random.choice(categories, ROWS) if categories else random.uniform(scale.low, scale.high, ROWS)
        )
        table[scale.variable.name] = values
    return table


def document(explainer, record, remedies):
    return explainer.explain(record).to_dict(remedies)


def labels(explainer, table):
    return explainer.reasons(table).labels


def main():
    print(f"| Rule base | Trace and reasons, one record | With remedies | Reasons for {ROWS:,} |")
    print("|---|---|---|---|")
    for path in sorted(shipped("rulebases").glob("*.frules")):
        explainer = fuzzyshell.Explainer(fuzzyshell.load(path))
        record = json.loads((path.parent / "samples" / f"{path.stem}.json").read_text())
        plain, full = (seconds(partial(document, explainer, record, wanted)) for wanted in (False, True))
        batch = seconds(partial(labels, explainer, applicants(explainer)))
        print(f"| `{path.stem}` | {plain * 1000:.1f} ms | {full * 1000:.0f} ms | {batch:.2f} s |")


if __name__ == "__main__":
    main()
