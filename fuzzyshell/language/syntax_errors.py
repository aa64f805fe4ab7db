"""Says in plain words why a statement cannot be read."""

from __future__ import annotations

import unicodedata
from decimal import Decimal

from lark import Token

from fuzzyshell.errors import did_you_mean, nearest
from fuzzyshell.fuzzy.operators import HEDGES
from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.language.diagnostics import ErrorReport
from fuzzyshell.language.grammar import Stuck, terminals
from fuzzyshell.language.tokens import JOINERS, is_word, span_of
from fuzzyshell.language.vocabulary import vocabulary_of
from fuzzyshell.model import Span
from fuzzyshell.prose import listing

# A correct line of each kind, by the keyword that gives the kind away. The vocabulary adds those with names.
_PATTERNS = {
    "rulebase": 'rulebase "Title"',
    "use": "use product for and",
    "input": 'input income "Yearly income" from 0 to 500_000',
    "output": 'output approval "Approval" from 0 to 1',
    "let": "let ratio = debt / income",
    "optional": "optional, counts as 0' or 'optional, skips rules",
    "missing": 'missing when -9, "n/a"',
    "outside": "outside range clamp",
    "column": 'column "Header"',
    "higher": "higher is better",
    "band": 'band "Decline" below 0.4',
    "starts": "starts at 600",
    "points": "points 600 at odds 50, doubling every 20",
    "give": "give or take 5",
    "default": "default 0.5",
    "rule": 'rule thin_file "Short credit history"',
    "policy": 'policy bankruptcy "Bankruptcy on record"',
    "condition": "condition large means loan > 500_000",
    "assume": "assume debts >= housing",
    "reason": 'reason "R01" "The income is too low"',
    "table": 'table prices "Price for the score"',
    "weight": "weight 0.5",
    "example": 'example "A typical applicant"',
}
_SHAPE_PATTERNS = {
    "between": "high is between (rises from 3 to 5) and (rises from 1 to 4)",
    "rises": "high rises from 10 to 20",
    "falls": "low falls from 10 to 20",
    "peaks": "middling peaks at 15 from 10 to 20",
    "points": "high is points((10, 0), (15, 0.8), (20, 1))",
    "{": "sound is {clean: 1, slow: 0.4}",
    **{
        name: f"near is {name}({', '.join(f'{label} 2' for label in kind.labels)})"
        for name, kind in SHAPES.items()
        if kind.labels
    },
}
# Habits from other languages, for a line that has other faults too, so that `advice` cannot rewrite it.
_INSTEAD = {
    "**": "For a power, write '^'.",
    "==": "To compare, write one '='.",
    "<>": "For 'differs from', write '!='.",
    "=>": "Write '>=' to compare, or 'then' before a conclusion.",
    "=<": "Write '<='.",
    "//": "A comment starts with '#'.",
    "&": "Write 'and'.",
    "|": "Write 'or'.",
    "!": "Write 'not'.",
    ";": "Leave it out, and put each statement on a line of its own.",
    "[": "Use round brackets, and write a range as 'from 0 to 1'.",
    "'": 'Put text in double quotes, as in "text".',
    "%": "Write a share as a decimal, such as 0.35.",
    "else": "Write a second rule with the opposite condition.",
}
_KINDS = {"NAME": "a name", "NUMBER": "a number", "STRING": "text in quotes", "$END": "the end of the line"}


def report_syntax_error(report: ErrorReport, tokens: list[Token], stuck: Stuck) -> None:
    misspelt = [(token, error) for token in tokens if (error := _token_error(token))]
    for token, (code, message) in misspelt:
        report.error(code, message, span_of(token))
        if token.type == "STRAY":  # what follows it is most likely no better
            break
    if not misspelt:
        examples = _PATTERNS | vocabulary_of(report.text).examples(tokens)
        known = _bracket_error(tokens, stuck) or _known_slip(tokens, stuck, examples)
        message, span = known or _misfit(tokens, stuck, examples)
        report.error("syntax", message, span)


def _token_error(token: Token) -> tuple[str, str] | None:
    match token.type:
        case "GROUPED":
            return "comma-in-number", (
                f"A number cannot hold a comma. Write {token.replace(',', '_')} for one number, "
                f"or put a space after the comma for separate ones: {token.replace(',', ', ')}."
            )
        case "PERCENT":
            number = token[:-1].rstrip()
            plain = number.replace(".", "").isdigit()
            share = f"{Decimal(number).scaleb(-2):f}" if plain else f"{number} / 100"
            fix = f"Write {share} if the data holds fractions, or {number} if it holds percentages."
            return "percent", fix
        case "GARBLED":
            return "number", (
                f"'{token}' is not a number. Write numbers like 30_000 or 0.5, with no unit, and products "
                "like 3 * x. A name that starts with a digit goes in backticks, and a category in quotes."
            )
        case "UNCLOSED":
            mark = "backtick" if token[0] == "`" else "quote"
            return "unclosed", f"This {mark} is never closed. Add the closing {mark} on the same line."
        case "STRAY":
            odd = next((c for c in token if not is_word(f"a{c}")), token[0])
            shown = f"'{odd}'" if odd.isprintable() else f"The hidden character U+{ord(odd):04X}"
            fix = "Remove it, or put the name that holds it in backticks."
            if unicodedata.category(odd) == "Sc":
                fix = 'Write the number alone. The variable\'s line can give a unit, such as: in "USD".'
            return "character", f"{shown} has no meaning here. {_INSTEAD.get(odd, fix)}"
    return None


def _bracket_error(tokens: list[Token], stuck: Stuck) -> tuple[str, Span] | None:
    opened = []
    for position, token in enumerate(tokens):
        if token.value in ("(", "{"):
            opened.append((position, token))
        elif token.value in (")", "}") and opened:
            opened.pop()
        elif token.value in (")", "}") and position == stuck.position:
            return "This bracket closes nothing. Remove it, or add the one that opens it.", span_of(token)
    if opened and opened[-1][0] < stuck.position:
        token = opened[-1][1]
        return f"This bracket is never closed. Add a '{')' if token.value == '(' else '}'}'.", span_of(token)
    return None


def _known_slip(tokens: list[Token], stuck: Stuck, examples: dict[str, str]) -> tuple[str, Span] | None:
    position = stuck.position
    first = tokens[0]
    if first.lower() in JOINERS and position <= 1:
        return f"'{first}' continues a rule, but no 'if' comes before it.", span_of(first)
    if first.lower() == "optional" and len(tokens) == 1:
        fixes = "'optional, counts as 0', with the value to use, or 'optional, skips rules'"
        return f"Say what a missing value means: write {fixes}.", span_of(first)
    unknown = first.type == "NAME" and not any(token.lower() in _SHAPE_PATTERNS for token in tokens[1:3])
    if (
        unknown
        and position <= 2
        and (guess := nearest(first, [*sorted(examples.keys() - JOINERS), "locked", "protected"], 0.7))
    ):
        return f"No line starts with '{first}'. Did you mean '{guess}'?", span_of(first)
    if first.type == "NAME" and any(token.lower() == "then" for token in tokens[1:]) and position <= 3:
        return f"A rule starts with 'if', as in '{examples['if']}'.", span_of(first)
    if first.type == "IF" and position == len(tokens) and "THEN" in stuck.expected:
        return f"This rule has no conclusion. Add one, as in '{examples['then']}'.", span_of(tokens[-1])
    if first.value == "/":
        return "A comment starts with '#'.", span_of(first)
    if position == len(tokens) or not position:
        return None
    return _slip_at(tokens, stuck)


def _slip_at(tokens: list[Token], stuck: Stuck) -> tuple[str, Span] | None:
    """Slips that show in the tokens around the one that does not fit."""
    position = stuck.position
    last, found = tokens[position - 1], tokens[position]
    following = tokens[min(position + 1, len(tokens) - 1)]
    if last.lower() in JOINERS and last.type == "NAME" and tokens[position - 2].type == "IS":
        return "A term or a category must follow this 'is'.", span_of(tokens[position - 2])
    if found.type == "STRING" and last.value in ("=", "!="):
        return f"To test a category, write '{'is' if last.value == '=' else 'is not'}' here.", span_of(last)
    if found.lower() == "is" and "PLUS" in stuck.expected and "THEN" not in stuck.expected:
        return "A condition cannot stand in a formula as it is. Put it inside degree(...).", span_of(found)
    if "THEN" in stuck.expected and following.lower() in ("is", "=", "+=", "-=") and found.type == "NAME":
        return f"Put 'then', 'and' or 'or' before '{found}'.", span_of(found)
    if found.line != last.line and found.lower() in JOINERS and "$END" in stuck.expected:
        return f"'{found}' continues the line above, which is already complete.", span_of(found)
    if last.line != found.line and last.type != "NAME" and found.lower() not in JOINERS:
        return None
    for start, end in ((last, found), (found, following), (found, found)):
        habit = start.lower() + (end if end is not start else "")
        if habit in _INSTEAD:
            return f"'{habit}' is not part of the language. {_INSTEAD[habit]}", span_of(start, end)
    if found.value == "," and last.type == following.type == "NUMBER" and last.end_pos == found.start_pos:
        return f"Write decimals with a point: {last}.{following}.", span_of(last, following)
    if last.type == found.type == "NUMBER" and len(found) == 3:
        return f"A number cannot hold a space. Write {last}_{found}.", span_of(last, found)
    if found.value in ("-", "+") and last.type == "NAME" and last.end_pos == found.start_pos:
        return f"A name with '{found}' in it goes in backticks, and a category in quotes.", span_of(
            last, found
        )
    return None


def _misfit(tokens: list[Token], stuck: Stuck, examples: dict[str, str]) -> tuple[str, Span]:
    position = stuck.position
    if not position or (tokens[0].value in "+-" and position <= 2):
        ways = "end it with the sign or the comma, or put brackets round the whole"
        fix = f"To continue the line above, {ways}."
        return f"A line cannot start with '{tokens[0]}'. {fix}", span_of(tokens[0])
    if dangling := _dangling(tokens, position, examples):
        return f"Something must follow this '{dangling}'. Add it, or remove the '{dangling}'.", span_of(
            dangling
        )
    last = tokens[position - 1]
    words = sorted(text for text, name in terminals().items() if name in stuck.expected)
    expected, hint = f"{_expected(words, stuck.expected)} after {_shown(last)}", ""
    if position == len(tokens):
        return f"The line is not complete: expected {expected}.{_pattern(tokens, examples)}", span_of(last)
    found = tokens[position]
    if found.type == "NAME":
        hint = did_you_mean(found, filter(str.isalpha, words))
    if not hint and last.type == found.type == "NAME" and found.lower() not in terminals():
        if tokens[position - 2].lower() == "is" and (guess := nearest(last, ["not", *HEDGES])):
            return f"'{last}' cannot stand before a term. Did you mean '{guess}'?", span_of(last)
        hint = " A name of several words goes in backticks, and a category or a label in quotes."
        if position == 1:
            hint += " A comment starts with '#'."
    return f"Expected {expected}, but found {_shown(found)}.{hint or _pattern(tokens, examples)}", span_of(
        found
    )


def _dangling(tokens: list[Token], position: int, examples: dict[str, str]) -> Token | None:
    """A sign or joiner at the end of a line, which drew the next statement into this one."""
    for index in range(max(position - 2, 1), min(position + 1, len(tokens))):
        last, first = tokens[index - 1 : index + 1]
        joins = last.type not in ("NAME", "NUMBER", "STRING") and last.value not in "(){}"
        stuck_at = tokens[min(position, len(tokens) - 1)]
        starts = first.lower() in examples or stuck_at.lower() in _SHAPE_PATTERNS
        if last.line != first.line and joins and starts:
            return last
    return None


def _shown(token: Token) -> str:
    return str(token) if token.type == "STRING" else f"'{token}'"


def _expected(words: list[str], kinds: set[str]) -> str:
    """What may follow, with whole families of signs under one name."""
    families = []
    if {"NAME", "NUMBER"} <= kinds and "(" in words:
        return "a condition" if "not" in words else "a number, a name or a formula in brackets"
    if "very" in words:
        return "a term or a category"
    if "NUMBER" in kinds:
        words = [word for word in words if word not in "+-"]
    if "*" in words:
        families.append("a sign such as '+'")
        words = [word for word in words if word not in "+-*/^("]
    if "<" in words:
        families.append("a comparison such as '<'")
        words = [word for word in words if word not in ("<", "<=", "=", "!=", ">=", ">")]
    plain = [description for kind, description in _KINDS.items() if kind in kinds]
    return listing([*(f"'{word}'" for word in words), *families, *plain])


def _pattern(tokens: list[Token], examples: dict[str, str]) -> str:
    shapes = (_SHAPE_PATTERNS.get(token.lower()) for token in tokens[1:3])
    has_logic = any(token.lower() == "then" for token in tokens) and tokens[0].lower() in ("rule", "policy")
    pattern = examples.get("if" if has_logic else tokens[0].lower()) or next(filter(None, shapes), None)
    if pattern:
        return f" Write it like '{pattern}'."
    return f" A term is written like '{_SHAPE_PATTERNS['rises']}'."
