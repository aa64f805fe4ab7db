import re
from pathlib import Path

import numpy as np
import pytest

import fuzzyshell
from fuzzyshell.budget import Budget
from fuzzyshell.checking.gaps import gaps_in
from fuzzyshell.checking.usage import usage
from fuzzyshell.search.space import Space
from tests.checking.random_rules import dense, rule_base

SHIPPED = sorted((Path(__file__).parents[2] / "rulebases").glob("*.frules"))
HEAD = """use product for and
input x from 0 to 100
    low falls from 20 to 50
    high rises from 50 to 80
input z from 1 to 10
    large rises from 2 to 8
"""
SETS = "output y from 0 to 10\npoor falls from 0 to 4\ngood rises from 6 to 10\n"


def found(text, code, head=HEAD, **options):
    """The rule base, and its findings of one kind."""
    rules = fuzzyshell.loads(head + text)
    findings = fuzzyshell.check(rules, **options)
    assert code == "unfinished" or not [each for each in findings if each.code == "unfinished"]
    return rules, [each for each in findings if each.code == code]


def line_of(rules, finding):
    return rules.text.splitlines()[finding.span.line - 1].strip()


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_the_shipped_rule_bases_have_no_errors_or_warnings(path):
    findings = fuzzyshell.check(path)
    assert [each.message for each in findings if each.severity != "note"] == []
    verdicts = [each.code for each in findings if each.code.startswith("promise")]
    assert len(verdicts) == len(fuzzyshell.load(path).model.requirements)
    assert set(verdicts) <= {"promise-proved"}


@pytest.mark.parametrize(
    ("conditions", "where"),
    [
        (["x is low", "x is high"], "when x is 50,"),
        (["x < 33.3", "x > 33.3"], "when x is 33.3,"),
        (["x <= 10", "x >= 10.000000001"], "x is between 10 and 10.000000001"),
        (["x is low"], "x is from 50 up"),
        (["x is low", "x is high", "z != 7.123"], "x is 50 and z is 7.123"),
        (["ratio < 12.34", "ratio > 12.34"], "ratio is 12.34"),
        (["x * z != 123.5"], "when x is"),
        (["x is low", "x is high", "ratio != 8"], "x is 50 and z is 6.25"),
        (["kind is a", "kind is b"], 'kind is "(unlisted)"'),
        (["rate > 1", "rate <= 1"], "rate is missing"),
    ],
)
def test_a_gap_however_narrow(conditions, where):
    others = (
        "input kind one of a, b\noutside range allow\ninput rate\noptional, skips rules\nlet ratio = x / z\n"
    )
    text = others + "output y\n" + "".join(f"if {each} then y = {n}\n" for n, each in enumerate(conditions))
    rules, (gap, *_) = found(text, "gap")
    assert where in gap.message and gap.severity == "error" and line_of(rules, gap) == "output y"
    assert "No rule fired for y" in rules.decide(gap.records[0]).error


@pytest.mark.parametrize(
    "text",
    [
        "output y\nif x is low then y = 1\nif x is not low then y = 2",
        "output y\nif x <= 50 then y = 1\nif x is high then y = 2",
        "let r = x / z\noutput y\nif r < 3 then y = 1\nif r >= 3 then y = 2",
        "input w from 0 to 1000\nfar is gaussian(center 0, width 0.1)\noutput y\nif w is far then y = 1",
        "input w from 0 to 9\nmissing when 5\noutput y\nif w != 5 then y = 1",
        "input w\noutput y\nif w > 0 then y = 1\nif w <= 0 then y = 1",
        "output y\nif x is low then y += 1",
    ],
)
def test_no_gap_is_proved(text):
    assert gaps_in(Space(fuzzyshell.loads(HEAD + text).model), "y", Budget(5)) == ([], True)


def test_cover_by_one_input_among_many_is_proved():
    inputs = "".join(f"input v{n}\nup rises from 3 to 6\ndown falls from 2 to 4\n" for n in range(25))
    rules = "".join(f"if v{n} is up and v{n + 1} is down then y = 1\n" for n in range(24))
    model = fuzzyshell.loads(
        f"{inputs}output y\n{rules}if v17 is up then y = 1\nif v17 is down then y = 2"
    ).model
    assert gaps_in(Space(model), "y", Budget(5)) == ([], True)


def test_a_set_outside_the_range_covers_nothing():
    rules = fuzzyshell.loads(
        f"{HEAD}{SETS}off rises from 10 to 12\nif x != 7 then y is poor\nalways y is off"
    )
    assert [point[0] for point in gaps_in(Space(rules.model), "y", Budget(5)).points] == [7]


def test_a_gap_with_a_default_is_a_note_and_not_passed_on():
    rules, (gap,) = found("output y\ndefault 3\nif x != 1 then y = 1", "gap")
    assert gap.severity == "note" and rules.infer(gap.records[0])["y"].defaulted
    _, (gap,) = found("output y\nif x != 1 then y = 1\noutput w\nif y > 0 then w = 1", "gap")
    assert "for y" in gap.message


def test_gaps_in_random_rule_bases():
    outcomes = set()
    for seed in range(60):
        rules = fuzzyshell.loads(rule_base(seed))
        space, (batch, _) = Space(rules.model), dense(rules, seed, lines=20)
        points, is_complete = gaps_in(space, "y", Budget(0.1))
        outcomes.add(is_complete)
        if batch["y"].defaulted.any() or any("No rule fired for y" in each for each in batch.errors.values()):
            assert points, seed
        for decision in (rules.decide(space.record(point)) for point in points):
            assert decision["y"].defaulted or "No rule fired for y" in decision.error
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (
            "if x is low and z is large and x is high then y += 1",
            "'x is low' and 'x is high' never hold together",
        ),
        ("if x > 100 then y += 1", "'x > 100' holds for no record"),
        ("if x / z > 101 or z < 1 then y += 1", "holds for no record"),
        ("if x is low then y += 1 weight 0", "weight is 0"),
        ('policy if x < 0 then y is "Bad"', "can never hold"),
    ],
)
def test_a_dead_rule(rule, cause):
    output = 'output y\nhigher is better\nband "Bad" below 1\nband "Good" otherwise\nalways y += x\n'
    rules, (dead,) = found(output + rule.replace("policy ", "policy\n"), "dead-rule")
    assert cause in dead.message and line_of(rules, dead) in rule


def test_a_rule_that_seldom_fires_is_not_dead():
    assert not found(
        "output y\nif x = 12.345 and z = 6.789 then y += 1\nif x * z > 999.99 then y += 1", "dead-rule"
    )[1]


@pytest.mark.parametrize(
    ("output", "second", "code"),
    [
        (SETS, "if z is large and x is low then y is poor", "duplicate-rule"),
        (SETS, "if z is large and x is low then y is good", "contradictory-rules"),
        (SETS, "if z is large and x is low and x > 3 then y is poor weight 0.5", "redundant-rule"),
        (SETS, "if z is large and x is low then y is not poor", "contradictory-rules"),
        (SETS, "if z is large and x is low then y is not good", None),
        (SETS, "if z is large and x is very low then y is good", None),
        ("output y\n", "if z is large and x is low then y += 2", "duplicate-rule"),
        ("output y\n", "if z is large and x is low then y -= 1", "contradictory-rules"),
        ("output y\n", "if z is large and x is low and x > 3 then y += 2", None),
    ],
)
def test_rules_that_repeat_or_contradict(output, second, code):
    first = f"if x is low and z is large then y {'is poor' if output == SETS else '+= 2'}\n"
    rules = fuzzyshell.loads(HEAD + output + first + second)
    findings = [each for each in fuzzyshell.check(rules) if each.code.endswith(("-rule", "-rules"))]
    assert [each.code for each in findings] == [code] * bool(code)
    for finding in findings:
        assert line_of(rules, finding) == second and f"line {finding.span.line - 1}" in finding.message
        assert len(rules.infer(finding.records[0]).firing) == 2


def test_unused_parts():
    text = "input age\nprotected\nlet idle = 2 * z\noutput y\nif x is low then y += 1"
    assert [each.message.split()[4].strip(".,") for each in found(text, "unused-input")[1]] == ["z", "idle"]
    rules, (term,) = found(text, "unused-term")
    assert line_of(rules, term).startswith("high")


def test_a_band_beyond_any_centroid():
    bands = 'band "Low" below 5\nband "High" below 9\nband "Top" otherwise\n'
    rules, (band,) = found(
        f"{SETS}{bands}if x is not high then y is poor\nif x is high then y is good", "unreachable-band"
    )
    assert line_of(rules, band) == 'band "Top" otherwise' and "8.667" in band.message
    assert rules.infer(band.records[0])["y"].value == pytest.approx(10 - 4 / 3, rel=1e-4)


def test_bands_that_are_stepped_over_or_hard_to_reach():
    bands = 'output y\nband "Low" below 1\nband "Middle" below 2\nband "High" otherwise\n'
    _, (band,) = found(f"{bands}if x > 5 then y += 3", "unreachable-band")
    assert 'No record can get the band "Middle"' in band.message
    inputs = "".join(f"input v{n} from 0 to 1\nalways y += v{n} / 14.99\n" for n in range(30))
    assert not found(bands + inputs, "unreachable-band", head="")[1]


@pytest.mark.parametrize(
    ("meaning", "rule", "helps"),
    [
        ("skips rules", "if debt > 5 then y -= 1", True),
        ("skips rules", "if debt = 5.4321 and x = 12.34 then y -= 1", True),
        ("counts as 3", "always y -= debt", True),
        ("counts as 9", "always y -= debt", False),
        ("skips rules", "if debt < 5 then y += 1", False),
        ("counts as 0", 'policy\nif debt > 5 then y is "Bad"', True),
    ],
)
def test_a_blank_that_helps(meaning, rule, helps):
    output = 'output y\nhigher is better\nband "Bad" below -50\nband "Good" otherwise\nalways y -= x\n'
    rules, findings = found(f"input debt from 0 to 9\noptional, {meaning}\n{output}{rule}", "blank-helps")
    assert len(findings) == helps
    for given, blank in (finding.records for finding in findings):
        assert blank == given | {"debt": None}
        before, after = rules.infer(given)["y"], rules.infer(blank)["y"]
        assert after.value > before.value or (before.band, after.band) == ("Bad", "Good")


def test_a_protected_input_through_a_let_and_an_output():
    text = "input age from 18 to 99\nprotected\nlet left = 67 - age\noutput w\noutput y\n"
    text += "if left < 10 then w += 1\nif w > 0.5 then y += 1\nif x is low then y += 1"
    rules, (direct, chained) = found(text, "protected")
    assert "through left." in direct.message and "through w and left." in chained.message
    one, other = chained.records
    assert one | {"age": 0} == other | {"age": 0}
    assert rules.infer(one)["y"].value != rules.infer(other)["y"].value


def test_records_in_range_that_are_refused():
    rules, (finding,) = found("let r = z / (x - 12.5)\noutput y\nalways y += r", "undefined")
    assert finding.records[0]["x"] == 12.5 and "cannot be computed" in rules.decide(finding.records[0]).error
    assert not found("let r = choose(x > 0, z / x, 0)\noutput y\nalways y += r", "undefined")[1]
    text = "input w\noptional, skips rules\noutput y\nhigher is better\n"
    text += 'band "Bad" below 1\nband "Good" otherwise\n'
    rules, (finding,) = found(f'{text}always y += x\npolicy\nif w > 1 then y is "Bad"', "undecided")
    assert "cannot be decided" in rules.decide(finding.records[0]).error


def test_it_says_what_it_did_not_finish():
    _, findings = found(
        "output y\nif x is low then y = 1\nif x is not low then y = 2", "unfinished", seconds=0
    )
    assert "whether some rule always fires for y" in findings[0].message


def test_a_rule_base_without_inputs_or_rules():
    assert fuzzyshell.check(fuzzyshell.loads("output y\nalways y = 1")) == []
    assert [each.code for each in fuzzyshell.check(fuzzyshell.loads("output y\ndefault 1"))] == ["gap"]


def test_with_data():
    rules = fuzzyshell.loads(
        HEAD + "output y\nif x is low then y += 1\nif x is high and z is large then y += 1"
    )
    data = {"x": [10, 35, 50, 200, 300, None], "z": [1] * 6}
    used = usage(rules, data)
    assert [(use.rows, use.strength) for use in used.uses] == [(2, 0.75), (0, 0)]
    assert list(used.errors) == [4, 5, 6]
    messages = [each.message for each in fuzzyshell.check(rules, data)]
    assert messages[0].startswith("Rows 4 and 5 would be refused. In row 4: x is 200")
    assert (
        messages[1].startswith("Row 6 would be refused. x is missing") and "none of the rows" in messages[2]
    )


def test_all_of_the_region_that_a_message_describes_is_a_gap():
    terms = "from 0 to 10\nlow falls from 0 to 2\nlower falls from 0 to 1\nhigh rises from 8 to 10\n"
    rules, findings = found(
        "output y\nif a is low or b is lower then y = 1\nif a is high and b is high then y = 2",
        "gap",
        head=f"input a {terms}input b {terms}",
    )
    for gap in findings:
        ends = {"a": [0, 10], "b": [0, 10]}
        for name, words in re.findall(
            r"\b([ab]) is (between \S+ and \d+|from \d+ up|up to \d+|\d+)", gap.message
        ):
            numbers = [float(each) for each in re.findall(r"\d+", words)]
            ends[name] = [0] * words.startswith("up") + numbers + [10] * words.endswith("up")
        assert all(rules.decide({"a": a, "b": b}).error for a in ends["a"] for b in ends["b"]), gap.message
    assert findings


def test_records_are_round_where_they_can_be():
    _, findings = found("output y\nif x < z then y = 1\nif x > z then y = 2", "gap")
    assert findings and all(each.records[0]["x"] % 1 == 0 for each in findings)
    _, (dip,) = found(
        "output y\nalways y += x\nif x = 3.3 then y -= 1\nrequire y rises with x", "promise-refuted"
    )
    assert [record["x"] for record in dip.records] == [3, 3.3]


def test_a_band_that_only_a_policy_keeps_out_of_reach():
    bands = 'output y from 0 to 100\nhigher is better\nband "No" below 50\nband "Yes" otherwise\n'
    _, (finding,) = found(f'{bands}always y = x\npolicy cap\nif x > 40 then y is "No"', "unreachable-band")
    assert "a policy then caps the band" in finding.message


@pytest.mark.parametrize(
    "rules",
    [
        "if s is missing or s < 0 then y = 1\nif s >= 0 then y = 2",
        "always y = 1\nif s != 0 then y = 1 / s",
        "always y = choose(x > z, 1 / (x - z), 0)",
        "if x < z then y = 1\nif x >= z then y = 2",
        "if z > x then y = 1\nif x > z then y = 2\nif z = x then y = 3",
        'always y = 1\npolicy guarded\nif s is known and s < x then y is "No"',
    ],
)
def test_thresholds_at_0_and_between_two_inputs_are_settled(rules):
    bands = 'output y\nhigher is better\nband "No" below 1.5\nband "Yes" otherwise\n'
    findings = fuzzyshell.check(fuzzyshell.loads(f"{HEAD}input s\noptional, skips rules\n{bands}{rules}"))
    assert not {each.code for each in findings} & {"unfinished", "gap", "undefined", "undecided"}


@pytest.mark.parametrize("seconds", [0, 5])
@pytest.mark.parametrize("condition", ["a / b * 100 = 28", "3.1 < a + b + c < 3.2 and a > b > c > 1"])
def test_a_band_that_only_a_policy_gives_is_not_called_unreachable(condition, seconds):
    text = f"""
    input a from 0 to 100
    input b from 1 to 100
    input c from 0 to 100
    output y from 0 to 1
        higher is better
        band "Refer" below 0.5
        band "Accept" otherwise
        good is gaussian(center 0.9, width 0.05)
    if a >= 0 then y is good
    policy narrow
        if {condition} then y is at best "Refer"
    """
    findings = fuzzyshell.check(fuzzyshell.loads(text), seconds=seconds)
    assert "unreachable-band" not in [finding.code for finding in findings]


def test_refused_rows_are_grouped_by_the_checks_that_they_fail():
    rules = fuzzyshell.loads(
        "input x from 0 to 10\ninput job one of clerk, cook\n"
        "let r = 1 / (x - 5)\noutput y\nif r > 0 then y = 1"
    )
    x = [200, 6, 6, None, "it's", "abc", 5, 1, 700, 200]
    job = ["cook", "clerc", "pilot", *["cook"] * 6, "pilot"]
    records = [{"x": a, "job": b} for a, b in zip(x, job, strict=True)]
    groups = rules.infer_many(records).rows_by_failure(np.arange(10))
    assert {
        tuple(rows): [(each.subject.name, each.problem) for each in failed] for failed, rows in groups
    } == {
        (0, 8): [("x", "outside")],
        (1, 2): [("job", "outside")],
        (3,): [("x", "missing")],
        (4, 5): [("x", "unreadable")],
        (6,): [("r", "undefined")],
        (7,): [("y", "unfired")],
        (9,): [("x", "outside"), ("job", "outside")],
    }
    refused = [each for each in usage(rules, records).findings if each.code == "refused-rows"]
    starts = ["Rows 1 and 9", "Rows 2 and 3", "Row 4", "Rows 5 and 6", "Row 7", "Row 8", "Row 10"]
    assert [each.message.partition(" would")[0] for each in refused] == starts
    assert [each.span.line for each in refused] == [1, 2, 1, 1, 3, 4, 1]
    assert repr(refused[1]).startswith("Finding(error refused-rows, line 2: ") and len(repr(refused[1])) < 110
