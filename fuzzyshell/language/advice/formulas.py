"""Slips in formulas: the functions and conditional expressions of spreadsheets, SQL, Python and MATLAB."""

from __future__ import annotations

import math
import re
from collections.abc import Callable

from fuzzyshell.language.advice.drafts import (
    BRACKET,
    COMPARES,
    FORMULA,
    NAME,
    NUMBER,
    TEXT,
    WORD,
    Attempt,
    Match,
    Slips,
    arguments,
    bare,
    enclosed,
    held_together,
    joined,
    until,
)
from fuzzyshell.language.spelling import quote
from fuzzyshell.language.vocabulary import spelling_of

FORMULAS = Slips()
CHOOSE = "In a formula, a choice is written choose(CONDITION, A, B)."
_SAME_AS = {"ln": "log", "least": "min", "greatest": "max", "minimum": "min", "maximum": "max"}
_SAME_AS |= {"fabs": "abs", "ceiling": "ceil"}

FORMULAS.add(r"\b(?P<module>math|np|numpy)\.(?=\w+\()", "", "A function has no '{module}.' before it.")
FORMULAS.add(r"= = ?", "= ", "A formula has one '=' before it.")
for _old, _new in _SAME_AS.items():
    FORMULAS.add(rf"\b(?P<old>{_old})(?=\()", _new, f"'{{old}}' is called '{_new}'.")
FORMULAS.add(rf"\b(min|max)\(\[({until(']')})\]\)", r"\1(\2)", "List the numbers without square brackets.")


def _calls(names: str, count: int | None, lesson: str, mend: Callable[..., str | None]) -> None:
    """Adds a slip for a function that takes `count` arguments, or two or more."""

    def mend_call(match: Match, draft: Attempt) -> str | None:
        parts = arguments(match["bracket"])
        if len(parts) != (count or max(len(parts), 2)) or (new := mend(*parts)) is None:
            return None
        return held_together(match, bare(new)) if new != bare(new) else new

    FORMULAS.add(rf"(?<!^)\b(?P<name>{names}) ?(?P<bracket>{BRACKET})", mend_call, lesson)


def _chosen(*parts: str) -> str:
    """Nested choices, from pairs of a condition and a value, and then the last value."""
    return (
        f"choose({bare(parts[0])}, {parts[1].strip()}, {_chosen(*parts[2:])})"
        if parts[1:]
        else parts[0].strip()
    )


def _first_that_holds(*parts: str) -> str | None:
    return _chosen(*parts[:-2], parts[-1]) if len(parts) % 2 == 0 and parts[-2].lower() == "true" else None


_NO_FUNCTION = "There is no function '{name}'."
_calls(r"if(?=\()|iif|where|ifelse", 3, CHOOSE, _chosen)
_calls("ifs", None, CHOOSE, _first_that_holds)
_calls("pow|power", 2, "A power is written with '^'.", lambda a, b: f"({enclosed(a)} ^ {enclosed(b)})")
_calls("log10", 1, _NO_FUNCTION, lambda x: f"(log({x}) / log(10))")
_calls("log2", 1, _NO_FUNCTION, lambda x: f"(log({x}) / log(2))")
_calls("log", 2, "'log' takes one number.", lambda x, base: f"(log({x}) / log({base}))")
_calls("sum", None, _NO_FUNCTION, lambda *parts: f"({' + '.join(parts)})")
_calls("average|avg|mean", None, _NO_FUNCTION, lambda *parts: f"(({' + '.join(parts)}) / {len(parts)})")
_calls("clip|clamp", 3, _NO_FUNCTION, lambda x, low, high: f"min(max({x}, {low}), {high})")
_calls("isblank|isnull|isnan|isna|isempty|ismissing", 1, _NO_FUNCTION, lambda x: f"({x} is missing)")
_calls(
    "coalesce|ifnull|isnull|nvl", 2, _NO_FUNCTION, lambda x, other: f"choose({x} is missing, {other}, {x})"
)


@FORMULAS.mends(
    rf"(?:(?<=\bif )|(?<=\bnot )|(?<=[(,])|(?<=, ))(?P<joiner>and|or) ?(?P<bracket>{BRACKET})",
    "'{joiner}' stands between the conditions.",
)
def _joiner_as_function(match: Match, draft: Attempt) -> str | None:
    parts = arguments(match["bracket"])
    return held_together(match, joined(parts, match["joiner"].lower())) if len(parts) > 1 else None


_START = rf"(?P<start>^let [^=]*+= ?|\b(?:then|always) {NAME} ?[-+]?= ?|[(,] ?)"
_LAST = until(rf",| in {TEXT}$| end\b")
_IF, _THEN, _ELSE = r"\bif\b", r"\bthen\b", r"\b(?:else|elif|elseif)\b"


@FORMULAS.mends(
    rf"{_START}if ?(?P<test>{until(_THEN)})then (?P<a>{until(_ELSE)})"
    rf"(?P<more>else ?if|elif|else) (?P<b>{_LAST})"
    r"(?: end(?: if)?)*",
    CHOOSE,
)
def _if_then_else(match: Match, draft: Attempt) -> str:
    otherwise = match["b"] if match["more"].lower() == "else" else f"if {match['b']}"
    return match["start"] + _chosen(match["test"], match["a"], otherwise)


def _choice(match: Match, draft: Attempt) -> str:
    return match["start"] + _chosen(match["test"], match["a"], match["b"])


_VALUE, _TEST = until(f"{_IF}|{_THEN}|{_ELSE}|[,=]"), until(f"[?,]|{_THEN}")
FORMULAS.add(rf"{_START}(?P<a>{_VALUE})if (?P<test>{until(_ELSE)})else (?P<b>{_LAST})", _choice, CHOOSE)
FORMULAS.add(rf"{_START}(?P<test>{_TEST})\?(?P<a>{until(':')}):(?P<b>{_LAST})", _choice, CHOOSE)


@FORMULAS.mends(
    r"\bcase (?P<subject>(?:(?!when\b)\S+ )*+)when (?P<cases>(?:(?!\bcase\b).)+?)(?: end\b|$)", CHOOSE
)
def _case(match: Match, draft: Attempt) -> str | None:
    parts = re.split(r"(?i) (when|then|else) ", match["cases"])
    if not re.fullmatch(r"(?i)then (when then )*else", " ".join(parts[1::2])):
        return None
    parts = parts[::2]
    if match["subject"]:
        parts[:-1:2] = [f"{match['subject']}= {value}" for value in parts[:-1:2]]
    return _chosen(*parts)


@FORMULAS.mends(
    rf"\bchoose(?P<bracket>{BRACKET})",
    "But a term is true only to a degree, so here the two values are mixed by that degree.",
)
def _fuzzy_choice(match: Match, draft: Attempt) -> str | None:
    parts = arguments(match["bracket"])
    if "choose" in draft.original.lower() or len(parts) != 3:
        return None
    tests = re.findall(rf"({NAME}) is (?:not |very |extremely |somewhat )*({NAME})", parts[0], re.IGNORECASE)
    if not any(
        (entry := draft.entry(name)) and spelling_of(draft.said(term), entry.terms) for name, term in tests
    ):
        return None
    test, a, b = parts
    return held_together(match, f"{enclosed(a)} * degree({test}) + {enclosed(b)} * (1 - degree({test}))")


@FORMULAS.mends(r"(?<![\w.])(?P<number>\d+(?:\.\d+)?) ?(?P<factor>[a-z_]\w*|\()", "To multiply, write '*'.")
def _implied_product(match: Match, draft: Attempt) -> str | None:
    is_formula = re.search(r"[-+*/=(] ?$", draft.text[: match.start()]) and re.fullmatch(
        NUMBER, match["number"]
    )
    follows = draft.text[match.end() :]
    starts_a_test = re.match(r" (?:is|in)\b| ?[-+]?=", follows, re.IGNORECASE)
    is_factor = match["factor"] == "(" and follows.count(")") or draft.entry(match["factor"], "input", "let")
    return (
        f"{match['number']} * {match['factor']}" if is_formula and is_factor and not starts_a_test else None
    )


FORMULAS.add(
    rf"(?<=[\w)]) x (?={FORMULA})",
    lambda _, draft: None if draft.entry("x") else " * ",
    "To multiply, write '*'.",
)


_FACTOR = rf"(?:{NAME}(?:{BRACKET})?+|{NUMBER}|{BRACKET})"
_ALONE = r"(?P<before>(?:[=(,]|[\w)] [-+]) ?)"  # so that no '*' or '/' takes the left side first


def _remainder(x: str, step: str) -> str:
    return f"({x} - {enclosed(step)} * floor({enclosed(x)} / {enclosed(step)}))"


def _to_digits(function: str) -> Callable[[str, str], str | None]:
    def rounded(x: str, digits: str) -> str | None:
        if not re.fullmatch(r"\d", digits):
            return None
        scale = 10 ** int(digits)
        return f"({function}({enclosed(x)} * {scale}) / {scale})" if scale > 1 else f"{function}({x})"

    return rounded


_FLOOR = "'floor' rounds down, also below zero: floor(-1.5) is -2."
_calls("roundup", 2, "'ceil' rounds up, also below zero: ceil(-1.5) is -1.", _to_digits("ceil"))
_calls("rounddown|trunc|truncate", 2, _FLOOR, _to_digits("floor"))
_calls("int|trunc|fix", 1, _FLOOR, lambda x: f"floor({x})")
_calls("mod", 2, _NO_FUNCTION, _remainder)
FORMULAS.add(
    rf"{_ALONE}(?!{NUMBER})(?P<x>{_FACTOR}) ?% ?(?P<step>{_FACTOR})(?! ?\^)",
    lambda match, _: match["before"] + _remainder(match["x"], match["step"]),
    "There is no sign for a remainder.",
)
FORMULAS.add(
    rf"{_ALONE}(?P<x>{_FACTOR}) ?// ?(?P<step>{_FACTOR})(?! ?\^)",
    r"\g<before>floor(\g<x> / \g<step>)",
    "To divide and round down, use 'floor'.",
)
FORMULAS.add(
    r"(?<![\w.])(?:(?:math|np|numpy)\.)?pi\b(?:\(\))?",
    lambda _, draft: None if draft.entry("pi") or not re.search("=|follows", draft.text) else str(math.pi),
    "Write pi as a number.",
)


@FORMULAS.mends(
    rf"\b(?:datedif|datediff|timestampdiff) ?(?P<bracket>{BRACKET})",
    "The completed time between two dates is days(FROM, TO), months(FROM, TO) or years(FROM, TO).",
)
def _time_between(match: Match, draft: Attempt) -> str | None:
    """Excel gives the unit last, and SQL gives it first."""
    parts = arguments(match["bracket"])
    for at in (0, 2) if len(parts) == 3 else ():
        for unit in ("days", "months", "years"):
            if draft.said(parts[at]).lower() in (unit, unit[:-1], unit[0]) and not draft.entry(
                parts[at], "input", "let"
            ):
                return f"{unit}({', '.join(parts[:at] + parts[at + 1 :])})"
    return None


@FORMULAS.mends(
    rf"\((?P<b>{NAME}) ?- ?(?P<a>{NAME})\)(?:\.days)?|(?<![-*/] )(?P<d>{NAME}) ?- ?(?P<c>{NAME})",
    "The days between two dates are days(FROM, TO).",
)
def _dates_subtracted(match: Match, draft: Attempt) -> str | None:
    first, last = match["a"] or match["c"], match["b"] or match["d"]
    are_dates = all((entry := draft.entry(name)) and entry.is_date for name in (first, last))
    is_call = match["a"] and re.search(r"\w$", draft.text[: match.start()])
    return f"days({first}, {last})" if are_dates and not is_call else None


@FORMULAS.mends(
    rf"(?P<test>(?P<x>{NAME}) ?{COMPARES} ?)(?P<day>\d{{4}}-\d\d-\d\d)\b", "A fixed day goes in quotes."
)
def _bare_date(match: Match, draft: Attempt) -> str | None:
    entry = draft.entry(match["x"])
    return match["test"] + draft.hide(quote(match["day"])) if entry and entry.is_date else None


_AS_A_NUMBER = "A condition becomes a number, 1 or 0, inside degree(...)."
_COMPARISON = rf"{FORMULA} ?{COMPARES} ?{FORMULA}|{NAME} is (?:not )?{WORD}"
FORMULAS.add(
    rf"(?P<start>^let [^=]*+= ?)(?P<test>(?:{_COMPARISON})(?: (?:and|or) (?:{_COMPARISON}))*)$",
    r"\g<start>degree(\g<test>)",
    f"{_AS_A_NUMBER} (To test it by name in rules, declare it with 'condition' and 'means' instead.)",
)
FORMULAS.add(
    rf"(?<![\w)])\((?:{_COMPARISON})\)(?= ?[-+*/])|(?<=[-+*/] )\((?:{_COMPARISON})\)",
    r"degree\g<0>",
    _AS_A_NUMBER,
)


@FORMULAS.mends(rf"(?<=[-+*] )(?P<x>{NAME})|(?P<y>{NAME})(?= [-+*] )", _AS_A_NUMBER)
def _yes_no_as_a_number(match: Match, draft: Attempt) -> str | None:
    entry = draft.entry(match[0])
    return f"degree({match[0]} is yes)" if entry and entry.is_yes_no else None
