import pytest

import fuzzyshell
from fuzzyshell.explaining import outlook as module
from fuzzyshell.explaining.outlook import Outlook, Reasoner

SCORE = "output y\n    higher is better\n    band No below 5\n    band Yes otherwise\n"
INPUTS = "input a from 0 to 10\ninput b from 0 to 10\ninput c from 0 to 10\n"


def outlook(text, **known):
    rules = fuzzyshell.loads(text)
    return Outlook(Reasoner(rules), {rules.model.position[name]: value for name, value in known.items()})


def asked(text, **known):
    question = outlook(text, **known).question
    return question and question.name


def test_the_weightiest_question_comes_first_and_a_small_one_only_near_the_edge():
    text = INPUTS + SCORE + "always y += b\nalways y += a / 100"
    assert [asked(text), asked(text, b=8), asked(text, b=4.95), asked(text, b=4.95, a=1)] == [
        "b",
        None,
        "a",
        None,
    ]


def test_a_value_that_is_not_exact_has_bounds_within_its_band():
    found = outlook(INPUTS + SCORE + "always y += b + a * c / 100", b=8)
    assert found.question is None and found.estimate(found.model.output["y"])[:2] == ("Yes", (8, 9))


def test_a_case_too_rare_for_the_samples_is_still_asked_about():
    text = INPUTS + SCORE + "always y += a\nif (b - 3.21)^2 + (c - 7.65)^2 < b / 1e9 then y -= 9"
    assert asked(text, a=8) in ("b", "c") and asked(text, a=2) is None


def test_rules_that_fire_too_faintly_for_a_float_still_count():
    text = (
        "use product for and\ninput f from 0 to 60\n    near is gaussian(center 0, width 1)\n"
        f"input b from 0 to 10\n{SCORE}    default 0\nif f is near then y = b"
    )
    assert asked(text, f=60) == "b"


@pytest.mark.parametrize(
    ("more", "needed"),
    [
        ("", None),
        ("output fee\nalways fee = b", None),
        ("output z\n    band Low below 5\n    band High otherwise\nalways z = b", "b"),
        ("let share = 1 / c", "c"),
        ("input d from 0 to 1\n    optional, skips rules\npolicy\nif d > 0.5 then y is No", "d"),
    ],
)
def test_a_knock_out_ends_it_unless_another_band_or_a_refusal_is_open(more, needed):
    text = f"{INPUTS}{SCORE}always y += b + c\npolicy out\nif a > 9 then y is No\n{more}"
    found = outlook(text, a=10)
    assert [each.name for each in found.knock_outs] == ["out"]
    assert (found.question and found.question.name) == needed


def test_an_output_without_bands_is_asked_for_until_it_is_exact():
    text = INPUTS + "output fee\nif a > 5 then fee += b"
    assert [asked(text, a=6), asked(text, a=4)] == ["b", None]


def test_a_refusal_is_given_only_from_known_answers():
    found = outlook(INPUTS + "let r = 1 / a\noutput y\nalways y = r + b", a=0)
    assert found.question is None and "when a is 0" in found.refusal
    assert outlook(INPUTS + "let r = b / a\noutput y\nalways y = r", a=0).refusal is None


def test_the_work_for_one_question_is_bounded_in_a_wide_rule_base(monkeypatch):
    text = "".join(f"input v{i} from 0 to 1\n" for i in range(150)) + SCORE
    text += "".join(f"if v{i} > 0.5 then y += 0.07\n" for i in range(150))
    text += "policy\nif v149 > 0.5 then y is No"
    monkeypatch.setattr(module, "SAMPLING_WORK", 1)
    reasoner, sizes = Reasoner(fuzzyshell.loads(text)), []
    observe = reasoner.observe
    reasoner.observe = lambda points: sizes.append(points.shape[1]) or observe(points)
    assert Outlook(reasoner, {}).question.name == "v149"
    assert sum(sizes) <= module.FEWEST_SAMPLES * (module.MOST_CANDIDATES + 2)


CEILING = """
input home one of own, rental
input ltv from 0 to 200
input debts from 0 to 9
input housing from 0 to 9
assume debts >= housing
output most
if home is own then most = 97
if home is rental then most = 85
output decision one of Decline, Approve
    higher is better
if debts < 5 then decision is Approve
if debts >= 5 then decision is Decline
policy over
if ltv > most then decision is Decline
"""


def test_a_knock_out_is_named_when_it_holds_for_every_other_answer():
    found = outlook(CEILING, ltv=98)
    assert found.question is None and [each.name for each in found.knock_outs] == ["over"]
    assert not outlook(CEILING, ltv=97).knock_outs


def test_the_other_answers_are_taken_to_obey_the_assumptions():
    found = outlook(CEILING, ltv=50, housing=6)
    assert found.question is None and found.estimate(found.model.output["decision"]).band == "Decline"
    assert asked(CEILING, ltv=50, housing=4) == "debts"
    assert "debts is 1 and housing is 4" in outlook(CEILING, debts=1, housing=4).refusal


def test_a_knock_out_ends_it_although_other_policies_read_tables_and_optional_inputs():
    text = "".join(
        f"input u{i} from 1 to 4 whole\ninput x{i} from 0 to 9\n    optional, skips rules\noutput most{i}\n"
        f"if u{i} <= 2 then most{i} = 3\nif u{i} >= 3 then most{i} = 5\n"
        f"policy\nif x{i} is known and x{i} > most{i} then y is No\n"
        for i in range(3)
    )
    assert asked(f"{INPUTS}{text}{SCORE}always y += b\npolicy\nif a > 9 then y is No", a=10) is None


def test_an_assumption_rules_out_a_division_by_zero_and_refuses_the_answer_that_breaks_it():
    text = f"{INPUTS}assume c != 0\nlet r = b / c\n{SCORE}always y += a"
    assert asked(text, a=8) is None and "assumption" in outlook(text, c=0).refusal
