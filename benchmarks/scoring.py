"""Score the same workloads with fuzzyshell and with other tools, one thread each, and compare.

    python -m benchmarks.scoring                    every line, at full size
    python -m benchmarks.scoring A record --scale 0.1

The exit status is 1 if a target is missed or two tools disagree. Needs the `benchmarks` extra, and Linux.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import fuzzyshell
from benchmarks import exact, peers
from benchmarks.findings import COMMAND, ONE_THREAD, Finding, at_least, at_most, best_time, main, run
from benchmarks.workloads import HIGH, LOW, WORKLOADS, mamdani

CHECKED_ROWS = 300


# The same work without the scoring: a full-precision number and an empty error on every row.
POLARS_COPY = """
import sys, polars as pl
added = {"y": pl.col("x0") / 7, "error": pl.lit(None, pl.String)}
if sys.argv[1] == "streaming":
    pl.scan_csv(sys.argv[2]).with_columns(**added).sink_csv(sys.argv[3])
else:
    pl.read_csv(sys.argv[2]).with_columns(**added).write_csv(sys.argv[3])
"""


def error(who: str, answers, truth, limit: float) -> Finding:
    """The worst error as a share of 100, the span of the Mamdani output. A NaN fails."""
    worst = np.max(abs(np.asarray(answers) - truth)) / (HIGH - LOW)
    return Finding(f"{who}, worst error", f"{worst:.1e}", f"under {limit:.0e}", bool(worst < limit))


def head(columns: dict[str, np.ndarray], rows: int) -> dict[str, np.ndarray]:
    return {name: column[:rows] for name, column in columns.items()}


def records(columns: dict[str, np.ndarray]) -> list[dict[str, float]]:
    return [dict(zip(columns, row, strict=True)) for row in np.column_stack([*columns.values()]).tolist()]


def batch(name: str, target: float, limit: float, rivals: list, scale: float) -> Iterator[Finding]:
    """`rivals` holds each tool's builder, its number of rows, and the error past which it disagrees."""
    workload = WORKLOADS[name]()
    rules = fuzzyshell.loads(workload.text)
    columns = workload.columns(max(CHECKED_ROWS, int(1_000_000 * scale)))
    truth = exact.answers(workload, head(columns, CHECKED_ROWS))
    tools = [("fuzzyshell", lambda table: rules.infer_many(table, threads=1)["y"].value, 1_000_000, limit)]
    tools += [(build.__name__, build(workload), rows, allowed) for build, rows, allowed in rivals]
    speeds = []
    for tool, score, rows, allowed in tools:
        size = max(CHECKED_ROWS, int(rows * scale))
        table = head(columns, size)
        yield error(tool, score(table)[:CHECKED_ROWS], truth, allowed)
        speeds.append(size / best_time(partial(score, table)))
        yield Finding(tool, f"{speeds[-1]:,.0f} rows/s")
    yield at_least("speed against the fastest", speeds[0] / max(speeds[1:]), target)


def record(scale: float) -> Iterator[Finding]:
    workload = mamdani()
    rules, system = fuzzyshell.loads(workload.text), peers.ferrifuzz_system(workload)
    columns = workload.columns(max(CHECKED_ROWS, int(20_000 * scale)))
    truth = exact.answers(workload, head(columns, CHECKED_ROWS))
    dicts = records(columns)
    lists = [list(one.values()) for one in dicts]
    times = []
    for tool, work, limit in [
        ("fuzzyshell", lambda: [rules.infer(one)["y"].value for one in dicts], 1e-9),
        ("ferrifuzz", lambda: [system.evaluate(one)[0] for one in lists], 1e-2),
    ]:
        yield error(tool, work()[:CHECKED_ROWS], truth, limit)
        times.append(best_time(work) / len(dicts))
        yield Finding(tool, f"{times[-1] * 1e6:.1f} µs")
    yield at_most("time against ferrifuzz", times[0] / times[1], 3)


def process(scale: float) -> Iterator[Finding]:
    workload = mamdani()
    columns = workload.columns(1)
    truth = exact.answers(workload, columns)
    with tempfile.TemporaryDirectory() as folder:
        rules, data = Path(folder, "a.frules"), Path(folder, "record.json")
        rules.write_text(workload.text, encoding="utf-8")
        data.write_text(json.dumps(records(columns)[0]))
        ours, _, result = run(COMMAND, "infer", rules, data, "--format", "json")
        theirs, _, answer = run(sys.executable, "-m", "benchmarks.peers", data)
    yield error("fuzzyshell", json.loads(result)["outputs"]["y"]["value"], truth, 1e-9)
    yield Finding("fuzzyshell", f"{ours * 1e3:.0f} ms")
    yield error("scikit-fuzzy", float(answer), truth, 1e-2)
    yield Finding("scikit-fuzzy", f"{theirs * 1e3:.0f} ms")
    yield at_least("speed against scikit-fuzzy", theirs / ours, 2)


def csv(scale: float) -> Iterator[Finding]:
    import polars as pl

    workload = mamdani()
    rows = max(CHECKED_ROWS, int(10_000_000 * scale))
    with tempfile.TemporaryDirectory() as folder:
        rules, data, scored = Path(folder, "a.frules"), Path(folder, "in.csv"), Path(folder, "out.csv")
        rules.write_text(workload.text, encoding="utf-8")
        pl.DataFrame(workload.columns(rows)).write_csv(data)
        ours, peak, _ = run(COMMAND, "infer", rules, data, "-o", scored)
        last = pl.scan_csv(scored).slice(rows - CHECKED_ROWS).collect()
        theirs = min(
            run(sys.executable, "-c", POLARS_COPY, way, data, scored)[0] for way in ("streaming", "whole")
        )
    yield Finding("rows written", f"{rows - CHECKED_ROWS + len(last):,}", "all", len(last) == CHECKED_ROWS)
    truth = exact.answers(workload, {name: last[name].to_numpy() for name in workload.names})
    yield error("fuzzyshell", last["y"].to_numpy(), truth, 1e-9)
    yield Finding("fuzzyshell", f"{ours:.2f} s")
    yield Finding("polars, reading and writing", f"{theirs:.2f} s")
    yield at_most("time against polars", ours / theirs, 2)
    yield Finding("peak memory", f"{peak / 1e6:.0f} MB", "under 1000 MB", peak < 1e9)


def threads(scale: float) -> Iterator[Finding]:
    for name, make in WORKLOADS.items():
        workload = make()
        rules = fuzzyshell.loads(workload.text)
        columns = workload.columns(max(CHECKED_ROWS, int(2_000_000 * scale)))
        one, two = (best_time(partial(rules.infer_many, columns, threads=count)) for count in (1, 2))
        yield at_least(f"workload {name}", one / two, 1.6)


def cores(scale: float) -> Iterator[Finding]:
    import polars as pl

    defaults = {name: value for name, value in os.environ.items() if name not in ONE_THREAD}
    for name, make in WORKLOADS.items():
        workload = make()
        with tempfile.TemporaryDirectory() as folder:
            rules, data, scored = Path(folder, "a.frules"), Path(folder, "in.csv"), Path(folder, "out.csv")
            rules.write_text(workload.text, encoding="utf-8")
            pl.DataFrame(workload.columns(max(CHECKED_ROWS, int(10_000_000 * scale)))).write_csv(data)
            command = [COMMAND, "infer", rules, data, "-o", scored]
            work = partial(subprocess.run, env=defaults, capture_output=True, check=True)
            one, two = (best_time(partial(work, ["taskset", "-c", each, *command])) for each in ("0", "0,1"))
        yield at_least(f"workload {name}: {one:.1f} s and {two:.1f} s", one / two, 1.7)


# anfis-toolbox adds 1e-8 to the sum of the degrees, which shows where they are all small.
TSK_RIVALS = [(peers.highfis, 200_000, 1e-8), (peers.anfis_toolbox, 200_000, 0.05)]
LINES = {
    "A": ("Mamdani", partial(batch, "A", 25, 1e-9, [(peers.ferrifuzz, 200_000, 1e-2)])),
    "B": ("first-order TSK", partial(batch, "B", 3, 1e-9, TSK_RIVALS)),
    "C": ("type-2 TSK", partial(batch, "C", 400, 1e-9, [(peers.pyit2fls, 2_000, 1e-6)])),
    "D": ("type-2 Mamdani", partial(batch, "D", 3, 1e-5, [(peers.ferrifuzz, 200_000, 1e-2)])),
    "record": ("one record of A", record),
    "process": ("infer on one JSON record, whole process", process),
    "csv": ("infer from CSV to CSV", csv),
    "threads": ("speed on two threads against one", threads),
    "cores": ("infer from CSV to CSV, on two cores against one", cores),
}


if __name__ == "__main__":
    sys.exit(main(LINES, __doc__))
