"""Exported SQL on each engine: planning time by size of rule base, and rows a second. Spark by both routes.

python -m benchmarks.warehouses [duckdb] [sqlite] [postgresql] [spark]
"""

import sys
import time
from dataclasses import replace

import numpy as np
import pyarrow as pa

import fuzzyshell
from benchmarks import workloads
from benchmarks.databases import DATABASES, Database

SIZES = (30, 300, 1000)
ROWS = {"duckdb": 1_000_000, "sqlite": 50_000, "postgresql": 200_000, "spark": 1_000_000}


def sized(kind: str, count: int) -> str:
    """Workload A ("mamdani") or B ("tsk") with that many rules."""
    random = np.random.default_rng(count)
    if kind == "tsk":
        coefficients = random.uniform(-0.5, 0.5, (count, 11)).round(4)
        return replace(
            workloads.tsk(), rules=random.integers(3, size=(count, 10)), coefficients=coefficients
        ).text
    base = workloads.mamdani()
    more = [
        ([(int(i), int(random.integers(3))) for i in np.sort(random.choice(10, 4, replace=False))], n % 4)
        for n in range(count - len(base.rules))
    ]
    return replace(base, rules=base.rules + more).text


def seconds(work, repeats: int = 2) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def summed(query: str) -> str:
    return f"SELECT sum(y), count(error) FROM ({query}) AS scored"


def planning(dialect: str, database: Database) -> None:
    """The whole query on one row, so that compiling counts too."""
    database.load("records", pa.table(workloads.mamdani().columns(1)))
    for kind in ("mamdani", "tsk"):
        for count in SIZES:
            query = fuzzyshell.export(fuzzyshell.loads(sized(kind, count)), "sql", dialect=dialect)
            taken = seconds(lambda query=query: database.run(summed(query)), 2 if count < 100 else 1)
            print(
                f"{dialect:11}{kind:8}{count:5} rules {len(query) / 1000:6.0f} kB {taken:7.2f} s to plan",
                flush=True,
            )


def scoring(dialect: str, database: Database) -> None:
    for name in "ABC":
        workload = workloads.WORKLOADS[name]()
        rules, rows = fuzzyshell.loads(workload.text), ROWS[dialect] // (1 if name == "A" else 5)
        database.load("records", pa.table(workload.columns(rows)))
        query = summed(fuzzyshell.export(rules, "sql", dialect=dialect))
        routes = {"SQL": lambda query=query: database.run(query)}
        if dialect == "spark":
            from fuzzyshell.exchange.spark import score

            frame = score(rules, database.connection.table("records"))
            routes["mapInArrow"] = lambda frame=frame: frame.selectExpr("sum(y)", "count(error)").collect()
        for route, work in routes.items():
            print(
                f"{dialect:11}{name} {route:11}{rows:10,} rows {rows / seconds(work):12,.0f} a second",
                flush=True,
            )


if __name__ == "__main__":
    for dialect in sys.argv[1:] or DATABASES:
        with DATABASES[dialect]() as database:
            planning(dialect, database)
            scoring(dialect, database)
