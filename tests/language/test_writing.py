import random
from pathlib import Path

import pytest

from fuzzyshell.language import RuleBaseError, format_text, parse, phrase, spell, splice, write
from fuzzyshell.model import Number, Sum, find
from tests.language.models import random_model

MORTGAGE = (Path(__file__).parent / "mortgage.frules").read_text(encoding="utf-8")


def check_round_trip(seed):
    model = random_model(seed)
    text = write(model)
    assert parse(text) == model
    assert format_text(text) == text


@pytest.mark.parametrize("seed", range(25))
def test_a_written_model_reads_back_equal(seed):
    check_round_trip(seed)


@pytest.mark.slow
def test_many_written_models_read_back_equal():
    for seed in range(25, 500):
        check_round_trip(seed)


def test_comments_and_the_header_stand_above_their_blocks():
    text = write(parse(MORTGAGE), {"income": "Before tax.\nIn dollars.", "baseline": "A floor."}, "Imported.")
    assert text.startswith('# Imported.\n\nrulebase "Small mortgage example"\n')
    assert "\n\n# Before tax.\n# In dollars.\ninput income " in text
    assert "\n\n# A floor.\nrule baseline\n    always approval is fair\n    weight 0.05\n" in text


def test_long_rules_are_wrapped():
    names = [f"variable_{i}" for i in range(40)]
    text = "".join(f"input {name}\n" for name in names) + "output y\nrule long\n"
    text += f"if {' and '.join(f'{n} > 0' for n in names)} then y = {' + '.join(f'2 * {n}' for n in names)}"
    written = write(parse(text))
    assert max(map(len, written.splitlines())) <= 100
    assert "    if variable_0 > 0\n       and variable_1 > 0\n" in written


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (3.0, "3"),
        (-0.0, "0"),
        (0.1, "0.1"),
        (2024, "2024"),
        (-30000.5, "-30_000.5"),
        (1e-7, "1e-7"),
        (1e22, "1e22"),
    ],
)
def test_spelling_of_numbers(value, text):
    assert spell(value) == text


def test_a_rule_as_a_phrase():
    assert phrase(parse(MORTGAGE).rules[0]) == (
        "if debt_ratio is very heavy and (savings is not ample or savings is missing) "
        "then approval is poor weight 0.9"
    )


# Splicing


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [
        ("= a - 3*x", -2, "= a + 2*x"),
        ("= a + 3*x", -2, "= a - 2*x"),
        ("= a - 3*x", 2.5, "= a - 2.5*x"),
        ("= -3*x", 2, "= 2*x"),
        ("= a + -3", -2, "= a - 2"),
        ("= a * 3", -2, "= a * -2"),
        ("= x^3", -2, "= x^-2"),
        ("= 3^x", -2, "= (-2)^x"),
        ("= a - 3^x", -2, "= a - (-2)^x"),
        ("= -3^x", 2, "= -2^x"),
        ("-= 3", -2, "+= 2"),
        ("+= 3 weight .5", -2, "-= 2 weight .5"),
        ("+= 3 + x", -2, "+= -2 + x"),
        ("= 30_000", 1234.5, "= 1_234.5"),
        ("= 30000", 12345, "= 12345"),
        ("= 3.00", 3, "= 3.00"),
        ("= 3      # why", 3.125, "= 3.125  # why"),
        ("= 3.125    # why", 3, "= 3        # why"),
        ("= 3 # why", 3.125, "= 3.125 # why"),
    ],
)
def test_splicing_one_number(before, value, after):
    start = "\ufeffinput a\r\ninput x # é\r\noutput y\r\nalways  y "
    number = next(find(Number, parse(f"{start}{before}\r\n").rules))
    assert splice(f"{start}{before}\r\n", {number.span: value}) == f"{start}{after}\r\n"


@pytest.mark.parametrize("seed", range(40))
def test_a_spliced_formula_computes_what_the_new_numbers_say(seed):
    """Python, which has the same precedence, is the oracle."""
    rng = random.Random(seed)
    template = (
        "".join(rng.choice(["{}", "-{}", "--{}", "({})"]) + rng.choice("+-*/") for _ in range(6)) + "{}^2"
    )
    text = f"output y\nalways y = {template.format(*[7] * 7)}"
    numbers = list(find(Number, parse(text).rules))[:7]
    values = {number.span: rng.choice([-3.5, -1.25, 2.0, 4.5]) for number in numbers}
    wanted = text
    for span in sorted(values, reverse=True):
        wanted = f"{wanted[: span.start]}({values[span]}){wanted[span.end :]}"
    spliced = splice(text, values)
    parse(spliced)
    got, want = (eval(t.split("=")[1].replace("^", "**")) for t in (spliced, wanted))
    assert got == pytest.approx(want)


@pytest.mark.parametrize("seed", range(5))
def test_every_number_knows_its_place(seed):
    text = write(random_model(seed))
    lines = text.split("\n")
    for number in find(Number, parse(text)):
        start, end, line, column = number.span
        assert float(text[start:end]) == number.value
        assert lines[line - 1][column - 1 :].startswith(text[start:end])


def test_splicing_refuses_a_number_that_cannot_be_written():
    with pytest.raises(ValueError, match="line 5"):
        splice(MORTGAGE, {next(find(Number, parse(MORTGAGE))).span: float("nan")})


# Layout

MESSY = """\
# Top.


RULEBASE “Loans”
INPUT x FROM 0 TO 1e3 # range
  lo falls from .5 to 1_0.0+/-1


      very_high IS gaussian( center -3,width 2 )
  # spare rises from 1 to 2
# The answer.
output y
output z
rule a if x is lo # first
  # second
  and x>-1 then y=-x ^ 2+max( x,- 1 ), weight .5 locked
if x is lo
then y = 2
weight 2
# End."""

TIDY = """\
# Top.

rulebase "Loans"

input x from 0 to 1e3                      # range
    lo        falls from .5 to 1_0.0 ± 1

    very_high is gaussian(center -3, width 2)
    # spare rises from 1 to 2

# The answer.
output y
output z

rule a
    if x is lo                             # first
       # second
       and x > -1
    then y = -x^2 + max(x, -1)
    weight .5
    locked

if x is lo then y = 2 weight 2
# End.
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_one_layout(line_end):
    tidy = TIDY.replace("\n", line_end)
    assert format_text(MESSY.replace("\n", line_end)) == tidy
    assert format_text(tidy) == tidy


def check_comments_survive(seed):
    rng = random.Random(seed)
    lines = write(random_model(seed)).split("\n")
    extras = ["", "", " # note {}", "\n# note {}", "\n   # note {}\n", "\n\n"]
    text = "\n".join(line + rng.choice(extras).format(i) for i, line in enumerate(lines))
    tidy = format_text(text)
    assert tidy.split("# note ")[1:] and notes(tidy) == notes(text)
    assert format_text(tidy) == tidy


def notes(text):
    return [rest.split()[0] for rest in text.split("# note ")[1:]]


@pytest.mark.parametrize("seed", range(10))
def test_layout_keeps_every_comment_and_is_idempotent(seed):
    check_comments_survive(seed)


def test_layout_keeps_a_sign_apart_from_a_number_on_the_next_line():
    text = format_text("output y\nalways y = - # why\n3")
    assert parse(text).rules[0].conclusions[0].formula == Sum((Number(3),), "-")


def test_layout_refuses_a_faulty_file():
    with pytest.raises(RuleBaseError, match="a.frules:2:4"):
        format_text("output y\nif x > 1 then y = 1", "a.frules")
