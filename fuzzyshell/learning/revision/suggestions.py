"""A finding of the search in words, with the lines that would mend it."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from fuzzyshell.candidates.wording import rule_label, rule_name
from fuzzyshell.errors import UsageError
from fuzzyshell.language import phrase, write
from fuzzyshell.language.printer import cell_conclusion
from fuzzyshell.language.spelling import cell_case, quote
from fuzzyshell.learning.revision.edits import Revision, parts_of, revised
from fuzzyshell.learning.revision.evidence import RowEvidence
from fuzzyshell.learning.revision.labels import change_of_fit
from fuzzyshell.model import (
    Compare,
    ConcludesFormula,
    Condition,
    Model,
    Or,
    Rule,
    find,
    variables_in,
)
from fuzzyshell.prose import listed
from fuzzyshell.rulebase import RuleBase, RulesLike, as_rulebase

Kind = Literal[
    "missing rule",
    "wrong direction",
    "wrong conclusion",
    "wrong condition",
    "needless condition",
    "missing condition",
    "threshold",
    "harmful rule",
    "useless rule",
    # The data speaks against these, but they are the author's to change.
    "requirement",
    "example",
    "policy",
    "locked",
]
INDENT = " " * 4


@dataclass(frozen=True, eq=False)
class Suggestion:
    """Something that the data shows to be wrong with the rules, and that new numbers cannot mend."""

    kind: Kind
    finding: str  # one or two sentences
    lines: str = ""  # as they would be written
    evidence: RowEvidence | None = None
    revision: Revision | None = None  # None if it is only reported
    support: float = 0  # the log likelihood ratio, by which suggestions are sorted
    effect: str = ""  # in place of `evidence`, for a category

    def __repr__(self) -> str:
        return f"<Suggestion {self.kind}: {self.finding}>"

    @property
    def words(self) -> str:
        """The finding, the lines and the evidence."""
        return "\n".join(filter(None, (self.finding, textwrap.indent(self.lines, INDENT), self.grounds)))

    @property
    def grounds(self) -> str:
        """The evidence in words."""
        return self.evidence.words if self.evidence else self.effect

    @property
    def can_apply(self) -> bool:
        """False for what is only reported: a requirement, an example, a policy or something locked."""
        return self.revision is not None

    @property
    def is_for_cell(self) -> bool:
        """Whether it changes a cell of a table."""
        return bool(self.revision and self.revision.old and self.revision.old.table)

    def apply(self, rules: RulesLike) -> RuleBase:
        """The rules with this one change: those that `learn` was given, or those that it wrote.

        They stay as they are if they have it already, or if it is only reported.
        """
        return revised(as_rulebase(rules), [self.revision] if self.revision else [])

    def is_in(self, rules: RuleBase) -> bool:
        """Whether these rules have this change already. New numbers can turn a rule round by themselves."""
        if self.kind == "wrong direction" and self.revision and self.revision.new:
            new = self.revision.new
            return any(_direction(rule) == _direction(new) for rule in rules.rules)
        try:
            return self.can_apply and self.apply(rules).model == rules.model
        except UsageError:  # its rule has been pruned
            return False

    def to_dict(self) -> dict[str, Any]:
        evidence = self.evidence
        return {
            "kind": self.kind,
            "words": self.words,
            "lines": self.lines,
            "can_apply": self.can_apply,
            "rows": evidence and len(evidence.rows),
            "predicted": evidence and evidence.predicted,
            "actual": evidence and evidence.actual,
            "gain": evidence and evidence.gain,
        }


def suggestion_for(
    revision: Revision, evidence: RowEvidence, support: float, written: Model, taken: list[str]
) -> Suggestion:
    """A new rule gets a label, and a name that is added to those `taken`.

    So does a changed one, if its own would no longer be true of it.
    """
    (kind, finding), old, new = _finding(revision, written), revision.old, revision.new
    variables = written.variable | {each.name: each for each in revision.inputs}
    comment = f"{'Changed' if old else 'Added'} by fuzzyshell learn. {evidence.summary}"
    if new and new.condition and not new.table and (not old or change_of_fit(old, new, variables) < 0):
        name = new.name
        if not old or (name and set(variables_in(old.condition)).isdisjoint(variables_in(new.condition))):
            taken.append(name := rule_name(new.condition, taken))
        label = rule_label(new.condition, variables) if not old or old.label else None
        if old and old.label and old.label != label:
            comment += f" Its label was {quote(old.label)}."
        revision = replace(revision, new=replace(new, name=name, label=label))
    revision = replace(revision, comment=comment)
    return Suggestion(kind, finding, _lines(revision, written), evidence, revision, support)


def described(revision: Revision, written: Model, effect: str, support: float) -> Suggestion:
    """A suggestion whose evidence is only its `effect`, in words."""
    kind, finding = _finding(revision, written)
    return Suggestion(kind, finding, _lines(revision, written), None, revision, support, effect)


def useless(rule: Rule) -> Suggestion:
    finding = f"{title_of(rule)} does nothing: it fires, but no row's result depends on it. Remove it."
    return Suggestion("useless rule", finding, phrase(rule), None, Revision(rule))


def _direction(rule: Rule) -> object:
    operators = [each.operator for each in rule.conclusions if isinstance(each, ConcludesFormula)]
    return rule.name, rule.condition, operators


def title_of(rule: Rule) -> str:
    if rule.table:
        return f"The cell of table {rule.table.table.name} for `{cell_case(rule.table)}`"
    if rule.name or rule.label:
        return f"Rule {rule.name}" if rule.name else f'Rule "{rule.label}"'
    return f"The rule on line {rule.span.line}"


def _finding(revision: Revision, written: Model) -> tuple[Kind, str]:
    old, new = revision.old, revision.new
    if revision.moved:
        name, term = revision.moved
        was = phrase(written.variable[name].term[term.name])
        return "threshold", f"The term `{was}` of {name} is far from where the data turns. Move it:"
    if not old:
        columns = listed(each.column or each.name for each in revision.inputs)
        if columns:
            return (
                "missing rule",
                f"A rule is missing, on the column {columns}, which the file does not read yet:",
            )
        return "missing rule", f"A rule is missing{', and needs a new term' if revision.terms else ''}:"
    title = title_of(old)
    if not new:
        return "harmful rule", f"{title} makes the results worse. Remove it:"
    if old.conclusions != new.conclusions:
        wrong = revision.conclusions[0]
        if isinstance(wrong, ConcludesFormula) and wrong.operator != "=":
            return "wrong direction", f"{title} points the wrong way. It should read:"
        return (
            "wrong conclusion",
            f"{title} should not conclude `{phrase(wrong)}`. It should read:",
        )
    ours, theirs = parts_of(old.condition), parts_of(new.condition)
    gone, added = [each for each in ours if each not in theirs], [each for each in theirs if each not in ours]
    if isinstance(old.condition, Or) != isinstance(new.condition, Or) and variables_in(ours) == variables_in(
        theirs
    ):
        return "wrong condition", f"{title} mixes up `and` and `or`. It should read:"
    if not added:
        return "needless condition", f"{title} has a condition too many, {_quoted(gone)}. It should read:"
    if not gone:
        return "missing condition", f"{title} has a condition too few, {_quoted(added)}. It should read:"
    if any(find(Compare, tuple(added))) and variables_in(tuple(gone)) == variables_in(tuple(added)):
        return "threshold", f"{title} tests {_quoted(gone)}, far from where the data turns. It should read:"
    return "wrong condition", f"{title} tests the wrong thing, {_quoted(gone)}. It should read:"


def _quoted(conditions: Sequence[Condition]) -> str:
    return listed(f"`{phrase(each)}`" for each in conditions)


def _lines(revision: Revision, written: Model) -> str:
    blocks = []
    for variable in revision.inputs:
        own = tuple(term for name, term in revision.terms if name == variable.name)
        blocks.append(write(Model((replace(variable, terms=own),), (), ())))
    for name, term in revision.own_terms:
        if name in written.variable:
            blocks.append(f"{phrase(term)}    # under {name}\n")
    if revision.new and revision.new.table:
        blocks.append(cell_conclusion(revision.new.conclusions[0]))
    elif rule := revision.new or revision.old:
        blocks.append(write(Model((), (), (rule,))))
    return "".join(blocks).rstrip()
