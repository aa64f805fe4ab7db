"""What a method of induction gives back, and writing it as a rule base."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from fuzzyshell.candidates.wording import rule_label
from fuzzyshell.datasets.task import Task
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.subjects import COMBINED, OTHER, subjects_of
from fuzzyshell.induction.support import TurnSide, support_comments
from fuzzyshell.language import write
from fuzzyshell.model import Assumption, Example, Input, IsMissing, Model, Or, Rule
from fuzzyshell.prose import listed
from fuzzyshell.records import Encoded
from fuzzyshell.records.expectations import with_expectations
from fuzzyshell.records.scales import samples, scale_warnings
from fuzzyshell.rulebase import RuleBase

COMMENT_WIDTH = 100
LONGEST_LABEL = 160  # characters; a longer one is no easier to read than the rule


@dataclass(frozen=True, eq=False)
class Draft:
    """An induced model, with the words that go with it in the rule file."""

    model: Model
    comments: Mapping[str, str] = field(default_factory=dict)  # by the name of a variable or a rule
    preface: str = ""  # how to read the rules
    notes: Sequence[str] = ()  # what the user should know about this fit
    sides: Mapping[str, TurnSide] = field(default_factory=dict)  # for the rules that lie beyond a turn
    by_subject: bool = False  # whether to group the inputs and rules; they come with the most important first


def written(draft: Draft, task: Task, heading: Sequence[str] = ()) -> RuleBase:
    """The draft as a rule base: without unread inputs, and with a comment on each rule's support."""
    model, read = draft.model, draft.model.sources(task.output.name)
    model = replace(
        model,
        inputs=tuple(variable for variable in model.inputs if variable.name in read) or model.inputs[:1],
        lets=tuple(let for let in model.lets if let.name in read),
        rules=tuple(_labelled(rule, model) for rule in model.rules),
        title=model.title or task.output.label,
    )
    model = replace(model, assumptions=(*model.assumptions, *_some_value_is_given(model, task)))
    model = replace(model, examples=tuple(_example_of_scale(model, task)))
    descriptions = {name: entry.description for name, entry in task.entries.items()}
    paragraphs: dict[str, list[str]] = defaultdict(list)
    if draft.by_subject:
        model, headings = _grouped(model, task)
        paragraphs |= {name: [f"# ---- {subject}", ""] for name, subject in headings.items()}
    for comments in (descriptions, support_comments(model, task, draft.sides), draft.comments):
        for name, comment in comments.items():
            paragraphs[name] += _wrapped(comment)
    header = "\n".join(line for each in (*heading, draft.preface) for line in _wrapped(each))
    return RuleBase(
        write(model, {name: "\n".join([*lines, ""]) for name, lines in paragraphs.items()}, header)
    )


def _labelled(rule: Rule, model: Model) -> Rule:
    """The rule with its condition in words, or if it has none, the inputs that it reads."""
    if rule.label:
        return rule
    if rule.condition:
        label = rule_label(rule.condition, model.variable)
    else:
        read = {source for name in model.read_by(rule) for source in (name, *model.sources(name))}
        label = listed(each.title for each in model.inputs if each.name in read)
    return replace(rule, label=label) if 0 < len(label) <= LONGEST_LABEL else rule


def _some_value_is_given(model: Model, task: Task) -> list[Assumption]:
    """What refuses an empty record if every input is optional."""
    if task.lenient or not all(each.optional for each in model.inputs) or len(model.inputs) < 2:
        return []
    known = tuple(IsMissing(each.name, missing=False) for each in model.inputs)
    return [Assumption(Or(known), "The record has at least one value")]


def _example_of_scale(model: Model, task: Task) -> list[Example]:
    """A usual record, if the terms lie so far out that usual data would seem to be on the wrong scale."""
    inputs, cases = with_expectations(model).inputs, task.cases_for(model.inputs)
    if not scale_warnings(inputs, [samples(inputs, Encoded(cases.columns, len(cases), cases.columns))]):
        return []
    declared = {each.name: column for each, column in zip(task.inputs, task.cases.columns, strict=True)}
    given = tuple((each.name, _usual_value(each, declared[each.name])) for each in inputs)
    return [Example("A usual record, which shows the scale of each input", given, ())]


def _usual_value(variable: Input, column: Array) -> float | str:
    known = column[~np.isnan(column)]
    if variable.categories:
        return variable.categories[np.bincount(known[known >= 0].astype(np.intp), minlength=1).argmax()]
    sizes = known[known != 0]  # a 0 shows no scale
    return float(sizes[np.argsort(np.abs(sizes))[len(sizes) // 2]]) if len(sizes) else 0.0


def _wrapped(comment: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(comment, COMMENT_WIDTH, break_on_hyphens=False)]


def _grouped(model: Model, task: Task) -> tuple[Model, dict[str, str]]:
    """The model sorted by subject, and each subject by the name of its first input and of its first rule."""
    subjects = subjects_of(model.inputs, task.entries)
    for rule in model.rules:
        read = {source for name in model.read_by(rule) for source in (name, *model.sources(name))}
        own = {subjects[name] for name in read if name in model.position}
        subjects[str(rule.name)] = own.pop() if len(own) == 1 else COMBINED
    order = [each for each in dict.fromkeys(subjects.values()) if each not in (OTHER, COMBINED)]
    unplaced = sum(subjects[each.name] == OTHER for each in model.inputs)
    is_given = any(entry.subject for entry in task.entries.values())
    if not order or len(set(subjects.values())) == 1 or (2 * unplaced > len(model.inputs) and not is_given):
        return model, {}
    order += [OTHER, COMBINED]
    inputs = sorted(model.inputs, key=lambda each: order.index(subjects[each.name]))
    rules = sorted(model.rules, key=lambda each: order.index(subjects[str(each.name)]))
    headings = {}
    for parts in (inputs, rules):
        for subject, names in groupby((str(each.name) for each in parts), key=subjects.__getitem__):
            headings[next(names)] = subject
    places = {each.name: place for place, each in enumerate((*inputs, *model.lets))}
    required = sorted(model.requirements, key=lambda each: places[each.variable])
    return replace(model, inputs=tuple(inputs), rules=tuple(rules), requirements=tuple(required)), headings
