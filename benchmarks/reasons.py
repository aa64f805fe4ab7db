"""Times explanations on the shipped rule bases and the scoring workloads: python -m benchmarks.reasons"""

import json
import re
import time
from functools import partial

import numpy as np

import fuzzyshell
from benchmarks.workloads import WORKLOADS
from fuzzyshell.files import shipped

ROWS, WARMING_ROWS = 100_000, 1000


def seconds(work):
    """The least processor time of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def on_the_clock(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def applicants(explainer, rows=ROWS):
    random, table = np.random.default_rng(0), {}
    for scale in explainer.usual_ranges:
        categories = scale.variable.categories
        values = (
            random.choice(categories, rows) if categories else random.uniform(scale.low, scale.high, rows)
        )
        table[scale.variable.name] = values
    return table


def document(explainer, record, remedies):
    return explainer.explain(record).to_dict(remedies)


def labels(explainer, table, threads=1):
    return explainer.reasons(table, threads).labels


def main():
    print(f"| Rule base | Trace and reasons, one record | With remedies | Reasons for {ROWS:,} |")
    print("|---|---|---|---|")
    for name in ("mortgage", "mortgage_ten_factor", "personal_loan", "sovereign"):
        path = shipped("rulebases") / f"{name}.frules"
        explainer = fuzzyshell.Explainer(fuzzyshell.load(path))
        record = json.loads((path.parent / "samples" / f"{name}.json").read_text())
        plain, full = (seconds(partial(document, explainer, record, wanted)) for wanted in (False, True))
        batch = seconds(partial(labels, explainer, applicants(explainer)))
        print(f"| `{name}` | {plain * 1000:.1f} ms | {full * 1000:.0f} ms | {batch:.2f} s |")
    explainer = fuzzyshell.Explainer(shipped("rulebases") / "mortgage.frules")
    table = applicants(explainer, 10 * ROWS)
    find = partial(fuzzyshell.Explainer, explainer.rulebase, data=table, against="all")
    print(f"\n`mortgage`, {10 * ROWS:,} rows: their averages in {seconds(find):.1f} s, ", end="")
    print(f"and their reasons in {seconds(partial(labels, find(), table)):.1f} s")
    print(f"\n| Workload | Reasons for {ROWS:,} | On one thread |\n|---|---|---|")
    for name, make in WORKLOADS.items():
        workload = make()
        text = re.sub(r"(?m)^output .*", r"\g<0>\nhigher is better", workload.text)
        explainer, table = fuzzyshell.Explainer(fuzzyshell.loads(text)), workload.columns(ROWS)
        labels(explainer, workload.columns(WARMING_ROWS))
        shared, alone = (on_the_clock(partial(labels, explainer, table, threads)) for threads in (None, 1))
        print(f"| {name} | {shared:.1f} s | {alone:.1f} s |")


if __name__ == "__main__":
    main()
