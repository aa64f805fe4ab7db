"""Slips in comments, signs, numbers and names, which any statement may have."""

from __future__ import annotations

import re
from decimal import Decimal

from fuzzyshell.fuzzy.operators import HEDGES
from fuzzyshell.language.advice.drafts import ANY_NAME, COMPARES, NAME, TEXT, Attempt, Match, Slips, depth_at
from fuzzyshell.language.spelling import category, identifier, spell
from fuzzyshell.language.vocabulary import spelling_of, squashed

SIGNS, NAMES = Slips(), Slips()
MOST_WORDS = 6  # in a name
_SIGNS = {
    r"===?": "=",
    r"<>|~=|!==|\^=": "!=",
    r"=<": "<=",
    r"\*\*|\.\^": "^",
    r"(?<!\d)\.\*": "*",
    r"(?<!\d)\./": "/",
    r":=": "=",
}
_WORDS = {r"&&?": "and", r"\|\|?": "or", r"[!~](?!=)": "not"}


@SIGNS.mends(
    r"^(?://|--|%|/\*|\(\*) ?(?P<all>.*?)(?: ?\*[/)])?$|(?: //| --| %|(?<=;)(?://|--|%)) "
    r"(?P<end>[a-z]+ [a-z].*)",
    "A comment starts with '#'.",
)
def _comment(match: Match, draft: Attempt) -> str | None:
    words = match["all"] or match["end"] or ""
    if match["end"] and (draft.entry(words.split()[0]) or words.lower().startswith(("then ", "and ", "or "))):
        return None  # it is a calculation, or a percentage
    return f" {draft.hide(f'# {draft.shown(words)}')}"


SIGNS.add(rf" ?;(?=(?: {TEXT})?$)", "", "A line does not end with ';'.")


@SIGNS.mends(r" ?; ?", "Put commas between the parts in a bracket.")
def _semicolon(match: Match, draft: Attempt) -> str | None:
    # Where semicolons part the arguments, a comma is a decimal mark. That is mended first.
    return ", " if depth_at(match) and not re.search(r"\d,\d|\{", draft.text) else None


SIGNS.add(r"(?<=\d) ?\.\.\.? ?(?=-?\d)", " to ", "A range is written with 'to'.")
for _old, _new in _SIGNS.items():
    SIGNS.add(rf"(?<![=!<>]) ?(?P<old>{_old})(?!=) ?", f" {_new} ", f"'{{old}}' is written '{_new}'.")
for _old, _new in _WORDS.items():
    SIGNS.add(rf"(?<!^)(?P<old>{_old})", f" {_new} ", f"'{{old}}' is written '{_new}'.")


@SIGNS.mends(r" ?(?P<old>=>|->|-->) ?", "'{old}' is not a sign of the language.")
def _arrow(match: Match, draft: Attempt) -> str | None:
    output = re.match(NAME, draft.text[match.end() :], re.IGNORECASE)
    if output and draft.entry(output[0], "output") and not re.search(r"(?i)\bthen\b", draft.text):
        return " then "
    return " >= " if match["old"] == "=>" else None


@SIGNS.mends(r"(?<![\w.,])(?P<whole>\d+),(?P<part>\d+)(?![\w.,])", "Write decimals with a point.")
def _decimal_comma(match: Match, draft: Attempt) -> str | None:
    may_be_thousands = len(match["part"]) == 3 and match["whole"][0] != "0"
    may_be_list = re.search(r"(?i)\b(?:of|when|in) ", draft.text[: match.start()]) or depth_at(match)
    if may_be_thousands or (may_be_list and ";" not in draft.text):
        return None
    return f"{match['whole']}.{match['part']}"


@SIGNS.mends(
    r"\$ ?(?P<dollars>\d{1,3}(?:,\d{3})+(?!\d))|[$€£¥₹] ?(?=\d)|(?<=\d) ?[$€£¥₹]",
    "Write the number alone, with no currency.",
)
def _currency(match: Match, draft: Attempt) -> str | None:
    if re.search(r"\d\.\d{3}\b", draft.text):
        return None  # in an amount, that point may well part the thousands
    return (match["dollars"] or "").replace(",", "_")


SIGNS.add(
    r"(?<![\w.,])[1-9]\d{0,2}(?:(?:\.\d{3}){2,}|(?:,\d{3}){2,}(?= (?:and|or|then|to)\b))(?![\w.,])",
    lambda match, _: re.sub("[.,]", "_", match[0]),
    "Put '_' between the thousands.",
)


@SIGNS.mends(r"(?<![\w.])(?P<number>\d{1,9}(?:\.\d+)?)k\b", "Write a number in full.")
def _thousands(match: Match, draft: Attempt) -> str:
    return spell(float(Decimal(match["number"]) * 1000))


@SIGNS.mends(r"(?<=\d) ?%", "Write the number without '%'. The variable is in percent already.")
def _percent(match: Match, draft: Attempt) -> str | None:
    before = draft.text[: match.start()]
    tested = re.search(
        rf"({NAME}) ?(?:{COMPARES}|between|between [\d.]+ and) ?[\d.]+$", before, re.IGNORECASE
    )
    entry = draft.entry(tested[1]) if tested else None if "follows" in before else draft.owner
    is_its_own = tested or "=" not in before
    return "" if entry and is_its_own and (entry.unit or "").startswith("%") else None


@NAMES.mends(
    rf"\[@?(?P<column>[^][,]+)\]|(?P<text>{TEXT})(?= (?:is|in|between)\b| ?{COMPARES})"
    rf"|{NAME}(?:\.(?P<field>\w+)|\[(?P<key>{TEXT})\])",
    "Write a variable by its name alone.",
)
def _wrapped_name(match: Match, draft: Attempt) -> str | None:
    is_label = match["text"] and re.match(r"(?i)(input|output|let|band|rule|policy)\b", draft.text)
    return None if is_label else _variable(draft, draft.said(match[match.lastgroup or 0]))


def _variable(draft: Attempt, words: str) -> str | None:
    """The name of the variable that is called, or labelled, with these words."""
    entry = draft.vocabulary.called.get(squashed(words))
    return draft.masked(identifier(entry.name)) if entry else None


def _runs(match: Match) -> list[tuple[str, str]]:
    """Each way to part the match into several first words and the rest, the longest first."""
    ends = [word.end() for word in re.finditer(r"[^ -]+", match[0])]
    return [(match[0][:end], match[0][end:]) for end in reversed(ends[1:])]


_SEVERAL_WORDS = rf"{NAME}(?:[ -](?:{ANY_NAME}|\d+\b)){{1,{MOST_WORDS - 1}}}"


@NAMES.mends(_SEVERAL_WORDS, "A name is one word, spelt as on the line that declares it.")
def _name_in_words(match: Match, draft: Attempt) -> str | None:
    if not match.start():
        return None
    for words, rest in _runs(match):
        is_calculation = all(draft.entry(word) for word in words.split("-"))
        is_heading = re.fullmatch(r"(?i)(input|output|let) ", draft.text[: match.start()])
        if not (is_calculation or is_heading) and (name := _variable(draft, draft.shown(words))):
            return name + rest
    return None


@NAMES.mends(_SEVERAL_WORDS, "Spell a term, a category or a band as it is declared.")
def _category_in_words(match: Match, draft: Attempt) -> str | None:
    before = draft.text[: match.start()]
    if not re.search(r"(?i)(?:[=,([{]|\b(?:is|not|of|or|best|very|extremely|somewhat)) ?$", before[-12:]):
        return None
    entry = next(filter(None, map(draft.entry, reversed(re.findall(NAME, before, re.IGNORECASE)))), None)
    if entry is None:
        return None
    for words, rest in _runs(match):
        hedge, _, term = words.partition(" ")
        is_hedged = hedge.lower() in HEDGES and spelling_of(term, entry.terms)
        if not is_hedged and (word := spelling_of(draft.shown(words), [*entry.words, *entry.bands])):
            return draft.masked(category(word)) + rest
    return None


@NAMES.mends(
    rf"(?P<before>\b(?:if|and|or|then) )(?P<words>{NAME}(?: {NAME})+)(?= is )",
    "A name is one word. Join its words with '_'.",
)
def _undeclared_name_in_words(match: Match, draft: Attempt) -> str | None:
    words = match["words"].split()
    if any(map(draft.entry, words)) or re.search(r"(?i)\b(?:is|of)\b", draft.text[: match.start()][-3:]):
        return None
    return match["before"] + draft.masked(draft.shown("_".join(words)))
