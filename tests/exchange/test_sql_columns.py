"""The names and the types of the columns that an exported query reads and adds, on the real engines."""

from random import Random

import pyarrow as pa
import pytest

import fuzzyshell
from fuzzyshell.errors import FuzzyshellError
from tests.conftest import ENGINES
from tests.exchange.test_sql import SLOW, scored

POSTGRESQL = pytest.mark.parametrize("database", [pytest.param("postgresql", marks=SLOW)], indirect=True)
DUCKDB = pytest.mark.parametrize("database", ["duckdb"], indirect=True)

COPY = "input x\n  optional, counts as -1\n  missing when 9.99\noutput y\nalways y = x"
GRADES = "input x one of 0.43, 2, high\noutput y\nif x is 0.43 then y += 1\nif x is 2 then y += 2\n"
GRADES += "if x is high then y += 3"


def query(database, text, table="records", **options):
    return fuzzyshell.export(fuzzyshell.loads(text), "sql", dialect=database.dialect, table=table, **options)


def results(database, text, cells):
    return [row[-2] for row in scored(database, fuzzyshell.loads(text), pa.table({"x": cells}))[1]]


@pytest.mark.parametrize("database", [each for each in ENGINES if each != "sqlite"], indirect=True)
def test_a_32_bit_float_is_its_shortest_decimal(database):
    random = Random(0)
    written = [
        0.43,
        1e-30,
        1234567.0,
        *(random.randrange(10**6) / 10 ** random.randrange(7) for _ in range(500)),
    ]
    assert results(database, COPY, pa.array([*written, 9.99], pa.float32())) == [*written, -1]
    assert results(database, GRADES, pa.array([0.43, 2], pa.float32())) == [1, 2]
    limit = "input x\noutput y\nif x > 0.43 then y += 1"
    assert results(database, limit, pa.array([0.43, 0.4300001], pa.float32())) == [0, 1]


def test_only_a_time_of_day_may_follow_a_date(database):
    text = "input x date\noutput y\nalways y = days(date(2024, 3, 30), x)"
    days = [" 2024-03-31 ", "2024-03-31T23:59:59Z", "2024-03-31 9:30"]
    others = ["2024-03-31 to 2024-04-05", "2024-03-31 BC", "2024-03-311"]
    assert results(database, text, days + others) == [1, 1, 1, None, None, None]


def test_a_double_is_read_exactly(database):
    random = Random(0)
    cells = [0.4300000071525574, *(random.random() * 10 ** random.randint(-9, 9) for _ in range(200))]
    # SQLite's own reading of a numeral can be off by the last bit.
    assert results(database, COPY, cells) == pytest.approx(
        cells, abs=0, rel=3e-16 if database.dialect == "sqlite" else 0
    )


@POSTGRESQL
def test_floats_keep_their_digits_in_a_session_that_prints_fewer(database):
    database.run("SET extra_float_digits = 0")
    try:
        for cell, kind in [(0.1 + 0.2, pa.float64()), (0.43, pa.float32()), (1234567.0, pa.float32())]:
            database.load("records", pa.table({"x": pa.array([cell], kind)}))
            exact = f"SELECT y = {cell!r}::float8 FROM ({query(database, COPY)}) AS scored"
            assert database.run(exact)[1] == [(True,)]
    finally:
        database.run("RESET extra_float_digits")


def of_type(database, text, kind, cell):
    """The value and the error for one cell of that type."""
    database.run("DROP TABLE IF EXISTS typed")
    database.run(f"CREATE TABLE typed AS SELECT CAST({cell} AS {kind}) AS x")
    return database.run(f"SELECT y, error FROM ({query(database, text, 'typed')}) AS scored")[1][0]


@POSTGRESQL
def test_postgresql_types(database):
    kinds = ["money", "numeric", "numeric(20, 10)", "real", "float8", "char(12)", "varchar(12)"]
    for at, kind in enumerate(list(kinds)):
        database.run(f"CREATE DOMAIN domain_{at} AS {kind}")
        kinds.append(f"domain_{at}")
    for kind in kinds:
        assert of_type(database, COPY, kind, "-1234.56") == (-1234.56, None), kind
        assert of_type(database, COPY, kind, "9.99") == of_type(database, COPY, kind, "NULL") == (-1, None), (
            kind
        )
        assert of_type(database, GRADES, kind, "0.43") == (1, None), kind
    database.run("CREATE TYPE grade AS ENUM ('High', '2')")
    assert (
        of_type(database, GRADES, "grade", "'High'")
        == of_type(database, GRADES, "char(9)", "'high'")
        == (3, None)
    )
    assert of_type(database, COPY, "grade", "'2'") == of_type(database, COPY, "smallint", "2") == (2, None)
    assert of_type(database, COPY, "date", "'2020-01-02'") == (
        None,
        "x is '2020-01-02', which is not a number.",
    )


@DUCKDB
def test_duckdb_types(database):
    for kind in ("UTINYINT", "HUGEINT", "DECIMAL(38, 20)", "ENUM('1', '3', '2')"):
        assert of_type(database, COPY, kind, "'2'") == of_type(database, GRADES, kind, "'2'") == (2, None), (
            kind
        )
    assert of_type(database, COPY, "ENUM('1_0')", "'1_0'") == (None, "x is '1_0', which is not a number.")


@DUCKDB
def test_duckdb_scores_a_scored_table_again(database):
    database.load("round_0", pa.table({"x": [1.0], "Error": ["old"]}))
    for turn in (1, 2, 3):
        again = query(database, f"{COPY} * {turn}", f"round_{turn - 1}")
        database.run(f"CREATE VIEW round_{turn} AS {again}")
        names, _ = database.run(again)
        assert len({name.lower() for name in names}) == len(names) == 2 + 2 * turn
        assert database.run(f"SELECT y, error, error_previous FROM round_{turn}")[1] == [(turn, None, "old")]


@pytest.mark.parametrize("taken", ["y", "error"])
@pytest.mark.parametrize("database", ENGINES[1:], indirect=True)
def test_the_other_engines_refuse_a_taken_name_unless_they_know_the_columns(database, taken):
    database.load("records", pa.table({"x": [1.0], taken: ["old"]}))
    with pytest.raises(Exception, match=f"(?i)ambiguous.*{taken}|{taken}.*ambiguous"):
        database.run(query(database, COPY))
    database.run(f"CREATE TEMPORARY VIEW with_{taken} AS {query(database, COPY, columns=['x', taken])}")
    names, rows = database.run(f"SELECT * FROM with_{taken}")
    database.run(f"DROP VIEW with_{taken}")
    assert f"{taken}_result" in names and rows == [(1, "old", 1, None)]


def test_results_may_have_the_names_of_working_columns(database):
    outputs = ["value", "c1", "results", "r0", "scored", "cell"]
    text = "input x\n" + "".join(
        f"output {name}\nalways {name} = x + {n}\n" for n, name in enumerate(outputs)
    )
    database.load("records", pa.table({"x": [1.0], "c2": [9], "key": [8]}))
    assert database.run(query(database, text)) == (
        ["x", "c2", "key", *outputs, "error"],
        [(1, 9, 8, 1, 2, 3, 4, 5, 6, None)],
    )


BANDS = '  band "Low" below 5\n  band "High" otherwise\n'


@pytest.mark.parametrize("long", ["n" * 63, "я" * 32, "a" + "收" * 21], ids=["latin", "cyrillic", "chinese"])
@pytest.mark.parametrize("are_known", [False, True])
def test_long_names_stay_apart(database, long, are_known):
    text = f"input {long}_in\noutput {long}_a\n{BANDS}output {long}_b\n"
    text += f"always {long}_a = {long}_in, {long}_b = 2 * {long}_in"
    database.load("records", pa.table({f"{long}_in": [3.0]}))
    columns = database.run("SELECT * FROM records")[0]
    names, rows = database.run(query(database, text, columns=columns if are_known else None))
    assert rows == [(3, 3, "Low", 6, None)]
    assert len(set(names)) == 5 and names[2] == names[1] + "_band"


def test_a_long_name_that_clashes_with_none_is_kept():
    name = "n" * 60
    rules = fuzzyshell.loads(f"input x\noutput {name}\n{BANDS}always {name} = x")
    assert f'AS "{name}_band"' in fuzzyshell.export(rules, "sql", dialect="postgresql")


def test_inputs_that_postgresql_cannot_tell_apart_are_refused():
    long = "я" * 32
    rules = fuzzyshell.loads(f"input {long}_a\ninput {long}_b\noutput y\nalways y = {long}_a - {long}_b")
    with pytest.raises(FuzzyshellError, match="_a and .*_b would read the same column.* 63 bytes"):
        fuzzyshell.export(rules, "sql", dialect="postgresql")
