"""Numbers as people type them: `$64,000.50`, `(1,200)`, `1.234,5`, `35%`."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from fuzzyshell.records.messages import NOT_A_NUMBER

# What is known of the decimal mark. With "" nothing is, and 1.500 has its usual meaning but 1,500 has none.
# With "?" there is reason to expect either mark, and neither has a meaning.
# `magnitudes.trusted_mark` turns the rest into one of those: ".?" and ",?" are borrowed from other columns
# or fields, and ";" is for a file with semicolons, in which either mark is usual.
Mark = Literal[".", ",", "", "?", ".?", ",?", ";"]
BORROWED: dict[Mark, Mark] = {".": ".?", ",": ",?", "": "", "?": "?"}

_CURRENCIES = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR"}
_DOLLARS = {"USD", "CAD", "AUD", "NZD"}
_CODES = "USD|EUR|GBP|JPY|INR|CHF|CAD|AUD|NZD"
_CURRENCY = rf"US\$|[$€£¥₹]|{_CODES}"
_FRACTIONS = {"fraction", "ratio", "share", "proportion", "probability"}

DRESS = rf"(?:[-+−–()%\s]|{_CURRENCY})*"
_NUMERAL = re.compile(rf"({DRESS})([.,]?\d(?:[\d.,'’_\s]*\d)?\.?)([eE][-+]?\d+)?({DRESS})")
_SIGNS = {"|": 1, "+|": 1, "-|": -1, "|-": -1, "(|)": -1}
_EITHER = r"[1-9]\d{0,2}[.,]\d{3}"
_TWO_FACED = re.compile(rf"(?<![\d.,]){_EITHER}(?![\d.,])")
_LONGEST = 400  # characters; the largest float has 309 digits


def _digits(mark: str, group: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{group}'’_\s]\d{{3}})+|(?:[{group}]\d\d)+[{group}]\d{{3}})"
    return rf"(?:{grouped}|\d*)(?:[{mark}]\d*)?"


_DIGITS = {".": re.compile(_digits(".", ",")), ",": re.compile(_digits(",", "."))}


class Unreadable(Exception):
    """A cell that cannot be read. The text completes "income is 'abc', which ..."."""


def read_number(text: str, mark: Mark = "", unit: str | None = None) -> float:
    """The number in the text, for an input in this unit. Raises Unreadable if there is none, or two."""
    parts = _NUMERAL.fullmatch(_without_unit(text, unit)) if len(text) <= _LONGEST else None
    if parts is None:
        raise Unreadable(NOT_A_NUMBER)
    before, digits, exponent, after = parts.groups("")
    signs = re.sub(rf"[%\s]|{_CURRENCY}", "", f"{before}|{after}").replace("−", "-").replace("–", "-")
    marks = _possible_marks(parts)
    if signs not in _SIGNS or not marks:
        raise Unreadable(NOT_A_NUMBER)
    point = _choose_mark(digits, marks, mark)
    plain = re.sub(rf"[^\d{point}]", "", digits).replace(",", ".")
    if dress := before + after:
        if is_other_currency(dress, unit):
            raise Unreadable(f"is not in {unit}. Convert it first.")
        if "%" in dress:
            exponent = _percent_exponent(plain, exponent, unit or "")
    return _SIGNS[signs] * float(plain + exponent)


def _without_unit(text: str, unit: str | None) -> str:
    """For an input in "months", `36 months` is `36` and `1 month` is `1`."""
    if not unit or not text[-1:].isalpha():
        return text
    return re.sub(rf"(?<=\d)\s*{re.escape(unit.removesuffix('s') or unit)}s?$", "", text, flags=re.IGNORECASE)


def two_faced_digits(text: str) -> str:
    """The digits that are one number with a decimal point and another with a decimal comma, if any."""
    found = _TWO_FACED.search(text)
    return found[0] if found else ""


def is_two_faced(text: str) -> bool:
    """Whether it holds a number such as 1,500 or 1.500, whose value depends on the decimal mark."""
    return bool(two_faced_digits(text))


def mark_shown(text: str) -> Mark:
    """The decimal mark that this text gives away, if any."""
    parts = _NUMERAL.fullmatch(text.strip()) if len(text) <= _LONGEST else None
    marks = _possible_marks(parts) if parts else []
    return marks[0] if len(marks) == 1 else ""


def commonest(marks: Iterable[Mark]) -> Mark:
    """The mark that occurs most often, as `elected` chooses it."""
    return elected(Counter(marks))


def elected(votes: Counter[Mark]) -> Mark:
    """The mark with the most votes: "?" for a tie, and "" if there are none."""
    if votes["."] == votes[","]:
        return "?" if votes["."] else ""
    return "." if votes["."] > votes[","] else ","


def is_percent(unit: str | None) -> bool:
    """Whether the unit is a percentage, so that 35% is 35."""
    return re.search(r"%|per ?cent|\bpct\b", unit or "", re.IGNORECASE) is not None


def is_fraction(unit: str | None) -> bool:
    """Whether the unit is a fraction, so that 35% is 0.35."""
    return not _FRACTIONS.isdisjoint((unit or "").casefold().split())


def is_money(unit: str | None) -> bool:
    """Whether the unit is a currency itself, and not thousands or millions of one."""
    return re.fullmatch(rf"(?:{_CURRENCY})(?:\s*(?:/|a |per ).*)?", unit or "") is not None


def is_other_currency(text: str, unit: str | None) -> bool:
    """Whether the text and the unit each name a currency, and these cannot be the same one."""
    written, declared = re.search(_CURRENCY, text), re.search(_CURRENCY, unit or "")
    return bool(written and declared and _currency_codes(written[0]).isdisjoint(_currency_codes(declared[0])))


def _currency_codes(sign: str) -> set[str]:
    return _DOLLARS if sign == "$" else {_CURRENCIES.get(sign, sign)}


def _possible_marks(parts: re.Match[str]) -> list[Mark]:
    before, digits, exponent, after = parts.groups("")
    marks: list[Mark] = [mark for mark in (".", ",") if _DIGITS[mark].fullmatch(digits)]
    if len(marks) == 2 and re.fullmatch(_EITHER, digits):
        if exponent:
            return ["." if "." in digits else ","]
        if "," in digits and re.search("[$£¥₹(]", before):  # as English-language accounts are written
            return ["."]
    return marks


def _choose_mark(digits: str, possible: list[Mark], known: Mark) -> Mark:
    if known in possible:
        return known
    if known in (".", ","):
        theirs = "point" if known == "." else "comma"
        raise Unreadable(f"does not fit the decimal {theirs} of the other numbers. Write them all alike.")
    if len(possible) == 2 and ("," in digits or ("." in digits and known == "?")):
        whole, decimal = re.sub("[.,]", "", digits), f"{float(digits.replace(',', '.')):g}"
        raise Unreadable(
            f"could mean {whole} or {decimal}, and no other number settles it. "
            "Write it without a thousands separator, or with other than three decimals."
        )
    return possible[0]


def _percent_exponent(plain: str, exponent: str, unit: str) -> str:
    """Moving the exponent is exact, where dividing by 100 is not."""
    if is_percent(unit):
        return exponent
    if is_fraction(unit):
        return f"e{int(exponent[1:] or 0) - 2}"
    number = float(plain + exponent)
    raise Unreadable(
        f"could mean {number:z.12g} or {number / 100:z.12g}. "
        'Write it without the % sign, or declare the input in "%" or in "fraction".'
    )
