"""A rule base in sentences, with labels in place of names. What is `Markup` has been escaped."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, takewhile

from markupsafe import Markup

from fuzzyshell import formatting
from fuzzyshell.graph.dates import iso_date
from fuzzyshell.language import phrase, spell
from fuzzyshell.language.crispness import Crispness
from fuzzyshell.language.printer import marks
from fuzzyshell.language.spelling import written
from fuzzyshell.model import (
    And,
    AtLeast,
    Cap,
    Compare,
    ConcludesTerm,
    Conclusion,
    Condition,
    Day,
    Formula,
    Input,
    Is,
    IsMissing,
    Model,
    Name,
    Named,
    Not,
    Number,
    OneOf,
    Or,
    Output,
    Policy,
    ReasonCode,
    Rule,
    Variable,
)

MOST_PLACES = 9
COMPARISONS = {
    "<": "is below",
    "<=": "is at most",
    "=": "is",
    "!=": "is not",
    ">=": "is at least",
    ">": "is above",
}
MARKS = {
    "fixed": "The applicant cannot change it",
    "never withheld": "A missing value is not the applicant's doing",
    "shown": "Shown in the results",
}
LOOK_UP = "A table: each record gets what its own cell holds."
METHODS = {
    "scorecard": "A scorecard: each rule adds or takes away its points, as far as its conditions hold.",
    "tsk": "Takagi-Sugeno rules: the average of their conclusions, weighted by how far each rule holds.",
    "category": "Each rule supports one category, as far as it holds. The one with the most support wins.",
    "mamdani": "Mamdani rules: each concludes a fuzzy set, as far as it holds, and the sets give one number.",
}


class Sentences:
    """The rules, policies and methods of a model, in English."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._titles = Counter(each.title for each in model.variable.values())

    def title(self, name: str) -> str:
        """A variable's label, with its name if another variable has the same label."""
        title = self.model.variable[name].title
        return title if self._titles[title] == 1 else f"{title} ({name})"

    def sentence(self, rule: Rule | Policy) -> Markup:
        """A rule or a policy as a sentence."""
        results: Iterable[Conclusion | Cap] = rule.caps if isinstance(rule, Policy) else rule.conclusions
        start = Markup("If {}, then").format(self.condition(rule.condition)) if rule.condition else "Always"
        text = Markup("{} {}.").format(start, Markup(", and ").join(map(self._result, results)))
        if isinstance(rule, Rule):
            text += f" Weight {phrase(rule.weight)}." if rule.weight else ""
            text += " Locked." if rule.locked else ""
        return text

    def _is_looked_up(self, output: Output) -> bool:
        """Whether all its rules are the cells of one crisp table, so that at most one of them fires."""
        rules = [rule for rule, _ in self.model.conclusions[output.name]]
        tables = {rule.table and rule.table.table for rule in rules}
        is_fuzzy = any(map(Crispness(self.model).fuzzy_tests, (rule.condition for rule in rules)))
        return len(tables) == 1 and None not in tables and not is_fuzzy

    def method(self, output: Output) -> str:
        """How an output is computed, as a paragraph."""
        kind, operators = self.model.kind(output.name), output.operators
        parts = [LOOK_UP if kind in ("tsk", "category") and self._is_looked_up(output) else METHODS[kind]]
        parts += [f"It starts at {phrase(output.start)}."] if output.start else []
        if output.probability:
            parts.append("What the rules give is log-odds, which are turned into a probability.")
        parts += [f"When no rule fires it is {written(output.default_value)}."] if output.default else []
        if output.uncertainties:
            parts.append(f"Its interval: {'; '.join(map(phrase, output.uncertainties))}.")
        roles = {"“and”": operators.conjunction, "“or”": operators.disjunction}
        if kind == "category":
            parts.append(f"A tie goes to the {'first' if output.higher_is_better is None else 'worst'}.")
            roles["aggregation"] = operators.aggregation
        if kind == "mamdani":
            roles |= {
                role: getattr(operators, role) for role in ("implication", "aggregation", "defuzzification")
            }
        if self.model.is_type2(output.name):
            parts.append("Some terms are uncertain (type-2).")
            shares = f" ({', '.join(map(phrase, operators.shares))})" if operators.shares else ""
            roles |= {} if kind == "scorecard" else {"type reduction": operators.type_reduction + shares}
        choices = (f"{choice.replace('_', ' ')} for {role}" for role, choice in roles.items())
        return " ".join([*parts, f"It uses {', '.join(choices)}."])

    def _variable(self, name: str) -> Markup:
        return Markup("<var>{}</var>").format(self.title(name))

    def _formula(self, formula: Formula) -> Markup:
        if isinstance(formula, Name):
            return self._variable(formula.variable)
        if isinstance(formula, Day):
            return _strong(iso_date(formula.value))
        if isinstance(formula, Number):
            return _strong(formatting.exact(formula.value))
        return Markup("<code>{}</code>").format(phrase(formula))

    def condition(self, condition: Condition, is_inner: bool = False) -> Markup:
        """A condition as part of a sentence."""
        match condition:
            case Is(name, term, hedges):
                return self._variable(name) + " is " + _strong(" ".join([*hedges, plain(term)]))
            case Named():
                return Markup("<var>{}</var> holds").format(condition.title)
            case AtLeast(count, conditions):
                listed = Markup("; ").join(self.condition(each, True) for each in conditions)
                return Markup("at least {} of these hold: ({})").format(_strong(str(count)), listed)
            case OneOf(name, _, (sign, limit)):
                return self._variable(name) + f" {COMPARISONS[sign]} " + _strong(plain(limit))
            case OneOf(name, categories):
                choices = Markup(", ").join(_strong(plain(category)) for category in categories)
                return self._variable(name) + " is one of " + choices
            case IsMissing(name, missing):
                return self._variable(name) + " is " + _strong("missing" if missing else "known")
            case Not(inner):
                return Markup("it is not so that ({})").format(self.condition(inner))
            case Compare(sides, operators):
                parts = [
                    Markup("{} {} {}").format(self._formula(left), COMPARISONS[sign], self._formula(right))
                    for left, sign, right in zip(sides, operators, sides[1:], strict=False)
                ]
            case And(conditions) | Or(conditions):
                parts = [self.condition(each, True) for each in conditions]
        text = Markup(" or " if isinstance(condition, Or) else " and ").join(parts)
        return Markup("({})").format(text) if is_inner and len(parts) > 1 else text

    def _result(self, result: Conclusion | Cap) -> Markup:
        output = self._variable(result.output)
        if isinstance(result, Cap):
            return output + (" is at best " if result.at_best else " is ") + _strong(result.band)
        if isinstance(result, ConcludesTerm):
            term = plain(result.term)
            return output + " is " + _strong(f"not {term}" if result.negated else term)
        pattern = {"=": "{0} is {1}", "+=": "add {1} to {0}", "-=": "take {1} from {0}"}[result.operator]
        return Markup(pattern).format(output, self._formula(result.formula))


def _strong(text: str) -> Markup:
    return Markup("<b>{}</b>").format(text)


def plain(name: str) -> str:
    """A name with spaces in place of underscores."""
    return name.replace("_", " ")


def grouped(text: str) -> str:
    """The text with commas in its numbers in place of underscores, as in the rest of the page."""
    return re.sub(r"\b\d+(_\d{3})+\b", lambda number: number[0].replace("_", ","), text)


def in_column(value: float, greatest: float) -> str:
    """A number, to the places that give the greatest in its column three digits."""
    if not 10**-MOST_PLACES < greatest < math.inf:
        return formatting.fixed(value, MOST_PLACES)
    return formatting.fixed(value, max(2 - math.floor(math.log10(greatest)), 0))


def share(value: float) -> str:
    """A percentage that is 0 or 100 only if the share is."""
    if 0 < value < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < value < 1 else formatting.percent(value)


def purpose(text: str) -> list[str]:
    """The paragraphs of the comments at the head of the file, before or just after its `rulebase` line."""
    lines = (line.strip() for line in text.splitlines())
    head = takewhile(lambda line: re.match(r"#(?! *[-=]{3})|$|(rulebase|use)\b", line, re.IGNORECASE), lines)
    comments = (line.lstrip("# ") if line.startswith("#") else "" for line in head)
    return [" ".join(paragraph) for is_text, paragraph in groupby(comments, bool) if is_text]


def if_missing(variable: Variable) -> str:
    """What happens when the variable has no value."""
    if not variable.optional:
        return "Refused" if isinstance(variable, Input) else ""
    if variable.counts_as is None:
        return "Its rules are skipped"
    value = variable.counts_as
    return f"Counts as {plain(value) if isinstance(value, str) else formatting.exact(value)}"


def remarks(variable: Variable) -> list[str]:
    """What else the table of inputs says about a variable."""
    found = []
    if variable.outside != "refuse":
        found.append("Held to its range" if variable.outside == "clamp" else "Other values are allowed")
    if isinstance(variable, Input) and variable.column:
        found.append(f"Column “{variable.column}”")
    if isinstance(variable, Input) and variable.missing_codes:
        codes = [code if isinstance(code, str) else spell(code, False) for code in variable.missing_codes]
        found.append(f"Missing when {', '.join(codes)}")
    if variable.locked:
        found.append("Locked")
    found += [MARKS[line] for line in marks(variable) if line in MARKS]
    if variable.in_order:
        found.append("In order, from low to high")
    return found + reason_code(variable.reason)


def reason_code(reason: ReasonCode | None) -> list[str]:
    """A remark on the reason code, if there is one."""
    return [f"Reason {reason.code}" + (f": “{reason.text}”" if reason.text else "")] if reason else []


def band_limits(output: Output) -> list[str]:
    """The values of each band in a few words, in points if the file has them so."""
    unit = " points" if output.has_bands_in_points else ""
    starts = [formatting.exact(band.start) + unit for band in output.written_bands[1:]]
    if output.categories:
        return ["" for _ in output.bands]
    if not starts:
        return ["any value" for _ in output.bands]
    limits = [f"below {starts[0]}", *(f"from {start}" for start in starts)]
    return limits[::-1] if unit and not output.higher_is_better else limits
