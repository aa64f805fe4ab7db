import io
import json
from pathlib import Path

import polars as pl
import pytest

import fuzzyshell
from fuzzyshell.cli import main
from fuzzyshell.learning import tuner
from tests.learning.lessons import LESSONS, taught, teacher_and_expert

LEARN = ["learn", "r.frules", "d.csv", "--target", "t"]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    teacher, expert = teacher_and_expert(LESSONS["scorecard"])
    expert.save("r.frules")
    table = pl.DataFrame(taught(teacher, 100)).fill_nan(None)
    table.write_csv("d.csv")
    return table


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    return stop.value.code or 0, *capsys.readouterr()


def test_learn_shows_before_after_and_the_changes(capsys):
    status, out, _ = run(capsys, *LEARN, "-o", "t.frules")
    assert status == 0
    assert "80 training rows and 20 test rows" in out and "Test before" in out and "`high` now" in out


def test_evaluate_agrees_with_learn(capsys):
    learned = json.loads(run(capsys, *LEARN, "-o", "t.frules", "--holdout", "0", "--format", "json")[1])
    found = json.loads(run(capsys, "evaluate", "t.frules", *LEARN[2:], "--format", "json")[1])["metrics"][
        "rmse"
    ]
    assert found["low"] < found["value"] == learned["after"]["training"]["rmse"] < found["high"]


def test_a_spreadsheets_file_gives_the_same_numbers(capsys, table):
    run(capsys, *LEARN, "-o", "clean.frules")
    text = table.rename(str.upper).write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    Path("d.csv").write_bytes(f"Loans\r\n\r\n{text}".encode("utf-16"))
    assert run(capsys, *LEARN, "-o", "messy.frules")[0] == 0
    assert fuzzyshell.load("messy.frules").model == fuzzyshell.load("clean.frules").model


def test_the_data_is_never_overwritten(capsys):
    assert run(capsys, *LEARN, "-o", "d.csv")[0] == 2
    assert Path("d.csv").read_text().startswith("x,z")


def test_an_interruption_loses_no_file(capsys, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(tuner, "fit", interrupt)
    before = fuzzyshell.load("r.frules").text
    assert run(capsys, *LEARN, "-o", "r.frules")[0] == 130
    assert fuzzyshell.load("r.frules").text == before
    assert sorted(path.name for path in Path().iterdir()) == ["d.csv", "r.frules"]


@pytest.fixture
def draft():
    from tests.learning.test_revising import ARREARS, CUSHION, TABLE, spoiled

    Path("r.frules").write_text(spoiled(ARREARS, "", spoiled(CUSHION, "")))
    pl.DataFrame(TABLE).write_csv("d.csv")


def test_suggestions_are_printed_and_applied_only_when_asked(capsys, draft):
    _, out, _ = run(capsys, *LEARN, "-o", "t.frules")
    assert "Suggestions" in out and "if late is yes then score -= 2" in out and "add --revise" in out
    assert len(fuzzyshell.load("t.frules").rules) == 2
    found = json.loads(run(capsys, *LEARN, "-o", "t.frules", "--revise", "--format", "json")[1])
    assert [each["kind"] for each in found["applied"]] == ["missing rule"] * 2
    assert len(fuzzyshell.load("t.frules").rules) == 4


def test_ask_takes_an_answer_for_each_suggestion_and_needs_a_terminal(capsys, draft, monkeypatch):
    status, _, err = run(capsys, *LEARN, "-o", "t.frules", "--ask")
    assert status == 2 and "needs a terminal" in err and not Path("t.frules").exists()
    answers = io.StringIO("y\nn\n")
    answers.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", answers)
    _, out, err = run(capsys, *LEARN, "-o", "t.frules", "--ask")
    assert err.count("Apply it?") == 2 and "Revisions" in out and "Suggestions" in out
    assert len(fuzzyshell.load("t.frules").rules) == 3
