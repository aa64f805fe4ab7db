"""The edits to the text, other than new numbers, that learning can be asked to make."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable

from fuzzyshell.language import phrase
from fuzzyshell.language.blocks import read_outline
from fuzzyshell.language.diagnostics import ErrorReport
from fuzzyshell.language.splicing import realigned
from fuzzyshell.learning.conclusions import coefficients
from fuzzyshell.model import Name, Number, Output, Part, Rule, Span, variables_in
from fuzzyshell.rulebase import RuleBase

Edit = tuple[int, int, str]  # the start and the end of a stretch of the text, and what replaces it
BLANK_LINE = re.compile(r"[ \t\r]*\n")


class RuleText:
    """A rule base's text, for edits of whole lines."""

    def __init__(self, rules: RuleBase) -> None:
        self.text, self.model = rules.text, rules.model
        self.newline = "\r\n" if "\r\n" in rules.text else "\n"

    def after(self, place: int, lines: str) -> Edit:
        """Puts whole lines below the line that holds this place."""
        end = self.line_end(place)
        lead = "" if self.text[:end].endswith("\n") else "\n"
        return end, end, (lead + lines).replace("\n", self.newline)

    def end_of_block(self, part: Part) -> int:
        blocks = read_outline(ErrorReport(self.text, "")).blocks
        return max(block.span.end for block in blocks if block.lines and block.span.start <= part.span.start)

    def without(self, part: Part) -> Edit:
        """Removes its lines, and one of the blank lines around it. Comments on other lines stay."""
        start, end = self.line_start(part.span.start), self.line_end(part.span.end)
        is_blank_above = not self.text[self.line_start(max(start - 1, 0)) : start].strip()
        blank_below = BLANK_LINE.match(self.text, end)
        return start, blank_below.end() if is_blank_above and blank_below else end, ""

    def line_start(self, place: int) -> int:
        return self.text.rfind("\n", 0, place) + 1

    def line_end(self, place: int) -> int:
        end = self.text.find("\n", place)
        return len(self.text) if end < 0 else end + 1


def edited(rules: RuleBase, edits: Iterable[Edit]) -> RuleBase:
    """The rule base after these edits to its text. Only an insertion may lie within another edit."""
    pieces, done, line, lines = [], 0, 1, set()
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [kept := rules.text[done:start], new]
        line += kept.count("\n")
        if "\n" not in rules.text[start:end] + new:
            lines.add(line)
        line += new.count("\n")
        done = max(done, end)
    return rules.with_text(realigned("".join(pieces) + rules.text[done:], lines)) if pieces else rules


def with_slopes(rules: RuleBase, output: Output, idle: Container[Rule]) -> RuleBase:
    """The rules with `+ 0 * x` after each constant conclusion, for each number x that its rule tests."""
    model = rules.model
    tested: dict[Span, list[str]] = defaultdict(list)  # several rules may conclude one term
    for rule, conclusion in model.conclusions[output.name]:
        formula, term = model.concluded_formula(conclusion), model.concluded_term(conclusion)
        is_locked = output.locked or rule.locked or (term is not None and term.locked)
        if isinstance(formula, Number) and not is_locked and rule not in idle:
            tested[formula.span] += variables_in(rule.condition)
    edits = []
    for span, names in tested.items():
        usable = [name for name in dict.fromkeys(names) if _is_always_a_number(rules, name)]
        edits.append((span.end, span.end, "".join(f" + 0 * {phrase(Name(name))}" for name in usable)))
    return edited(rules, edits)


def _is_always_a_number(rules: RuleBase, name: str) -> bool:
    """A conclusion that needs a value that can be skipped would stop its rule from firing."""
    variable = rules.model.variable[name]
    is_category = bool(variable.categories) or variable.is_date
    return not is_category and not rules.engine.circuit.scope.values[name].skipped.varies


def without_flat_slopes(tuned: RuleBase, written: RuleBase, output: Output) -> RuleBase:
    """The tuned rules without each `+ 0 * x` that `with_slopes` added and tuning left at 0."""
    edits = set()
    pairs = zip(tuned.model.conclusions[output.name], written.model.conclusions[output.name], strict=True)
    for (_, new), (_, old) in pairs:
        formula = tuned.model.concluded_formula(new)
        if formula is not None and isinstance(written.model.concluded_formula(old), Number):
            _, *slopes = coefficients(formula)
            for number, factor in slopes:
                if number.value == 0:
                    edits.add((number.span.start - len(" + "), factor.factors[-1].span.end, ""))
    return edited(tuned, edits)
