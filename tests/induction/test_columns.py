import datetime
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fuzzyshell
from fuzzyshell.cli import main
from fuzzyshell.datasets import headers
from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.datasets.naming import name_for, round_range, roundest
from fuzzyshell.datasets.preparing import prepare
from fuzzyshell.language.spelling import identifier

ROWS = 200
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=ROWS).round(3)
BAD = (X + RANDOM.normal(size=ROWS) > 0).astype(int)


def surveyed(columns, **options):
    prepared = prepare(Data({"x": X, "bad": BAD} | columns), "bad", **options)
    return {each.column or each.name: each for each in prepared.task.inputs}, " ".join(prepared.notes)


def cycle(*cells):
    return [cells[row % len(cells)] for row in range(ROWS)]


@pytest.mark.parametrize(
    "header",
    ["Race", "applicant_sex", "CODE_GENDER", "MaritalStatus", "maritalstatus", "Religion", "native-country"]
    + ["personal_status_sex", "foreign_worker", "NAME_FAMILY_STATUS", "Ethnicity 1", "MARRIAGE"],
)
def test_protected_names(header):
    assert headers.is_protected(header)


@pytest.mark.parametrize(
    "header", ["grace_period", "Essex branch", "trace", "mortgage", "account_age", "wage"]
)
def test_innocent_names(header):
    assert not headers.is_protected(header) and not headers.is_age(header)


def test_protected_columns_are_left_out_unless_asked_for():
    columns = {"Sex": cycle("f", "m"), "AgeYears": cycle(20, 30, 45)}
    inputs, notes = surveyed(columns)
    assert "Sex" not in inputs and "--protected brings back: Sex" in notes and inputs["AgeYears"].protected
    for options in ({"protected": True}, {"inputs": "Sex,x"}):
        inputs, notes = surveyed(columns, **options)
        assert inputs["Sex"].protected and not inputs["x"].protected and not notes


def test_identifiers_text_dates_and_constants_are_left_out():
    spread = RANDOM.permutation(100_000)[:ROWS]
    columns = {
        "counter": range(ROWS),
        "loan_no": spread,
        "CustomerID": np.arange(ROWS) // 3 * 7,
        "email": [f"{row}@example.org" for row in range(ROWS)],
        "opened": cycle("2020-01-31", "2021-05-01"),
        "closed": cycle(datetime.date(2020, 1, 1), None),
        "bank": cycle("ours"),
        "empty": cycle(None),
        "amount": spread,
        "product_id": cycle(1, 2, 3),
    }
    inputs, notes = surveyed(columns)
    assert list(inputs) == ["x", "amount", "product_id"]
    assert "identifiers: counter, loan_no, CustomerID and email." in notes
    assert "dates: opened and closed." in notes and "constant: bank and empty." in notes


def test_types():
    columns = {
        "flag": cycle("Y", "n", ""),
        "bit": cycle(0, 1),
        "plan": cycle("Bank", " bank", "none", "N/A", "Bank"),
        "children": cycle("0", "1", "2", "3+"),
        "region": cycle(10, 20, 30),
        "pay": [f"${1000 + 37 * row:,}.50" if row % 9 else "Refused" for row in range(ROWS)],
    }
    inputs, notes = surveyed(columns, categories="region")
    assert inputs["flag"].yes_no and inputs["bit"].yes_no
    assert inputs["plan"].categories == ("Bank", "none")
    assert inputs["children"].categories == ("0", "1", "2", "3+")
    assert inputs["region"].categories == ("10", "20", "30")
    assert inputs["pay"].missing_codes == ("refused",) and "In pay, 'refused' is read as missing" in notes


def test_a_slip_among_numbers_is_an_error_with_its_row():
    cells = [str(value) for value in X * 100]
    cells[41] = "12o0"
    with pytest.raises(DataError, match="In row 42, pay is '12o0'"):
        surveyed({"pay": cells})


def test_test_rows_shape_nothing():
    table = {"x": X.copy(), "kind": cycle("a", "b", "c"), "bad": BAD}
    first = fuzzyshell.induce(table, "bad")
    rows = first.prepared.task.cases.rows
    training = {name: [column[row] for row in rows] for name, column in table.items()}
    assert len(rows) == 160
    assert fuzzyshell.induce(training, "bad", holdout=0).rulebase.model == first.rulebase.model


def test_giveaways():
    columns = {"recovered": BAD * RANDOM.uniform(1, 9, ROWS), "status": np.where(BAD, "written off", "paid")}
    _, notes = surveyed(columns)
    assert "recovered alone gives" in notes and "status alone gives" in notes and "x alone" not in notes
    rare = X > 0.5
    gaps = np.where(rare & (np.arange(ROWS) % 4 > 0), np.nan, RANDOM.normal(size=ROWS))
    assert (
        "A missing value in fee gives" in surveyed({"x": cycle(1, 2), "bad": rare, "fee": gaps}, holdout=0)[1]
    )


def test_awkward_headers_and_categories_survive_the_file():
    names = ["Debt %", "debt pct", "if", "2nd loan", 'a"b`\nrule', "größe", "???", "bad_chance", "a-b"]
    table = {name: RANDOM.normal(size=ROWS) + BAD for name in names}
    table |= {
        "kind #": np.where(BAD * RANDOM.random(ROWS) > 0.3, 'say "no"', cycle("and", "x, y")),
        "bad": BAD,
    }
    found = fuzzyshell.induce(table, "bad", holdout=0, ignore=["debt pct"], lets=False)
    assert {"debt_pct_2", "column_if", "kind", "bad_chance"} <= set(found.rulebase.inputs)
    assert all(identifier(name) == name for name in found.rulebase.inputs)
    assert fuzzyshell.evaluate(found.rulebase, table, "bad").figures == found.training.figures


def test_every_kind_of_table_gives_the_same_rules(tmp_path):
    frame = pl.DataFrame({"x": X, "kind": cycle("a", "b", None), "n": cycle(1, None, 5, 9), "bad": BAD})
    frame.write_csv(path := tmp_path / "loans.csv")
    frame.write_csv(other := tmp_path / "euro.csv", separator=";", decimal_comma=True)
    tables = frame, pd.read_csv(path), frame.to_dicts(), frame.to_arrow(), path, other
    assert len({fuzzyshell.induce(table, "bad").rulebase.model for table in tables}) == 1


@pytest.mark.parametrize(
    ("target", "name", "higher_is_better"),
    [
        ("bad", "bad_chance", False),
        ("bad=0", "not_bad_chance", True),
        ("word=good", "good_chance", True),
    ],
)
def test_the_output(target, name, higher_is_better):
    table = Data({"x": X, "bad": BAD, "word": np.where(BAD, "poor", "good")})
    output = prepare(table, target).task.output
    assert (output.name, output.higher_is_better, output.probability) == (name, higher_is_better, True)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"x": [1, 2, 3], "bad": [0, 1, 0]}, "at least 10"),
        ({"x": X, "bad": cycle(1)}, "Choose a target that varies"),
        ({"sex": cycle("f", "m"), "bad": BAD}, "No column is left.*sex"),
    ],
)
def test_nothing_to_learn_from(table, message):
    with pytest.raises(DataError, match=message):
        fuzzyshell.induce(table, "bad")


def test_round_numbers_and_names():
    assert [roundest(47.3, tolerance) for tolerance in (3, 2.5, 0.5, 0.01, 50)] == [50, 45, 47, 47.3, 0]
    for low, high in np.sort(RANDOM.normal(size=(200, 2)) * 10.0 ** RANDOM.integers(-9, 9, (200, 1))):
        below, above = round_range(low, high)
        assert below <= low < high <= above and above - below < 1.5 * (high - low)
    assert name_for("Loan Amount ($)", ["LOAN_AMOUNT"]) == "loan_amount_2"


def test_the_command(tmp_path, capsys):
    data, rules = tmp_path / "loans.csv", tmp_path / "new.frules"
    pl.DataFrame({"x": X, "u": -X, "v": X * 2, "race": cycle("a", "b"), "bad": BAD}).write_csv(data)

    def run(*more):
        with pytest.raises(SystemExit) as stop:
            main(["induce", str(data), "--target", "bad=1", *map(str, more)])
        return stop.value.code, capsys.readouterr()

    status, said = run("-o", rules, "--ignore", "u,v", "--rises", "x")
    assert status == 0 and "Wrote 1 rule on 1 input" in said.out and "race" in said.out
    assert "require bad_chance rises with x" in rules.read_text()
    report = json.loads(run("-o", rules, "--holdout", 0, "--no-lets", "--format", "json")[1].out)
    assert (report["test"], report["train"]["rows"]) == (None, ROWS)
    before = rules.read_text(), data.read_text()
    status, said = run("-o", rules, "--ignore", "racr")
    assert status and "Did you mean 'race'" in said.err
    assert run("-o", data)[0] == 2
    assert (rules.read_text(), data.read_text()) == before


def test_groups_are_protected_under_short_headers_and_by_their_categories():
    columns = {"black": cycle(0, 1), "is_single": cycle(0, 1, 1), "applicantrace": cycle(1, 2, 3)}
    columns |= {"A1": cycle("Male", "Female"), "status": cycle("Married", "Single", "Divorced")}
    innocent = {"single_payment": cycle(0, 1), "colour": cycle("black", "white")}
    innocent |= {"employer": cycle("Catholic school", "Bank", "Farm", "Shop")}
    inputs, notes = surveyed(columns | innocent)
    assert list(inputs) == ["x", *innocent] and "black, is_single, applicantrace, A1 and status." in notes
    inputs, _ = surveyed(columns | innocent, protected=True)
    assert [name for name, each in inputs.items() if each.protected] == list(columns)


def test_an_amount_paid_is_no_identifier_but_a_phone_number_is():
    spread = np.random.default_rng(1).permutation(100_000)[:ROWS]
    columns = {"amount_paid": spread, "prepaid": spread, "phone": spread, "loanid": np.arange(ROWS) // 2}
    assert list(surveyed(columns)[0]) == ["x", "amount_paid", "prepaid"]


def test_one_rare_row_at_the_end_of_a_column_is_no_giveaway():
    assert not surveyed({"bad": X.min() == X}, holdout=0)[1]


def test_infinities_that_are_read_as_missing_are_missing_later_too():
    ratio = X.copy()
    ratio[:2] = np.inf, -np.inf
    rules = fuzzyshell.induce({"ratio": ratio, "bad": BAD}, "bad").rulebase
    blank = rules.infer({"ratio": None})["bad_chance"].value
    for cells in (ratio[:2], ["inf", "-inf"], [np.inf, "-inf"]):
        assert rules.infer_many({"ratio": cells})["bad_chance"].value == pytest.approx([blank] * 2)
        assert [rules.infer({"ratio": cell})["bad_chance"].value for cell in list(cells)] == [blank] * 2
    assert rules.infer({"ratio": float("inf")})["bad_chance"].value == blank
    assert rules.infer_many({"ratio": ["abc", "1e999x"]}).is_faulty.all()


def test_a_target_too_large_to_square_is_refused_with_its_row():
    with pytest.raises(DataError, match=r"In row 8, y is 1e\+200"):
        fuzzyshell.induce({"x": X, "y": np.where(np.arange(ROWS) == 7, 1e200, X)}, "y")


def test_too_few_rows_point_to_the_holdout_only_where_that_helps():
    for rows, helps in ((10, True), (6, False)):
        with pytest.raises(DataError, match="at least 10 rows") as refused:
            fuzzyshell.induce({"x": X[:rows], "bad": cycle(0, 1)[:rows]}, "bad")
        assert ("--holdout 0" in str(refused.value)) == helps


def test_a_count_that_was_only_ever_0_or_1_refuses_a_later_2():
    late = np.arange(200) % 2
    rules = fuzzyshell.induce({"late": late, "bad": late ^ (np.arange(200) % 9 == 0)}, "bad").rulebase
    assert rules.model.inputs[0].yes_no and list(rules.infer_many({"late": [0, 1, 2]}).errors) == [2]


def test_a_rules_support_is_the_rows_that_it_holds_for():
    flag = np.arange(200) % 4 == 0
    table = {"flag": flag, "bad": flag ^ (np.arange(200) % 25 == 1)}
    text = fuzzyshell.induce(table, "bad", holdout=0).rulebase.text
    assert "# Support: 50 rows (25%)" in text or "# Support: 150 rows (75%)" in text
