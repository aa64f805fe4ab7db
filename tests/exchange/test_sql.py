"""Exported queries, run on the real engines and compared with `infer`."""

import re
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pytest

import fuzzyshell
from benchmarks.warehouses import sized
from benchmarks.workloads import WORKLOADS
from fuzzyshell.errors import FuzzyshellError, UsageError
from tests.exchange.exported import KINDS, SHIPPED, WRITTEN, generated, records

SLOW = pytest.mark.slow


def scored(database, rules, table, name="records", **options):
    table = table.append_column("row number", pa.array(range(len(table))))
    database.load(name, table)
    query = fuzzyshell.export(rules, "sql", dialect=database.dialect, table=name, **options)
    names, rows = database.run(query)
    assert names[: table.num_columns] == table.column_names
    return names, sorted(rows, key=lambda row: row[table.num_columns - 1])


def gist(message):
    """A message less the cells and hints, which each engine spells in its own way."""
    cut = r" Did you mean .*?\?| when .*?(?=: it is undefined)"
    cut += r"|(?<= is )(?!missing|undefined).*?(?=, (which|outside))"
    cut += r"| It may be given .*?: if so, write \S+"  # a guess that SQL does not make
    cut += r'|(?<="): \w+ is .*?(?=\.(?: The record|$))'  # the values that break an assumption
    message = message and message.replace("a day of the calendar.", "a date. Write it like 2024-03-31.")
    return message and re.sub(cut, "", message, flags=re.S).replace("a finite", "a")


def assert_agrees(database, rules, table, **options):
    table = pa.Table.from_pylist(table) if isinstance(table, list) else table
    names, rows = scored(database, rules, table, **options)
    batch, expected = rules.infer_many(table.to_pydict()), {}
    for name, outcomes in batch.items():
        expected[name] = outcomes.value
        if outcomes.output.categories:
            expected[name], expected[f"{name}_support"] = outcomes.band, outcomes.value
        elif outcomes.output.bands:
            expected[f"{name}_band"] = outcomes.band
        if outcomes.interval:
            expected[f"{name}_lower"], expected[f"{name}_upper"] = outcomes.interval
    expected |= batch.shown
    assert names[table.num_columns + 1 :] == [*expected, "error"]
    found = dict(zip(names, zip(*rows, strict=True), strict=True))
    assert list(map(gist, found["error"])) == [gist(batch.errors.get(row)) for row in range(len(table))]
    for name, values in expected.items():
        assert list(found[name]) == pytest.approx([x if x == x else None for x in values], abs=1e-9), name
    assert len(batch.errors) < len(table)


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_shipped_rule_bases(database, path):
    rules = fuzzyshell.load(path)
    assert_agrees(database, rules, records(rules, 200))


@pytest.mark.parametrize("name", WRITTEN)
def test_awkward_rule_bases(database, name):
    rules = fuzzyshell.loads(WRITTEN[name])
    assert_agrees(database, rules, records(rules, 400))


@pytest.mark.parametrize(("kind", "uncertainty", "use"), KINDS)
def test_generated_rule_bases(database, kind, uncertainty, use):
    for seed in range(6 if database.dialect == "postgresql" else 1):  # it is the one that raises
        rules = generated(seed, kind, uncertainty, use)
        assert_agrees(database, rules, records(rules, 100, seed))


@SLOW
@pytest.mark.parametrize("name", "ABC")
def test_workloads(database, name):
    rules = fuzzyshell.loads(WORKLOADS[name]().text)
    assert_agrees(database, rules, records(rules, 50))


@SLOW
@pytest.mark.parametrize("kind", ["mamdani", "tsk"])
def test_many_rules(database, kind):
    rules = fuzzyshell.loads(sized(kind, 300 if database.dialect == "spark" else 1000))  # it plans slowly
    assert_agrees(database, rules, records(rules, 20))


CELLS = """
input x from -100 to 100
    optional, counts as 50
    missing when -9, "not asked"
input flag yes or no
    optional, skips rules
input grade one of 1, 2.5, yes, none, "a b"
    optional, skips rules
    missing when 99
output y from -1000 to 1000
always y += x
if flag is yes then y += 200
if flag is no then y += 400
if grade is 1 then y += 0.1
if grade is 2.5 then y += 0.2
if grade is yes then y += 0.3
if grade is none then y += 0.4
if grade is "a b" then y += 0.5
"""
TEXTS = [
    "1",
    " 2.50 ",
    "-9",
    "-9.0",
    "1e1",
    "+.5",
    "",
    " N/A",
    "Not Asked",
    "NaN",
    "inf",
    "abc",
    "5d",
    "0x10",
    "1 2",
]
TEXTS += ["Y", "no", "TRUE", "0", "1.0", "99", "None", "A \xa0B\n", "a\u200b b", "ab", "1e999", None]
COLUMNS = {
    "integers": pa.array([1, 0, -9, 99, 7, 2**62, None]),
    "doubles": pa.array([1.0, 0.0, -0.0, 2.5, -9.0, 99.0, 5e-324, float("nan"), None]),
    "singles": pa.array([1.0, 0.0, 2.5, 0.125, None], pa.float32()),
    "decimals": pa.array([*map(Decimal, ["1", "0", "2.5", "-9", "0.125"]), None], pa.decimal128(12, 3)),
    "booleans": pa.array([True, False, None]),
    "texts": pa.array(TEXTS),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_columns_of_any_type(database, kind):
    """Each input in turn has the cells, while the others are blank."""
    cells = COLUMNS[kind]
    blank = pa.nulls(len(cells), cells.type)
    table = {
        name: pa.concat_arrays([cells if at == i else blank for i in range(3)])
        for at, name in enumerate(["x", "flag", "grade"])
    }
    if kind == "booleans" and database.dialect == "sqlite":  # which has none
        table["grade"] = pa.nulls(3 * len(cells), pa.string())
        table["x"] = pa.nulls(3 * len(cells), pa.float64())
    assert_agrees(database, fuzzyshell.loads(CELLS), pa.table(table))


SMALL = "input Debt_ratio from 0 to 1\noutput y from 0 to 1\nalways y = Debt_ratio / 3"


def test_the_error_shows_the_cell(database):
    _, rows = scored(database, fuzzyshell.loads(SMALL), pa.table({"Debt_ratio": ["1.5", "it's", None]}))
    assert [row[-1] for row in rows] == [
        "Debt_ratio is 1.5, outside its range of 0 to 1.",
        "Debt_ratio is 'it's', which is not a number.",
        "Debt_ratio is missing. Give a value, or declare it optional.",
    ]


def test_known_columns_are_matched_and_avoided(database):
    table = pa.table({"debt ratio": [0.3], "y": [7], "Error": ["old"], "c1": [5], "results": [6]})
    names, rows = scored(database, fuzzyshell.loads(SMALL), table, "my 'loans'", columns=table.column_names)
    assert names[-2:] == ["y_result", "error_result"]
    assert rows == [(0.3, 7, "old", 5, 6, 0, 0.3 / 3, None)]


def test_a_view_can_be_scored_and_its_results_filtered(database):
    rules = fuzzyshell.load(SHIPPED[1])
    table = pa.Table.from_pylist(records(rules, 100))
    database.load("loans", table)
    database.run("CREATE TEMPORARY VIEW twice AS SELECT * FROM loans UNION ALL SELECT * FROM loans")
    query = fuzzyshell.export(rules, "sql", dialect=database.dialect, table="twice")
    output = rules.outputs[-1]
    values = rules.infer_many(table)[output].value
    edge = sum(sorted(set(values[values == values]))[20:22]) / 2
    _, rows = database.run(f"SELECT count(*) FROM ({query}) AS s WHERE {output} > {edge} AND error IS NULL")
    assert rows == [(2 * (values > edge).sum(),)]


@SLOW
@pytest.mark.parametrize("database", ["spark"], indirect=True)
def test_spark_scores_with_the_numpy_engine(database):
    from fuzzyshell.exchange.spark import score

    for text in (SHIPPED[1].read_text(), WRITTEN["faint type-2 levels"]):
        rules = fuzzyshell.loads(text)
        table = pa.Table.from_pylist([record | {"error": "old"} for record in records(rules, 200)])
        database.load("records", table)
        found = score(rules, database.connection.table("records")).toArrow().to_pydict()
        batch, name = rules.infer_many(table), rules.outputs[-1]
        assert list(found)[: table.num_columns] == table.column_names
        assert found[name] == pytest.approx([x if x == x else None for x in batch[name].value], abs=1e-9)
        assert found.get(f"{name}_band", [None] * 200) == batch[name].band.tolist()
        assert (f"{name}_upper" in found) == (batch[name].interval is not None)
        assert found["error_result"] == [batch.errors.get(row) for row in range(200)]


@SLOW
@pytest.mark.parametrize("database", ["spark"], indirect=True)
def test_spark_scores_dates_and_gives_categories(database):
    from fuzzyshell.exchange.spark import score

    rules, path = fuzzyshell.load(SHIPPED[0]), SHIPPED[0].parent / "samples" / "conforming.csv"
    database.load("records", pyarrow.csv.read_csv(path))
    found, batch = (
        score(rules, database.connection.table("records")).toArrow().to_pydict(),
        rules.infer_many(path),
    )
    assert (
        found["decision"] == batch["decision"].band.tolist() and found["dti"] == batch.shown["dti"].tolist()
    )


@SLOW
@pytest.mark.parametrize("database", ["spark"], indirect=True)
def test_the_spark_recipe_in_the_docs(database, monkeypatch):
    monkeypatch.chdir(SHIPPED[0].parents[1])
    # Real applicants: values drawn evenly from the ranges look like a column on the wrong scale.
    database.load("applications", pyarrow.csv.read_csv("rulebases/samples/boston_1990.csv")[:50])
    names = {"spark": database.connection}
    exec(re.search(r"```py\n(.*?)```", Path("docs/deploying.md").read_text(), re.S)[1], names)
    mapped, queried = (names[route].toArrow().to_pydict() for route in ("scored", "queried"))
    assert list(mapped) == list(queried) and any(mapped["approval"])
    assert mapped["approval"] == pytest.approx(queried["approval"], abs=1e-9)


@SLOW
@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_postgresql_does_not_compile_a_large_query_for_a_modest_table(database):
    database.load("records", pa.table(WORKLOADS["B"]().columns(30_000)))
    query = fuzzyshell.export(fuzzyshell.loads(sized("tsk", 300)), "sql", dialect="postgresql")
    _, [[[plan]]] = database.run(f"EXPLAIN (FORMAT JSON) {query}")
    assert plan["Plan"]["Total Cost"] < float(database.run("SHOW jit_above_cost")[1][0][0])


def test_an_absent_column_is_an_error(database):
    with pytest.raises(Exception, match="(?i)debt_ratio"):
        scored(database, fuzzyshell.loads(SMALL), pa.table({"other": [1]}))


def test_a_query_grows_no_faster_than_its_rule_base():
    small, large = (len(fuzzyshell.export(fuzzyshell.loads(sized("tsk", n)), "sql")) for n in (20, 100))
    assert large < 5 * small


MAMDANI = """{}
input x from 0 to 1
    high rises from 0 to 1{}
output y from 0 to 1
    big {}
    small falls from 0 to 1
if x is high then y is big
if x is not high then y is small
"""


@pytest.mark.parametrize(
    ("use", "spread", "shape", "named"),
    [
        ("use bisector for defuzzification", "", "rises from 0 to 1", "bisector"),
        ("use einstein_sum for aggregation", "", "rises from 0 to 1", "einstein_sum"),
        ("use bounded_difference for implication", "", "rises from 0 to 1", "bounded_difference"),
        ("", " ± 0.1", "rises from 0 to 1", "type-2"),
        ("", "", "is gaussian(center 1, width 0.2)", "curved"),
    ],
)
def test_what_sql_cannot_hold_is_refused_by_name(use, spread, shape, named):
    with pytest.raises(FuzzyshellError, match=f"output y: .*{named}"):
        fuzzyshell.export(fuzzyshell.loads(MAMDANI.format(use, spread, shape)), "sql")


def test_limits_are_refused_by_name():
    start = "input x from 0 to 1\n  high rises from 0 to 1 ± 0.1\noutput y from 0 to 99\n"
    rules = fuzzyshell.loads(start + "".join(f"if x is high then y = x + {n}\n" for n in range(41)))
    with pytest.raises(FuzzyshellError, match="41 different conclusions is past the limit of 40"):
        fuzzyshell.export(rules, "sql")
    chain = "".join(f"let v{n + 1} = v{n} * v{n}\n" for n in range(200))
    rules = fuzzyshell.loads(f"input v0 from 0 to 1\n{chain}output y from 0 to 1\nalways y = v200")
    with pytest.raises(FuzzyshellError, match="too large for SQLite: it needs .* steps"):
        fuzzyshell.export(rules, "sql", dialect="sqlite")


@pytest.mark.parametrize(
    ("to", "options", "message"),
    [
        ("sql", {"dialect": "postgress"}, "Did you mean 'postgres'"),
        ("sql", {"table": "a..b"}, "not a table's name"),
        ("python", {"table": "loans"}, "takes no table"),
        ("pyton", {}, "Did you mean 'python'"),
    ],
)
def test_wrong_options(to, options, message):
    with pytest.raises(UsageError, match=message):
        fuzzyshell.export(fuzzyshell.loads(SMALL), to, **options)


def test_braces_in_a_name_or_a_category_stay_text_in_the_error(database):
    rules = fuzzyshell.loads('input `{cell}` one of "{name}", b\noutput y\nif `{cell}` is b then y += 1')
    _, [row] = scored(database, rules, pa.table({"{cell}": ["z"]}))
    assert row[-1] == rules.decide({"{cell}": "z"}).error


def test_export_takes_a_path():
    assert fuzzyshell.export(SHIPPED[0], "sql") == fuzzyshell.export(fuzzyshell.load(SHIPPED[0]), "sql")
