import pickle
import random
import re
from pathlib import Path

import pytest

from fuzzyshell.language import RuleBaseError, format_text, limits, parse, write
from fuzzyshell.language.grammar import terminals
from tests.language.models import random_model

HERE = Path(__file__).parent
BAD = sorted((HERE / "bad").glob("*.frules"))
MORTGAGE = (HERE / "mortgage.frules").read_text(encoding="utf-8")


def failure(text, name="<text>"):
    with pytest.raises(RuleBaseError) as caught:
        parse(text, name)
    return caught.value


@pytest.mark.parametrize("path", BAD, ids=lambda path: path.stem)
def test_a_bad_file_gives_the_messages_beside_it(path):
    report = failure(path.read_text(encoding="utf-8"), path.name)
    assert f"{report}\n" == path.with_suffix(".txt").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("input income", "imput income"),
        ("0 to 2_000_000", "0 to 2,000,000"),
        ("high     rises from", "high     rises form"),
        ("one of clean, slow", "one of clean slow"),
        ("let debt_ratio", "debt_ratio"),
        ("/ income", "/ (income"),
        ("/ income", "/"),
        ("output approval", "ouput approval"),
        ('"Decline" below', '"Decline" under'),
        ('"Accept" otherwise', '"Accept otherwise'),
        ("rule overextended", "rule over extended"),
        ("policy bankruptcy", "polcy bankruptcy"),
        ("    then approval is poor", "    than approval is poor"),
        ('example "Well', 'exemple "Well'),
    ],
)
def test_one_slip_gives_one_error_on_its_line(right, wrong):
    line = MORTGAGE[: MORTGAGE.index(right)].count("\n") + 1
    assert [found.span.line for found in failure(MORTGAGE.replace(right, wrong, 1)).diagnostics] == [line]


def test_the_underline_allows_for_tabs_and_wide_letters():
    assert str(failure("input 收入\noutput y\n\talways y = 收入 + 支出")).splitlines()[1:] == [
        "    3 |     always y = 收入 + 支出",
        "      |                       ^^^^",
    ]


def test_a_long_line_is_cut_and_control_characters_are_not_shown():
    shown = str(failure(f"output y\nalways y = {'1 + ' * 900}\x1b[2J{' + 1' * 900}"))
    assert "\x1b" not in shown and "U+001B" in shown and len(shown) < 600


def test_an_error_survives_pickling_and_gives_plain_data():
    error = pickle.loads(pickle.dumps(failure("output y\nalways z = 1", "a.frules")))
    assert str(error).startswith("a.frules:2:8: error: ")
    assert error.diagnostics[0].to_dict().items() >= {"code": "unknown-name", "line": 2, "column": 8}.items()


def test_a_run_stops_after_many_errors():
    *errors, note = failure("what ?\n" * 1000).diagnostics
    assert len(errors) == limits.ERRORS and note.severity == "note"


def chain(length):
    return "input v0\n" + "".join(f"let v{i + 1} = v{i}\n" for i in range(length)) + "output y\n"


TOO_MUCH = {
    "characters": lambda: " " * (limits.CHARACTERS + 1),
    "statement": lambda: "output y\nalways y = 1" + "+1" * limits.STATEMENT_TOKENS,
    "name": lambda: "output " + "y" * (limits.TOKEN_CHARACTERS + 1),
    "calls": lambda: f"output y\nalways y = {'abs(' * 3000}1{')' * 3000}",
    "powers": lambda: f"output y\nalways y = {'1^' * 3000}1",
    "signs": lambda: f"output y\nalways y = {'-' * 3000}1",
    "negations": lambda: f"output y\nif {'not ' * 3000}1 > 0 then y = 1",
    "terms": lambda: "output y\n" + "".join(f"t{i} = 1\n" for i in range(limits.TERMS + 1)),
    "variables": lambda: "".join(f"input v{i}\n" for i in range(limits.VARIABLES + 1)),
    "chain": lambda: chain(limits.CHAIN + 1),
}


@pytest.mark.parametrize("what", TOO_MUCH)
def test_a_file_past_a_limit_is_refused(what):
    assert [found.code for found in failure(TOO_MUCH[what]()).diagnostics] == ["limit"]


def test_too_many_rules_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "RULES", 3)
    assert failure("output y\n" + "always y = 1\n" * 4).diagnostics[0].code == "limit"


def test_a_file_at_the_limits_is_read_and_written():
    deep = "choose(v0 > 0, 1, " * (limits.NESTING - 1) + "1" + ")" * (limits.NESTING - 1)
    model = parse(f"{chain(limits.CHAIN)}always y = {deep}\nalways y = {' + '.join(['2 * v0'] * 500)}")
    assert parse(write(model)) == model


SCRAPS = [
    *terminals(),
    "\n",
    "\n",
    '"',
    "`",
    "#",
    "0",
    "-1",
    "1e308",
    "1e-320",
    "1,500",
    "%",
    "\0",
    "\ud800",
    '""',
    "é",
]


def mutated(text, rng):
    pieces = re.findall(r'"[^"\n]*"|[\w.]+|\s+|.', text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(pieces))
        new = rng.choice(
            [
                [],
                [rng.choice(SCRAPS)],
                rng.sample(pieces, min(len(pieces), 1)),
                [" ", rng.choice(SCRAPS), " "],
            ]
        )
        pieces[at : at + rng.choice([0, 1, 1, 1, 3])] = new
    return "".join(pieces)


def check_mutations(seeds):
    corpus = [MORTGAGE, *(path.read_text(encoding="utf-8") for path in BAD)]
    corpus += [write(random_model(seed)) for seed in range(5)]
    for seed in seeds:
        rng = random.Random(seed)
        text = mutated(rng.choice(corpus), rng)
        try:
            model = parse(text)
        except RuleBaseError as error:
            messages = " ".join(found.message for found in error.diagnostics)
            assert str(error) and not re.search(
                r"__ANON|\$END|\b(NAME|NUMBER|STRING|BRANCH|[LR]PAR)\b", messages
            )
        else:
            assert parse(write(model)) == model, seed
            assert format_text(format_text(text)) == format_text(text), seed


def test_a_mutated_file_is_read_or_explained():
    check_mutations(range(200))


@pytest.mark.slow
def test_many_mutated_files_are_read_or_explained():
    check_mutations(range(200, 5000))
