"""The state of a shell: a rule base, and the answers so far."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from fuzzyshell.decisions import Decision, Outcome
from fuzzyshell.errors import FuzzyshellError, UsageError, named
from fuzzyshell.explaining.explanation import Explainer, Explanation
from fuzzyshell.explaining.outlook import Outlook, Reasoner
from fuzzyshell.files import read_text, write_text
from fuzzyshell.language import write
from fuzzyshell.model import Example, Expectation, Input, Let, Model, Policy, Rule
from fuzzyshell.records import RecordError
from fuzzyshell.rulebase import RuleBase, load
from fuzzyshell.search.points import Given, decoded

Answers = dict[str, Given]

GROUPED = re.compile(r"-?[1-9][0-9]{0,2},[0-9]{3}")
TOLERANCE_DIGITS = 2  # a saved example allows about a hundredth of the range, so that small edits pass
QUOTES = "\"'“”"


class Consultation:
    """One applicant's answers so far, and the rule file that they are for.

    With `asks_all`, every input is asked for, in the order of the file. Otherwise only those that matter are.
    """

    def __init__(
        self, path: str, explainer_for: Callable[[RuleBase], Explainer], asks_all: bool = False
    ) -> None:
        self.path, self._explainer_for = path, explainer_for
        self.asks_all, self.wants_rest = asks_all, False
        self.answers: Answers = {}
        self._load()

    def _load(self) -> None:
        self.explainer = self._explainer_for(load(self.path))
        self._reasoner: Reasoner | None = None
        self._latest: tuple[Answers, Outlook] | None = None

    @property
    def rules(self) -> RuleBase:
        return self.explainer.rulebase

    @property
    def model(self) -> Model:
        return self.rules.model

    @property
    def question(self) -> Input | None:
        """The input to ask for next, or None if the consultation has its result."""
        if not (unanswered := self.unanswered()):
            return None
        return unanswered[0] if self.asks_all or self.wants_rest else self.outlook().question

    def unanswered(self, changes: Collection[str] = ()) -> list[Input]:
        return [each for each in self.model.inputs if not (each.name in self.answers or each.name in changes)]

    def outlook(self, changes: Mapping[str, Given] | None = None) -> Outlook:
        """What the answers so far settle, with these changes to them."""
        answers = {**self.answers, **(changes or {})}
        if self._latest is None or self._latest[0] != answers:
            self._reasoner = self._reasoner or Reasoner(self.rules)
            encoded = self.rules.decide(dict.fromkeys(self.model.position) | answers).encoded
            known = {at: encoded[at] for name, at in self.model.position.items() if name in answers}
            self._latest = answers, Outlook(self._reasoner, known)
        return self._latest[1]

    def grounds(self, policy: Policy) -> Answers:
        """The answers that a policy reads."""
        read = {source for name in self.model.read_by(policy) for source in (name, *self.model.sources(name))}
        return {name: answer for name, answer in self.answers.items() if name in read}

    def restart(self) -> None:
        """Forgets the applicant."""
        self.answers, self.wants_rest = {}, False

    @property
    def names(self) -> list[str]:
        """The names of the variables, conditions, tables, rules and policies."""
        model = self.model
        blocks = [*(each.name for each in model.conditions), *(each.name for each in model.tables)]
        return [*model.variable, *blocks, *(each.name for each in model.logic if each.name)]

    def lets_using(self, variable: Input) -> list[Let]:
        """The `let`s that depend on this input, directly or through others."""
        return [let for let in self.model.lets if variable.name in self.model.sources(let.name)]

    def readers(self, names: Collection[str]) -> list[Rule | Policy]:
        """The policies, and then the rules, that read any of these variables."""
        found = [part for part in self.model.logic if not set(names).isdisjoint(self.model.read_by(part))]
        return sorted(found, key=lambda part: isinstance(part, Rule))

    def answer(self, text: str) -> float | None:
        """Answers the open question. If the answer is clamped to the range, returns what it counts as."""
        variable = self.question
        assert variable is not None
        value = self.answers[variable.name] = self.checked(variable, text)
        if isinstance(value, float | int) and variable.range and variable.outside == "clamp":
            clamped = min(max(value, variable.range[0]), variable.range[1])
            return None if clamped == value else clamped
        return None

    def take_back(self) -> None:
        """Forgets the last answer."""
        if not self.answers:
            raise UsageError("There is no answer to take back.")
        self.answers.popitem()

    def explanation(self, changes: Mapping[str, Given] | None = None) -> Explanation:
        return self.explainer.explain(self._complete(changes or {}))

    def decision(self, changes: Mapping[str, Given] | None = None) -> Decision:
        return self.rules.decide(self._complete(changes or {}))

    def _complete(self, changes: Mapping[str, Given]) -> Answers:
        record = {**self.answers, **changes}
        if unanswered := self.unanswered(changes):
            fix = "" if self.asks_all or self.wants_rest else " Type rest to answer all the other questions."
            raise UsageError(f"That needs every answer, and {unanswered[0].name} has none yet.{fix}")
        return {name: record[name] for name in self.model.position}

    def checked(self, variable: Input, answer: Given) -> Given:
        """The answer in the rule base's own spelling. Raises RecordError with the words of `infer`."""
        if isinstance(answer, str):
            answer = _respelled(variable, unquoted(answer))
        decision = self.rules.decide(dict.fromkeys(self.model.position) | {variable.name: answer})
        value = decision.encoded[self.model.position[variable.name]]
        if value != value and not variable.optional:
            raise RecordError(f"The rules need {variable.name}. Give a value.")
        # Any other error comes from the other inputs, which are all missing here.
        checks = zip(
            self.rules.engine.circuit.checks,
            self.rules.scorer.checks.one(decision.encoded),
            strict=True,
        )
        if any(fails for check, fails in checks if check.subject is variable):
            raise RecordError(
                next(error.message for error in decision.faults if error.field == variable.name)
            )
        return answer if variable.categories and value < 0 else decoded(variable, value)

    def assignments(self, text: str) -> Answers:
        """The checked answers in a text such as `income 52000, record = clean`."""
        names = "|".join(map(re.escape, sorted(self.model.position, key=len, reverse=True)))
        start = rf"(?:^|\s*[,;]\s*|\s+and\s+|\s+(?=\S+\s*=))`?({names})`?(?:\s*=\s*|\s+(?:to\s+)?|$)"
        before, *parts = re.split(start, text.strip(), flags=re.IGNORECASE)
        if before:
            named("input", re.split(r"[\s=]", before)[0], self.rules.inputs)
        if before or not parts or not all(parts[1::2]):
            example = next(iter(self.model.position), "income")
            raise UsageError(
                f"Name an input and its value, as in `{example} = ...`. For no value, write missing."
            )
        if stray := re.search(
            r"([^\s,;=]+)\s*=", " ".join(each for each in parts[1::2] if unquoted(each) == each)
        ):
            named("input", stray[1], self.rules.inputs)
        inputs = [self.input(name) for name in parts[::2]]
        return {each.name: self.checked(each, value) for each, value in zip(inputs, parts[1::2], strict=True)}

    def input(self, name: str) -> Input:
        return self.model.inputs[self.model.position[named("input", name, self.rules.inputs)]]

    def reload(self) -> list[str]:
        """Reads the rule file again, and returns why any answers were dropped. An error changes nothing."""
        self._load()
        earlier = {name.casefold(): answer for name, answer in self.answers.items()}
        self.answers, dropped = {}, []
        for variable in self.model.inputs:
            if variable.name.casefold() in earlier:
                try:
                    self.answers[variable.name] = self.checked(variable, earlier[variable.name.casefold()])
                except RecordError as error:
                    dropped.append(str(error))
        return dropped

    def save_record(self, path: Path) -> None:
        write_text(path, json.dumps(self._complete({}), indent=2, ensure_ascii=False) + "\n")

    def save_example(self, label: str | None) -> str:
        """Adds the answers and their result to the end of the rule file, and gives the block."""
        decision = self.decision()
        if decision.error:
            raise FuzzyshellError(f"An example needs a result. {decision.error}")
        text = read_text(self.path)
        if text != self.rules.text:
            raise UsageError(
                f"{self.path} has changed. Type reload first, and see that the result still stands."
            )
        expected = tuple(self._expectation(name, decision[name]) for name in decision)
        example = Example(label, tuple(self._complete({}).items()), expected)
        block = write(Model((), (), (), examples=(example,)))
        addition = ("\n" if text.endswith("\n") else "\n\n") + block
        text += addition.replace("\n", "\r\n") if "\r\n" in text else addition
        self.rules.with_text(text).save(self.path)
        self.reload()
        return block

    def _expectation(self, name: str, outcome: Outcome) -> Expectation:
        if outcome.band is not None:
            return Expectation(name, "is", outcome.band)
        assert outcome.value is not None
        ends = self.model.output[name].range
        scale = ends[1] - ends[0] if ends else outcome.value
        power = int(f"{scale:e}".partition("e")[2]) - TOLERANCE_DIGITS
        return Expectation(name, "=", round(outcome.value, 1 - power), float(f"1e{power}"))


def unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] in QUOTES and text[-1] in QUOTES else text


def _respelled(variable: Input, answer: str) -> str:
    """A category may have spaces for underscores. A number may be grouped as the question's range is."""
    if variable.range and max(map(abs, variable.range)) >= 1000 and GROUPED.fullmatch(answer):
        return answer.replace(",", "")
    spellings = {name.casefold().replace("_", " "): name for name in variable.categories}
    is_listed = answer.casefold() in map(str.casefold, variable.categories)
    return answer if is_listed else spellings.get(answer.casefold(), answer)
