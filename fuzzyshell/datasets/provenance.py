"""Which rows a file was fitted on, so that they are never presented as a test.

Each fit leaves a record in a `# fitted-rows:` comment. It holds no value from the data. It has a sketch of
the training rows, and the split by which the test rows can be found again.
"""

from __future__ import annotations

import base64
import json
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.hashing import RowHashes
from fuzzyshell.datasets.sketches import MATERIAL_OVERLAP, RowSketch, Status, size_in_bytes
from fuzzyshell.datasets.splits import Split, split_by_hash
from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.graph.primitives import Array
from fuzzyshell.prose import listed, plural
from fuzzyshell.records.types import ColumnLike

MARK = "# fitted-rows:"
EXPLANATION = "# Keep the next comment. It lets fuzzyshell tell the training rows from test rows."
CONTINUED = "#   "  # starts each further line of a record
TUNED = "# Tuned by fuzzyshell learn"
WIDTH = 108
SUSPECT_GROUP = 0.05  # a p-value; low enough to keep most groups, high enough that one matching row counts
USED_TEST = (
    "The file was fitted on some of the test rows before, so their figures are not a test. "
    "Start from the unfitted file, or choose other rows."
)

_RECORD = re.compile(rf"(?m)^(?:{EXPLANATION}\s*\n)?[ \t]*{MARK}(.*(?:\n[ \t]*{CONTINUED}.*)*)\n?")


class Record(NamedTuple):
    """What a file keeps about one fit. Without a sketch, only the name of its `data` is known, if that."""

    columns: tuple[str, ...] = ()  # that were hashed for the sketch
    sketch: RowSketch | None = None
    split: Split | None = None
    data: str | None = None
    method: str | None = None  # of `induce`; None for a fit by `learn`


@dataclass(frozen=True, eq=False)
class Overlap:
    """Whether a file was fitted on some of the rows at hand.

    `unseen` is true for those of them that no fit used, and `split` is what found them.
    """

    status: Status
    unseen: Array
    doubt: str = ""  # why the status is unknown
    split: Split | None = None

    @property
    def notes(self) -> list[str]:
        """The warning, if any, for figures that were measured on all the rows."""
        if self.status == "fitted":
            return ["The file was fitted on rows of this data, so the figures on all rows are not a test."]
        if self.status == "unknown":
            return [
                f"The file was fitted to data, and {self.doubt}. "
                "The figures are a test only if these rows are new to it."
            ]
        return []


def overlap(text: str, data: Data, cases: Cases) -> Overlap:
    """Compares the rows with every fit that the file's text records."""
    hashes, unseen = RowHashes(data, cases.rows), np.ones(len(cases), bool)
    status: Status = "fresh"
    doubt, split = "", None
    for record in records(text):
        found, reason = _status(record, data, hashes)
        if found == "fresh":
            continue
        if status != "fitted":
            status, doubt = found, doubt or reason
        unseen &= _held_out(record, hashes, cases)
        split = record.split
    return Overlap(status, unseen, doubt, split)


def _status(record: Record, data: Data, hashes: RowHashes) -> tuple[Status, str]:
    """The status of the rows for one fit, and the reason to give if it is unknown."""
    if not record.sketch:
        has_same_name = bool(data.name) and record.data == data.name
        return "fitted" if has_same_name else "unknown", "it does not record which rows"
    try:
        status = record.sketch.status(hashes.of_rows(record.columns))
    except FuzzyshellError:
        return "unknown", f"without the columns {listed(record.columns)} its rows cannot be recognised"
    if record.sketch.alike >= MATERIAL_OVERLAP / 2:
        return status, "its rows are too much alike to be recognised"
    return status, "its record cannot rule out that some of these rows were used"


def _held_out(record: Record, hashes: RowHashes, cases: Cases) -> Array:
    """The rows that the fit's split sets apart. If the data was edited since, it may pick training rows."""
    sketch, split, nothing = record.sketch, record.split, np.zeros(len(cases), bool)
    if not sketch or not split:
        return nothing
    try:
        held, keys = split.test_rows(hashes, cases.target), hashes.of_rows(record.columns)
        if split.with_checksum(hashes, cases.target, held) == split:
            return held  # the very rows that were the test
    except FuzzyshellError:
        return nothing
    status = sketch.status(keys[held])
    if split.by == "count" or status == "fitted":
        return nothing
    if split.by == "content" and set(split.columns) <= set(record.columns):
        return held  # a row that equals a training row has its hash, and so is not among these
    # Groups may have been renamed, or other columns edited. A sample cannot find each such row, so it must
    # rule out that there are many.
    if status != "fresh" and not sketch.is_complete:
        return nothing
    return held & ~_in_matching_group(sketch, keys, split.keys(hashes, cases.target))


def _in_matching_group(sketch: RowSketch, keys: Array, groups: Array) -> Array:
    """True for the rows of groups that match the sketch more often than chance explains."""
    from scipy.special import bdtrc

    members = np.unique(groups, return_inverse=True)[1]
    sampled = np.bincount(members, sketch.is_sampled(keys)).astype(int)
    matched = np.bincount(members, sketch.matches(keys)).astype(int)
    return (bdtrc(matched - 1, sampled, sketch.false_positive_rate) < SUSPECT_GROUP)[members]


class Division(NamedTuple):
    """Which rows are the test, how to find them again, and what to say about it."""

    is_test: Array
    split: Split | None = None
    notes: Sequence[str] = ()


def divided(
    earlier: Overlap,
    hashes: RowHashes,
    cases: Cases,
    columns: Sequence[str],
    group: ColumnLike | None,
    holdout: float,
    seed: int,
) -> Division:
    """The test rows for a file that may have been fitted before: only rows that no fit has used."""
    nothing = np.zeros(len(cases), bool)
    if not holdout:
        return Division(nothing)
    if earlier.status != "fresh" and (is_test := _whole_groups(earlier.unseen, cases.groups)).any():
        split = None
        if earlier.split and np.array_equal(is_test, earlier.split.test_rows(hashes, cases.target)):
            split = earlier.split.with_checksum(hashes, cases.target, is_test)
        verb = "was" if earlier.status == "fitted" else "may have been"
        note = (
            f"The file {verb} fitted on rows of this data before. So the test is "
            f"{plural(int(is_test.sum()), 'row')} that it was not fitted on, "
            "whatever --holdout and --seed say."
        )
        return Division(is_test, split, [note])
    if earlier.status == "fitted":
        note = (
            "The file was fitted on rows of this data before, and no unseen rows can be set apart, so these "
            "figures are not a test. To test it, evaluate it on new rows, or start from the unfitted file."
        )
        return Division(nothing, None, [note])
    return Division(*split_by_hash(hashes, cases, columns, group, holdout, seed), earlier.notes)


def divided_as_given(text: str, data: Data, cases: Cases, is_test: Array) -> Division:
    """The user's own test rows. They are no test if an earlier fit has used them."""
    earlier = overlap(text, data, cases[is_test])
    if earlier.status == "fitted" and not earlier.unseen.all():
        return Division(is_test, None, [USED_TEST])
    return Division(is_test, None, [] if earlier.unseen.all() else earlier.notes)


def _whole_groups(unseen: Array, groups: Array | None) -> Array:
    """The unseen rows whose groups are wholly unseen; none if that is under half of them, or every row."""
    whole = unseen if groups is None else unseen & ~np.isin(groups, groups[~unseen])
    return whole if 2 * whole.sum() >= unseen.sum() and not whole.all() else np.zeros(len(unseen), bool)


def record_of(
    hashes: RowHashes, columns: Sequence[str], division: Division, method: str | None = None
) -> Record:
    """The record of a fit on all but the division's test rows, which are known by these columns."""
    sketch = RowSketch.of(hashes.of_rows(columns)[~division.is_test])
    return Record(tuple(columns), sketch, division.split, method=method)


def records(text: str) -> list[Record]:
    """The fits that a rule file records, the earliest first."""
    if comments := _RECORD.findall(text):
        return [_parsed(comment) for comment in comments]
    return _records_of_first_release(text)


def induction_method(text: str) -> str | None:
    """The method by which `induce` wrote the file, or None if it was written by hand."""
    return next((record.method for record in records(text) if record.method), None)


def _records_of_first_release(text: str) -> list[Record]:
    """The only reader of a comment meant for people: files of the first release have nothing else."""
    sentence = (
        r"(?m)^# (?:Tuned by fuzzyshell learn on|Induced from) [\d,]+ rows"
        r"(?:_of_(.+?)(?=_(?:for|by)\s|\. T))?(?:_by_the_(\w+)_method)?"
    ).replace("_", r"[\s#]+")  # `induce` wrapped its sentence
    return [Record(data=data or None, method=method or None) for data, method in re.findall(sentence, text)]


def with_records(text: str, fits: Sequence[Record], summary: str = "") -> str:
    """The text with these records and this summary in place of any others.

    They end the file, so that no line changes its number.
    """
    newline = "\r\n" if "\r\n" in text else "\n"
    body = _RECORD.sub("", re.sub(rf"(?m)^{TUNED}[^\n]*\n?\Z", "", text))
    if body and not body.endswith("\n"):
        body += newline
    lines = [line for each in dict.fromkeys(fits) for line in (EXPLANATION, *_written(each))]
    if summary:
        lines.append(f"{TUNED} {' '.join(summary.split())}")
    return body + "".join(line + newline for line in lines)


def _written(record: Record) -> list[str]:
    """The lines of a record: JSON, broken between its items, and then the sketch in base64."""
    fields: dict[str, Any] = {"data": record.data}
    if sketch := record.sketch:
        fields = {"rows": sketch.rows, "alike": sketch.alike, "columns": record.columns}
    if record.method:
        fields["method"] = record.method
    if split := record.split:
        fields["test"] = {name: value for name, value in split._asdict().items() if value is not None}
        if split.columns == record.columns:
            del fields["test"]["columns"]
    lines = [MARK]
    for item in json.dumps(fields, separators=(",\n", ": ")).split("\n"):
        if len(lines[-1]) + len(item) < WIDTH:
            lines[-1] += f" {item}"
        else:
            lines.append(CONTINUED + item)
    bits = base64.b64encode(sketch.bits).decode() if sketch else ""
    return lines + [CONTINUED + part for part in textwrap.wrap(bits, WIDTH - len(CONTINUED))]


def _parsed(comment: str) -> Record:
    """The record in a comment. One that was damaged by hand still shows that there was a fit."""
    text = re.sub(rf"\r?\n[ \t]*{CONTINUED}", " ", comment).strip()
    try:
        fields, end = json.JSONDecoder().raw_decode(text)
        method = str(fields["method"]) if "method" in fields else None
        if "rows" not in fields:
            return Record(data=fields["data"] and str(fields["data"]), method=method)
        columns = tuple(map(str, fields["columns"]))
        split = _parsed_split(fields["test"], columns) if "test" in fields else None
        return Record(columns, _parsed_sketch(fields, text[end:]), split, method=method)
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
        return Record()


def _parsed_sketch(fields: dict[str, Any], encoded: str) -> RowSketch:
    rows, alike = int(fields["rows"]), float(fields["alike"])
    bits = base64.b64decode("".join(encoded.split()), validate=True)
    if not 0 < rows < 2**63 or not 0 <= alike <= 1 or len(bits) != size_in_bytes(rows):
        raise ValueError("The sketch is damaged.")
    return RowSketch(rows, alike, bits)


def _parsed_split(fields: dict[str, Any], columns: tuple[str, ...]) -> Split:
    by = fields["by"]
    if by not in ("group", "content", "count"):
        raise ValueError("The split is damaged.")
    return Split(
        by,
        tuple(map(str, fields.get("columns", columns))),
        group=str(fields["group"]) if by == "group" else None,
        salt=int(fields["salt"]),
        below=float(fields["below"]),
        checksum=int(fields["checksum"]),
    )
