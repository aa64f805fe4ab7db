"""Each slip is typed into a file, the advice is put in its place, and the result must mean what was meant."""

import math
from itertools import product

import pytest

import fuzzyshell
from fuzzyshell.language import RuleBaseError, parse

HEAD = """\
input x "Credit score" from 0 to 1000
    low  falls from 600 to 700
    high rises from 600 to 700
input units from 0 to 9
input occupancy one of primary, second_home, investment
input bankrupt yes or no
input years_in_job from 0 to 50
    optional, counts as 0
    brief falls from 1 to 3
"""
VALUES = {
    "x": [5, 619, 620, 639, 640, 900],
    "units": [1, 2, 3],
    "occupancy": ["primary", "second_home", "investment"],
    "bankrupt": ["yes", "no"],
    "years_in_job": [None, 2],
}
RECORDS = [dict(zip(VALUES, each, strict=True)) for each in product(*VALUES.values())]
TABLE = {name: [record[name] for record in RECORDS] for name in VALUES}


def errors(text):
    with pytest.raises(RuleBaseError) as caught:
        parse(text)
    return caught.value.diagnostics


def mended(text):
    """The text with each advice followed. Every error must have advice, and its message must show it."""
    for error in reversed(errors(text)):
        assert error.fix, error.message
        span, new = error.fix
        assert all(f"'{line.strip()}'" in error.message for line in new.splitlines())
        assert span.start <= error.span.start < error.span.end <= span.end
        text = text[: span.start] + new + text[span.end :]
    return text


def assert_means(lines, meaning):
    """`meaning` is a Python expression for the output y."""
    found = fuzzyshell.loads(mended(f"{HEAD}{lines}\n")).infer_many(TABLE)["y"].value
    expected = []
    for record in RECORDS:
        high = min(max((record["x"] - 600) / 100, 0), 1)
        brief = 1 if record["years_in_job"] is None else 0.5
        names = record | {"bankrupt": record["bankrupt"] == "yes", "high": high, "low": 1 - high}
        expected.append(float(eval(meaning, {"math": math, "brief": brief, **names})))
    assert list(found) == pytest.approx(expected)


def cases(table):
    return [tuple(part.strip() for part in line.split(" ⇒ ")) for line in table.strip().splitlines()]


CONDITIONS = """
x between 620 and 639 ⇒ 620 <= x <= 639
x is between 620 and 639 and units > 1 ⇒ 620 <= x <= 639 and units > 1
x / 2 NOT BETWEEN 310 AND 319.5 ⇒ not 620 <= x <= 639
x from 620 to 639 ⇒ 620 <= x <= 639
x in 620..639 ⇒ 620 <= x <= 639
x > 619 and < 640 ⇒ 619 < x < 640
units in (2, 3) ⇒ units in (2, 3)
units in (1,3) and x > 620 ⇒ units in (1, 3) and x > 620
units not in [2, 3] ⇒ units == 1
units is one of 2, 3 ⇒ units > 1
units = 2 or 3 ⇒ units > 1
units is 2 ⇒ units == 2
units is not 2 ⇒ units != 2
occupancy = investment ⇒ occupancy == "investment"
occupancy == "investment" ⇒ occupancy == "investment"
occupancy <> 'primary' ⇒ occupancy != "primary"
occupancy IN ('primary', 'investment') and units > 1 ⇒ occupancy != "second_home" and units > 1
occupancy not in {primary, investment} ⇒ occupancy == "second_home"
occupancy is one of (primary, investment) ⇒ occupancy != "second_home"
occupancy is primary or investment ⇒ occupancy != "second_home"
occupancy is primary, investment ⇒ occupancy != "second_home"
occupancy is not primary or investment ⇒ occupancy == "second_home"
occupancy is second home ⇒ occupancy == "second_home"
occupancy = second-home ⇒ occupancy == "second_home"
bankrupt ⇒ bankrupt
not bankrupt and units > 1 ⇒ not bankrupt and units > 1
!bankrupt ⇒ not bankrupt
bankrupt == True ⇒ bankrupt
bankrupt = 0 ⇒ not bankrupt
years in job is brief ⇒ brief
years-in-job is not brief ⇒ 1 - brief
credit score is high ⇒ high
"Credit score" > 639 ⇒ x > 639
[@x] > 639 ⇒ x > 639
df["units"] > 1 ⇒ units > 1
applicant.units > 1 ⇒ units > 1
years_in_job IS NULL ⇒ years_in_job is None
years_in_job is not None ⇒ years_in_job is not None
years_in_job = "" ⇒ years_in_job is None
ISBLANK(years_in_job) ⇒ years_in_job is None
x = very high ⇒ high ** 2
x not high ⇒ 1 - high
x isn't high ⇒ 1 - high
x is at least 639 ⇒ x >= 639
x is greater than 639 or units below 2 ⇒ x > 639 or units < 2
x is less than or equal to 620 ⇒ x <= 620
x is 639 or more ⇒ x >= 639
x is > 639 ⇒ x > 639
x => 639 ⇒ x >= 639
x =< 639 ⇒ x <= 639
x > 620 && units ~= 2 ⇒ x > 620 and units != 2
(x > 620) | (units == 2) ⇒ x > 620 or units == 2
AND(x > 620, OR(units = 1, units = 3)) ⇒ x > 620 and units != 2
x > $620 ⇒ x > 620
x > 0.62k ⇒ x > 620
x < 1.000.000 and x > 620 ⇒ x > 620
2 of (x > 620, occupancy = primary, bankrupt) ⇒ (x > 620) + (occupancy == "primary") + bankrupt >= 2
at least two of (x > 620, units > 1, bankrupt) ⇒ (x > 620) + (units > 1) + bankrupt >= 2
at most 1 of (x > 620, units > 1, bankrupt) ⇒ (x > 620) + (units > 1) + bankrupt <= 1
x is before 620 ⇒ x < 620
x is on or after 620 ⇒ x >= 620
x is 620-639 ⇒ 620 <= x <= 639
x = 620 to 639 ⇒ 620 <= x <= 639
x in range(620, 639) ⇒ 620 <= x < 639
x is low and not high ⇒ low
x is low but units > 1 ⇒ low * (units > 1)
x is low, units > 1 ⇒ low * (units > 1)
'primary' = occupancy ⇒ occupancy == "primary"
years_in_job > 1 year ⇒ years_in_job == 2
"""


@pytest.mark.parametrize(("typed", "meaning"), cases(CONDITIONS))
def test_conditions(typed, meaning):
    assert_means(f"output y\nif {typed} then y += 1", meaning)


FORMULAS = """
if x > 620 then 1 else 2 ⇒ 1 if x > 620 else 2
if x > 639 then 1 else if units = 2 then 2 else x / 2 ⇒ 1 if x > 639 else 2 if units == 2 else x / 2
if x > 639 then 1 elif units = 2 then 2 else 3 end ⇒ 1 if x > 639 else 2 if units == 2 else 3
if x is high then 10 else units + 1 ⇒ 10 * high + (units + 1) * low
2 * (if bankrupt then 1 else 3) ⇒ 2 if bankrupt else 6
x + 1 if units == 2 else 0 ⇒ x + 1 if units == 2 else 0
max(5 if units > 1 else 0, 2) ⇒ 5 if units > 1 else 2
units > 1 ? x : 0 ⇒ x if units > 1 else 0
=IF(x>620,1,0) ⇒ x > 620
IF(AND(x>620;units=2);1,5;0) ⇒ 1.5 if x > 620 and units == 2 else 0
IF(occupancy="investment", 1, IF(units>2, 2, 3)) ⇒ 1 if occupancy == "investment" else 2 if units > 2 else 3
IFS(x>639, 1, x>619, 2, TRUE, 3) ⇒ 1 if x > 639 else 2 if x > 619 else 3
CASE WHEN x BETWEEN 0 AND 9 THEN 1 WHEN units IN (1, 2) THEN 2 ELSE 3 END ⇒ 1 if x < 9 else 2 + units // 3
case occupancy when 'primary' then 1 else 2 end ⇒ 1 if occupancy == "primary" else 2
np.where(units > 1, x, 0) ⇒ x if units > 1 else 0
units ** 2 ⇒ units**2
x .* units.^2; ⇒ x * units**2
POWER(units + 1, 2) / 2 ⇒ (units + 1) ** 2 / 2
math.sqrt(x) + ln(units) ⇒ x**0.5 + math.log(units)
1 / log10(x) ⇒ 1 / math.log10(x)
2 * SUM(x, units) ⇒ 2 * (x + units)
1 / AVERAGE(x, units, 3) ⇒ 3 / (x + units + 3)
GREATEST(x, 630) ⇒ max(x, 630)
max([x, 630]) ⇒ max(x, 630)
np.clip(x, 620, 639) ⇒ min(max(x, 620), 639)
COALESCE(years_in_job, 7) ⇒ years_in_job or 7
12 units ⇒ 12 * units
3(units + 1) ⇒ 3 * units + 3
x > 620 and units = 2 ⇒ x > 620 and units == 2
(x > 620) * 5 + 2 * (units = 2) ⇒ 5 * (x > 620) + 2 * (units == 2)
5 * bankrupt ⇒ 5 * bankrupt
PI() * units ⇒ math.pi * units
x % 7 + MOD(x, units + 1) ⇒ x % 7 + x % (units + 1)
1 + x // 7 ⇒ 1 + x // 7
ROUNDUP(x / 7, 1) + INT(x / 3) ⇒ math.ceil(x / 7 * 10) / 10 + x // 3
CEILING(x / 7) ⇒ math.ceil(x / 7)
0,35 * x ⇒ 0.35 * x
x / 12  // the monthly part ⇒ x / 12
"""


@pytest.mark.parametrize(("typed", "meaning"), cases(FORMULAS))
def test_formulas(typed, meaning):
    assert_means(f"let z = {typed}\noutput y\nalways y = z", meaning)


RULES = r"""
if x is high then y - 1.5 ⇒ -1.5 * high
if x is high then y -1.5 * units + 1 ⇒ (1 - 1.5 * units) * high
if x is high then y + 2 weight 0.5 ⇒ high
if x is high then y -= 1,2 ⇒ -1.2 * high
if x is high then y = y - 2 ⇒ -2 * high
if x is high then add 5 points to y ⇒ 5 * high
if x is high then reduce y by 5 ⇒ -5 * high
if x is high then -5 ⇒ -5 * high
if x is high then y += 2 with 0.5; ⇒ high
RULE 1 : IF x IS high AND bankrupt IS no THEN y += 2 WITH 0.5; ⇒ high * (not bankrupt)
1. If (x is high) then y += 4 (0.5) ⇒ 2 * high
when x > 620 then y += 1 ⇒ x > 620
if x > 620: y += 1 ⇒ x > 620
if x > 620, y += 1 ⇒ x > 620
if x > 620, then y += 1 ⇒ x > 620
if x > 620 -> y += 1 ⇒ x > 620
if x is high y += 1 ⇒ high
y += 1 if x > 620 ⇒ x > 620
unless x > 620 then y += 1 ⇒ x <= 620
if x > 620 then y++ ⇒ x > 620
if x > 620 then y += 5 points; y -= 2 ⇒ 3 * (x > 620)
if (x > 620) { y = 1; } else { y = 2; } ⇒ 1 if x > 620 else 2
rule "High": if x is high then y += 1 ⇒ high
rule high score\nif x is high then y += 1 ⇒ high
y += units ⇒ units
if x is high then y += 1 else y += 5 ⇒ high + 5 * low
if x > 639 then y = 1 else if units = 1 or units = 3 then y = 2 else y = 3 ⇒ 1 if x > 639 else 3 - units % 2
if x > 639:\n    y = 1\nelif x > 619:\n    y = 2\nelse:\n    y = 3 ⇒ 1 if x > 639 else 2 if x > 619 else 3
if x > 639 then\n    y = 1\nelse\n    y = 2\nend if ⇒ 1 if x > 639 else 2
always y is 3 ⇒ 3
always set y to units ⇒ units
if units > 0 then y = if x > 620 then 1 else 2 ⇒ 1 if x > 620 else 2
constant limit = 5\nalways y = limit ⇒ 5
const limit := 5;\nalways y = limit ⇒ 5
DECLARE @limit FLOAT = 5\nalways y = limit ⇒ 5
limit <- 5\nalways y = limit ⇒ 5
let limit be 5\nalways y = limit ⇒ 5
let debt ratio = x / units\nalways y = debt ratio ⇒ x / units
% a remark\nalways y = 1 ⇒ 1
"""


@pytest.mark.parametrize(("typed", "meaning"), cases(RULES))
def test_rules(typed, meaning):
    assert_means("output y\n" + typed.replace("\\n", "\n"), meaning)


SHAPES = """
mid triangle(600, 620, 660) ⇒ max(min((x - 600) / 20, (660 - x) / 40), 0)
mid is triangle(600,620,660) ⇒ max(min((x - 600) / 20, (660 - x) / 40), 0)
mid = trimf(z, [600 620 660]); ⇒ max(min((x - 600) / 20, (660 - x) / 40), 0)
mid = fuzz.trapmf(z.universe, [0, 0, 620, 660]) ⇒ max(min(1, (660 - x) / 40), 0)
TERM mid := trape 600 620 630 650; ⇒ max(min((x - 600) / 20, 1, (650 - x) / 20), 0)
term: mid Triangle 600.0 620.0 660.0 ⇒ max(min((x - 600) / 20, (660 - x) / 40), 0)
TERM mid := (600, 1) (700, 0); ⇒ low
mid = gaussmf(z, [20 630]) ⇒ math.exp(-((x - 630) ** 2) / 800)
mid = fuzz.gaussmf(z, 630, 20) ⇒ math.exp(-((x - 630) ** 2) / 800)
mid is gaussian(630, 20) ⇒ math.exp(-((x - 630) ** 2) / 800)
mid = gaussian(center=630, width=20) ⇒ math.exp(-((x - 630) ** 2) / 800)
mid = gbellmf(z, [20 2 630]) ⇒ 1 / (1 + ((x - 630) / 20) ** 4)
mid = sigmf(z, [0.1 630]) ⇒ 1 / (1 + math.exp(63 - x / 10))
mid = [600 620 660] ⇒ max(min((x - 600) / 20, (660 - x) / 40), 0)
mid peaks from 600 to 660 ⇒ max(1 - abs(x - 630) / 30, 0)
mid >= 639 ⇒ x >= 639
mid rises 600 to 700 ⇒ high
mid falls between 600 and 700 ⇒ low
mid: rises from 600 to 700 ⇒ high
"""


@pytest.mark.parametrize(("typed", "meaning"), cases(SHAPES))
def test_shapes(typed, meaning):
    assert_means(f"let z = x\n    {typed}\noutput y\nif z is mid then y += 1", meaning)


OUTPUT = "output y from 0 to 9\n    poor falls from 0 to 9\n"
BANDS = "band No below 5\nband Yes otherwise\n"
DATES = "input a date\ninput b date\n"
VERDICT = "output d one of Decline, Approve\n"
OTHERS = [
    (f'{DATES}let z = DATEDIF(a, b, "Y")', f"{DATES}let z = years(a, b)"),
    (f"{DATES}let z = DATEDIFF(month, a, b)", f"{DATES}let z = months(a, b)"),
    (f"{DATES}let z = (b - a).days / 7", f"{DATES}let z = days(a, b) / 7"),
    (f"{DATES}let z = b - a", f"{DATES}let z = days(a, b)"),
    (f"{DATES}assume a > 2024-03-31", f'{DATES}assume a > "2024-03-31"'),
    (f"{VERDICT}if x > 3 then d = Approve", f"{VERDICT}if x > 3 then d is Approve"),
    ("input a: date", "input a date"),
    ("input a integer 0..9", "input a from 0 to 9\nwhole"),
    ("assert x >= units", "assume x >= units"),
    ("condition c = x > 3 and bankrupt", "condition c means x > 3 and bankrupt is yes"),
    ("input a\n    triangle(10, 20, 30)", "input a\n    middling peaks at 20 from 10 to 30"),
    ("input a\n    very high rises from 1 to 2", "input a\n    very_high rises from 1 to 2"),
    ("limit = 5\nlet b = limit", "let limit = 5\nlet b = limit"),
    ('input loan amount "Loan" from 0 to 9', 'input loan_amount "Loan" from 0 to 9'),
    ("input a [0 100]", "input a from 0 to 100"),
    ("input a: float 0..100", "input a from 0 to 100"),
    ("input a between -5 and 5", "input a from -5 to 5"),
    ("input a from 0 to $1,500,000 in USD", 'input a from 0 to 1_500_000 in "USD"'),
    ("variable a from 0 to 1", "input a from 0 to 1"),
    ("input a min 18 max 100", "input a from 18 to 100"),
    ("input a, b", "input a\ninput b"),
    ("input a from 0 to 1 protected", "input a from 0 to 1\nprotected"),
    ("a : REAL;", "input a"),
    ("input a boolean", "input a yes or no"),
    ("input a in ('own', 'rent')", "input a one of own, rent"),
    ("input a one of own, rent or other", "input a one of own, rent, other"),
    ("input a\n    default 0", "input a\n    optional, counts as 0"),
    ('input a in "%"\nlet b = degree(a > 80%)', 'input a in "%"\nlet b = degree(a > 80)'),
    ("output z\nband No < 5\nband Yes else", f"output z\n{BANDS}"),
    ("output z\nlower is better", "output z\nhigher is worse"),
    ("output z\nDEFAULT := 3;\nMETHOD : COA;", "output z\ndefault 3\nuse bisector for defuzzification"),
    ("output z\nstart at 600", "output z\nstarts at 600"),
    ("if x is low then y = poor", "if x is low then y is poor"),
    ("if x is low then poor", "if x is low then y is poor"),
    ("if (x is low) then (y is poor) (1)", "if x is low then y is poor weight 1"),
    (f'output z\n{BANDS}policy\nif x < 9 then z = "No"', f"output z\n{BANDS}policy\nif x < 9 then z is No"),
    ("require y increases with x", "require y rises with x"),
    ("example\ngiven x: 1, years_in_job: null", "example\ngiven x = 1, years_in_job = missing"),
    (
        "input `ca$h`\nlet é = degree(`ca$h` between 1 and 2)",
        "input `ca$h`\nlet é = degree(1 <= `ca$h` <= 2)",
    ),
]


@pytest.mark.parametrize(("typed", "meant"), OTHERS)
def test_other_lines(typed, meant):
    assert parse(mended(f"{OUTPUT}{HEAD}{typed}\n")) == parse(f"{OUTPUT}{HEAD}{meant}\n")


@pytest.mark.parametrize(
    ("output", "example"),
    [
        ("output y probability", "y += 1"),
        ("output y\nalways y -= 2", "y += 1"),
        ("output y\nalways y = 2", "y = 1"),
        (OUTPUT, "y is poor"),
        ("output y one of Decline, Approve", "y is Decline"),
        (f"output y\nhigher is better\n{BANDS}policy", 'y is at best "No"'),
    ],
)
def test_an_example_has_the_file_s_names_and_suits_the_output(output, example):
    (error,) = errors(f"{HEAD}{output}\nif occupancy is primary then y\n")
    line = f"if occupancy is primary then {example}"
    assert f"'{line}'" in error.message and parse(f"{HEAD}{output}\n{line}\n")


@pytest.mark.parametrize(
    "typed",
    [
        f"{OUTPUT}if x is low then y - 1.5",  # this output takes no points
        "output y\nlet z = x\n    mid triangle(30, 20, 10)",
        "output y\nlet z = if x > 1 then 2",
        "output y\nalways y += 1,500",  # it may be either number
        "output y\nlet z = x - €1.500",
    ],
)
def test_no_form_is_offered_that_would_not_work_or_may_mean_something_else(typed):
    assert [error.fix for error in errors(HEAD + typed)] == [None]


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("if x is low then y - 1.5", "do not add or take points. Conclude it as in 'then y is poor'"),
        ("output z probability\nif x is low then z is bad", "add or take points, as in 'then z += 1'"),
        ("SELECT x FROM loans", "rules such as 'if x is low then y is poor'"),
        ("let z = if x > 1 then 2", "a value for both cases"),
        ("let z = IFERROR(x / units, 0)", "'optional, counts as 0'"),
        ("let z = TODAY() - x", "an input"),
        ("input a date\nlet z = years(a, today)", "an input"),
        ("input a date\nlet z = year(a)", "A date has no parts"),
        ("let z = round(x, 0.125)", "'0.125 * round(x / 0.125)'"),
        ("let z = ceil(x, 5)", "'5 * ceil(x / 5)'"),
        ('assume "A" if units > 1 then x > 620', "'not (units > 1) or (x > 620)'"),
        ("if occupancy > primary then y is poor", "add 'in order'"),
        ('input a\nreason "The score is too low"', 'reason "R01" "The score is too low"'),
        ("if occupancy like 'inv%' then y is poor", "'occupancy is one of A, B'"),
        ('output z\nband "Good" above 700', """'band "Good" at least 700'"""),
        ("input age >= 18", "'input age from 18 to HIGHEST'"),
        ("input state text", "'input state one of A, B, C'"),
        ("input a\nRANGE := (0 .. 100);", "'from 0 to 100'"),
        ("input a\nsmall from 0 to 30", "'small falls from 0 to 30'"),
    ],
)
def test_a_line_that_leaves_something_open_gets_a_hint(typed, hint):
    (error,) = errors(f"{OUTPUT}{HEAD}{typed}")
    assert hint in error.message and error.fix is None


def test_a_name_that_the_rewriting_shows_to_be_unknown_is_named():
    (error,) = errors(f"{HEAD}output y\nif years at job is brief then y += 1")
    assert "years_at_job is brief" in error.fix.text and "Did you mean 'years_in_job'?" in error.message


def test_a_misspelt_name_beside_a_slip_is_still_reported():
    slip, name = errors(f"{HEAD}output y\nif occupancy = investment and unts > 1 then y += 1")
    assert "occupancy is investment" in slip.fix.text and "Did you mean 'units'?" in name.message


@pytest.mark.parametrize("text", ["// tip\nFUNCTION_BLOCK tipper\nVAR_INPUT", "\n[System]\nName='a'"])
def test_another_tool_s_model_is_sent_to_import(text):
    (error,) = errors(text)
    assert "fuzzyshell import" in error.message and error.span[2:] == (2, 1)


def test_a_long_statement_gets_a_short_message():
    (error,) = errors(f"{HEAD}output y\nif {'x between 1 and 2 and ' * 3000}x > 1 then y += 1")
    assert error.fix is None and len(error.message) < 300
