"""Slips in the frame of a rule, and in its conclusions."""

from __future__ import annotations

import re

from fuzzyshell.language.advice.drafts import (
    FORMULA,
    NAME,
    NUMBER,
    WORD,
    Attempt,
    Match,
    Slips,
    bare,
    is_conclusion,
    joined,
    until,
)
from fuzzyshell.language.spelling import identifier, quote
from fuzzyshell.language.vocabulary import Declaration, spelling_of

FRAMES, CONCLUSIONS = Slips(), Slips()
_FORM = "A rule is written 'if CONDITION then CONCLUSION'."
_ENDS = r"(?=,| and\b| weight\b| locked\b|$|\n)"
_BEFORE = r"(?P<before>(?:\bthen|^always|,| and) )"

FRAMES.add(
    rf"^((?:rule|policy)(?: {WORD}){{1,2}}) ?: ?(?=if\b|$)", r"\1 ", "A rule's name has no ':' after it."
)
FRAMES.add(r"^(\d+)[.):] ?(?=if\b)", r"rule \1 ", "A rule's number follows 'rule'.")
FRAMES.add(
    rf"^(?P<kind>rule|policy) (?P<words>{NAME}(?: (?!always|locked|weight){NAME})+)(?= if\b|$)",
    lambda match, draft: f"{match['kind']} {draft.hide(quote(draft.shown(match['words'])))}",
    "A label of several words goes in quotes.",
)
FRAMES.add(r"^unless (.+?) then\b", r"if not (\1) then", _FORM)
FRAMES.add(r"^(if\b(?:(?!\bthen\b)[^{])*?) ?\{ ?([^{}]*?);? ?\}(?=$| else\b)", r"\1 then \2", _FORM)
FRAMES.add(r"\belse (if\b(?:(?!\bthen\b)[^{])*?) ?\{ ?([^{}]*?);? ?\}", r"else \1 then \2", _FORM)
FRAMES.add(r"\belse ?\{ ?([^{}]*?);? ?\}", r"else \1", _FORM)
FRAMES.add(rf"(\bthen\b[^;]*); ?(?={NAME} ?(?:is\b|[-+]?=))", r"\1, ", "Put commas between the conclusions.")
FRAMES.add(r"^(?:when|whenever|where)\b(?=.*(?:\bthen\b|:))", "if", _FORM)
FRAMES.add(r"^(if\b.*?) (?:end ?if|end)$", r"\1", "A rule has no 'end'.")
FRAMES.add(r",(?= then\b)|(?<=\bthen) ?:", "", _FORM)
FRAMES.add(
    rf"(?P<rule>\bthen\b.*[\w)] )(?:with (?:weight )?(?P<a>{NUMBER})"
    rf"|\((?P<b>{NUMBER})\)|weight ?[=:] ?(?P<c>{NUMBER}))$",
    lambda match, _: f"{match['rule']}weight {match['a'] or match['b'] or match['c']}",
    "A rule's weight follows 'weight'.",
)


@FRAMES.mends(rf"(?<=\S) ?[:,]? (?=(?P<y>{NAME}) ?(?:is\b|[-+]?=))", _FORM)
def _no_then(match: Match, draft: Attempt) -> str | None:
    """`if x > 3: y = 1`, and the same with a comma or with nothing."""
    branches = r"(?i)\b(?=else\b|elif\b|elseif\b)"
    before = re.split(branches, draft.text[: match.start()])[-1]
    after = re.split(branches, draft.text[match.end() :])[0]
    is_open = re.match(r"(?i)(?:if|elif|else ?if)\b", before) and not re.search(
        r"(?i)\bthen\b", f"{before} {after}"
    )
    is_complete = not re.search(r"(?i)(?:\b(?:if|elif|elseif|and|or|not)|[-+*/<>=(])$", before)
    return " then " if is_open and is_complete and draft.entry(match["y"], "output") else None


@FRAMES.mends(rf"^(?P<conclusion>(?P<y>{NAME}) ?(?:is\b|[-+]?=).*?),? (?:if|when) (?P<test>.+)$", _FORM)
def _conclusion_first(match: Match, draft: Attempt) -> str | None:
    return f"if {match['test']} then {match['conclusion']}" if draft.entry(match["y"], "output") else None


@FRAMES.mends(
    r"^(?P<name>rule (?:(?!if\b)\S+ )*)?(?P<chain>if\b.*\bthen\b.*\b(?:else|elif|elseif|otherwise)\b.*)$",
    "There is no 'else'. Give each case a rule of its own.",
)
def _else(match: Match, draft: Attempt) -> str | None:
    rules, earlier = [], list[str]()
    for branch in re.split(r"(?i),? (?=(?:else|elif|elseif|otherwise)\b)", match["chain"]):
        case = re.fullmatch(r"(?i)(?:(?:else ?|el)?if\b(.+?)\bthen|else|otherwise) ?:? ?(.+)", branch)
        if case is None:
            return None
        own = [bare(case[1])] if case[1] else []
        test = joined([*earlier, *own], "and") if earlier else "".join(own)
        rules.append(f"if {test} then {case[2]}")
        earlier += [f"not ({each})" for each in own]
    return (match["name"] or "") + "\n".join(rules)


@FRAMES.mends(rf"^(?=(?P<y>{NAME}) ?[-+]=)", "A rule with no condition starts with 'always'.")
def _unconditional(match: Match, draft: Attempt) -> str | None:
    # Under a rule, it is more likely one more conclusion of that rule.
    return (
        "always "
        if draft.entry(match["y"], "output") and draft.block not in ("rule", "if", "policy")
        else None
    )


def _output(match: Match, draft: Attempt) -> Declaration | None:
    """The output that the match concludes on."""
    is_first = match["before"].lower() in ("then ", "always ")
    return draft.entry(match["y"], "output") if is_first or is_conclusion(match) else None


@CONCLUSIONS.mends(
    rf"{_BEFORE}\((?P<inner>(?P<y>{NAME}) (?:is|=) [^()]++)\)", "A conclusion has no brackets."
)
def _in_brackets(match: Match, draft: Attempt) -> str | None:
    return match["before"] + match["inner"] if _output(match, draft) else None


_POINTS = "To add or take points, write '+=' or '-='."
CONCLUSIONS.add(rf"({_BEFORE}{NAME}) ?(?P<sign>[-+])(?P=sign){_ENDS}", r"\1 \g<sign>= 1", _POINTS)


@CONCLUSIONS.mends(
    rf"{_BEFORE}(?P<y>{NAME})(?: ?= ?(?P=y))? ?(?P<sign>[-+])(?!=) ?"
    rf"(?P<rest>{until(_ENDS)})",
    _POINTS,
)
def _sign_alone(match: Match, draft: Attempt) -> str | None:
    entry = _output(match, draft)
    if not (entry and (entry.takes_points or "=" in draft.text[match.start() : match.start("sign")])):
        return None
    if match["sign"] == "-" and not re.fullmatch(until(r"(?<=[\w) ])(?<![*/^] )[-+]"), match["rest"]):
        return f"{match['before']}{match['y']} += -{match['rest']}"  # the sign is only that of the first term
    return f"{match['before']}{match['y']} {match['sign']}= {match['rest']}"


def _points_in_words(pattern: str, sign: str) -> None:
    def mend(match: Match, draft: Attempt) -> str | None:
        fits = (entry := _output(match, draft)) and entry.takes_points
        return f"{match['before']}{match['y']} {sign} {match['amount']}" if fits else None

    parts = {"y": f"(?P<y>{NAME})", "amount": f"(?P<amount>{FORMULA})(?: points?)?"}
    CONCLUSIONS.add(_BEFORE + pattern.format(**parts), mend, _POINTS)


CONCLUSIONS.add(rf"([-+]= ?{NUMBER}) (?:points?|pts)\b", r"\1", "Write the number of points alone.")
_points_in_words("add {amount} to {y}", "+=")
_points_in_words("(?:subtract|deduct|take) {amount} from {y}", "-=")
_points_in_words("(?:increase|raise) {y} by {amount}", "+=")
_points_in_words("(?:decrease|reduce|lower) {y} by {amount}", "-=")
CONCLUSIONS.add(
    rf"{_BEFORE}set (?P<y>{NAME}) (?:to|=) ", r"\g<before>\g<y> = ", "A conclusion starts with its output."
)


@CONCLUSIONS.mends(
    rf"{_BEFORE}(?P<y>{NAME}) ?= ?(?P<word>{WORD}){_ENDS}",
    "A term, a category or a band is concluded with 'is'.",
)
def _equals_a_word(match: Match, draft: Attempt) -> str | None:
    entry = _output(match, draft)
    if (
        not entry
        or draft.entry(match["word"])
        or (re.fullmatch(NUMBER, match["word"]) and not entry.categories)
    ):
        return None
    fits = spelling_of(draft.said(match["word"]), [*entry.words, *entry.bands])
    return f"{match['before']}{match['y']} is {match['word']}" if fits else None


@CONCLUSIONS.mends(
    rf"{_BEFORE}(?P<y>{NAME}) is (?P<formula>{FORMULA}){_ENDS}",
    "A number is concluded with '=', and points with '+='.",
)
def _is_a_number(match: Match, draft: Attempt) -> str | None:
    entry, formula = _output(match, draft), match["formula"]
    is_word = re.fullmatch(WORD, formula, re.IGNORECASE) and not (
        re.fullmatch(NUMBER, formula) or draft.entry(formula)
    )
    if not entry or is_word or entry.verb == "+=" or spelling_of(draft.said(formula), entry.words):
        return None
    return f"{match['before']}{match['y']} = {formula}"


@CONCLUSIONS.mends(
    rf"\bthen (?:return )?(?P<word>{WORD}|[-+]=? ?{FORMULA})$", "A conclusion starts with its output."
)
def _no_output(match: Match, draft: Attempt) -> str | None:
    word, outputs = match["word"], draft.vocabulary.of("output")
    if owners := [each for each in outputs if spelling_of(draft.said(word), [*each.words, *each.bands])]:
        conclusion = f"is {word}"
    elif word[0] in "+-":
        owners, conclusion = (
            [each for each in outputs if each.takes_points],
            f"{word[0]}= {word[1:].lstrip('= ')}",
        )
    elif re.fullmatch(NUMBER, word):
        owners, conclusion = [each for each in outputs if each.verb != "+=" and not each.words], f"= {word}"
    return f"then {draft.masked(identifier(owners[0].name))} {conclusion}" if len(owners) == 1 else None


@CONCLUSIONS.mends(rf"^expect (?P<y>{NAME}) ?= ?(?P<word>{WORD})$", "A band is expected with 'is'.")
def _expects_a_band(match: Match, draft: Attempt) -> str | None:
    entry = draft.entry(match["y"], "output")
    fits = entry and spelling_of(draft.said(match["word"]), [*entry.bands, *entry.categories])
    return f"expect {match['y']} is {match['word']}" if fits else None


CONCLUSIONS.add(rf"^(given\b.*?{NAME}) ?: ?", r"\1 = ", "An example gives each value with '='.")
CONCLUSIONS.add(
    rf"^(require {NAME}) (?:(?P<up>increases|grows|goes up)|decreases|drops|goes down) with\b",
    lambda match, _: f"{match[1]} {'rises' if match['up'] else 'falls'} with",
    "An output 'rises' or 'falls' with a variable.",
)
