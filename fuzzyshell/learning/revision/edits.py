"""Revisions of a rule base, and how they are written into its text with the fewest changes."""

from __future__ import annotations

import re
import textwrap
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fuzzyshell.errors import UsageError
from fuzzyshell.language import phrase, spell, write
from fuzzyshell.language.printer import cell_conclusion
from fuzzyshell.language.spelling import definition, identifier, quote
from fuzzyshell.language.tokens import span_of, tokenize
from fuzzyshell.language.wrapping import INDENT, WIDTH
from fuzzyshell.learning.editing import BLANK_LINE, Edit, RuleText, edited
from fuzzyshell.model import (
    And,
    Compare,
    Conclusion,
    Condition,
    Input,
    Model,
    Number,
    Or,
    Part,
    Rule,
    Span,
    Term,
    find,
    variables_in,
)
from fuzzyshell.rulebase import RuleBase

NamedTerm = tuple[str, Term]  # with the name of its variable

_HEADING = re.compile(r"^#+[ \t]*[-=*]{2,}[ \t]*(\w+).*\n", re.MULTILINE)  # such as "# ---- Credit"


@dataclass(frozen=True)
class Revision:
    """One change that is more than tuning: a rule is added, replaced or removed, or a term is moved."""

    old: Rule | None = None
    new: Rule | None = None
    moved: NamedTerm | None = None  # with its new numbers
    terms: tuple[NamedTerm, ...] = ()  # that the new rule reads, and the file lacks
    inputs: tuple[Input, ...] = ()  # likewise
    comment: str = ""  # to stand above the new rule

    @property
    def has_new_words(self) -> bool:
        return bool(self.terms or self.inputs)

    @property
    def own_terms(self) -> tuple[NamedTerm, ...]:
        """The moved term or the new ones."""
        return (self.moved,) if self.moved else self.terms

    @property
    def conclusions(self) -> list[Conclusion]:
        """Those that it changes, as they were; or else all those of its rule."""
        if self.old and self.new and self.old.conclusions != self.new.conclusions:
            return [each for each in self.old.conclusions if each not in self.new.conclusions]
        return list(rule.conclusions) if (rule := self.old or self.new) else []

    @property
    def is_addition(self) -> bool:
        return self.new is not None and self.old is None


def parts_of(condition: Condition | None) -> tuple[Condition, ...]:
    """What `and` joins."""
    if condition is None:
        return ()
    return condition.conditions if isinstance(condition, And) else (condition,)


def joined(parts: Sequence[Condition]) -> Condition:
    return parts[0] if len(parts) == 1 else And(tuple(parts))


def likeness(condition: Condition | None, other: Condition | None) -> float:
    """From 0 to 2: the share of their variables that two conditions share, plus that of their tests."""
    pairs = (variables_in(condition), variables_in(other)), (parts_of(condition), parts_of(other))
    return sum(len({*ours} & {*theirs}) / max(len({*ours, *theirs}), 1) for ours, theirs in pairs)


def revised(rules: RuleBase, revisions: Sequence[Revision]) -> RuleBase:
    """The rule base with these revisions. What it has already is left as it is."""
    text, model = _Text(rules), rules.model
    terms = dict.fromkeys(named for each in revisions for named in each.terms)
    edits: list[Edit] = []
    for variable in dict.fromkeys(variable for each in revisions for variable in each.inputs):
        if variable.name not in model.variable:
            own = tuple(term for name, term in terms if name == variable.name)
            block = write(Model((replace(variable, terms=own),), (), ()))
            edits.append(text.after(text.end_of_block(model.inputs[-1]), f"\n{block}"))
    for name, term in terms:
        if name in model.variable and term.name not in model.variable[name].term:
            edits.append(text.new_term(name, term))
    for revision in revisions:
        edits += text.edits(revision)
    return edited(rules, edits)


class _Text(RuleText):
    """The edits that revisions make to one rule base's text."""

    def __init__(self, rules: RuleBase) -> None:
        super().__init__(rules)
        self._edited: set[Span] = set()  # so that two revisions of equal rules get one each

    def edits(self, revision: Revision) -> Iterator[Edit]:
        old, new = revision.old, revision.new
        if revision.moved:
            name, term = revision.moved
            written = self.model.variable[name].term.get(term.name) if name in self.model.variable else None
            if written is None:
                raise UsageError(f"These rules have no term {term.name} for {name}, so it cannot be moved.")
            for before, after in zip(find(Number, written), find(Number, term), strict=True):
                yield from self._replacing(before, after)
        elif old is None:
            if new and not self._found(new):
                yield self._new_rule(new, revision.comment)
        elif revision.comment and _comment(revision.comment) in self.text.replace("\r", ""):
            pass  # it has been made, so a rule that is like the old one is another
        elif found := self._found(old):
            self._edited.add(found.span)
            yield from self._changing(found, old, new, revision.comment) if new else [self.without(found)]
        elif new and not self._found(new):
            raise UsageError(f"These rules do not have `{phrase(old)}`, so it cannot be changed.")

    def new_term(self, name: str, term: Term) -> Edit:
        """Below the variable's other terms, and in their columns."""
        variable, indent, width = self.model.variable[name], " " * INDENT, 0
        if variable.terms:
            last = variable.terms[-1].span
            indent = self.text[self.line_start(last.start) : last.start]
            width = len(re.split(r"(?<=\s)(?=\S)", self.text[last.start : last.end])[0]) - 1
        place = variable.terms[-1].span.end if variable.terms else self.end_of_block(variable)
        return self.after(place, f"{indent}{identifier(term.name):<{width}} {definition(term)}\n")

    @cached_property
    def _alike(self) -> dict[Hashable, list[Rule]]:
        found = defaultdict(list)
        for rule in self.model.rules:
            found[_identity(rule)].append(rule)
        return found

    def _found(self, wanted: Rule) -> Rule | None:
        """The same rule in this file, whose numbers may have been tuned."""
        alike = [rule for rule in self._alike.get(_identity(wanted), ()) if rule.span not in self._edited]
        return min(alike, key=lambda rule: (rule != wanted, rule.span != wanted.span), default=None)

    def _new_rule(self, rule: Rule, comment: str) -> Edit:
        """After its nearest relative; without one, under the heading that its input stands under."""
        block = _comment(comment) + write(Model((), (), (rule,)))
        others = [each for each in self.model.rules if not each.table]
        same_output = [each for each in others if each.conclusions[0].output == rule.conclusions[0].output]
        if not others:
            return self.after(
                self.end_of_block(self.model.rules[-1] if self.model.rules else self.model.outputs[-1]),
                f"\n{block}",
            )
        relative = max(
            reversed(same_output or others), key=lambda each: likeness(each.condition, rule.condition)
        )
        if likeness(relative.condition, rule.condition) < 1 and (heading := self._heading_for(rule)):
            return self.after(heading, f"\n{block}")
        end = self.line_end(relative.span.end)
        is_followed_closely = end < len(self.text) and not BLANK_LINE.match(self.text, end)
        return self.after(relative.span.end, f"\n{block}\n" if is_followed_closely else f"\n{block}")

    def _heading_for(self, rule: Rule) -> int | None:
        """The place of a later heading that starts as the one above the rule's only variable does."""
        names = variables_in(rule.condition)
        variable = self.model.variable.get(names[0]) if len(names) == 1 else None
        above = list(_HEADING.finditer(self.text, 0, variable.span.start)) if variable else []
        later = _HEADING.finditer(self.text, self.model.output[rule.conclusions[0].output].span.end)
        return next((each.start() for each in later if above and each[1] == above[-1][1]), None)

    def _changing(self, found: Rule, old: Rule, new: Rule, comment: str) -> Iterator[Edit]:
        if found.table:  # its tests are the table's, and it has no room for a comment
            yield found.span.start, found.span.end, cell_conclusion(new.conclusions[0])
            return
        edits: list[Edit] = []
        if found.condition and new.condition:
            edits += self._replacing(found.condition, new.condition)
        for written, before, after in zip(found.conclusions, old.conclusions, new.conclusions, strict=True):
            edits += self._replacing(written, after) if after != before else ()
        if (new.name, new.label) != (old.name, old.label):
            edits += self._retitling(found, new)
        # Comments that stood among the replaced words move above the rule.
        words = (token for start, end, _ in edits for token in tokenize(self.text[start:end]))
        lines = "".join(f"{token}\n" for token in words if token.type == "COMMENT") + _comment(comment)
        if edits:
            start = self.line_start(found.span.start)
            yield start, start, lines.replace("\n", self.newline)
        yield from edits

    def _retitling(self, old: Rule, new: Rule) -> Iterator[Edit]:
        """Its name and its label are the tokens after `rule`."""
        tokens = list(tokenize(self.text[old.span.start : old.span.end]))[1:]
        titles = [identifier(new.name)] if new.name else []
        titles += [quote(new.label)] if new.label else []
        for token, title in zip(tokens, titles, strict=False):
            yield old.span.start + span_of(token).start, old.span.start + span_of(token).end, title

    def _replacing(self, old: Part, new: Part) -> Iterator[Edit]:
        """Rewrites only the smallest parts that differ."""
        match old, new:
            case _ if old == new:
                pass
            case Number(), Number(value):
                yield old.span.start, old.span.end, spell(value)
            case (And(ours), And(theirs)) | (Or(ours), Or(theirs)) if len(ours) == len(theirs):
                for pair in zip(ours, theirs, strict=True):
                    yield from self._replacing(*pair)
            case Compare(sides, operators), Compare() if operators == new.operators:
                for each in zip(sides, new.sides, strict=True):
                    yield from self._replacing(*each)
            case _:
                yield old.span.start, old.span.end, self._fitted_in(old, new)

    def _fitted_in(self, old: Part, new: Part) -> str:
        """A condition gets a line for each test if it had several lines, or would not fit on one."""
        words, column = phrase(new), old.span.column - 1
        rest = len(self.text[old.span.end : self.line_end(old.span.end)].rstrip())
        is_long = "\n" in self.text[old.span.start : old.span.end] or column + len(words) + rest > WIDTH
        if not (is_long and isinstance(new, And)):
            return words
        tests = (
            f"({phrase(part)})" if isinstance(part, And | Or) else phrase(part) for part in new.conditions
        )
        return f"{self.newline}{' ' * column}and ".join(tests)


def _identity(rule: Rule) -> Hashable:
    table = rule.table and rule.table.table.name
    return tuple(each.output for each in rule.conclusions), table, rule.name, rule.label, rule.condition


def _comment(words: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(words, WIDTH - len("# "), break_on_hyphens=False))
