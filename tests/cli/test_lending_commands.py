"""Cut-offs, swap sets, periods and notices on the command line, from data that needs a feed."""

import json
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest

from fuzzyshell import loads
from tests.cli.test_learning_commands import run

RULES = """
input debt from 0 to 100
    reason "R1" "Debt is high"
    high rises from 0 to 100
input late from 0 to 9
    reason "R2" "Payments were late"
    many rises from 0 to 9
output risk probability
    higher is worse
    starts at -4
    band "Approve" below {edge}
    band "Decline" otherwise
if debt is high then risk += 4
if late is many then risk += 2
"""
FED = ["--feed", "d.feed"]
TARGET = ["--target", "status=Lost", *FED]


@pytest.fixture(autouse=True)
def loans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old.frules").write_text(RULES.format(edge=0.2))
    Path("new.frules").write_text(RULES.format(edge=0.4))
    Path("d.feed").write_text("debt = 100 * RATIO")
    random, size = np.random.default_rng(0), 400
    ratio, late = random.random(size).round(6), random.integers(0, 10, size)
    risk = 1 / (1 + np.exp(4 - 4 * ratio - 2 * late / 9))
    is_bad = random.random(size) < risk
    table = pl.DataFrame({"RATIO": ratio, "late": late, "status": np.where(is_bad, "Lost", "Paid")})
    table = table.with_columns(month=pl.Series([f"2024-{1 + at % 6:02}" for at in range(size)]))
    table.write_csv("d.csv")
    return table.with_columns(risk=risk, is_bad=is_bad)


def printed(capsys, *arguments):
    status, out, err = run(capsys, *arguments, "--format", "json")
    assert status == 0, err
    return json.loads(out)


def test_evaluate_finds_a_cut_off(capsys, loans):
    command = [
        "evaluate",
        "old.frules",
        "d.csv",
        *TARGET,
        "--approval-rate",
        "75%",
        "--gain",
        "1",
        "--loss",
        "3",
    ]
    (wanted,) = [x for x in printed(capsys, *command)["strategy"]["table"] if "wanted" in x["marks"]]
    best = loans.sort("risk").head(300)["is_bad"]
    assert (wanted["rows"], wanted["profit"]) == (300, 300 - 4 * best.sum())
    out = " ".join(run(capsys, *command, "--test-where", "late > 6")[1].split())
    assert f"takes 75.0% of the rows, with a bad rate of {best.mean():.2%}" in out
    share = loans.filter(pl.col("late") > 6)["risk"].lt(wanted["cutoff"]).mean()
    assert f"On the test rows, it takes {share:.1%}" in out


def test_diff_gives_the_swap_sets(capsys, loans):
    command = ["diff", "old.frules", "new.frules", "--data", "d.csv", *TARGET]
    swapped = loans.filter(pl.col("risk").is_between(0.2, 0.4))["is_bad"]
    found = printed(capsys, *command)["swaps"]["sets"]["newly_approved"]
    assert (found["rows"], found["bad_rate"]["value"]) == (len(swapped), pytest.approx(swapped.mean()))
    assert f"Newly approved {len(swapped)} " in " ".join(run(capsys, *command)[1].split())


def test_rows_keep_their_numbers_under_where(capsys, loans):
    found = printed(
        capsys, "diff", "old.frules", "new.frules", "--data", "d.csv", *TARGET, "--where", "late > 4"
    )
    rows = ((loans["risk"].is_between(0.2, 0.4) & (loans["late"] > 4)).arg_true() + 1).to_list()
    assert found["swaps"]["newly_approved"] == [move["row"] for move in found["impacts"][0]["moves"]] == rows
    assert list(found["unused"].values()) == [(loans["late"] <= 4).sum()]
    first = ((loans["late"] > 4) & loans["is_bad"]).arg_true()[0] + 1
    amounts = ["--where", "late > 4", "--gain", "1", "--loss", "status"]
    assert f"loss in row {first} " in run(capsys, "evaluate", "old.frules", "d.csv", *TARGET, *amounts)[2]


def test_a_reference_is_taken_from_the_chosen_rows(capsys, loans):
    loans.filter(pl.col("late") > 4).write_csv("some.csv")
    save = ["export", "old.frules", "--to", "reference", *FED, "--data"]
    chosen = run(capsys, *save, "d.csv", "--where", "late > 4")
    assert chosen == run(capsys, *save, "some.csv") != run(capsys, *save, "d.csv")


def test_report_by_period(capsys, loans):
    options = [
        "--period",
        "month",
        "--every",
        "quarter",
        "--bad-rate",
        "10%",
        "--seconds",
        "0",
        "-o",
        "r.html",
    ]
    found = printed(capsys, "report", "old.frules", "d.csv", *TARGET, *options)
    (wanted,) = [x for x in found["strategy"]["table"] if "wanted" in x["marks"]]
    first = loans.filter(pl.col("month") < "2024-04")["risk"]
    assert [each["name"] for each in found["periods"]] == ["2024 Q1", "2024 Q2"]
    assert found["periods"][0]["approval_rate"]["value"] == pytest.approx(first.lt(wanted["cutoff"]).mean())


def test_a_saved_reference_gives_one_notice_everywhere(capsys, loans):
    save = ["export", "old.frules", "--to", "reference", "--data", "d.csv", "--against", "all", *FED]
    assert run(capsys, *save, "-o", "all.json")[0] == 0
    options = ["--reference", "all.json", *FED]
    run(capsys, "infer", "old.frules", "d.csv", "--reasons", *options, "-o", "scored.csv")
    query = run(capsys, "export", "old.frules", "--to", "sql", "--table", "loans", "--reasons", *options)[1]
    database = duckdb.connect()
    database.register("loans", pl.read_csv("d.csv"))
    debt, late = (x - x.mean() for x in (4 * loans["RATIO"], 2 * loans["late"] / 9))
    expected = [None if max(a, b) <= 0 else "R1" if a > b else "R2" for a, b in zip(debt, late, strict=True)]
    assert pl.read_csv("scored.csv")["reason_1_code"].to_list() == expected
    assert database.sql(query).pl()["reason_1_code"].to_list() == expected
    row = str(expected.index("R2") + 1)
    for choice in (options, ["--data", "d.csv", "--against", "all", *FED]):
        assert (
            printed(capsys, "explain", "old.frules", "d.csv", "--row", row, *choice)["reasons"][0]["code"]
            == "R2"
        )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("export old.frules --to sql --data d.csv", "Add --reasons"),
        ("export old.frules --to fll --reasons", "takes no reasons"),
        ("export old.frules --to reference --table loans", "takes no --dialect"),
        ("export old.frules --to reference --data d.csv -o d.csv", "would destroy"),
        ("export old.frules --to sql --output scored.sql", "use -o scored.sql"),
        ("infer old.frules d.csv --against all", "Add --reasons"),
        ("diff old.frules new.frules --data d.csv --bad-rate 5%", "Add --target"),
        ("evaluate old.frules d.csv --feed d.feed --target status=Lost --bad-rate 5", "percent sign"),
    ],
)
def test_wrong_use_is_explained(capsys, command, message):
    status, _, err = run(capsys, *command.split())
    assert status == 2 and message in " ".join(err.split())


def test_a_scored_json_file_can_be_scored_again(capsys):
    text = RULES.format(edge=0.2).replace(
        "    starts at", "    points 600 at odds 50, doubling every 20\n    starts at"
    )
    loads(text).save("points.frules")
    command = ["infer", "points.frules", "--reasons", *FED]
    assert run(capsys, *command, "d.csv", "-o", "once.jsonl")[0] == 0
    assert run(capsys, *command, "once.jsonl", "-o", "twice.jsonl")[0] == 0
    assert Path("twice.jsonl").read_text() == Path("once.jsonl").read_text()


def test_a_report_is_not_written_under_the_name_of_a_pdf(capsys, loans):
    status, _, err = run(capsys, "report", "old.frules", "-o", "x.pdf")
    assert status and "x.html" in err and not Path("x.pdf").exists()
