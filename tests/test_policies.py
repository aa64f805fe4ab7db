"""A policy with tables, categories, dates and reason codes, in each command that reads a rule base."""

import json
from datetime import date
from pathlib import Path

import pytest

import fuzzyshell
from fuzzyshell.budget import Budget
from fuzzyshell.checking.examples import run_examples
from fuzzyshell.checking.promises import verdict_in
from fuzzyshell.cli import main
from fuzzyshell.language import RuleBaseError, parse
from fuzzyshell.reporting.figures import Responses
from fuzzyshell.search.space import Space
from fuzzyshell.server.schema import openapi

ROOT = Path(__file__).parent.parent
TEXT = (ROOT / "tests" / "language" / "purchase.frules").read_text(encoding="utf-8")
RULES = fuzzyshell.loads(TEXT)
GOOD = dict(RULES.model.examples[0].given)


def codes(findings):
    return [each.code for each in findings]


def test_a_category_has_its_support_and_a_policy_leaves_that_alone():
    decision = RULES.infer(GOOD | {"applied": "2026-03-01"})
    outcome = decision["decision"]
    assert (outcome.band, outcome.value) == ("Decline", pytest.approx(0.8 * 0.8 * 1.2))
    assert outcome.degrees == pytest.approx({"Decline": 0.16, "Refer": 0.64, "Approve": 0.768})
    assert decision.to_dict()["shown"] == {"ltv": 80, "dti": 42} and decision["fee"].degrees is None


@pytest.mark.parametrize(
    ("direction", "winner"), [("higher is better", "b"), ("higher is worse", "c"), ("", "b")]
)
def test_a_tie_on_paper_goes_to_the_worst_or_the_first(direction, winner):
    text = f"input x\n up rises from 0 to 0.6\noutput y one of a, b, c\n{direction}\n"
    rules = fuzzyshell.loads(text + "if x is up then y is c\nif x is not up then y is b")
    assert rules.infer({"x": 0.1 + 0.2})["y"].band == rules.infer({"x": 0.3})["y"].band == winner


def test_rules_too_faint_for_a_float_still_choose():
    terms = "input x\n low is gaussian(center 0, width 1)\n high is gaussian(center 1, width 1)\n"
    rules = fuzzyshell.loads(
        terms + "output y one of a, b\nif x is low then y is a\nif x is high then y is b"
    )
    assert list(rules.infer_many({"x": [-90, 90]})["y"].band) == ["a", "b"]


def test_a_policy_may_test_the_category_that_a_crisp_table_gives():
    text = """
        input x from 0 to 9
        output eligible yes or no
        output y from 0 to 9
            band "Low" below 1
            band "High" otherwise
        table t
            sets eligible
            | x    | eligible |
            | < 5  | no       |
            | >= 5 | yes      |
        always y = x
        policy
            if eligible is no then y is "Low"
    """
    assert list(fuzzyshell.loads(text).infer_many({"x": [4, 5]})["y"].band) == ["Low", "High"]
    with pytest.raises(RuleBaseError, match="the categories of eligible hold by degrees"):
        fuzzyshell.loads(text + "if x > 8 then eligible is no weight 0.5")


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"score": 700.5}, "score is 700.5, which is not a whole number."),
        ({"score": 900.5}, "score is 900.5, outside its range of 300 to 850."),
        (
            {"debts": 1999},
            'the assumption "All payments include the housing expense": housing is 2000 and debts',
        ),
    ],
)
def test_refusals(change, error):
    assert error in RULES.decide(GOOD | change).error
    assert error in RULES.infer_many([GOOD, GOOD | change]).errors[1]


def test_an_undefined_part_of_at_least_matters_only_if_it_could_decide():
    rules = fuzzyshell.loads(
        "input a\ninput b\noutput y\nif at least 2 of (1 / a > 0, b > 0, b > 1) then y += 1"
    )
    assert [rules.decide({"a": 0, "b": b})["y"].value for b in (0, 1, 2)] == [0, None, 1]


def test_the_trace_names_the_table_and_the_cell_and_has_the_conditions():
    trace = fuzzyshell.explain(RULES, GOOD).to_dict(remedies=False)["trace"]
    (price,) = [each for each in trace["rules"] if each["output"] == "fee" and each["firing"]]
    assert price["table"] == {"name": "price_grid", "row": 2, "column": 2}
    assert price["label"] == "Price for the score and the down payment: score 680 to 739, ltv 61 to 80"
    assert [(each["name"], each["degree"]) for each in trace["conditions"]] == [("offset", 1)]


def test_reasons_have_codes_and_a_remedy_waits_to_the_day():
    early = fuzzyshell.explain(RULES, GOOD | {"applied": "2025-11-20"})
    assert (early.reasons[0].code, early.reasons[0].label) == ("P01", "Under four years since a bankruptcy")
    assert [[(c.input.name, c.new) for c in each.changes] for each in early.remedies] == [
        [("applied", "2026-03-02")]
    ]
    weak = fuzzyshell.explain(RULES, GOOD | {"score": 650, "debts": 2700})
    assert weak.outcome.band == "Decline" and {each.code for each in weak.reasons} == {"R01", "R02"}
    assert weak.remedies and RULES.decide(weak.reference.record)["decision"].band == "Approve"
    for remedy in weak.remedies:
        assert RULES.infer(
            GOOD | {"score": 650, "debts": 2700} | {c.input.name: c.new for c in remedy.changes}
        )


def test_a_let_with_a_code_gets_all_that_it_costs_and_a_code_is_given_once():
    rules = fuzzyshell.loads("""
        input a from 0 to 9
            reason "A"
        input b from 0 to 9
        input c from 0 to 9
            reason "A"
        let least = min(a, b)
            reason "L" "The lesser is too low"
        output y
            higher is better
        always y += 10 * least + a + 2 * c
    """)
    explanation = fuzzyshell.explain(rules, {"a": 1, "b": 2, "c": 3}, {"a": 5, "b": 6, "c": 7})
    assert {each.cause.name: each.effect for each in explanation.contributions} == {
        "least": -40,
        "c": -8,
        "a": -4,
    }
    assert [(each.code, each.label) for each in explanation.reasons] == [
        ("L", "The lesser is too low"),
        ("A", "c"),
    ]


@pytest.mark.parametrize(
    ("requirement", "code"),
    [
        ("fee falls with score", "promise-proved"),
        ("fee rises with ltv", "promise-proved"),
        ("max_ltv rises with score", "promise-proved"),
        ("fee falls with ltv", "promise-refuted"),
        ("decision falls with tenure", "promise-refuted"),
        ("decision falls with score", "promise-refuted"),
    ],
)
def test_requirements_count_only_valid_records(requirement, code):
    rules = fuzzyshell.loads(f"{TEXT}\nrequire {requirement}")
    (finding,) = [each for each in fuzzyshell.check(rules, seconds=5) if each.code.startswith("promise")]
    assert finding.code == code
    assert all(rules.decide(record).error is None for record in finding.records)


def test_a_requirement_on_a_crisp_table_of_categories_is_proved_or_broken():
    text = "input x from 0 to 9\n whole\noutput y one of a, b, c in order\nrequire y rises with x\n"
    text += "table t\nsets y\n| x | y |\n| <= 2 | a |\n| 3 to 6 | b |\n| 7 | {} |\n| >= 8 | c |"
    assert codes(fuzzyshell.check(fuzzyshell.loads(text.format("c")))) == ["promise-proved"]
    (broken,) = fuzzyshell.check(fuzzyshell.loads(text.format("a")))
    assert "y falls from b to a as x goes from" in broken.message and broken.records[1] == {"x": 7}


def test_check_obeys_whole_numbers_and_assumptions():
    text = "input n from 0 to 9\n{}\ninput m from 0 to 9\noutput y\n"
    text += "if n <= 4 then y = m\nif n >= 5 and m > 1 then y = 0\n"
    assert "gap" in codes(fuzzyshell.check(fuzzyshell.loads(text.format("assume m >= 2"))))
    assert "gap" in codes(fuzzyshell.check(fuzzyshell.loads(text.format("whole"))))
    assert fuzzyshell.check(fuzzyshell.loads(text.format("whole\nassume m >= 2"))) == []


def test_an_author_can_say_that_a_blank_or_a_protected_input_is_meant():
    assert codes(fuzzyshell.check(RULES)) == ["blank-helps"]
    meant = TEXT.replace("skips rules", "skips rules\nnever withheld").replace(
        "    whole", "whole\nprotected, used on purpose"
    )
    assert {(each.code, each.severity) for each in fuzzyshell.check(fuzzyshell.loads(meant))} == {
        ("protected", "note")
    }


def test_diff_names_cells_conditions_assumptions_and_codes():
    edits = {
        "1.125    | 1.5": "1.25 | 1.5",
        "reserves >= 6": "reserves >= 9",
        "debts >= housing": "debts > housing",
    }
    edits |= {'"R01"': '"R09"', "| < 680       | 0.125": "| < 680 | -"}
    new = TEXT
    for old, changed in edits.items():
        new = new.replace(old, changed)
    found = fuzzyshell.diff(RULES, fuzzyshell.loads(new), [GOOD])
    assert [each.words.partition(" now")[0] for each in found.differences] == [
        "Input score",
        "Condition offset",
        'The assumption "All payments include the housing expense"',
        "Table price_grid: the cell for `score 680 to 739, ltv 61 to 80`",
        "Table price_grid: the cell for `score < 680, ltv <= 60` was removed: 0.125",
    ]
    assert found.differences[3].words.endswith("now holds 1.25, was 1.125")
    assert found.impacts[-1].migration == {("Approve", "Refer"): 1}


def test_diff_tells_once_of_a_grids_new_heading_and_counts_the_values_that_change():
    new = fuzzyshell.loads(TEXT.replace("61 to 80 | > 80", "61 to 79 | > 79"))
    found = fuzzyshell.diff(RULES, new, [GOOD, GOOD | {"loan": 300_000}])
    assert [each.words for each in found.differences] == [
        "Table price_grid: a column of ltv is now for `61 to 79`, was `61 to 80`",
        "Table price_grid: a column of ltv is now for `> 79`, was `> 80`",
    ]
    assert "fee: 1 of 2 rows change value, decision: 0 of 2 rows change band" in repr(found)


def test_a_wrong_cell_is_found_although_the_assumptions_refuse_most_random_records():
    text = (ROOT / "rulebases" / "conforming.frules").read_text(encoding="utf-8")
    model = parse(text.replace("| 700 to 719   | 0     | 0.125", "| 700 to 719 | 0 | 0.9"))
    space = Space(model)
    assert space.is_valid(space.pool).mean() > 0.9
    verdict = verdict_in(space, model.requirements[1], Budget(0))
    assert (verdict.status, verdict.values) == ("refuted", (0.9, 0.5))


def test_a_failed_example_does_not_blame_a_policy_that_allows_a_better_band():
    text = "input x\noutput y one of a, b, c\nhigher is better\nalways y is a\n"
    text += "policy p\nif x > 0 then y is at best b\nexample\ngiven x = 1\nexpect y is b"
    (result,) = run_examples(fuzzyshell.loads(text))
    assert result.failures == ['Expected y to be "b", but it is "a".']


def test_explain_has_no_noise_in_its_total_and_quotes_categories_that_hold_the_word_to(capsys):
    rules, data = (ROOT / "rulebases" / name for name in ("conforming.frules", "samples/conforming.csv"))
    for row in "23":
        with pytest.raises(SystemExit, match="0"):
            main(["explain", str(rules), str(data), "--row", row])
    words = " ".join(capsys.readouterr().out.split())
    assert 'from "1 to 2 years" to "2 to 5 years"' in words and "It gives 800,000" in words
    assert "e-1" not in words


def test_the_schema_has_dates_whole_numbers_categories_and_what_is_shown():
    schemas = openapi(RULES)["components"]["schemas"]
    record = schemas["Record"]["properties"]
    assert (record["applied"]["format"], record["score"]["type"]) == ("date", "integer")
    assert schemas["Outcome3"]["properties"]["band"]["enum"] == ["Decline", "Refer", "Approve", None]
    assert repr(schemas["Record"]["examples"][0]["score"]) == "720"
    assert list(schemas["Shown"]["properties"]) == ["ltv", "dti"]


def test_the_report_draws_the_tables_as_tables():
    rows = [GOOD | {"score": 600 + 3 * at, "applied": date(2026, 1 + at % 12, 5)} for at in range(60)]
    report = fuzzyshell.report(RULES, rows, seconds=0)
    page = report.html()
    assert (
        "<b>1.125</b>" in page and "All payments include the housing expense" in page and "Reason P01" in page
    )
    assert page.count("each record gets what its own cell holds") == 1 and "Takagi" not in page
    bands = RULES.infer_many(rows)["decision"].band.tolist()
    assert report.to_dict()["bands"] == {name: bands.count(name) for name in ("Decline", "Refer", "Approve")}


def test_json_lines_have_the_degrees_what_is_shown_and_the_codes(tmp_path, capsys):
    rules, data = (ROOT / "rulebases" / name for name in ("conforming.frules", "samples/conforming.csv"))
    with pytest.raises(SystemExit, match="0"):
        main(["infer", str(rules), str(data), "--reasons", "-o", str(tmp_path / "out.jsonl")])
    row = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[5])
    assert row["shown"] == {"credit": 701, "ltv": 80, "dti": 31.8} and row["reason_codes"][0] == "P03"
    assert (
        row["outputs"]["decision"]["band"] == "Decline"
        and row["outputs"]["decision"]["degrees"]["Decline"] == 0
    )
    assert len(row["reasons"]) == len(row["reason_codes"])


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("input d date\nalways y = x", "no dates"),
        ("output z one of a, b\nalways y = x, z is a", "no outputs that are categories"),
        ("always y = round(x, 1)", "nothing like 'round(x, 1)'"),
        ("if at least 1 of (x is up, x is not up) then y = 1", "not 'at least 1 of"),
    ],
)
def test_other_tools_formats_refuse_by_name(lines, words):
    with pytest.raises(RuleBaseError) as caught:
        fuzzyshell.export(
            fuzzyshell.loads(f"input x from 0 to 1\n up rises from 0 to 1\noutput y\n{lines}"), "fll"
        )
    assert words in str(caught.value)


def test_named_conditions_cannot_grow_without_bound():
    chain = "".join(f"condition c{at + 1} means c{at} and c{at}\n" for at in range(40))
    with pytest.raises(RuleBaseError, match="come to over 200,000 words"):
        fuzzyshell.loads(f"input x\noutput y\ncondition c0 means x > 0\n{chain}if c40 then y = 1")


def test_a_date_is_drawn_as_a_date():
    text = (
        "input day date\ninput n from 1 to 4\n whole\noutput y\nalways y = n * years(day, date(2026, 1, 1))"
    )
    responses = Responses(fuzzyshell.loads(text))
    record = {"day": "2020-06-30", "n": 2}
    line, dot = (curve := responses.curve("day", record))["data"]
    assert curve["layout"]["xaxis"]["type"] == "date" and None not in line["y"]
    assert (dot["x"], dot["y"]) == ([pytest.approx(1_593_475_200_000, abs=3_600_000)], [10])
    assert responses.surface("day", "n", record)["data"][0]["y"] == [1, 2, 3, 4]


@pytest.mark.parametrize(("second", "found"), [("x < 3", [("impossible-assumption", 3)]), ("x < 6", [])])
def test_check_blames_assumptions_that_no_record_meets_and_not_the_rules(second, found):
    rules = fuzzyshell.loads(f"input x from 0 to 9\nassume x > 5\nassume {second}\noutput y\nalways y = x")
    assert [(each.code, each.span.line) for each in fuzzyshell.check(rules)] == found
