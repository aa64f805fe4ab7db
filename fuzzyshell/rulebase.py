"""A rule base as programs use it: its text, its model, and the ways to score with it."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from fuzzyshell.decisions import Batch, Decision, Scorer
from fuzzyshell.decisions.scorer import UNPICKLED
from fuzzyshell.errors import UsageError
from fuzzyshell.files import UTF_8, Encoding, PathLike, decoded, read_bytes, write_text
from fuzzyshell.model import Rule
from fuzzyshell.prose import plural
from fuzzyshell.records import Encoded, RecordError, RecordReader, encode
from fuzzyshell.records.scales import refuse_wrong_scales, samples
from fuzzyshell.records.types import DataLike, Record

if TYPE_CHECKING:
    from fuzzyshell.feeds import FeedLike
    from fuzzyshell.feeds.inputs import FedInputs

MOST_THREADS = 4  # by default. More gain little, since memory then limits the speed.


class RuleBase:
    """A rule file, compiled and ready to score. Get one from `load` or `loads`.

    It never changes, so threads can share it. It pickles as its text.

    Attributes:
        text: The text of the rule file.
        name: The path of the file, or "<text>". Messages use it.
        encoding: How the file's text was stored.
        model: What the text declares: inputs, outputs, rules and the rest.
        engine: The model as a graph, which computes the results.
        scorer: The parts of that graph that decisions are read from.
    """

    def __init__(self, text: str, name: str = "<text>", encoding: Encoding = UTF_8) -> None:
        self.text, self.name, self.encoding = text, name, encoding
        self.scorer = Scorer(text, name)
        self.model, self.engine = self.scorer.model, self.scorer.engine
        self._reader = RecordReader(self.model.inputs)

    def __reduce__(self) -> tuple[Callable[..., RuleBase], tuple[str, str, Encoding]]:
        return _unpickled, (self.text, self.name, self.encoding)

    def __repr__(self) -> str:
        sizes = f"{plural(len(self.inputs), 'input')}, {plural(len(self.rules), 'rule')}"
        return f"<RuleBase {self.model.title or self.name}: {sizes}>"

    def _repr_html_(self) -> str:
        from fuzzyshell.decisions.notebook import model_html

        return model_html(self.model, self.name)

    @property
    def sha256(self) -> str:
        """The SHA-256 of the file that `save` writes, which is the very file that it was loaded from."""
        from hashlib import sha256

        return sha256(self.to_bytes()).hexdigest()

    @property
    def inputs(self) -> list[str]:
        """The names of the inputs, in the order of the file."""
        return list(self.model.position)

    @property
    def outputs(self) -> list[str]:
        """The names of the outputs, in the order of the file."""
        return list(self.model.output)

    @property
    def rules(self) -> tuple[Rule, ...]:
        """The rules, in the order of the file."""
        return self.model.rules

    def decide(self, record: Record, feed: FeedLike | None = None) -> Decision:
        """The decision for one record. Unlike `infer`, it does not raise: a refused record has an `error`."""
        reader = self._reader if feed is None else self.fed_by(feed)
        return Decision(self.scorer, reader.read(record), reader.cell, record)

    def infer(self, record: Record, feed: FeedLike | None = None) -> Decision:
        """The decision for one record, which maps the inputs' names to values, as a dict does.

        With a `feed`, or the path of one, the record has the keys that the feed reads.
        Raises RecordError if the record is refused: that is, if no output has a value or a band.
        """
        decision = self.decide(record, feed)
        if decision.is_refused:
            raise RecordError(decision.error or "", [fault.field for fault in decision.faults], decision)
        return decision

    def infer_many(
        self, table: DataLike, threads: int | None = None, *, feed: FeedLike | None = None
    ) -> Batch:
        """The results for every row of a table. A refused row keeps its place, and is listed in `errors`.

        Raises RecordError if a column is absent, or on the wrong scale.

        Args:
            table: The path of a data file, a dict of columns, a list of records, or a pandas, polars or
                Arrow table. To name a sheet, an encoding or the columns, give a `DataFile`.
            threads: How many threads share the rows. By default one for each processor, up to four.
            feed: A feed, or the path of its file, that makes the inputs from the table's columns.
        """
        inputs = self.model.inputs
        if isinstance(table, str | os.PathLike):
            from fuzzyshell.tables.reading import encode_file

            return self.score(encode_file(table, inputs, feed), threads)
        read = partial(encode, table=table)
        encoded = read(inputs) if feed is None else self.fed_by(feed).encode(read)
        refuse_wrong_scales(inputs, [samples(inputs, encoded)])
        return self.score(encoded, threads)

    def fed_by(self, feed: FeedLike) -> FedInputs:
        """The feed, compiled for these rules. Raises RuleBaseError if it does not fit their inputs."""
        from fuzzyshell.feeds import as_feed

        return as_feed(feed).to_rules(self.model.inputs)

    def score(self, encoded: Encoded, threads: int | None = None) -> Batch:
        """The results for rows that have already been read as floats, by `records.encode`."""
        return Batch(self.scorer, encoded, threads or default_threads())

    def with_text(self, text: str) -> RuleBase:
        """An edited copy, with the same name and encoding."""
        return RuleBase(text, self.name, self.encoding)

    def to_bytes(self) -> bytes:
        """Its file: in the encoding that it was loaded in if the text fits that, and otherwise in UTF-8."""
        return self.encoding.encode(self.text)

    def save(self, path: PathLike) -> None:
        """Writes the rule file, whole or not at all."""
        write_text(path, self.text, self.encoding)


RulesLike = RuleBase | PathLike  # a rule base, or the path of its file


def default_threads() -> int:
    """One for each processor that this process may use, up to a limit."""
    processors = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(processors or 1, MOST_THREADS)


def as_rulebase(rules: RulesLike) -> RuleBase:
    """The rule base itself, or the one in the file at this path."""
    if isinstance(rules, RuleBase):
        return rules
    if isinstance(rules, str | os.PathLike):
        return load(rules)
    hint = " Give its .rulebase." if hasattr(rules, "rulebase") else ""
    raise UsageError(f"The rules must be a RuleBase or a path, not a {type(rules).__name__}.{hint}")


@lru_cache(UNPICKLED)
def _unpickled(text: str, name: str, encoding: Encoding) -> RuleBase:
    return RuleBase(text, name, encoding)


def load(path: PathLike, encoding: str | None = None) -> RuleBase:
    """The rule base in a rule file.

    Raises RuleBaseError if the text has errors, and UsageError if the file cannot be read.

    Args:
        path: The path of a .frules file.
        encoding: How its text is stored, if that is not UTF-8, UTF-16 or Windows-1252.
    """
    text, found = decoded(read_bytes(path), str(path), encoding)
    return RuleBase(text, os.fspath(path), found)


def loads(text: str) -> RuleBase:
    """The rule base in the text of a rule file. Raises RuleBaseError if the text has errors."""
    return RuleBase(text)
