"""What the shell asks, and what it does with each line."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from rich.text import Text

from fuzzyshell.cli.console import out
from fuzzyshell.cli.options import refuse_to_overwrite
from fuzzyshell.cli.render import explanation as render
from fuzzyshell.cli.render import outlook as early
from fuzzyshell.cli.render.consultation import answers, needs, question, results, working_of
from fuzzyshell.cli.render.explanation import Sections, grid, section
from fuzzyshell.decisions import Decision
from fuzzyshell.errors import UsageError, did_you_mean, named, nearest
from fuzzyshell.explaining.consultation import Consultation, unquoted
from fuzzyshell.explaining.explanation import Explainer
from fuzzyshell.explaining.reasons import worded
from fuzzyshell.model import Input, Policy
from fuzzyshell.prose import plural
from fuzzyshell.records import RecordError
from fuzzyshell.rulebase import RuleBase

COMMANDS = {
    "why": ("[INPUT]", "Which rules need this question. After the last one, the reasons for the result."),
    "how": ("[NAME]", "How the result came about, or one variable or rule."),
    "set": ("INPUT VALUE, ...", "Give or change answers."),
    "whatif": (
        "[INPUT VALUE, ...]",
        "Try other answers, and keep yours. Alone, what would change the decision.",
    ),
    "show": ("", "The answers so far, and the result."),
    "rest": ("", "Ask all the other questions too, for the exact value and the reasons."),
    "back": ("", "Ask the last question again."),
    "new": ("", "Start again with the next applicant."),
    "reload": ("", "Read the rule file again after an edit, and keep the answers."),
    "load": ("RULES", "Use another rule file."),
    "save": ("FILE.json | example [LABEL]", "Write the answers as a record, or add them to the rule file."),
    "help": ("", "This list."),
    "quit": ("", "Leave. So does Ctrl-D."),
}
NOT_KEPT = "With that change, which is not kept"
ALIASES = {"?": "help", "exit": "quit"}
LIKE_A_COMMAND = 0.8  # how alike a refused answer and a command must be for a hint; short words match easily


class Dialogue:
    """The shell's side of a consultation: it asks the questions and prints the answers to commands.

    Each command is a method with its name, which takes the rest of the line.
    """

    def __init__(self, explainer_for: Callable[[RuleBase], Explainer], asks_all: bool) -> None:
        self._explainer_for, self._asks_all = explainer_for, asks_all
        self._announced: list[Policy] = []
        self._refusal: str | None = None
        self.current: Consultation | None = None
        self.is_over = False

    @property
    def consultation(self) -> Consultation:
        if self.current is None:
            raise UsageError("There are no rules yet. Type load and the name of a .frules file.")
        return self.current

    @property
    def question(self) -> Input | None:
        return self.current.question if self.current else None

    def ask(self) -> str:
        """Prints the open question, if any, and gives the prompt."""
        if (variable := self.question) is None:
            return "fuzzyshell> "
        out.print(question(self.consultation, variable))
        return f"{variable.name}> "

    def is_answer(self, line: str) -> bool:
        """A category that is also a command is an answer. A slash before a word makes it a command."""
        if (variable := self.question) is None:
            return False
        word = _split(line)[0]
        is_listed = line.strip().casefold() in map(str.casefold, variable.categories)
        return is_listed or not (word in COMMANDS or line.lstrip().startswith("/"))

    def hear(self, line: str) -> None:
        word, rest = _split(line)
        if self.is_answer(line):
            self._answer(line)
        elif word in COMMANDS:
            if rest and not COMMANDS[word][0] and word != "help":
                raise UsageError(f"{word} takes nothing after it.")
            getattr(self, word)(rest)
        elif word and not word.startswith("#"):
            raise UsageError(f"There is no command '{word}'.{did_you_mean(word, COMMANDS) or ' Type help.'}")

    def _answer(self, line: str) -> None:
        variable = self.question
        assert variable is not None
        try:
            clamped = self.consultation.answer(line)
        except RecordError as error:
            meant = nearest(_split(line)[0], COMMANDS, LIKE_A_COMMAND)
            raise RecordError(f"{error} Did you mean the command {meant}?") if meant else error from None
        if clamped is not None:
            out.print(
                Text(f"That is outside the range, and counts as {worded(variable, clamped)}.", "yellow")
            )
        if self.question is None:
            out.print()
        self._conclude()

    def _conclude(self, before: Decision | None = None) -> None:
        consultation = self.consultation
        if self.question is not None:
            self._announce_refusal()
            self._announce_knock_outs()
        elif consultation.unanswered():
            out.print(Sections(early.conclusion(consultation)))
        else:
            explanation = consultation.explanation()
            others = [name for name in explanation.decision if name != explanation.output.name]
            table = [results(before, explanation.decision)] if before or others else []
            error = [Text(explanation.decision.error, "red")] if explanation.decision.error else []
            out.print(Sections([*table, *render.summary(explanation), *error]))

    def _announce_refusal(self) -> None:
        """Tells at once of answers that break an assumption, also where every question is asked."""
        consultation = self.consultation
        refusal = consultation.outlook().refusal if consultation.model.assumptions else None
        if refusal and refusal != self._refusal:
            out.print(early.refusal(refusal))
        self._refusal = refusal

    def _announce_knock_outs(self) -> None:
        """Tells of a knock-out at once, even though questions are left that it does not settle."""
        consultation = self.consultation
        if not (consultation.asks_all or consultation.wants_rest):
            holding = consultation.outlook().knock_outs
            if new := [policy for policy in holding if policy not in self._announced]:
                out.print(Sections([early.interim(consultation, new)]))
            self._announced = holding

    def _decision(self) -> Decision | None:
        return None if self.consultation.unanswered() else self.consultation.decision()

    # The commands

    def why(self, name: str) -> None:
        consultation = self.consultation
        if variable := consultation.input(name.strip("`")) if name else self.question:
            out.print(Sections(needs(consultation, variable)))
        elif consultation.unanswered():
            out.print(Sections(early.grounds(consultation)))
        elif (explanation := consultation.explanation()).reference is None:
            raise RecordError(explanation.decision.error or " ".join(explanation.notes))
        else:
            notes = [Text(note, "yellow") for note in explanation.notes]
            reasons = [render.reasons(explanation)] if explanation.explainer.ranker.is_directed else []
            out.print(Sections([*reasons, *render.comparison(explanation), *notes]))

    def how(self, name: str) -> None:
        consultation, explanation = self.consultation, self.consultation.explanation()
        if name:
            name = named("name", name.strip("`"), consultation.names)
            out.print(Sections(working_of(consultation, explanation, name)))
        else:
            out.print(Sections(render.working(explanation)))

    def set(self, text: str) -> None:
        before = self._decision()
        self.consultation.answers |= self.consultation.assignments(text)
        self._conclude(before)

    def whatif(self, text: str) -> None:
        consultation = self.consultation
        if not text:
            explanation = consultation.explanation()
            if explanation.outcome.band is None:
                raise UsageError(f"{explanation.output.title} has no band here. Try whatif INPUT VALUE.")
            out.print(Sections([render.remedies(explanation)]))
            return
        changes = consultation.assignments(text)
        if consultation.unanswered(changes):
            out.print(Sections([section(NOT_KEPT, *early.supposing(consultation.outlook(changes)))]))
            return
        after = consultation.explanation(changes).decision
        held = dict.fromkeys(policy for outcome in after.values() for policy in outcome.policies)
        remarks = [Text(f"Policy: {policy}", "red") for policy in held]
        remarks += [Text(after.error, "red")] if after.error else []
        table = results(self._decision(), after)
        out.print(Sections([section(NOT_KEPT, table, *remarks)]))

    def show(self, _: str) -> None:
        out.print(Sections([answers(self.consultation)]))
        self._conclude()

    def rest(self, _: str) -> None:
        if not self.consultation.unanswered():
            raise UsageError("Every question has its answer.")
        self.consultation.wants_rest = True

    def back(self, _: str) -> None:
        self.consultation.take_back()
        self._conclude()

    def new(self, _: str) -> None:
        self.consultation.restart()
        self._conclude()

    def reload(self, _: str) -> None:
        before = self._decision()
        dropped = self.consultation.reload()
        out.print(f"Reloaded {self.consultation.path}: {plural(len(self.consultation.model.rules), 'rule')}.")
        for reason in dropped:
            out.print(Text(f"An answer no longer fits. {reason}", "yellow"))
        self._conclude(before)

    def load(self, path: str) -> None:
        if not path:
            raise UsageError("Name the file, as in `load rulebases/personal_loan.frules`.")
        self.open(os.path.expanduser(unquoted(path)))

    def open(self, path: str) -> None:
        self.current = Consultation(path, self._explainer_for, self._asks_all)
        model = self.current.model
        most = "" if self._asks_all else "At most "
        size = f"{most}{plural(len(model.inputs), 'question')}, {plural(len(model.rules), 'rule')}"
        out.print(
            Text.assemble((model.title or path, "bold"), f"  {size}. Type why, back or help at any time.\n")
        )
        self._conclude()

    def save(self, text: str) -> None:
        consultation, (word, rest) = self.consultation, _split(text)
        if word == "example":
            out.print(consultation.save_example(unquoted(rest) or None), soft_wrap=True)
            out.print(f"Added to {consultation.path}.")
            return
        is_replacing = word == "over" and bool(rest)
        path = Path(os.path.expanduser(unquoted(rest if is_replacing else text)))
        if path.suffix.lower() != ".json":
            raise UsageError(
                'Type `save NAME.json` for a record, or `save example "Label"` for the rule file.'
            )
        refuse_to_overwrite(path, consultation.path)
        if os.path.lexists(path) and not is_replacing:
            raise UsageError(f"{path} exists. To replace it, type `save over {text}`.")
        consultation.save_record(path)
        out.print(f"Saved {path}.")

    def help(self, _: str) -> None:
        rows = [
            (Text.assemble((name, "bold"), f" {takes}"), what) for name, (takes, what) in COMMANDS.items()
        ]
        out.print(Sections([section("Commands", grid("ll", rows))]))

    def quit(self, _: str) -> None:
        self.is_over = True


def _split(line: str) -> tuple[str, str]:
    word, rest = [*line.split(maxsplit=1), "", ""][:2]
    word = word.casefold().removeprefix("/")
    return ALIASES.get(word, word), rest.strip()
