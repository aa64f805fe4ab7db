"""Tables: their cells as rules, their overlaps and holes, and their layout."""

import re
from itertools import product
from pathlib import Path
from random import Random

import pytest

import fuzzyshell
from fuzzyshell.checking.examples import run_examples
from fuzzyshell.language import RuleBaseError, format_text, limits, parse, splice, write

PURCHASE = (Path(__file__).parent / "purchase.frules").read_text(encoding="utf-8")
HEAD = """
input score from 300 to 850
    whole
input rate from 0 to 20
    low falls from 2 to 8
    capped rises from 10 to 10
input loan from 1 to 1000
input price from 1 to 1000
input use one of home, "second home", let_out
input grade one of C, B, A in order
input other from 0 to 9
    optional, skips rules
input kids from 0 to 9
    optional, counts as 0
    whole
input day date
let ltv = 100 * loan / price
let whole_ltv = ceil(ltv)
let tenths = round(ltv, 1)
let waited = days(date(2020, 1, 1), day)
output fee
"""


def listed(variables, *rows, more=""):
    lines = [f"| {variables} | fee |", *(f"| {row} | {at} |" for at, row in enumerate(rows))]
    return "\n".join([HEAD + more, "table t", "adds to fee", *lines, ""])


def errors(text):
    with pytest.raises(RuleBaseError) as caught:
        parse(text)
    return [each.message for each in caught.value.diagnostics]


def test_the_policy_of_the_manual_passes_its_examples():
    results = run_examples(fuzzyshell.loads(PURCHASE))
    assert [each.failures for each in results] == [[], []]
    assert parse(write(parse(PURCHASE))) == parse(PURCHASE)


def test_a_cell_is_the_rule_that_it_stands_for():
    grid = HEAD + "table t\nadds to fee\n| use \\ rate | very low | not low |\n| home | 1 | - |\n"
    grid += '| "second home", let_out | -2 | rate / 2 |\n'
    rules = """
        if use is home and rate is very low then fee += 1
        if (use is one of "second home", let_out) and rate is very low then fee += -2
        if (use is one of "second home", let_out) and rate is not low then fee += rate / 2
    """
    cells, plain = parse(grid).rules, parse(HEAD + rules).rules
    assert [(each.condition, each.conclusions) for each in cells] == [
        (r.condition, r.conclusions) for r in plain
    ]
    assert [(each.table.row, each.table.column) for each in cells] == [(0, 0), (1, 0), (1, 1)]
    assert cells[0].title == "t: use is home, rate is very low" and plain[0].table is None
    assert [grid[each.span.start : each.span.end] for each in cells] == ["1", "-2", "rate / 2"]


@pytest.mark.parametrize(
    ("variables", "rows"),
    [
        ("score", ["< 620", "620 to 639", ">= 640"]),
        ("score", ["300 to 619", "620", "621, 622", "> 622.5 and <= 850"]),
        ("whole_ltv", ["<= 60", "61 to 80", "> 80"]),
        ("tenths", ["<= 36", "36.1 to 43", ">= 43.1"]),
        ("waited", ["< 0", "0 to 29", ">= 30"]),
        ("ltv", ["> 0 and <= 60", "> 60"]),  # no ratio of these inputs is 0
        ("rate", ["capped", "< 10"]),
        ("rate", ["5", "!= 5"]),
        ("use", ["second home", 'not "second home"']),
        ("grade", ["< B", "B to A"]),
        ("other", ["missing", "known"]),
        ("kids", ["0", ">= 1"]),
        ("day", ['< "2024-01-01"', 'date(2024, 1, 1) to "2024-12-31"', '>= "2025-01-01"']),
        ("use | score", ["home | < 700", "home | >= 700", '"second home", let_out | any']),
        ("ltv | whole_ltv", ["<= 50 | < 60", "> 50 | any"]),  # the corner that is left cannot happen
        ("rate", ["low", "> 15"]),  # a fuzzy table is left to `check`
    ],
)
def test_tables_that_cover_every_record_once(variables, rows):
    model = parse(listed(variables, *rows))
    assert len(model.rules) == len(rows) and parse(write(model)) == model


@pytest.mark.parametrize(
    ("variables", "rows", "words"),
    [
        (
            "score",
            ["<= 700", "700 to 749", "> 750"],
            "'<= 700' on line 26 and the row '700 to 749' are both for score = 700",
        ),
        ("score", ["< 700", "700 to 749", "> 750"], "no row is for score = 750"),
        (
            "rate",
            ["<= 5", "6 to 20"],
            "If rate should have no fractions, add 'whole' under it.",
        ),
        ("ltv", ["<= 60", ">= 61"], "That is so when loan = "),
        ("tenths", ["<= 36", ">= 36.2"], "no row is for tenths = 36.1"),
        ("use", ["home", "let_out"], 'no row is for use = "second home"'),
        ("other", ["< 5", ">= 5"], "no row is for other = missing"),
        ("kids", ["missing", ">= 0"], "both for kids = missing"),
        ("day", ['< "2024-02-29"', '>= "2024-03-01"'], 'no row is for day = "2024-02-29"'),
        ("grade | score", ["<= B | any", "A | < 700", ">= B | >= 700"], "both for grade = B, score = 700"),
    ],
)
def test_an_overlap_or_a_hole_is_an_error_that_shows_a_record(variables, rows, words):
    (message,) = errors(listed(variables, *rows))
    assert words in message


def test_the_record_behind_a_hole_is_in_it():
    (message,) = errors(listed("ltv", "<= 60", ">= 61"))
    loan, price = map(
        float, re.search(r"loan = ([\d.]+), price = ([\d.]+?)\. ", message.replace("_", "")).groups()
    )
    assert 60 < 100 * loan / price < 61


def test_an_assumption_closes_a_hole():
    rows = ["home | any", "not home | >= 680"]
    assert "has a hole" in errors(listed("use | score", *rows))[0]
    assert parse(listed("use | score", *rows, more="assume use is home or score >= 680")).rules
    assert "score = 679" in errors(listed("use | score", *rows, more="assume use is home or score >= 679"))[0]


def test_a_grid_has_its_rows_and_its_columns_checked():
    grid = (
        HEAD + "table t\nsets fee\n| score \\ whole_ltv | <= 60 | 60 to 80 | > 80 |\n| < 700 | 1 | 2 | 3 |\n"
    )
    hole, overlap = errors(grid + "| > 700 | 1 | 2 | - |")
    assert "no row is for score = 700" in hole and "the column '<= 60' and the column '60 to 80'" in overlap


@pytest.mark.parametrize("seed", range(4))
def test_random_lists_are_judged_as_counting_every_record_does(seed):
    random, sizes = Random(seed), (4, 3, 5)
    head = "".join(f"input x{at} from 0 to {size - 1}\n whole\n" for at, size in enumerate(sizes))

    def split(box):
        at = random.randrange(3)
        if len(box[at]) < 2 or random.random() < 0.1:
            return [box]
        chosen = set(random.sample(sorted(box[at]), random.randrange(1, len(box[at]))))
        return [
            each for part in (chosen, box[at] - chosen) for each in split([*box[:at], part, *box[at + 1 :]])
        ]

    for _ in range(25):
        boxes = split([set(range(size)) for size in sizes])
        at, box = random.randrange(3), random.choice(boxes)
        if random.random() < 0.7:
            box[at] = box[at] ^ {random.randrange(sizes[at])} or box[at]
        rows = "".join(
            f"| {' | '.join(', '.join(map(str, part)) for part in each)} | 1 |\n" for each in boxes
        )
        text = f"{head}output y\ntable t\nsets y\n| x0 | x1 | x2 | y |\n{rows}"
        counts = {
            x: sum(all(map(set.__contains__, each, x)) for each in boxes) for x in product(*map(range, sizes))
        }
        if set(counts.values()) == {1}:
            assert len(parse(text).rules) == len(boxes)
        else:
            (message,) = errors(text)
            shown = tuple(map(int, re.search(r"x0 = (\d), x1 = (\d), x2 = (\d)", message).groups()))
            assert counts[shown] == 0 if "hole" in message else counts[shown] > 1


@pytest.mark.parametrize(
    ("variable", "test", "words"),
    [
        ("score", "620-639", "Write '620 to 639'"),
        ("score", "620 – 639", "Write '620 to 639'"),
        ("score", "between 620 and 639", "Write '620 to 639'"),
        ("score", "740+", "Write '>= 740'"),
        ("score", "740 and above", "Write '>= 740'"),
        ("score", "up to 619", "Write '<= 619'"),
        ("score", "score >= 740", "without its name"),
        ("score", "639 to 620", "lower end first: '620 to 639'"),
        ("score", "-", "Write 'any'"),
        ("score", "", "Write 'any'"),
        ("rate", "<= 2,5", "decimals with a point"),
        ("rate", "> 5%", "or 5 if it holds percentages"),
        ("rate", "0 to (5)", "Write -5 or 5"),
        ("rate", "otherwise", "Rows have no order"),
        ("years(day, day)", "any", "a name with 'let'"),
        ("rate", "lwo", "Did you mean 'low'?"),
        ("loan", "> price", "let margin = loan - price"),
        ("use", "second home, let_out", "goes in quotes"),
        ("day", ">= 2024-01-01", '>= "2024-01-01"'),
    ],
)
def test_a_slip_in_a_cell_gets_the_form_that_works(variable, test, words):
    (message,) = errors(listed(variable, test))
    assert words in message


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("(0.250)", "Write -0.250 or 0.250, with no brackets"),
        ("0.25%", "Write 0.25 without the sign, since y is in %"),
        ("N/A", "Write '-' for no rule"),
    ],
)
def test_a_price_that_is_written_as_on_a_rate_sheet_is_not_guessed_at(cell, words):
    (message,) = errors(f'input x\noutput y in "%"\ntable t\nadds to y\n| x | y |\n| any | {cell} |')
    assert words in message


def test_brackets_in_a_formula_and_a_category_that_looks_like_a_slip_are_kept():
    text = "input x one of other, b\noutput y\ntable t\nsets y\n"
    text += "| x | y |\n| other | ceil(0.5) |\n| b | (2) * 3 |"
    assert fuzzyshell.loads(text).infer_many({"x": ["other", "b"]})["y"].value.tolist() == [1, 6]


def test_a_pasted_grid_with_an_empty_corner_gets_one_message():
    (message,) = errors(HEAD + "table t\nadds to fee\n\t<700\t>=700\nhome\t1\t0\nlet_out\t2\t1\n")
    assert message.startswith("The header's first cell is missing.")


def test_a_hole_is_shown_by_a_short_number():
    (message,) = errors(listed("loan", "<= 60", ">= 60.01"))
    assert "loan = 60.005." in message


def test_fmt_aligns_cells_that_are_pasted_from_a_spreadsheet():
    pasted = HEAD + "table t\n\tadds to\tfee\nuse \\ score\t<700\t≥700\nhome\t0.125\t0  # the usual\n"
    pasted += "second home\t1\t-\nlet_out\t2\t1.5\n\ninput\tlater\n"
    assert format_text(pasted).endswith(
        "table t\n"
        "    adds to fee\n"
        "    | use \\ score | < 700 | >= 700 |\n"
        "    | home        | 0.125 | 0      |       # the usual\n"
        "    | second home | 1     | -      |\n"
        "    | let_out     | 2     | 1.5    |\n"
        "\n"
        "input later\n"
    )


def test_a_markdown_table_loads():
    text = HEAD + "table t\nsets fee\nscore | fee\n:---|---:\n<700 | 1\n>=700 | 2\n"
    assert format_text(text).endswith(
        "| score  | fee |\n    |--------|-----|\n    | < 700  | 1   |\n    | >= 700 | 2   |\n"
    )


def test_new_numbers_keep_the_bars_aligned():
    cells = [rule for rule in parse(PURCHASE).rules if rule.table and rule.table.table.name == "price_grid"]
    new = splice(PURCHASE, {cells[0].conclusions[0].formula.span: -0.123456})
    assert "    | >= 740      | -0.123456 | 0.375    | 0.625 |\n    | 680 to 739  | 0         | 1.125 " in new
    assert sum(a != b for a, b in zip(PURCHASE.splitlines(), new.splitlines(), strict=True)) == 4


def test_a_table_past_the_limit_is_refused():
    text = "input x\noutput y\ntable t\nsets y\n| x | y |\n" + "| 1 | 1 |\n" * (limits.TABLE_ROWS + 1)
    assert errors(text) == ["A table may have 10,000 rows at most. Make it a grid, or split it."]


def test_check_warns_of_the_crisp_side_of_a_fuzzy_grid():
    text = (
        HEAD
        + "table t\nadds to fee\n| score \\ rate | low | not low |\n| <= 700 | 1 | 2 |\n| >= 700 | 0 | 1 |"
    )
    (finding,) = [each for each in fuzzyshell.check(fuzzyshell.loads(text)) if each.code == "overlap"]
    assert finding.severity == "warning" and "both for score = 700" in finding.message
