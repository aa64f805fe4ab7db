"""Habits that cannot be rewritten, because the line leaves something open. Each gets the way to say it."""

from __future__ import annotations

import re

from fuzzyshell.language.advice.drafts import COMPARES, NAME, NUMBER, WORD, Attempt
from fuzzyshell.language.vocabulary import spelling_of

_NO_TODAY = (
    "Rules do not know today's date, so that a record always gets the same result. "
    "Make the date of the decision an input, such as 'input applied date'."
)
_TO_A_STEP = "To round to a multiple of {step}, write '{step} * {name}({x} / {step})'."
# In a hint, {if} is a rule with the file's own names, and any other field is a group of the pattern.
_HINTS = {
    r"^(?:select|def|function|import|return|class|for|while|print)\b(?! (?:is|rises|falls|peaks)\b)": (
        "A rule file is not a program or a query. It declares variables with 'input', 'let' and 'output', "
        "and has rules such as '{if}'."
    ),
    r"^=": "A formula needs a name. Put 'let' and a name before the '='.",
    r"^(?:else|elif|otherwise)\b": "There is no 'else'. Give each case a rule of its own, such as '{if}'.",
    r"^let [^=]*= ?(?:if|case)\b(?!.*\belse\b)": (
        "A formula needs a value for both cases. Write choose(CONDITION, A, B): it is A if the condition "
        "is true, and otherwise B."
    ),
    r"\b(?P<name>[vhx]?lookup|index|switch)\(": (
        "There is no function '{name}'. Put the cases in a 'table', or write choose(CONDITION, A, B)."
    ),
    r"\b(?P<name>iferror|nullif|try|safe_divide)\(": (
        "There is no function '{name}'. Write the formula alone in a 'let', and put the line "
        "'optional, counts as 0' under it, with the value to use if it cannot be calculated."
    ),
    r"\b(?:today|now|getdate)\(\)|\b(?:current_date|sysdate)\b": _NO_TODAY,
    r"\b(?:year|month|day)\([^(),]*\)": (
        'A date has no parts. Compare it with a fixed day, such as "2024-01-01", or count from one date to '
        "another with days(a, b), months(a, b) or years(a, b)."
    ),
    rf"\b(?P<name>round|floor|ceil)\((?P<x>{NAME}), ?(?P<step>0?\.\d+)\)": _TO_A_STEP,
    rf"\b(?P<name>floor|ceil)\((?P<x>{NAME}), ?(?P<step>[2-9]|[1-9][\d_]+)\)": _TO_A_STEP,
    r"^assume .*\bif (?P<a>.+) then (?P<b>.+)": (
        "An assumption is one condition, with no 'if' and no 'then'. Write 'not ({a}) or ({b})'."
    ),
    rf"(?P<x>{NAME}) (?:not )?(?:like|contains|starts with) ": (
        "Rules cannot search in text. List the categories that you mean, as in '{x} is one of A, B'."
    ),
    rf"\bthen (?P<y>{NAME}) ?[*/]=": (
        "Rules have no order, so one cannot multiply what the others give. Use '+=' or '-=', or "
        "calculate a second output from {y}."
    ),
    rf"^band (?P<band>{WORD}) (?:above|over|>(?!=)) ?(?P<edge>{NUMBER})": (
        "A value on an edge belongs to the higher band. If that is what you mean, write "
        "'band {band} at least {edge}', and list the bands from high to low."
    ),
    rf"^band (?P<band>{WORD}) (?:from {NUMBER} to|between {NUMBER} and|at most|<=) ?(?P<edge>{NUMBER})": (
        "A band gives only where the next one starts, as in 'band {band} below {edge}'. "
        "List the bands from low to high, and end with 'otherwise'."
    ),
    rf"^input (?P<x>{NAME})(?: \S)? (?:from|{COMPARES}|at least|min) ?(?P<low>{NUMBER})$": (
        "A range has two ends. Write 'input {x} from {low} to HIGHEST', with a number above all records."
    ),
    rf"^input (?P<x>{NAME}) ?:? ?(?:text|string|str|varchar|category|categorical)\b": (
        "An input of text lists its categories, as in 'input {x} one of A, B, C'."
    ),
    rf"^range\b\W*(?P<low>{NUMBER}) to (?P<high>{NUMBER})": (
        "A range stands on its variable's own line. Add 'from {low} to {high}' there."
    ),
    rf"^(?!band|range)(?P<term>{NAME}) (?:from|between|is) (?P<a>{NUMBER}) (?:to|and) (?P<b>{NUMBER})$": (
        "Say how the degree changes there: '{term} rises from {a} to {b}', or '{term} falls from {a} to {b}'."
    ),
}
_PATTERNS = {re.compile(pattern, re.IGNORECASE | re.ASCII): hint for pattern, hint in _HINTS.items()}


def hint_for(draft: Attempt, examples: dict[str, str]) -> str | None:
    """`examples` has a correct line for each keyword, as the vocabulary gives them."""
    for pattern, hint in _PATTERNS.items():
        if match := pattern.search(draft.original) or pattern.search(draft.text):
            return hint.format_map(
                examples | {name: draft.shown(part) for name, part in match.groupdict().items()}
            )
    return _today(draft) or _wrong_kind(draft, examples)


def _today(draft: Attempt) -> str | None:
    """A use of `today`, which no line declares."""
    is_used = re.search(r"(?i)(?:[(<=>]|,) ?today\b(?! ?=)", draft.original)
    return _NO_TODAY if is_used and not draft.entry("today") else None


def _wrong_kind(draft: Attempt, examples: dict[str, str]) -> str | None:
    """A conclusion of another kind than the output's other rules have."""
    match = re.search(rf"(?i)\b(?:then|always) ({NAME}) ?(?:is ({WORD})$|[-+](?!=))", draft.original)
    output = match and draft.entry(match[1], "output")
    if not (match and output) or draft.block == "policy":
        return None
    example = f"as in '{examples['then']}'."
    if not match[2] and not output.takes_points:
        return f"The rules of {output.name} do not add or take points. Conclude it {example}"
    if (
        match[2]
        and output.verb == "+="
        and not (output.words or spelling_of(draft.said(match[2]), output.bands))
    ):
        return f"{output.name} is a scorecard, so it has no terms. Its rules add or take points, {example}"
    return None
