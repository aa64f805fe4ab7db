"""What `learn` suggests, and what `revise` writes. The data comes from a sound file."""

import difflib
import pickle
import re

import numpy as np
import pytest

import fuzzyshell
from fuzzyshell.checking.examples import run_examples
from fuzzyshell.errors import UsageError
from fuzzyshell.learning import tuning

SOUND = """\
use product for and

# ---- Capacity

input debt "Debt" from 0 to 100
    light falls from 10 to 30
    heavy rises from 50 to 70    # the customary limit

input savings "Savings" from 0 to 100
    ample rises from 40 to 80

# ---- Record

input late "Late payments" yes or no

output score from 0 to 200
    higher is better
    starts at 100
    band "Decline" below 80
    band "Accept" otherwise

# ---- Capacity

rule low_debt "Debt is light"
    if debt is light then score += 10

rule high_debt "Debt is heavy"
    if debt is heavy then score -= 30

rule cushion "Savings soften heavy debt"
    if debt is heavy and savings is ample then score += 15

# ---- Record

rule arrears "Payments were late"
    if late is yes then score -= 20
"""
ARREARS = '\nrule arrears "Payments were late"\n    if late is yes then score -= 20\n'
CUSHION = SOUND[SOUND.index("rule cushion") : SOUND.rindex("# ---- Record")]


def drawn(text=SOUND, rows=1500, noise=2, seed=0, **more):
    random = np.random.default_rng(seed)
    table = {name: random.uniform(0, 100, rows).round(1) for name in ("debt", "savings")}
    table |= {"late": random.random(rows) < 0.2} | more
    return table | {
        "t": fuzzyshell.loads(text).infer_many(table)["score"].value + random.normal(0, noise, rows)
    }


TABLE = drawn()


def learned_from(text, table=TABLE, **options):
    return fuzzyshell.learn(fuzzyshell.loads(text), table, "t", **options)


def spoiled(old, new, text=SOUND):
    assert text.count(old) == 1
    return text.replace(old, new)


def distance(rules, text=SOUND, **more):
    fresh = drawn(text, noise=0, seed=1, **more)
    return float(np.sqrt(np.mean((rules.infer_many(fresh)["score"].value - fresh["t"]) ** 2)))


def changed_lines(old, new):
    """Without comment lines and blank ones."""
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm="")
    return [line for line in list(lines)[2:] if line[0] in "+-" and line[1:].strip()[:1] not in ("", "#")]


SPOILINGS = {
    "wrong direction": ("score -= 30", "score += 30"),
    "wrong condition": ("heavy and savings is ample", "heavy and late is yes"),
    "missing condition": ("if debt is heavy and savings is ample", "if savings is ample"),
    "needless condition": ("if late is yes", "if late is yes and savings is ample"),
    "threshold": ("rises from 50 to 70", "rises from 2 to 22"),
    "harmful rule": ("rule arrears", "rule odd\n    if savings is ample then score -= 12\n\nrule arrears"),
}


@pytest.mark.parametrize("kind", SPOILINGS)
def test_a_fault_is_named_and_mended_and_nothing_else_changes(kind):
    learned = learned_from(spoiled(*SPOILINGS[kind]), revise=True)
    assert [each.kind for each in learned.suggestions] == [kind] and learned.applied == learned.suggestions
    assert len(learned.changes) == 1 and distance(learned.rulebase) < 0.3
    assert learned.suggestions[0].evidence.gain > 0.5 and not learned.remaining


def test_a_missing_rule_is_written_under_its_heading_with_a_name_a_label_and_its_evidence():
    text = spoiled(ARREARS, "")
    learned = learned_from(text, revise=True)
    (suggestion,) = learned.suggestions
    added = learned.rulebase.text.split("# ---- Record")[2].split("# Keep the next")[0].splitlines()
    assert added[2].startswith("# Added by fuzzyshell learn. In ") and added[-2].startswith("rule late")
    assert learned.rulebase.rules[-1].label.startswith("Late payments")
    assert changed_lines(text, learned.rulebase.text) == [f"+{line}" for line in added[-2:]]
    assert distance(learned.rulebase) < 0.3 and suggestion.lines == "\n".join(added[-2:])

    training = np.setdiff1d(np.flatnonzero(TABLE["late"]), learned.test_rows)
    assert sorted(suggestion.evidence.rows) == training.tolist()
    assert suggestion.evidence.actual == pytest.approx(TABLE["t"][training].mean())
    assert suggestion.evidence.predicted - suggestion.evidence.actual == pytest.approx(16, abs=1)
    assert f"{suggestion.evidence.rows[0] + 1:,}" in suggestion.words


def test_a_new_rule_follows_its_relative_and_keeps_the_line_ends():
    text = spoiled(CUSHION, "").replace("\n", "\r\n")
    revised = learned_from(text, revise=True).rulebase
    assert [rule.name for rule in revised.rules][:3] == [
        "low_debt",
        "high_debt",
        "debt_heavy_and_savings_ample",
    ]
    assert revised.text.count("\n") == revised.text.count("\r\n")


def test_without_revise_only_numbers_change_and_a_suggestion_can_be_applied_later():
    learned = learned_from(spoiled(ARREARS, ""))
    assert (
        len(learned.rulebase.rules) == 3 and not learned.applied and learned.remaining == learned.suggestions
    )
    (suggestion,) = pickle.loads(pickle.dumps(learned)).suggestions
    once = suggestion.apply(learned.original)
    assert distance(once) < 0.3 and suggestion.apply(once).text == once.text
    assert len(suggestion.apply(learned.rulebase).rules) == 4


def test_a_suggestion_does_not_fit_other_rules():
    (suggestion,) = learned_from(spoiled(*SPOILINGS["needless condition"])).suggestions
    with pytest.raises(UsageError, match="do not have `if late is yes and savings is ample"):
        suggestion.apply(fuzzyshell.loads(spoiled(ARREARS, "")))


def test_a_function_chooses_among_the_suggestions():
    text = spoiled(ARREARS, "", spoiled(CUSHION, ""))
    learned = learned_from(text, revise=lambda suggestion: "late" in suggestion.lines)
    assert len(learned.suggestions) == 2 and len(learned.applied) == len(learned.remaining) == 1
    assert "late is yes" in learned.rulebase.text and "savings is ample" not in learned.rulebase.text


@pytest.mark.parametrize("seed", range(3))
def test_a_sound_file_is_left_alone(seed):
    noise = np.random.default_rng(seed).normal(size=1500)
    learned = learned_from(SOUND, drawn(seed=seed, noise=8, spare=noise), revise=True)
    assert learned.suggestions == [] and learned.rulebase.text == SOUND


def test_one_wrong_number_is_the_only_change_and_its_interval_is_that_of_least_squares():
    learned = learned_from(spoiled("score -= 20", "score -= 12"), holdout=0)
    (change,) = learned.number_changes
    assert learned.changes == [change.words] and not learned.suggestions and "arrears" in change.words
    ((value, low, high),) = change.measured.estimates
    assert change.measured.rows == TABLE["late"].sum() and low < 20 < high
    assert (high - low) / 2 == pytest.approx(1.96 * 2 / TABLE["late"].sum() ** 0.5, rel=0.1)
    before, after = (each.figures["rmse"] ** 2 for each in (learned.before["training"], learned.training))
    assert change.measured.gain == pytest.approx(1 - after / before)


def test_a_limit_in_a_comparison_is_found():
    sound = SOUND + "\nrule rich\n    if savings > 73 then score += 12\n"
    learned = learned_from(spoiled("> 73", "> 25", sound), drawn(sound), revise=True)
    assert [each.kind for each in learned.suggestions] == ["threshold"]
    assert "if savings > 73 then score += 12" in learned.rulebase.text


def test_a_rule_gets_a_new_term_where_none_of_the_files_serves():
    sound = spoiled("80\n\n# ---- Record", "80\n    scant falls from 5 to 15\n\n# ---- Record")
    sound += "\nif savings is scant then score -= 25\n"
    learned = learned_from(SOUND, drawn(sound), revise=True)
    assert "    ample rises from 40 to 80\n    low   falls from " in learned.rulebase.text
    assert len(learned.changes) == 2 and distance(learned.rulebase, sound) < 0.5


def test_a_rule_that_tests_something_else_loses_a_label_that_would_mislead():
    text = spoiled(
        'rule arrears "Payments were late"\n    if late is yes',
        'rule saver "Savings are ample"\n    if savings is ample',
    )
    revised = learned_from(text, revise=True).rulebase
    assert "saver" not in [rule.name for rule in revised.rules] and distance(revised) < 0.3
    assert [rule.label for rule in revised.rules if "late is yes" in fuzzyshell.language.phrase(rule)][
        0
    ].startswith("Late")


def with_column(header, values, effect):
    table = drawn(**{header: values})
    return table | {"t": table["t"] + effect}


FLAG = np.random.default_rng(5).random(1500) < 0.3


def test_an_unread_column_is_brought_in_and_the_examples_still_pass():
    text = (
        SOUND
        + '\nexample "Plain"\n    given debt = 40, savings = 0, late = no\n    expect score is "Accept"\n'
    )
    table = with_column("Has guarantor", np.where(FLAG, "yes", "no"), 8 * FLAG)
    learned = learned_from(text, table, revise=True)
    assert (
        "Has guarantor" in learned.suggestions[0].finding and learned.rulebase.inputs[-1] == "has_guarantor"
    )
    assert learned.test.figures["rmse"] < 2.2 and run_examples(learned.rulebase)[0].passed
    assert fuzzyshell.evaluate(learned.rulebase, table, "t").test.rows == len(learned.test_rows)
    assert "has_guarantor" in fuzzyshell.report(learned, table, "t").html()


@pytest.mark.parametrize(
    "header, values",
    [
        ("sex", np.where(FLAG, "male", "female")),
        ("age", np.where(FLAG, 60, 25) + np.arange(1500) % 7),
        ("loan_id", np.argsort(np.argsort(FLAG, kind="stable"))),
        ("year", 2020 + FLAG),
        ("earlier_result", TABLE["t"] + 8 * FLAG),
    ],
)
def test_no_protected_attribute_identifier_period_or_leak_is_brought_in(header, values):
    learned = learned_from(SOUND, with_column(header, values, 8 * FLAG), revise=True)
    assert learned.rulebase.inputs == ["debt", "savings", "late"] and not learned.suggestions


def test_a_protected_input_and_what_follows_from_it_get_no_rule():
    text = spoiled(
        "output score", "input elder yes or no\n    protected\nlet old = degree(elder is yes)\noutput score"
    )
    assert not learned_from(text, with_column("elder", FLAG, 8 * FLAG)).suggestions


def test_a_flag_that_turns_the_usual_outcome_round_is_named_and_left_out():
    random = np.random.default_rng(0)
    x, checked = random.uniform(0, 1, 2000), random.random(2000) < 0.05
    table = {"x": x, "checked": checked, "t": random.random(2000) < np.where(checked, 0.3, 0.9)}
    learned = learned_from(
        "input x\noutput p probability\nstarts at 2\nalways p += 0.1 * x\n", table, revise=True
    )
    assert learned.rulebase.inputs == ["x"] and "checked" in learned.advice.notes[0]


REPORTED = {
    "locked rule": (spoiled("score -= 30\n", "score += 30\n    locked\n"), SOUND, "high_debt"),
    "locked number": (
        spoiled("score -= 20\n", "score -= 12\n    locked\n"),
        SOUND,
        "about 20 in place of 12",
    ),
    "locked term": (spoiled("50 to 70", "2 to 22 locked"), SOUND, "heavy"),
    "requirement": (
        SOUND + "\nrequire score falls with late\n",
        spoiled("score -= 20", "score += 20"),
        "`require score falls with late`",
    ),
    "policy": (
        SOUND + '\npolicy no_savings\n    if savings < 10 and debt < 40 then score is "Decline"\n',
        SOUND,
        "policy no_savings",
    ),
}


@pytest.mark.parametrize("name", REPORTED)
def test_what_only_the_author_may_change_is_reported_and_not_worked_around(name):
    text, truth, words = REPORTED[name]
    learned = learned_from(text, drawn(truth), revise=True)
    (suggestion,) = learned.suggestions
    assert suggestion.kind == name.split()[0] and words in suggestion.words and not learned.applied
    assert suggestion.apply(learned.original).text == text
    before, after = learned.original.model, learned.rulebase.model
    assert [rule.condition for rule in after.rules] == [rule.condition for rule in before.rules]
    assert [rule for rule in after.rules if rule.locked] == [rule for rule in before.rules if rule.locked]
    assert after.policies == before.policies and set(learned.promises.values()) <= {"proved"}


def test_a_policy_whose_rows_do_badly_is_not_questioned():
    assert not learned_from(
        SOUND + '\npolicy\n    if debt > 70 and savings < 40 then score is "Decline"\n'
    ).suggestions


def test_a_revision_that_breaks_an_example_is_only_reported():
    text = spoiled(ARREARS, "") + "\nexample\ngiven debt = 40, savings = 0, late = yes\nexpect score >= 100\n"
    learned = learned_from(text, revise=True)
    assert [each.kind for each in learned.suggestions] == ["example"] and run_examples(learned.rulebase)[
        0
    ].passed


def test_prune_removes_and_does_nothing_else():
    text = spoiled(ARREARS, "", spoiled(*SPOILINGS["harmful rule"]))
    learned = learned_from(text, prune=True)
    assert [rule.name for rule in learned.pruned] == ["odd"] and len(learned.rulebase.rules) == 3
    assert "late is yes" in learned.remaining[0].lines


GRID = """\
use product for and
input debt from 0 to 100
    light falls from 20 to 80{spread}
    heavy rises from 20 to 80{spread}
input savings from 0 to 100
    scant falls from 20 to 80{spread}
    ample rises from 20 to 80{spread}
output {name} from 0 to 100
{terms}
if debt is light and savings is ample then {name} is good
if debt is light and savings is scant then {name} is fair
if debt is heavy and savings is ample then {name} is fair
if debt is heavy and savings is scant then {name} is poor
"""
LEVELS = "    poor = 20\n    fair = 50\n    good = 80"
SETS = "poor peaks at 20 from 0 to 40\nfair peaks at 50 from 30 to 70\ngood peaks at 80 from 60 to 100"
GRIDS = {
    "tsk": GRID.format(spread="", name="score", terms=LEVELS),
    "type-2 tsk": GRID.format(spread=" ± 4", name="score", terms=LEVELS),
    "mamdani": GRID.format(spread="", name="score", terms=SETS),
    "type-2 mamdani": GRID.format(spread=" ± 4", name="score", terms=SETS),
    "chain": GRID.format(spread="", name="means", terms=SETS)
    + "output score\nalways score = 10 + 0.8 * means\n",
}


@pytest.mark.parametrize("name", GRIDS)
def test_the_wrong_term_is_put_right(name):
    table = drawn(GRIDS[name], rows=500)
    learned = learned_from(spoiled("is poor", "is good", GRIDS[name]), table, revise=True)
    assert [each.kind for each in learned.suggestions] == ["wrong conclusion"]
    assert learned.rulebase.model == fuzzyshell.loads(GRIDS[name]).model


@pytest.mark.parametrize("name", GRIDS)
def test_a_hole_in_a_grid_is_filled(name):
    (line,) = (line for line in GRIDS[name].splitlines(True) if line.endswith("is poor\n"))
    learned = learned_from(spoiled(line, "", GRIDS[name]), drawn(GRIDS[name], rows=500), revise=True)
    assert line in learned.rulebase.text and len(learned.changes) == 1


def test_rows_for_which_no_rule_fires_show_the_missing_rule():
    text = (
        "input kind one of a, b, c\ninput x\noutput y\nif kind is a then y = 10\nif kind is b then y = 20\n"
    )
    kind, x = np.resize(list("abc"), 300), np.random.default_rng(0).normal(size=300)
    learned = learned_from(
        text, {"kind": kind, "x": x, "t": np.resize([10, 20, 50], 300) + np.sin(99 * x)}, revise=True
    )
    assert learned.rulebase.infer({"kind": "c", "x": 0})["y"].value == pytest.approx(50, abs=0.3)


def test_of_two_rules_that_hide_each_other_one_may_go():
    text = GRIDS["mamdani"] + "if savings is scant and debt is heavy then score is poor\n"
    learned = learned_from(text, drawn(text, rows=500), revise=True)
    assert [each.kind for each in learned.suggestions] == ["useless rule"] and len(
        learned.rulebase.rules
    ) == 4


def test_the_test_rows_do_not_decide_the_suggestions():
    text = spoiled(ARREARS, "")
    first = learned_from(text, revise=True, group=np.arange(1500))
    late = TABLE["late"] ^ np.isin(np.arange(1500), first.test_rows)
    again = learned_from(text, TABLE | {"late": late}, revise=True, group=np.arange(1500))
    assert again.rulebase.model == first.rulebase.model and again.suggestions[0].evidence.gain < 0


def test_a_few_groups_that_err_alike_are_no_evidence_for_a_rule():
    firm = np.arange(1500) // 50
    offsets = np.append([-6, -6], np.random.default_rng(1).normal(0, 4, 28))
    table = with_column("listed", firm < 2, offsets[firm])
    alone, grouped = (learned_from(SOUND, table, holdout=0, group=group) for group in (np.arange(1500), firm))
    assert "listed" in alone.suggestions[0].lines and not grouped.suggestions


@pytest.mark.slow
def test_spoiled_rule_bases_of_every_family_are_mended(shared):
    from benchmarks.revising import run
    from benchmarks.spoiling import FAMILIES, SPOILINGS

    spoilings = zip(FAMILIES, (*SPOILINGS, *SPOILINGS), strict=False)
    runs = [found for family, spoil in spoilings if (found := run(family, spoil, seed=100))]
    assert len(runs) >= 9 and sum(each.is_mended for each in runs) >= len(runs) - 2


def test_one_of_a_rules_two_conclusions_is_turned_round():
    text = spoiled(
        "score -= 30", "fee += 1, score += 30", spoiled("output score", "output fee\noutput score")
    )
    learned = learned_from(text, revise=True)
    assert changed_lines(text, learned.rulebase.text)[1:] == [
        "+    if debt is heavy then fee += 1, score -= 30"
    ]


def test_a_label_with_the_old_limit_does_not_stay():
    sound = SOUND + '\nrule rich "Savings above 25"\n    if savings > 73 then score += 12\n'
    revised = learned_from(spoiled("> 73", "> 25", sound), drawn(sound), revise=True).rulebase
    assert "73" in revised.rules[-1].label and 'Its label was "Savings above 25"' in revised.text.replace(
        "\n#", ""
    )


def test_a_locked_rule_is_not_silenced_by_moving_its_term_away():
    learned = learned_from(REPORTED["locked rule"][0].replace("score += 30", "score += 10"))
    (shape,) = learned.rulebase.model.variable["debt"].term["heavy"].shapes
    assert learned.improved and shape.numbers[1].value < 90


def test_a_copy_of_a_protected_input_is_not_brought_in():
    age = np.where(FLAG, 60, 25) + np.arange(1500) % 7
    text = spoiled("output score", "input age\n    old rises from 40 to 50\noutput score")
    assert not learned_from(text, with_column("age", age, 8 * FLAG) | {"years": 12 * age}).suggestions


def chances(rows, seed=0):
    random = np.random.default_rng(seed)
    table = {name: random.uniform(0, 100, rows) for name in ("debt", "savings")} | {
        "late": random.random(rows) < 0.3
    }
    text = (
        spoiled("from 0 to 200", "probability", SOUND)
        .replace("starts at 100", "starts at 1")
        .replace("below 80", "below 0.5")
    )
    text = re.sub(r"([-+]= \d)(\d)", r"\1.\2", text)
    chance = fuzzyshell.loads(text).infer_many(table)["score"].value
    return text, table | {"t": random.random(rows) < chance}, chance


def test_an_amount_that_only_bad_loans_have_is_not_brought_in():
    text, table, _ = chances(1500)
    recovered = np.where(~table["t"] & FLAG, np.random.default_rng(1).uniform(1, 900, 1500), 0)
    learned = learned_from(text, table | {"recovered": recovered})
    assert not learned.suggestions and "recovered" in learned.advice.notes[0]


def test_copies_of_rows_are_no_further_evidence():
    text, table, _ = chances(400)
    learned = learned_from(text, {name: np.tile(column, 8) for name, column in table.items()}, holdout=0)
    assert not learned.suggestions and len(learned.changes) <= 1


def test_rules_that_part_the_outcomes_need_no_more_rules():
    text, table, chance = chances(800)
    assert not learned_from(text, table | {"t": chance > 0.6}).suggestions


def test_a_requirement_that_the_given_file_breaks_is_mentioned():
    notes = learned_from(SOUND + "require score rises with late\n").notes
    assert any("breaks `require score rises with late`" in note for note in notes)


@pytest.mark.parametrize(
    ("options", "is_cut"), [({}, True), ({"seconds": 600}, False), ({"revise": True}, False)]
)
def test_only_suggestions_that_were_not_asked_for_have_a_time_limit_of_their_own(
    options, is_cut, monkeypatch
):
    monkeypatch.setattr(tuning, "ADVICE_SECONDS", 0)
    learned = fuzzyshell.learn(fuzzyshell.loads(SOUND.replace(ARREARS, "")), drawn(), "t", **options)
    assert bool(learned.suggestions) != is_cut
    assert any("Time ran out" in note for note in learned.advice.notes) == is_cut
