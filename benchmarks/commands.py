"""Time every command as a whole process, on a small input and on a large one.

    python -m benchmarks.commands [small] [large] [walk] [--scale 0.1]

Small is the mortgage rule base with its sample. Large is 1,000 rules on 50 inputs, with 100,000 rows.
The walk is a whole development on a million rows, drawn from the sample. It gives processor time.
"""

import json
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np
import polars as pl

import fuzzyshell
from benchmarks.findings import COMMAND, ROOT, Finding, main, run
from benchmarks.shapes import scorecard, table_for

COMMANDS = [
    "infer r.frules one.json",
    "infer r.frules d.csv -o out.csv",
    "infer r.frules d.csv -o out.csv --reasons",
    "infer r.frules d.parquet -o out.parquet",
    "infer r.frules d.jsonl -o out.jsonl",
    "explain r.frules one.json",
    "check r.frules",
    "check r.frules --data d.csv",
    "fmt r.frules",
    "evaluate r.frules d.csv --target TARGET",
    "learn r.frules d.csv --target TARGET -o tuned.frules",
    "diff r.frules tuned.frules --data d.csv",
    "induce d.csv --target TARGET -o induced.frules",
    "select d.csv --target TARGET",
    "export r.frules --to sql --table loans",
    "export r.frules --to python",
    "report r.frules d.csv --target TARGET -o report.html",
]
WALK = [
    "induce d.csv SAMPLE --points 600,50,20 -o card.frules",
    "learn r.frules d.csv SAMPLE -o tuned.frules",
    "evaluate card.frules d.csv SAMPLE --bad-rate 5% --gain 1 --loss 4",
    "diff r.frules card.frules --data d.csv --feed d.feed --target denied=0 --approval-rate 80%",
    "report card.frules d.csv SAMPLE --period issued --by dependants -o report.html",
    "export card.frules --to reference --data d.csv --feed d.feed -o reference.json",
    "infer card.frules d.csv --feed d.feed --reasons --reference reference.json -o out.csv",
    "infer card.frules d.csv --feed d.feed -o out.csv",
    "infer card.frules d.csv --feed d.feed -o out.jsonl",
    "infer card.frules d.jsonl --feed d.feed -o out.jsonl",
]
SAMPLE = (
    "--feed d.feed --target denied=0 "
    """--where "issued >= '2021-02-01'" --test-where "issued >= '2022-07-01'" """
)


def timed(text: str, table: pl.DataFrame, target: str, more: list[str]) -> Iterator[Finding]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("r.frules").write_text(text, encoding="utf-8")
        Path("one.json").write_text(json.dumps(table.row(0, named=True)))
        table.write_csv("d.csv")
        table.write_parquet("d.parquet")
        table.write_ndjson("d.jsonl")
        for command in COMMANDS + more:
            seconds, peak, _ = run(COMMAND, *command.replace("TARGET", target).split(), repeats=1)
            yield Finding(command.ljust(54), f"{seconds:.2f} s {peak / 1e6:6,.0f} MB")


def small(scale: float) -> Iterator[Finding]:
    text = (ROOT / "rulebases" / "mortgage.frules").read_text(encoding="utf-8")
    table = pl.read_csv(ROOT / "rulebases" / "samples" / "boston_1990.csv", infer_schema_length=None)
    more = ["test r.frules", "infer r.frules d.csv -o out.xlsx", "compare r.frules d.csv --target TARGET"]
    yield from timed(text, table, "denied=0", more)


def large(scale: float) -> Iterator[Finding]:
    rules = fuzzyshell.loads(scorecard(1000, 50))
    columns = {name: column.round(2) for name, column in table_for(rules, int(100_000 * scale)).items()}
    values = rules.infer_many(columns)["y"].value
    columns["t"] = 1.3 * values + np.random.default_rng(0).normal(0, values.std() / 2, len(values))
    yield from timed(rules.text, pl.DataFrame(columns), "t", [])


def walk(scale: float) -> Iterator[Finding]:
    sample = pl.read_csv(ROOT / "rulebases" / "samples" / "boston_1990.csv", infer_schema_length=None)
    random, size = np.random.default_rng(0), int(1_000_000 * scale)
    table = sample[random.integers(0, len(sample), size)].with_columns(
        (pl.col("loan_to_value_pct") * random.uniform(0.97, 1.03, size)).round(2),
        income=(pl.col("annual_income_k") * random.uniform(970, 1030, size)).round(),
        issued=np.datetime64("2021-01-01") + random.integers(0, 730, size),
    )
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        fuzzyshell.load(ROOT / "rulebases" / "mortgage.frules").save("r.frules")
        Path("d.feed").write_text("annual_income_k = income / 1000")
        table.drop("annual_income_k").write_csv("d.csv")
        table.drop("annual_income_k").write_ndjson("d.jsonl")
        for command in WALK:
            before = sum(os.times()[2:4])
            peak = run(COMMAND, *shlex.split(command.replace("SAMPLE", SAMPLE)), repeats=1)[1]
            yield Finding(command.ljust(92), f"{sum(os.times()[2:4]) - before:.1f} s {peak / 1e6:6,.0f} MB")


LINES = {
    "small": ("31 rules, 1,989 rows", small),
    "large": ("1,000 rules, 100,000 rows", large),
    "walk": ("a development on 1,000,000 rows", walk),
}

if __name__ == "__main__":
    sys.exit(main(LINES, __doc__))
