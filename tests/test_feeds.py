"""A feed gives what the rules give on columns that were made by hand, wherever the rules run."""

import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from fastapi.testclient import TestClient

import fuzzyshell
from fuzzyshell import DataFile, Explainer, Feed, RecordError, RuleBaseError, loads
from fuzzyshell.server.app import create_app
from tests.exchange.test_sql import scored

RULES = """
input income from 0 to 500_000
    reason "R1" "Income is low"
    low falls from 20_000 to 90_000
input debt from 0 to 100 in "%"
    optional, counts as 60
    reason "R2" "Debt is high"
    high rises from 20 to 50
input record one of clean, slow, defaulted
    optional, counts as defaulted
    reason "R3" "The record is not clean"
input owner yes or no
output score from 0 to 100
    higher is better
    starts at 90
    band "Decline" below 50
    band "Accept" otherwise
if income is low then score -= 31
if debt is high then score -= 23
if record is not clean then score -= 17
if owner is no then score -= 7
"""
FEED = """
if PERIOD is weekly then income = 52 * PAY
income = 12 * PAY
if `Debt ratio` < 0 then debt is missing
debt = 100 * `Debt ratio`
if BUREAU is C then record is clean
if BUREAU is one of S1, S2 then record is slow
if BUREAU is D then record is defaulted
"""
CODES = {"C": "clean", "S1": "slow", "S2": "slow", "D": "defaulted", "X": "unreadable", None: None}


def source_records(size=120):
    random = np.random.default_rng(0)
    return [
        {
            "PERIOD": str(random.choice(["weekly", "monthly"])),
            "PAY": float(random.integers(300, 7000)),
            "Debt ratio": [None, -9.0, *[int(random.integers(5, 70)) / 100] * 4][random.integers(6)],
            "BUREAU": list(CODES)[random.integers(len(CODES))],
            "owner": str(random.choice(["yes", "no"])),
        }
        for _ in range(size)
    ]


def by_hand(record):
    ratio = record["Debt ratio"]
    return {
        "income": record["PAY"] * (52 if record["PERIOD"] == "weekly" else 12),
        "debt": None if ratio is None or ratio < 0 else round(100 * ratio),
        "record": CODES[record["BUREAU"]],
        "owner": record["owner"],
    }


@pytest.fixture(scope="module")
def case():
    """The rules, the feed, its records, an explainer, and each record's score and reason codes."""
    rules, records = loads(RULES), source_records()
    made = list(map(by_hand, records))
    explainer = Explainer(rules, data=made)
    reasons, scores = explainer.reasons(made), rules.infer_many(made)["score"].value
    assert 0 < np.isnan(scores).sum() < len(scores) / 3
    return rules, Feed(FEED), records, explainer, scores, [[x.code for x in reasons[at]] for at in range(120)]


def assert_scores(found, scores):
    np.testing.assert_allclose(np.array(found, float), scores, rtol=1e-12)


def test_records_and_tables(case):
    rules, feed, records, _, scores, _ = case
    assert_scores([rules.decide(each, feed)["score"].value for each in records], scores)
    assert_scores(rules.infer_many(records, feed=feed)["score"].value, scores)
    copy = pickle.loads(pickle.dumps(feed))
    assert_scores(rules.infer_many(pl.DataFrame(records), feed=copy)["score"].value, scores)


@pytest.mark.parametrize("kind", ["csv", "parquet", "ndjson", "json"])
def test_files(case, kind, tmp_path):
    rules, feed, records, _, scores, _ = case
    getattr(pl.DataFrame(records), f"write_{kind}")(path := tmp_path / f"source.{kind}")
    assert_scores(rules.infer_many(DataFile(path, feed=feed))["score"].value, scores)


def test_sql_with_reasons(database, case):
    rules, feed, records, explainer, scores, codes = case
    names, rows = scored(database, rules, pa.Table.from_pylist(records), feed=feed, reasons=explainer)
    rows = [dict(zip(names, row, strict=True)) for row in rows]
    assert_scores([row["score"] for row in rows], scores)
    assert [[code for at in "1234" if (code := row[f"reason_{at}_code"])] for row in rows] == [
        list(filter(None, each)) for each in codes
    ]
    assert [bool(row["error"]) for row in rows] == np.isnan(scores).tolist()


def test_the_module_with_reasons(case):
    rules, feed, records, explainer, scores, codes = case
    exec(fuzzyshell.export(rules, "python", feed=feed, reasons=explainer), module := {})
    results = list(map(module["decide"], records))
    assert_scores([each["outputs"]["score"]["value"] for each in results], scores)
    assert [each["reason_codes"] for each in results] == codes
    assert [each["error"] for each in results] == [rules.decide(each, feed).error for each in records]


def test_the_server_with_reasons(case):
    rules, feed, records, explainer, scores, codes = case
    client = TestClient(create_app(rules, explainer, feed=feed), base_url="http://127.0.0.1")
    batch = client.post("/batch?reasons=true", json=records).json()["results"]
    alone = [client.post("/infer?reasons=true", json=each).json() for each in records[:10]]
    for results in (batch, alone):
        assert_scores([each["outputs"]["score"]["value"] for each in results], scores[: len(results)])
        assert [[x["code"] for x in each["reasons"]] for each in results] == codes[: len(results)]
    assert "Debt ratio" in json.dumps(client.get("/openapi.json").json())


def test_a_saved_reference_is_not_fed(case, tmp_path):
    rules, feed, _, explainer, *_ = case
    explainer.reference.save(path := tmp_path / "reference.json")
    assert Explainer(rules, DataFile(path, feed=feed)).reference == explainer.reference


def test_a_new_code_refuses_its_row_by_name(case):
    rules, feed, records, *_ = case
    assert "when BUREAU is 'X'" in rules.decide(records[0] | {"BUREAU": "X"}, feed).error


def test_a_limit_is_met_as_on_paper():
    rules = loads("input x\noutput y\nif x > 7 then y += 1\n")
    assert 100 * 0.07 > 7 and rules.infer({"share": 0.07}, Feed("x = 100 * share"))["y"].value == 0


def test_recoding_a_column_under_its_own_name_keeps_its_other_values():
    rules = loads("input job one of manager, clerk\noutput y\nif job is manager then y += 1\n")
    feed = Feed("if job is Mgr then job is manager")
    assert rules.infer_many({"job": ["Mgr", "clerk", "manager"]}, feed=feed)["y"].value.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("incom = 12 * PAY", "Did you mean 'income'"),
        ("if BUREAU is C then record is claen", "Did you mean 'clean'"),
        ("income = PAY\nif PAY > 1 then income = 2", "Line 1 makes income for every row"),
        ("debt = Debt ratio", "backticks"),
        ("if PAY > 1 then income is big", "income is a number"),
        ("input income", "A feed has lines like"),
        ("# nothing", "empty"),
    ],
)
def test_a_wrong_feed_is_explained(lines, message):
    with pytest.raises(RuleBaseError, match=message):
        loads(RULES).infer_many(source_records(3), feed=Feed(lines))


def test_columns_that_do_not_match_get_a_draft_that_works(tmp_path):
    path = Path(tmp_path, "source.csv")
    path.write_text("INCOME_AMT,debt,record,owner\n90000,20,clean,yes\n")
    with pytest.raises(RecordError) as refusal:
        loads(RULES).infer_many(path)
    (draft,) = [line for line in str(refusal.value).splitlines() if line.strip().startswith("income =")]
    assert loads(RULES).infer_many(path, feed=Feed(draft.strip()))["score"].value.tolist() == [90]


def test_the_draft_sees_through_short_headers():
    rules = loads("input derogatory_reports\ninput loan_to_value\ninput age\noutput y\nalways y += age\n")
    with pytest.raises(RecordError, match=r"(?s)reports = DEROG .*value = LTV .*age = \.\.\."):
        rules.infer_many({"LTV": [80], "DEROG": [0], "BAD": [1]})


HOMES = "input home one of own, other, homeless, unknown\noutput y\nalways y += 0\n" + "".join(
    f"if home is {word} then y += {at}\n"
    for at, word in enumerate(["own", "other", "homeless", "unknown"], 1)
)
HOME_LINES = [
    "if CODE is missing then home is unknown",
    "if CODE is OWN then home is own",
    "if CODE is one of NONE, NA then home is homeless",
]


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0), (2, 1, 0)])
def test_a_code_that_looks_missing_reaches_its_line(order, database):
    feed = Feed("\n".join([*(HOME_LINES[at] for at in order), "always home is other"]))
    rules, records = loads(HOMES), [{"CODE": code} for code in ("OWN", "RENT", "NONE", "NA", None, "n/a")]
    names, rows = scored(database, rules, pa.Table.from_pylist(records), feed=feed)
    assert_scores([row[names.index("y")] for row in rows], [1, 2, 3, 3, 4, 4])
    assert_scores(rules.infer_many(records, feed=feed)["y"].value, [1, 2, 3, 3, 4, 4])
    assert_scores([rules.infer(each, feed)["y"].value for each in records], [1, 2, 3, 3, 4, 4])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            "if CODE is missing then x = 1\nif CODE is A then x = 2",
            "No line of the feed gives x when CODE is 'Q'",
        ),
        ("if CODE is known and PAY > 1 then x = 1", "PAY is 'abc'"),
    ],
)
def test_a_column_that_is_tested_for_being_missing_need_not_be_a_number(lines, message):
    with pytest.raises(RecordError, match=message):
        loads("input x\noutput y\nalways y = x").infer({"CODE": "Q", "PAY": "abc"}, Feed(lines))
