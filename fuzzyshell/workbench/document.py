"""The rule file being edited."""

from __future__ import annotations

import os
import re
import time
from collections import Counter
from difflib import SequenceMatcher
from itertools import count
from pathlib import Path
from typing import NamedTuple

from fuzzyshell.errors import FuzzyshellError, UsageError
from fuzzyshell.files import PathLike, decoded, read_bytes, replacing
from fuzzyshell.language import RuleBaseError, parse
from fuzzyshell.model import Input

MOST_EARLIER = 30

_LINE_END = re.compile(r"\r\n?|\n")
_STATEMENT = re.compile(r"^[ \t]*[^#\s]", re.MULTILINE)


class ChangedOnDiskError(FuzzyshellError):
    """The error for a save that would overwrite what another program wrote."""


class Version:
    """The file's bytes at one time. `text` has line feeds alone, as the editor does."""

    def __init__(self, data: bytes, name: str) -> None:
        written, self.encoding = decoded(data, name)
        self.data, self.text, self._ends = data, _LINE_END.sub("\n", written), _LINE_END.findall(written)

    def encode(self, text: str) -> bytes:
        """In the file's encoding. A line keeps its own end, and a new one gets the commonest."""
        if text == self.text:
            return self.data
        *lines, last = text.split("\n")
        counts = Counter(self._ends or "\n")
        ends = [counts.most_common(1)[0][0]] * len(lines)
        if len(counts) > 1 and "\r" not in counts:  # a lone CR could pair up with the next line's LF
            matcher = SequenceMatcher(None, self.text.split("\n")[:-1], lines)
            for old, new, size in matcher.get_matching_blocks():
                ends[new : new + size] = self._ends[old : old + size]
        written = "".join(map(str.__add__, lines, ends)) + last
        return self.encoding.encode(written)


class EarlierText(NamedTuple):
    """A text that was replaced by something other than typing."""

    title: str
    text: str


class Document:
    """The rule file being edited: its text in the editor, and the version on which that builds.

    The file need not exist. `versions` are all that the text has built on, since an undo can go back to one.
    """

    def __init__(self, path: PathLike) -> None:
        self.path, self.name, self.is_new = Path(path), Path(path).name, not os.path.lexists(path)
        if self.is_new and not self.path.parent.is_dir():
            raise UsageError(f"Cannot create {path}: there is no folder {self.path.parent}.")
        self.saved = Version(b"" if self.is_new else read_bytes(path), str(path))
        self.text, self.versions, self.earlier = self.saved.text, list[Version](), list[EarlierText]()

    @property
    def is_unsaved(self) -> bool:
        return self.text != self.saved.text or (bool(self.text) and not os.path.exists(self.path))

    @property
    def is_blank(self) -> bool:
        """Whether the text has nothing but comments."""
        return not _STATEMENT.search(self.text)

    @property
    def state(self) -> str:
        """Whether the text is in the file, in a few words."""
        if not os.path.exists(self.path):
            return "Not saved yet" if self.is_new else "The file is gone"
        return "Unsaved changes" if self.is_unsaved else "Saved"

    @property
    def inputs(self) -> tuple[Input, ...]:
        """The inputs that the text declares, or none if it has errors."""
        try:
            return parse(self.text).inputs
        except RuleBaseError:
            return ()

    def newer(self) -> Version | None:
        """What is on disk, if another program has changed it. A file that is gone has nothing to lose."""
        data = read_bytes(self.path) if os.path.exists(self.path) else self.saved.data
        return None if data == self.saved.data else Version(data, self.name)

    def save(self) -> None:
        version = Version(self.saved.encode(self.text), self.name)
        with replacing(self.path) as draft:
            draft.write_bytes(version.data)
            if self.newer():  # asked last, to leave another program the least time to slip in
                raise ChangedOnDiskError(f"{self.name} has changed on disk, so nothing was saved.")
        self.saved, self.is_new = version, False

    def number_of(self, version: Version) -> int:
        """Its place in `versions`, by which the editor knows it."""
        if version not in self.versions:
            self.versions.append(version)
        return self.versions.index(version)

    def keep(self, title: str, text: str) -> None:
        """Puts a text first among the `earlier` ones."""
        if text.strip():
            others = [each for each in self.earlier if each.text != text]
            self.earlier = [EarlierText(f"{time.strftime('%H:%M')} {title}", text), *others][:MOST_EARLIER]


def unused_name() -> str:
    """For a new file in the working folder."""
    names = (f"rules-{number}.frules" if number > 1 else "rules.frules" for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
