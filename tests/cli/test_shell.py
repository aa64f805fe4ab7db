import io
import json
import os
import sys
from pathlib import Path

import pytest

import fuzzyshell
from fuzzyshell.cli import main
from fuzzyshell.files import shipped

ANSWERS = ["48,000", "1000", "Slow", "n"]
RECORD = {"income": 48000, "monthly_debt": 1000, "record": "slow", "bankrupt": "no"}
RULES = (shipped("rulebases") / "personal_loan.frules").read_text()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("r.frules").write_text(RULES)


@pytest.fixture
def piped(monkeypatch, capsys):
    def run(*lines, arguments=("r.frules",)):
        monkeypatch.setattr("signal.signal", lambda *_: None)
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\r\n".join(lines).encode("utf-8-sig"))))
        with pytest.raises(SystemExit) as stop:
            main(["shell", *arguments])
        out, err = capsys.readouterr()
        return stop.value.code, " ".join(out.split()), err

    return run


@pytest.fixture
def terminal(tmp_path):
    if os.name != "posix":
        pytest.skip("needs a pseudo-terminal")
    import pexpect

    children = []

    def start(*options):
        env = os.environ | {
            "TERM": "xterm",
            "NO_COLOR": "1",
            "PROMPT_TOOLKIT_NO_CPR": "1",
            "HOME": str(tmp_path),
        }
        arguments = ["-m", "fuzzyshell", "shell", "r.frules", *options]
        children.append(
            pexpect.spawn(
                sys.executable, arguments, env=env, encoding="utf-8", timeout=30, dimensions=(50, 120)
            )
        )
        return children[-1]

    yield start
    for child in children:
        child.close(force=True)


def type_in(child, keys, *expected):
    """Waits for the next prompt, which turns on bracketed paste, then types."""
    child.expect_exact("\x1b[?2004h")
    child.send(keys)
    for text in expected:
        child.expect_exact(text)


def finish(child):
    type_in(child, "\x04")
    child.read()
    return child.wait()


def test_a_consultation_on_a_terminal_leaves_nothing_on_disk(terminal):
    child = terminal("--ask-all")
    child.expect_exact("1,000 to 2,000,000 USD")
    type_in(child, "why\r", "Debt is heavy for the income")
    type_in(child, "5\r", "outside its range")
    type_in(child, "123\x03")
    type_in(child, "48000\r", "Monthly debt payments")
    type_in(child, "1000\r", "one of clean, slow, defaulted")
    type_in(child, "sl\t", "ow")
    child.send("\r")
    type_in(child, "no\r", "52.0", "Refer", "Credit record: slow, against clean")
    type_in(child, "whatif mon\t", "thly_debt")
    child.send(" 500\r")
    child.expect_exact("Accept")
    Path("r.frules").write_text(RULES.replace("slow: 0.4", "slow: 1"))
    type_in(child, "reload\r", "52.0", "70.0")
    type_in(child, "\x1b[A", "reload")
    child.send("\r")
    child.expect_exact("Reloaded")
    assert finish(child) == 0
    assert [path.name for path in Path().iterdir() if path.name != ".cache"] == ["r.frules"]


def test_history_is_kept_on_request_and_privately(terminal):
    child = terminal("--history", "typed", "--ask-all")
    type_in(child, "48000\r", "Monthly debt payments")
    assert finish(child) == 0
    assert "48000" in Path("typed").read_text() and Path("typed").stat().st_mode & 0o077 == 0


def test_a_refused_answer_is_asked_for_again(piped):
    status, out, err = piped("abc", "", *ANSWERS[:2], "slwo", *ANSWERS[2:])
    assert status == 0 and "Credit score 52.0 Refer" in out
    assert "not a number" in err and "The rules need income" in err and "Did you mean 'slow'?" in err


def test_input_that_ends_early_is_a_fault_and_quitting_is_not(piped):
    assert piped("48000")[::2] == (1, "The input ended with no answer for monthly_debt.\n")
    assert piped("48000", "quit")[0] == 0


def test_whatif_keeps_the_answers_and_set_changes_them(piped):
    lines = [
        "whatif record = clean and income 90,000",
        "save a.json",
        "set bankrupt yes, record missing",
        "save b.json",
    ]
    status, out, _ = piped(*ANSWERS, *lines)
    assert status == 0 and "52.0 Refer → 80.0 Accept" in out and "52.0 Refer → 40.0 Decline" in out
    assert json.loads(Path("a.json").read_text()) == RECORD
    assert json.loads(Path("b.json").read_text()) == RECORD | {"bankrupt": "yes", "record": None}


def test_a_set_with_a_fault_changes_nothing(piped):
    status, _, err = piped(*ANSWERS, "set income 5000, record awful", "set incom 3", "set", "save a.json")
    assert status == 1 and "Did you mean 'income'?" in err and "Name an input" in err
    assert json.loads(Path("a.json").read_text()) == RECORD


def test_how_back_new_and_load(piped):
    lines = [
        "load r.frules",
        "1234",
        "back",
        *ANSWERS,
        "how",
        "how coping",
        "how debt_ratio",
        "how bankruptcy",
        "new",
        "quit",
    ]
    status, out, err = piped(*lines, arguments=())
    assert (status, err) == (0, "") and out.count("1/4 Gross yearly income") == 3
    assert "light 0.67, moderate 0.33" in out and "0.13 13% Debt is moderate and the record is sound" in out


def test_a_saved_record_replaces_a_file_only_when_told_to(piped):
    Path("a.json").write_text("mine")
    assert piped(*ANSWERS, "save a.json", "save over r.frules")[0] == 1
    assert (Path("a.json").read_text(), Path("r.frules").read_text()) == ("mine", RULES)
    assert piped(*ANSWERS, "save over a.json")[0] == 0 and json.loads(Path("a.json").read_text()) == RECORD


def test_a_saved_example_is_added_to_the_file_in_its_own_line_ends(piped):
    before = (RULES + "output plain\nalways plain = income / 7").replace("\n", "\r\n").encode()
    Path("r.frules").write_bytes(before)
    assert piped(*ANSWERS, 'save example A "slow" payer # 1')[0] == 0
    after, example = Path("r.frules").read_bytes(), fuzzyshell.load("r.frules").model.examples[-1]
    assert after.startswith(before) and after.count(b"\n") == after.count(b"\r\n")
    assert (example.label, dict(example.given)) == ('A "slow" payer # 1', RECORD)
    assert [(each.expected, each.tolerance) for each in example.expectations] == [("Refer", None), (6857, 10)]


def test_reload_keeps_the_old_rules_after_a_fault_and_drops_answers_that_no_longer_fit():
    from fuzzyshell.explaining.consultation import Consultation

    consultation = Consultation("r.frules", fuzzyshell.Explainer)
    consultation.answers = dict(RECORD)
    Path("r.frules").write_text(RULES + "if income is")
    with pytest.raises(fuzzyshell.RuleBaseError):
        consultation.reload()
    with pytest.raises(fuzzyshell.FuzzyshellError, match="has changed"):
        consultation.save_example(None)
    assert consultation.decision()["score"].band == "Refer"
    Path("r.frules").write_text(RULES.replace("from 1_000 to", "from 50_000 to").split("\nrequire ")[0])
    assert "income is 48000" in consultation.reload()[0] and consultation.question.name == "income"


def test_a_category_named_like_a_command_is_an_answer(piped):
    Path("r.frules").write_text("input car one of new, used\noutput y\nif car is new then y += 7")
    status, out, _ = piped("/why", "new")
    assert status == 0 and "car is needed by" in out and "y 7.000" in out


def test_a_record_that_the_rules_refuse_can_be_mended(piped):
    Path("r.frules").write_text("input a\ninput b\nlet r = a / b\noutput y\nalways y = r")
    _, out, err = piped("6", "0", "set b 2")
    assert "division by 0" in err and "y 3.000" in out


NEEDED = ("r.frules", "--ask-needed")


def test_a_terminal_is_asked_the_knock_out_first_and_stops_there(terminal):
    child = terminal()
    child.expect_exact("Bankruptcy on record")
    type_in(child, "yes\r", "Decline", "Stopped by a policy", "3 questions cannot change")
    assert finish(child) == 0


def test_an_early_result_shows_and_saves_nothing_that_was_not_asked(piped):
    status, out, err = piped("yes", "why", "show", "save a.json", "save example", "how", arguments=NEEDED)
    assert "Credit score Decline The value needs more answers." in out and "Bankruptcy on record: yes" in out
    assert out.count("not asked") == 3 and "against" not in out and "rules that fire" not in out
    assert status == 1 and err.count("Type rest") == 3
    assert not Path("a.json").exists() and Path("r.frules").read_text() == RULES


def test_rest_asks_the_skipped_questions_for_one_applicant(piped):
    status, out, _ = piped("yes", "rest", *ANSWERS[:3], "save a.json", "new", "yes", arguments=NEEDED)
    assert status == 0 and "52.0 Decline" in out and out.count("Stopped by a policy") == 2
    assert json.loads(Path("a.json").read_text()) == RECORD | {"bankrupt": "yes"}


def test_a_changed_answer_opens_the_skipped_questions_again(piped):
    lines = ["set bankrupt no, monthly_debt 3000, income 40000", "why", "whatif income 400000"]
    status, out, _ = piped(*lines, "set income 400000", "clean", arguments=NEEDED)
    assert status == 0 and "20.0 Decline 1 question cannot change this decision Credit record" in out
    assert "1 Debt is heavy for the income" in out and "The next question would be: Credit record" in out
    assert "80.0 Accept" in out


def test_bounds_are_rounded_outwards(piped):
    bands = "output y\nband Low below 1\nband High otherwise\n"
    Path("r.frules").write_text(f"input a from 0 to 9\ninput b from 0 to 1\n{bands}always y = a + b / 1000")
    assert "y High The value is between 5.67 and 5.69." in piped("5.6795", arguments=NEEDED)[1]


def test_a_knock_out_is_told_once_while_another_band_is_open(piped):
    tier = "input a\ninput b\noutput tier\nband A below 1\nband B otherwise\nalways tier = a + b\n"
    Path("r.frules").write_text(RULES.split("\nrequire ")[0] + tier)
    status, out, _ = piped("set bankrupt yes", "3", "3", arguments=NEEDED)
    assert status == 0 and out.count("A policy applies") == 1 and "tier 6.000 B" in out


def test_a_low_score_knocks_out_whatever_the_second_borrower_s_score_is(piped):
    Path("r.frules").write_text(
        "input score from 300 to 850\ninput other from 300 to 850\n    optional, skips rules\n"
        "let credit = choose(other is known, min(score, other), score)\n"
        "output decision one of Decline, Approve\nalways decision is Approve\n"
        'policy "Low score"\n    reason "R01"\n    if credit < 620 then decision is Decline'
    )
    status, out, _ = piped("600", arguments=NEEDED)
    assert status == 0 and "decision Decline Stopped by a policy R01 Low score" in out and "score: 600" in out


def test_dates_whole_numbers_tables_and_conditions(piped):
    Path("r.frules").write_text((Path(__file__).parents[1] / "language" / "purchase.frules").read_text())
    answers = [
        "03/04/2026",
        "3 April 2026",
        "",
        "700.5",
        "720",
        "primary",
        "over 5 years",
        "320000",
        "400000",
    ]
    _, out, err = piped(*answers, "2000", "2520", "6000", "6", "how offset", "how price_grid", "why housing")
    assert "could be 3 April or 4 March" in err and "not a whole number" in err
    assert "a date, such as 2024-03-31" in out and "a whole number, 300 to 850" in out
    assert "decision Approve" in out and "1 Two compensating factors" in out and "+1.125" in out
    assert "is checked by All payments include the housing expense" in out


def test_answers_that_break_an_assumption_are_told_of_at_once_and_only_once(piped):
    inputs = "".join(f"input {name}\n" for name in "abcd")
    Path("r.frules").write_text(inputs + 'assume "In order" a <= b\noutput y\nalways y = a + b + c + d')
    _, out, _ = piped("2", "1", "0", "set b 3", "4")
    assert out.count("breaks the assumption") == 1
    assert out.index("breaks the assumption") < out.index("c>") and "9.000" in out


def test_why_names_a_table_once_for_all_its_cells(piped):
    table = 'table t "Prices"\nsets y\n| x | y |\n| < 1 | 2 |\n| >= 1 | 3 |'
    Path("r.frules").write_text(f"input x\noutput y\n{table}")
    assert "x is needed by Prices line 3 table t 1/1" in piped("why")[1]
