"""Slips in the lines that declare variables, and in their settings and bands."""

from __future__ import annotations

import re

from fuzzyshell.errors import nearest
from fuzzyshell.language.advice.drafts import (
    ANY_NAME,
    COMPARES,
    NAME,
    NUMBER,
    TEXT,
    WORD,
    Attempt,
    Match,
    Slips,
)
from fuzzyshell.language.spelling import quote

DECLARATIONS = Slips()
_HEAD = rf"(?P<head>^(?:input|output) {NAME}(?: {TEXT})?)"
_LET = "A constant or a calculated number is declared with 'let'."
_NUMBERS = r"(?:real|float|double|number|numeric|decimal)\b"
_KEYWORDS = {"probability", "optional", "required", "protected", "locked", "whole", "fixed", "date"}
_KEYWORDS |= {"text", "string", "str", "varchar", "category", "categorical"}
# FCL's lines for the operators.
_ROLES = {"and": "and", "or": "or", "act": "implication", "accu": "aggregation", "method": "defuzzification"}
_CHOICES = {
    "min": "min",
    "max": "max",
    "prod": "product",
    "bdif": "bounded_difference",
    "bsum": "bounded_sum",
}
_CHOICES |= {"asum": "probabilistic_sum", "cog": "centroid", "coa": "bisector", "mm": "mean_of_maxima"}
_CHOICES |= {"lm": "smallest_of_maxima", "rm": "largest_of_maxima"}

DECLARATIONS.add(
    r"^(?:constant|const|var|variable|define|def|declare|dim|set|param|parameter|calculate|compute) @?"
    rf"(?P<name>{NAME}(?: {NAME})*?)(?: (?:as )?(?:{_NUMBERS}|int|integer))?"
    rf"(?P<label> {TEXT})? ?(?:=|as\b|is\b|to\b) ?",
    r"let \g<name>\g<label> = ",
    _LET,
)
DECLARATIONS.add(
    rf"^(let {NAME}(?: {TEXT})?) ?(?:be\b|is\b|as\b|:|<-) ?", r"\1 = ", "Put '=' before the formula."
)


@DECLARATIONS.mends(rf"^(?P<name>{NAME}) ?(?:=|<-) ?", _LET)
def _assignment(match: Match, draft: Attempt) -> str | None:
    is_level = draft.block == "output" and "<-" not in match[0]
    is_setting = match["name"].lower() in ("weight", "default", "range")
    return None if is_level or is_setting or draft.entry(match["name"]) else f"let {match['name']} = "


DECLARATIONS.add(
    rf"^(condition {NAME}(?: {TEXT})?) ?(?:=|:|is\b|if\b|when\b) ?",
    r"\1 means ",
    "Put 'means' before the condition.",
)
DECLARATIONS.add(
    rf"^(?:assert|check|constraint|validate|ensure) (?=\(|{NAME} ?(?:{COMPARES}|between\b))",
    "assume ",
    "What every valid record must obey follows 'assume'.",
)
DECLARATIONS.add(
    rf"{_HEAD}(?: ?:| as| is) ?date(?:time)?$", r"\g<head> date", "Write 'date' alone after the name."
)
DECLARATIONS.add(
    rf"^(?:var|variable|field|column|declare) (?={NAME}(?: {TEXT})?(?: from\b| one of\b| yes or\b| ?:|$))",
    "input ",
    "A value that a record gives is declared with 'input'.",
)
DECLARATIONS.add(
    rf"^(?P<x>{NAME}) ?: ?{_NUMBERS}$", r"input \g<x>", "Declare a variable with 'input' or 'output'."
)
DECLARATIONS.add(
    rf"{_HEAD}(?: ?:| as| is)? ?\b{_NUMBERS}", r"\g<head>", "A variable is a number unless it says otherwise."
)
DECLARATIONS.add(
    rf"(?P<head>^input {NAME}(?: {TEXT})?)(?: ?:| as| is)? ?\b(?:int|integer)\b(?P<rest>.*)",
    r"\g<head>\g<rest> whole",
    "An integer is called 'whole'.",
)
DECLARATIONS.add(
    rf"{_HEAD}(?: ?:| as| is)? ?\b(?:boolean|bool|logical|bit|yes ?/ ?no|y ?/ ?n|true(?: or | ?/ ?)false)$",
    r"\g<head> yes or no",
    "An input with two answers is 'yes or no'.",
)
_LOW, _HIGH = r"(?P<low>-?\d[\d_]*+(?:\.\d+)?)", r"(?P<high>-?\d[\d_]*+(?:\.\d+)?)"
DECLARATIONS.add(
    rf"{_HEAD}(?: ?[:=]| is| in| range| between| from)* ?[\[(]? ?{_LOW}"
    rf"(?: ?[,:-] ?| and | to | ){_HIGH} ?[\])]?"
    rf"(?=$| in {TEXT}| whole)",
    lambda match, _: (
        None if re.search(r"\d,\d{3}\b", match[0]) else match.expand(r"\g<head> from \g<low> to \g<high>")
    ),
    "A range is written 'from A to B'.",
)
DECLARATIONS.add(
    rf"{_HEAD} min(?:imum)? ?=? ?{_LOW},? max(?:imum)? ?=? ?{_HIGH}",
    r"\g<head> from \g<low> to \g<high>",
    "A range is written 'from A to B'.",
)
DECLARATIONS.add(
    rf"^input ({NAME}(?:, ?{NAME})+)$",
    lambda match, _: "\n".join(f"input {name.strip()}" for name in match[1].split(",")),
    "Each input has a line of its own.",
)
DECLARATIONS.add(
    r"^(input \S+.*?),? (protected|locked|fixed|optional,? (?:counts|skips) .*)$",
    lambda match, _: None if " one of " in match[1] else f"{match[1]}\n    {match[2]}",
    "A setting has a line of its own, under its variable.",
)
DECLARATIONS.add(
    rf"^(?:(?:title|name):? (?={TEXT}$)|rulebase (?P<words>{NAME}(?: {ANY_NAME})*)$)",
    lambda match, draft: (
        f"rulebase {draft.hide(quote(draft.shown(match['words']))) if match['words'] else ''}"
    ),
    "A file's title follows 'rulebase', in quotes.",
)
DECLARATIONS.add(
    rf"{_HEAD}(?: ?[:=]| is| in| one of| enum| category| categories)* ?[\[({{]"
    rf"(?P<list>{WORD}(?:, ?{WORD})+)[\])}}]$",
    r"\g<head> one of \g<list>",
    "Categories follow 'one of', with no brackets.",
)
DECLARATIONS.add(
    rf"^(input .* one of {WORD}(?:, {WORD})*),? or (?={WORD}$)", r"\1, ", "Put commas between the categories."
)
DECLARATIONS.add(
    r"^((?:input|output) .*\d in) ([a-z]+|%)$",
    lambda match, draft: f"{match[1]} {draft.hide(quote(match[2]))}",
    "A unit goes in quotes.",
)


@DECLARATIONS.mends(
    rf"^(?P<kind>input|output|let) (?P<words>{NAME}(?:[ -]{ANY_NAME})+?)"
    rf"(?= (?:{TEXT}|from\b|one of\b|yes or no|probability$|date$|in {TEXT})| ?=|$)",
    "A name is one word. Join its words with '_'.",
)
def _name_in_words(match: Match, draft: Attempt) -> str | None:
    words = re.split("[ -]", draft.shown(match["words"]))
    if nearest(words[-1], _KEYWORDS, 0.8) or {"from", "one", "yes", "then"} & set(words):
        return None
    return f"{match['kind']} {draft.masked('_'.join(words))}"


_BAND = "A band is 'below' a number, 'at least' a number, or 'otherwise'."
DECLARATIONS.add(
    rf"^(band {WORD}):? ?(?:if |when )?(?:{NAME} ?)??(?:<(?!=)|\bunder\b|\bless than\b) ?",
    r"\1 below ",
    _BAND,
)
DECLARATIONS.add(
    rf"^(band {WORD}):? ?(?:if |when )?(?:{NAME} ?)??(?:>=|\bfrom\b) ?(?={NUMBER}$)", r"\1 at least ", _BAND
)
DECLARATIONS.add(rf"^(band {WORD}):? (?:else|default|rest)$", r"\1 otherwise", _BAND)
DECLARATIONS.add(
    r"^(?:(?P<same>higher is good|high is good|lower is worse|more is better|bigger is better)"
    r"|higher is bad|high is bad|lower is better|less is better|smaller is better)$",
    lambda match, _: f"higher is {'better' if match['same'] else 'worse'}",
    "Say whether higher is better or worse.",
)
DECLARATIONS.add(
    rf"^(default|weight|starts at) ?[=:] ?(?={NUMBER}$)",
    r"\1 ",
    "This setting has no sign before its number.",
)
DECLARATIONS.add(
    rf"^(?:start|starts|start at|starts from|base|intercept|offset)(?: ?:)? (?={NUMBER}$)",
    "starts at ",
    "A scorecard's first points follow 'starts at'.",
)


@DECLARATIONS.mends(
    r"^(?:optional,? )?(?:default|defaults to|default is|if missing|if missing use|missing is) ?=? ?"
    rf"(?P<value>{WORD})$",
    "Under an input, say what a missing value counts as.",
)
def _default(match: Match, draft: Attempt) -> str | None:
    return f"optional, counts as {match['value']}" if draft.block in ("input", "let") else None


@DECLARATIONS.mends(
    rf"^(?P<role>{'|'.join(_ROLES)}) ?: ?(?P<choice>\w+)$", "An operator is chosen with 'use'."
)
def _operator(match: Match, draft: Attempt) -> str | None:
    choice = _CHOICES.get(match["choice"].lower())
    return choice and f"use {choice} for {_ROLES[match['role'].lower()]}"
