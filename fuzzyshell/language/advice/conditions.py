"""Slips in conditions."""

from __future__ import annotations

import re

from fuzzyshell.language.advice.drafts import (
    BRACKET,
    COMPARES,
    ENDS_A_TEST,
    FORMULA,
    NAME,
    NUMBER,
    TEXT,
    WORD,
    Attempt,
    Match,
    Slips,
    arguments,
    depth_at,
    held_together,
    is_conclusion,
)
from fuzzyshell.language.vocabulary import Declaration, spelling_of

CONDITIONS = Slips()
_IN_WORDS = {
    ">=": r"at least|(?:greater|more|higher) than or equal to|(?:no|not) less than|on or after",
    "<=": r"at most|up to|(?:less|lower) than or equal to|(?:no|not) (?:more|greater) than|on or before",
    ">": r"(?:greater|more|higher|larger|later) than|above|over|exceeds|after",
    "<": r"(?:less|lower|smaller|fewer|earlier) than|below|under|before",
    "!=": r"not equal to|different from|does not equal",
    "=": r"equal to|equals",
}
_RANGE = "A range is tested with two comparisons. With '<=', both ends are included."
_BLANKS = ("null", "none", "nan", "na", "blank", "empty", "unknown")
_COUNTS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TRUTHS = {"true": "yes", "false": "no"}
_STARTS_A_TEST = r"(?P<before>\b(?:if|and|or|not|means|assume) |, |\b(?:choose|degree)\(|(?<![\w])\()"
_HEDGED = rf"(?:(?:not|very|extremely|somewhat) )*{WORD}"


def _is_in_a_test(match: Match, draft: Attempt) -> bool:
    """Whether the match is in a condition, and not in a declaration, a conclusion or an example."""
    before = draft.text[: match.start()].rpartition("\n")[2]
    if re.match(r"(?i)(?:if|rule|policy|assume|means|condition)\b", before or draft.text):
        return not is_conclusion(match)
    return bool(depth_at(match) and re.search(r"(?i)\b(?:choose|degree)\(", before)) or match[0].startswith(
        ("choose(", "degree(")
    )


def _word_of(entry: Declaration | None, word: str, draft: Attempt) -> str | None:
    return spelling_of(draft.said(word), entry.words) if entry else None


CONDITIONS.add(r"\b(?:isn't|isnt|is n't)(?= )", "is not", "Write 'is not' in full.")


@CONDITIONS.mends(
    rf"(?P<x>{FORMULA}) (?:is )?(?P<no>not )?(?:between "
    rf"(?P<a>{FORMULA}) (?:and|to) |(?:from|in) (?P<c>{NUMBER})"
    rf" to )(?P<b>{FORMULA})",
    _RANGE,
)
def _between(match: Match, draft: Attempt) -> str | None:
    test = f"{match['a'] or match['c']} <= {match['x']} <= {match['b']}"
    return (f"not ({test})" if match["no"] else test) if _is_in_a_test(match, draft) else None


@CONDITIONS.mends(
    rf"(?P<x>{NAME})(?: (?:is )?(?P<no>not )?(?:in|one of) ?|\.isin)"
    rf"(?P<list>{BRACKET}|\[[^][]*+\]|\{{[^{{}}]*+\}})",
    "A list of categories follows 'is one of', with no brackets.",
)
def _among_categories(match: Match, draft: Attempt) -> str | None:
    entry = draft.entry(match["x"])
    if not _is_in_a_test(match, draft) or (entry and not entry.categories):
        return None
    return f"{match['x']} is {'not ' if match['no'] else ''}one of {', '.join(_listed(match['list']))}"


@CONDITIONS.mends(
    rf"(?P<x>{NAME})(?: (?:is )?(?P<no>not )?(?:in|one of) ?|\.isin)"
    rf"(?P<list>{BRACKET}|\[[^][]*+\]|\{{[^{{}}]*+\}}|{WORD}(?:, ?{WORD})++{ENDS_A_TEST})",
    "{x} is a number, so test each case, and join the tests with 'or'.",
)
def _among_numbers(match: Match, draft: Attempt) -> str | None:
    entry, x = draft.entry(match["x"]), match["x"]
    if not (_is_in_a_test(match, draft) and entry) or entry.categories:
        return None
    tests = [f"{x} {'is' if _word_of(entry, each, draft) else '='} {each}" for each in _listed(match["list"])]
    return _either(match, tests, bool(match["no"]))


def _either(match: Match, tests: list[str], is_negated: bool) -> str:
    either = " or ".join(tests)
    return f"not ({either})" if is_negated else held_together(match, either)


def _listed(text: str) -> list[str]:
    inner = text.strip("([{}])") if text[0] in "([{" else text
    return arguments(f"({inner})") if "," in inner else inner.split()


def _comparison_in_words(sign: str) -> None:
    def mend(match: Match, draft: Attempt) -> str | None:
        is_term = _word_of(draft.entry(match["x"]), match["words"], draft)
        return f"{match['x']} {sign} " if _is_in_a_test(match, draft) and not is_term else None

    pattern = rf"(?P<x>{FORMULA}) (?:is )?(?P<words>{_IN_WORDS[sign]}) (?={FORMULA})(?!\w+ of )"
    CONDITIONS.add(pattern, mend, f"'{{words}}' is written '{sign}'.")


@CONDITIONS.mends(
    rf"(?P<x>{NAME}) (?:is (?P<a>{NUMBER})(?: to | ?- ?)|= (?P<c>{NUMBER}) to )(?P<b>{NUMBER}){ENDS_A_TEST}",
    _RANGE,
)
def _is_a_range(match: Match, draft: Attempt) -> str | None:
    return (
        f"{match['a'] or match['c']} <= {match['x']} <= {match['b']}" if _is_in_a_test(match, draft) else None
    )


CONDITIONS.add(
    rf"({FORMULA}) in range\(({NUMBER}), ?({NUMBER})\)",
    r"\2 <= \1 < \3",
    "A range is tested with two comparisons.",
)
for _sign in _IN_WORDS:
    _comparison_in_words(_sign)
CONDITIONS.add(
    r"\b((?:if|and|or|means) )(?:any )?(?=\d+ of \()",
    r"\1at least ",
    "Conditions are counted with 'at least'.",
)
CONDITIONS.add(
    rf"\b(at (?:least|most) )({'|'.join(_COUNTS)})(?= of \()",
    lambda match, _: f"{match[1]}{_COUNTS.index(match[2].lower()) + 1}",
    "Write the count in digits.",
)
CONDITIONS.add(
    rf"\bat most (?P<count>\d{{1,3}}) of (?P<list>{BRACKET})",
    lambda match, _: f"not (at least {int(match['count']) + 1} of {match['list']})",
    "Conditions are counted with 'at least'.",
)
CONDITIONS.add(rf"\bis (?={COMPARES})", "", "A comparison has no 'is'.")
CONDITIONS.add(
    rf"(?P<x>{NAME}) (?:is|=) (?P<limit>{NUMBER}) or (?:"
    rf"(?P<more>more|above|higher)|less|fewer|below|lower){ENDS_A_TEST}",
    lambda match, _: f"{match['x']} {'>=' if match['more'] else '<='} {match['limit']}",
    "Compare with '>=' or '<='.",
)
CONDITIONS.add(
    rf"(?P<first>(?P<x>{FORMULA}) ?{COMPARES} ?{FORMULA} (?:and|or) )(?={COMPARES})",
    r"\g<first>\g<x> ",
    "Name the variable in each comparison.",
)


@CONDITIONS.mends(
    rf"(?P<x>{NAME})(?: (?:is (?P<no>not )?)| ?(?P<sign>!?=) ?)(?P<word>{WORD}){ENDS_A_TEST}",
    "A value that is not given is 'missing'. The opposite is 'known'.",
)
def _blank(match: Match, draft: Attempt) -> str | None:
    word, entry = draft.said(match["word"]).lower(), draft.entry(match["x"])
    is_blank = word in (*_BLANKS, "") or (word == "missing" and match["sign"] and _is_in_a_test(match, draft))
    if not (entry and is_blank) or _word_of(entry, match["word"], draft) or draft.entry(match["word"]):
        return None
    if draft.text.lower().startswith("given"):
        return f"{match['x']} = missing"
    return f"{match['x']} is {'known' if match['no'] or match['sign'] == '!=' else 'missing'}"


@CONDITIONS.mends(
    rf"(?P<x>{NAME}) ?(?P<sign>!?=) ?(?P<word>{_HEDGED}){ENDS_A_TEST}",
    "A category or a term is tested with 'is'.",
)
def _equals_a_word(match: Match, draft: Attempt) -> str | None:
    entry, word = draft.entry(match["x"]), match["word"]
    if not (entry and _is_in_a_test(match, draft)):
        return None
    if entry.is_yes_no:
        word = _TRUTHS.get(word.lower(), word)
    is_term = not re.fullmatch(NUMBER, word) and _word_of(entry, word.split()[-1], draft)
    if draft.entry(word) and not _word_of(entry, word, draft) or not (entry.categories or is_term):
        return None
    return f"{match['x']} is {'not ' if match['sign'] == '!=' else ''}{word}"


@CONDITIONS.mends(
    rf"(?P<x>{NAME}) is (?P<no>not )?(?P<number>{NUMBER}){ENDS_A_TEST}",
    "A number is compared with '=' or '!='.",
)
def _is_a_number(match: Match, draft: Attempt) -> str | None:
    entry = draft.entry(match["x"])
    if (
        not (entry and _is_in_a_test(match, draft))
        or entry.categories
        or _word_of(entry, match["number"], draft)
    ):
        return None
    return f"{match['x']} {'!=' if match['no'] else '='} {match['number']}"


@CONDITIONS.mends(
    rf"(?P<x>{NAME}) (?P<verb>is(?: not)?|=) (?P<first>{_HEDGED})"
    rf"(?P<more>(?:(?:,| or|, or) {_HEDGED})+){ENDS_A_TEST}",
    "Name the variable in each test.",
)
def _several_words(match: Match, draft: Attempt) -> str | None:
    entry, x = draft.entry(match["x"]), match["x"]
    words = [match["first"], *re.split(r"(?i)(?:, or|,| or) ", match["more"])[1:]]
    if not (entry and _is_in_a_test(match, draft)) or (depth_at(match) and "," in match["more"]):
        return None
    if match["verb"] == "=":
        fits = all(re.fullmatch(NUMBER, word) for word in words)
    else:
        fits = all(_word_of(entry, word.split()[-1], draft) for word in words)
    is_negated = match["verb"].lower() == "is not"
    tests = [f"{x} {match['verb'].split()[0]} {word}" for word in words]
    return _either(match, tests, is_negated) if fits else None


@CONDITIONS.mends(rf"{_STARTS_A_TEST}(?P<x>{NAME}){ENDS_A_TEST}", "Say which answer is meant, 'yes' or 'no'.")
def _bare_yes_no(match: Match, draft: Attempt) -> str | None:
    entry = draft.entry(match["x"])
    if not (entry and entry.is_yes_no and _is_in_a_test(match, draft)):
        return None
    return f"{match['x']} is no" if match["before"].lower() == "not " else f"{match[0]} is yes"


@CONDITIONS.mends(
    rf"{_STARTS_A_TEST}(?P<x>{NAME}) (?:are |has )?(?P<word>{_HEDGED}){ENDS_A_TEST}",
    "Put 'is' between a variable and its term or category.",
)
def _without_is(match: Match, draft: Attempt) -> str | None:
    fits = _word_of(draft.entry(match["x"]), match["word"].split()[-1], draft)
    return f"{match['before']}{match['x']} is {match['word']}" if fits else None


@CONDITIONS.mends(
    rf"(?P<first>(?P<x>{NAME}) is {_HEDGED} and )(?P<word>{_HEDGED}){ENDS_A_TEST}",
    "Name the variable in each test.",
)
def _second_word(match: Match, draft: Attempt) -> str | None:
    fits = _word_of(draft.entry(match["x"]), match["word"].split()[-1], draft)
    return f"{match['first']}{match['x']} is {match['word']}" if fits else None


@CONDITIONS.mends(rf"(?P<word>{TEXT}) ?(?P<sign>!?=) ?(?P<x>{NAME})", "The variable comes first.")
def _category_first(match: Match, draft: Attempt) -> str | None:
    fits = _word_of(draft.entry(match["x"]), match["word"], draft) and _is_in_a_test(match, draft)
    return f"{match['x']} {match['sign']} {match['word']}" if fits else None


@CONDITIONS.mends(
    rf"(?:,? but|,) (?=(?P<x>{NAME}) ?(?:is\b|{COMPARES}))", "Conditions are joined by 'and' or 'or'."
)
def _other_joiner(match: Match, draft: Attempt) -> str | None:
    fits = draft.entry(match["x"], "input", "let") and _is_in_a_test(match, draft) and not depth_at(match)
    return " and " if fits else None


@CONDITIONS.mends(
    rf"(?P<test>(?P<x>{NAME}) ?{COMPARES} ?{NUMBER}) (?P<unit>{NAME}){ENDS_A_TEST}",
    "Write the number alone. It is in the variable's own unit.",
)
def _with_its_unit(match: Match, draft: Attempt) -> str | None:
    entry = draft.entry(match["x"])
    stem = match["unit"].lower().removesuffix("s")
    is_its_own = entry and stem in re.split(r"s?(?:[\W_]|$)", (entry.unit or entry.name).lower())
    return match["test"] if is_its_own else None
