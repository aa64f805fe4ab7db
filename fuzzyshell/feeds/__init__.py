"""Feeds: lines that make a rule base's inputs from the columns of data with other headers, units or codes.

A feed belongs to the data, not to the rules. It is a small graph in front of theirs, from one float for each
column that it reads to one float for each input. So the rules, their reasons and their file stay as they are.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import lru_cache

from fuzzyshell.feeds.inputs import FedInputs
from fuzzyshell.files import PathLike, decoded, read_bytes
from fuzzyshell.language.column_formulas import ColumnFormula
from fuzzyshell.language.diagnostics import ErrorReport
from fuzzyshell.language.feeds import FeedLine, parse_feed
from fuzzyshell.model import Input, Name, Span
from fuzzyshell.prose import quoted
from fuzzyshell.records.cells import UNLISTED, UNREADABLE, CellReader
from fuzzyshell.records.keys import is_slip, plain_key, spellings

MOST_KEPT = 64  # sets of inputs for which a feed stays compiled
MOST_STEPS = 50  # of names that are made from one another


class Feed:
    """The lines that make inputs, or any other columns, from the columns of the data.

    `Feed(text)` reads the lines themselves, and `Feed.load(path)` a file of them. Both raise RuleBaseError if
    the lines have errors. It never changes, and it pickles as its text.
    """

    def __init__(self, text: str, name: str = "<feed>", lines: Iterable[FeedLine] | None = None) -> None:
        self.text, self.name = text, name
        self.lines: dict[str, list[FeedLine]] = {}  # by the plain key of the name that they make
        report = ErrorReport(text, name)
        for line in parse_feed(text, name) if lines is None else lines:
            earlier = self.lines.setdefault(plain_key(line.name), [])
            if earlier and not earlier[-1].condition:
                message = (
                    f"Line {earlier[-1].span.line} makes {line.name} for every row, and the first line that "
                    "applies is used. Move this one above it, or give it another name."
                )
                report.error("duplicate", message, line.span)
            earlier.append(line)
        steps: dict[str, int] = {}
        for key, own in sorted(self.lines.items(), key=lambda item: item[1][-1].statement):
            steps[key] = 1 + max((steps.get(plain_key(x), 0) for line in own for x in line.reads), default=0)
            if steps[key] > MOST_STEPS:
                raise report.refusal(f"This is made in over {MOST_STEPS} steps, the limit.", own[-1].span)
            _keep_other_values(own)
        if report.errors:
            raise report.failure()
        self._bound = lru_cache(MOST_KEPT)(lambda inputs, _: FedInputs(self, inputs))
        self._latest: tuple[object, FedInputs] | None = None

    @classmethod
    def load(cls, path: PathLike) -> Feed:
        """The feed in a file."""
        return cls(decoded(read_bytes(path), str(path), None)[0], os.fspath(path))

    def __reduce__(self) -> tuple[type[Feed], tuple[str, str]]:
        return Feed, (self.text, self.name)

    def __repr__(self) -> str:
        return f"<Feed {self.name}: {', '.join(self.names)}>"

    @property
    def names(self) -> list[str]:
        """The names of the columns that it makes."""
        return [own[0].name for own in self.lines.values()]

    def reads(self, name: str) -> set[str]:
        """The plain keys of all that a name is made from, however indirectly."""
        found, waiting = set[str](), [plain_key(name)]
        while waiting:
            new = {plain_key(x) for line in self.lines.get(waiting.pop(), ()) for x in line.reads} - found
            found |= new
            waiting += new
        return found

    def to(self, inputs: Sequence[Input]) -> FedInputs:
        """The feed, compiled to make these inputs. One that no line makes is read from the data as usual."""
        if (latest := self._latest) is None or latest[0] is not inputs:  # hashing inputs is slow
            expectations = tuple((each.landmarks, each.reach) for each in inputs)  # which equality leaves out
            latest = self._latest = inputs, self._bound(tuple(inputs), expectations)
        return latest[1]

    def to_rules(self, inputs: Sequence[Input]) -> FedInputs:
        """The same for the inputs of a rule base. Raises RuleBaseError for a line that cannot fit them."""
        fed = self.to(inputs)
        if not fed.is_checked:
            report = ErrorReport(self.text, self.name)
            for message, span in _misfits(self, inputs):
                report.error("feed", message, span)
            if report.errors:
                raise report.failure()
            fed.is_checked = True
        return fed


FeedLike = Feed | PathLike  # a feed, or the path of its file


def as_feed(feed: FeedLike) -> Feed:
    """The feed itself, or the one in the file at this path."""
    return feed if isinstance(feed, Feed) else Feed.load(feed)


def _keep_other_values(lines: list[FeedLine]) -> None:
    """Lines that recode some values of a column under its own name leave its other values as they are."""
    last = lines[-1]
    if last.condition and any(plain_key(x) == plain_key(last.name) for line in lines for x in line.reads):
        same = ColumnFormula(Name(last.name), (Input(last.name),))
        lines.append(FeedLine(last.name, last.span, last.statement, formula=same))


def _misfits(feed: Feed, inputs: Sequence[Input]) -> Iterable[tuple[str, Span]]:
    """A misspelt name must not pass, or the input would silently read a column in the wrong unit."""
    answers = spellings(inputs)
    used = set[str]().union(*answers, *map(feed.reads, feed.lines))
    used -= {key for key in feed.lines if not any(key in keys for keys in answers) and key in feed.reads(key)}
    for variable, keys in zip(inputs, answers, strict=True):
        made = [feed.lines[key] for key in sorted(keys) if key in feed.lines]
        for key in feed.lines.keys() - used if not made else ():
            if any(is_slip(key, each) for each in keys):
                line = feed.lines[key][0]
                yield f"The rules have no input '{line.name}'. Did you mean '{variable.name}'?", line.span
        for other in made[1:]:
            yield f"'{made[0][0].name}' is the same input, {variable.name}. Keep one.", other[0].span
        for line in made[0] if made else ():
            if message := _wrong_type(line, variable, made[0]):
                yield message, line.span


def _wrong_type(line: FeedLine, variable: Input, lines: list[FeedLine]) -> str | None:
    name, reader = variable.name, CellReader(variable)
    if line.word is not None and (value := reader.read(line.word)) in (UNREADABLE, UNLISTED):
        if value == UNREADABLE:
            kind = "a date" if variable.is_date else "yes or no" if variable.yes_no else "a number"
            return f"{name} is {kind}, so it cannot be '{line.word}'."
        given = {reader.read(each.word) for each in lines if each.word is not None}
        spare = [each for at, each in enumerate(variable.categories) if at not in given]
        if meant := [each for each in spare if is_slip(plain_key(line.word), plain_key(each))]:
            return f"{name} has no category '{line.word}'. Did you mean {quoted(meant)}?"
    elif line.formula and not line.copied:
        if line.formula.is_date != variable.is_date:
            return f"{name} is {'a' if variable.is_date else 'no'} date, unlike this formula."
        if variable.categories and not set(reader.numbers.values()) & set(range(len(variable.categories))):
            return f"{name} is a category, not a number. Write lines like 'if ... then {name} is ...'."
    return None
