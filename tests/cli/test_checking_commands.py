import io
import json
from pathlib import Path

import pytest

from fuzzyshell.cli import main

RULES = """# A note that must survive
input x from 0 to 10
    low  falls from 2 to 6
    high rises from 4 to 8

output y from 0 to 1
    band "No" below 0.5
    band "Yes" otherwise

rule few "[bold]Few"
    if x is low then y = 0

rule many
    if x is high then y = 1

require y rises with x

example "Small"
    given x = 1
    expect y is "No"
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    Path("old.frules").write_text(RULES)
    Path("t.csv").write_text("id,x\n1,1\n2,5.1\n3,9\n")

    def run(line, *change):
        Path("r.frules").write_text(RULES.replace(*change) if change else RULES)
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, *capsys.readouterr()

    return run


def test_check_passes_and_says_what_it_proved(run):
    status, out, _ = run("check r.frules")
    assert status == 0 and "r.frules:16: Proved by signs: y rises with x." in out and "has no errors" in out


def test_a_warning_does_not_fail(run):
    status, out, _ = run("check r.frules", "output y", "input idle\noptional, skips rules\noutput y")
    assert status == 0 and "r.frules:6:1: warning: No rule depends on idle" in out


def test_a_gap_fails_with_its_record(run):
    status, out, _ = run("check r.frules", "from 4 to 8", "from 6 to 8")
    assert status == 1 and "error: No rule fires for y when x is 6," in out and "given x = 6\n" in out


def test_a_refuted_promise_as_json(run):
    status, out, _ = run("check r.frules --format json", "y rises", "y falls")
    (finding,) = json.loads(out)["diagnostics"]
    assert (status, finding["code"], finding["line"]) == (1, "promise-refuted", 16)
    assert finding["records"][0]["x"] < finding["records"][1]["x"]


def test_check_with_data(run):
    status, out, _ = run("check r.frules --data t.csv --format json")
    assert status == 0 and [each["rows"] for each in json.loads(out)["data"]["rules"]] == [2, 2]
    Path("t.csv").write_text("id,x\n1,1\n2,abc\n3,9,9\n")
    status, out, _ = run("check r.frules --data t.csv")
    assert (
        status == 1 and "2 of 3 rows would be refused" in out and "Row 2 would be refused. x is 'abc'" in out
    )


def test_test(run):
    status, out, _ = run("test r.frules")
    assert status == 0 and "line 13: many" in out and "1 of 1 example passed" in out
    status, out, _ = run("test r.frules --format json", "x = 1", "x = 9")
    report = json.loads(out)
    assert status == 1 and not report["examples"][0]["passed"] and report["unexercised"][0]["name"] == "few"


def test_diff(run):
    assert "No differences" in run("diff old.frules r.frules")[1]
    status, out, _ = run("diff old.frules r.frules --data t.csv", "from 4 to 8", "from 5 to 8")
    assert status == 0 and "`high` now starts at 5, was 4" in out and "row 2: Yes (0.55) -> No (0.129)" in out
    _, out, _ = run("diff old.frules r.frules --data t.csv --format json", "from 4 to 8", "from 5 to 8")
    assert json.loads(out)["impacts"][0]["migration"] == [{"old_band": "Yes", "new_band": "No", "rows": 1}]


def test_fmt_writes_only_where_it_is_told(run, monkeypatch):
    messy = ("    high rises from", "high   rises   from")
    assert run("fmt r.frules", *messy)[:2] == (0, RULES) and Path("r.frules").read_text() != RULES
    status, out, _ = run("fmt r.frules --check", *messy)
    assert status == 1 and "+    high rises from 4 to 8" in out and Path("r.frules").read_text() != RULES
    assert run("fmt r.frules -o r.frules", *messy)[:2] == (0, "") and Path("r.frules").read_text() == RULES
    assert run("fmt r.frules --check")[0] == 0
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(RULES.replace(*messy).encode())))
    assert run("fmt -")[1] == RULES


@pytest.mark.parametrize("line", ["check", "test", "fmt -o r.frules", "diff old.frules"])
def test_bad_input(run, line):
    status, out, err = run(f"{line} r.frules", "x is low", "x is lwo")
    assert status == 1 and "r.frules:11:13: error" in out + err and "lwo" in Path("r.frules").read_text()
    assert run(f"{line} absent.frules")[0] == 2


@pytest.mark.parametrize("line", ["check r.frules", "diff old.frules r.frules"])
def test_bad_data_gets_the_errors_of_infer(run, line):
    Path("t.csv").write_text("id,z\n1,1\n")
    for data in ("t.csv", "absent.csv"):
        status, _, err = run(f"{line} --data {data}")
        assert status and (status, err) == run(f"infer r.frules {data}")[::2]
