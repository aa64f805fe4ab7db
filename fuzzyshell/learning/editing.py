"""The edits to the text, other than new numbers, that learning can be asked to make."""

from collections import defaultdict
from collections.abc import Container, Iterable

from fuzzyshell.language import phrase
from fuzzyshell.learning.conclusions import coefficients
from fuzzyshell.model import Input, Name, Number, Output, Rule, Span, variables_in
from fuzzyshell.rulebase import RuleBase

Edit = tuple[int, int, str]  # the start and the end of a stretch of the text, and what replaces it


def edited(rules: RuleBase, edits: Iterable[Edit]) -> RuleBase:
    """The rule base after these edits to its text, in which one may only insert within what another removes."""
    pieces, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [rules.text[done:start], new]
        done = max(done, end)
    return rules.with_text("".join(pieces) + rules.text[done:]) if pieces else rules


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
    is_category = isinstance(variable, Input) and bool(variable.categories)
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
