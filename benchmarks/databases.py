"""The four SQL engines, thrown away after use, for the tests and the benchmark of exported queries."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path

import pyarrow as pa


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Database:
    """Over a DB-API connection."""

    def __init__(self, connection) -> None:
        self.connection = connection

    def run(self, query: str) -> tuple[list[str], list[tuple]]:
        cursor = self.connection.execute(query)
        return (
            ([each[0] for each in cursor.description], cursor.fetchall()) if cursor.description else ([], [])
        )

    def create(self, name: str, table: pa.Table, types: dict[str, str]) -> list[tuple]:
        columns = ", ".join(f"{quoted(each.name)} {types[str(each.type)]}" for each in table.schema)
        self.run(f"DROP TABLE IF EXISTS {quoted(name)}")
        self.run(f"CREATE TABLE {quoted(name)} ({columns})")
        return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


TYPES = {
    "double": "float8",
    "float": "float4",
    "int64": "bigint",
    "string": "text",
    "bool": "boolean",
    "date32[day]": "date",
    "decimal128(12, 3)": "numeric(12, 3)",
}


class DuckDB(Database):
    def load(self, name: str, table: pa.Table) -> None:
        self.connection.register("incoming", table)
        self.run(f"CREATE OR REPLACE TABLE {quoted(name)} AS FROM incoming")


class SQLite(Database):
    def load(self, name: str, table: pa.Table) -> None:
        rows = self.create(name, table, TYPES)
        rows = [[cell if isinstance(cell, int | float | None) else str(cell) for cell in row] for row in rows]
        marks = ", ".join("?" * table.num_columns)
        self.connection.executemany(f"INSERT INTO {quoted(name)} VALUES ({marks})", rows)


class PostgreSQL(Database):
    def load(self, name: str, table: pa.Table) -> None:
        rows = self.create(name, table, TYPES)
        with self.connection.cursor().copy(f"COPY {quoted(name)} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        self.run(f"ANALYZE {quoted(name)}")


class Spark(Database):
    def run(self, query: str) -> tuple[list[str], list[tuple]]:
        frame = self.connection.sql(query)
        return frame.columns, [tuple(row) for row in frame.collect()]

    def load(self, name: str, table: pa.Table) -> None:
        # By way of a file, since Spark would work out a query over local rows while planning it.
        import pyarrow.parquet

        folder = self.connection.conf.get("spark.local.dir")
        path = Path(tempfile.mkdtemp(dir=folder)) / "rows.parquet"
        pyarrow.parquet.write_table(table, path)
        self.connection.read.parquet(str(path)).createOrReplaceTempView("`" + name.replace("`", "``") + "`")


def _postgres_programs() -> Path | None:
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    return Path(found[0]).resolve().parent if found[0] else None


def lacking(dialect: str) -> str | None:
    """What must be installed before that engine can start."""
    needs = {
        "duckdb": {"duckdb": find_spec("duckdb")},
        "sqlite": {},
        "postgresql": {"psycopg": find_spec("psycopg"), "PostgreSQL's server": _postgres_programs()},
        "spark": {"pyspark": find_spec("pyspark"), "Java": shutil.which("java")},
    }
    return " and ".join(name for name, found in needs[dialect].items() if not found) or None


@contextmanager
def _duckdb() -> Iterator[Database]:
    import duckdb

    with duckdb.connect(config={"threads": 1}) as connection:
        yield DuckDB(connection)


@contextmanager
def _sqlite() -> Iterator[Database]:
    with closing(sqlite3.connect(":memory:")) as connection:
        yield SQLite(connection)


@contextmanager
def _postgresql() -> Iterator[Database]:
    """It listens only on a socket in its own private folder."""
    import psycopg

    user = "nobody" if os.geteuid() == 0 else None  # it will not run as root
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def control(program: str, *arguments: str) -> None:
            command = [_postgres_programs() / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        control("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        settings = f"-k {folder} -c listen_addresses= -c fsync=off -c max_parallel_workers_per_gather=0"
        control("pg_ctl", "start", "-l", f"{folder}/log", "-o", settings)
        try:
            with psycopg.connect(
                host=folder, user="tester", dbname="postgres", autocommit=True
            ) as connection:
                yield PostgreSQL(connection)
        finally:
            control("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def _spark() -> Iterator[Database]:
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    with tempfile.TemporaryDirectory(prefix="spark-") as folder:
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.memory": "2g",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.local.dir": folder,
            "spark.sql.warehouse.dir": folder,
        }
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
            yield Spark(session)


DATABASES = {"duckdb": _duckdb, "sqlite": _sqlite, "postgresql": _postgresql, "spark": _spark}
