"""A data dictionary: a table that says what each column of the data means."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.datasets.identifiers import words_of
from fuzzyshell.prose import listing
from fuzzyshell.records.cells import BLANKS, fold
from fuzzyshell.records.keys import plain_key
from fuzzyshell.records.types import DataLike

LONGEST_LABEL = 70  # characters; a longer description is written as a comment

DictionaryLike = DataLike | Mapping[str, str]

_ROLES = {
    "label": {"label", "title", "caption"},
    "description": {"description", "meaning", "definition", "explanation"},
    "unit": {"unit", "units"},
    "subject": {"subject", "topic", "group", "section"},
}


@dataclass(frozen=True)
class ColumnEntry:
    """What the dictionary says about one column. Any part may be empty."""

    label: str = ""
    description: str = ""  # where it says more than the label
    unit: str = ""
    subject: str = ""


def read_dictionary(source: DictionaryLike, headers: Sequence[Any]) -> dict[Any, ColumnEntry]:
    """The entries by the data's headers. The source is a table, its path, or a mapping of names to labels."""
    table = _columns(source)
    by_key = {plain_key(header): header for header in headers}
    # The column of names is the one in which the most headers stand, whatever it is called.
    key = max(table, key=lambda title: sum(plain_key(cell) in by_key for cell in table[title]), default=None)
    if key is None or not any(plain_key(cell) in by_key for cell in table[key]):
        raise DataError(
            "The dictionary names none of the data's columns. Give it a row for each column, such as "
            f"{listing(headers, most=3)}, under the headers 'column' and 'label'."
        )
    others = [title for title in table if title != key]
    titles = {
        role: title for role, words in _ROLES.items() for title in others[::-1] if words & {*words_of(title)}
    }
    if not titles.keys() & {"label", "description"}:
        unnamed = [title for title in others if title not in titles.values()]
        if not unnamed and not titles:
            raise DataError("The dictionary has only the columns' names. Add a column 'label' beside them.")
        if unnamed:
            titles["description"] = max(unnamed, key=lambda title: sum(map(len, table[title])))
    entries = {}
    if plain_key(key) in by_key and (first := titles.get("description")):  # it has no header of its own
        entries[by_key[plain_key(key)]] = _entry(description=str(first))
    for row, name in enumerate(table[key]):
        if plain_key(name) in by_key:
            entries[by_key[plain_key(name)]] = _entry(**{role: table[at][row] for role, at in titles.items()})
    return entries


def _columns(source: DictionaryLike) -> dict[Any, list[str]]:
    if isinstance(source, Mapping) and all(isinstance(label, str) for label in source.values()):
        source = {"column": list(source), "label": list(source.values())}
    data = Data(source)
    if isinstance(source, str | os.PathLike) and os.fspath(source).endswith(".json") and data.size == 1:
        return _columns({header: str(data.cells(header)[0]) for header in data.headers})
    return {
        title: [
            "" if fold(str(cell)) in BLANKS else " ".join(str(cell).split()) for cell in data.cells(title)
        ]
        for title in data.headers
    }


def _entry(label: str = "", description: str = "", unit: str = "", subject: str = "") -> ColumnEntry:
    """Without a label, the description's first sentence serves if it is short."""
    sentence = re.split(r"(?<=[a-z)]{2})[.;] ", description)[0].rstrip(".")
    label = label or (sentence if len(sentence) <= LONGEST_LABEL else "")
    return ColumnEntry(
        label[:1].upper() + label[1:], "" if description.rstrip(".") == label else description, unit, subject
    )
