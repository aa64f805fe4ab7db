"""The bytes of a file or of standard input, unzipped, and readable more than once."""

import codecs
import gzip
import io
import os
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from fuzzyshell.errors import UsageError
from fuzzyshell.files import UTF_8, UTF_16, PathLike, decode, decoded

HEAD_BYTES = 1 << 18
LONGEST_LINE = 64 << 20

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE, *UTF_16)
_NAME_IT = "Or name its encoding, as in --encoding windows-1250."


class Source:
    """A data file or standard input. `head` has its first bytes, and `cleanup` removes any copies."""

    def __init__(self, path: PathLike, cleanup: ExitStack) -> None:
        piped = os.fspath(path) == "-"
        self.name = "standard input" if piped else os.fspath(path)
        self.suffix = suffix_of(self.name)
        self.path = Path(path)
        self.encoding = UTF_8
        self.is_encoding_guessed = False
        self._cleanup = cleanup
        with self.reading():
            if piped:
                self._copy(sys.stdin.buffer)
            elif not self.path.is_file():
                self._copy(cleanup.enter_context(self.path.open("rb")))
            self._look()

    def to_utf8(self, named: str | None) -> None:
        """Finds the `encoding` of a file of text, unless it is named. From now on it reads as UTF-8."""
        mark = next((mark for mark in _MARKS if self.head.startswith(mark)), b"")
        sample = mark if mark or named else self._first_beyond_ascii()
        try:
            self.encoding = decoded(sample, self.name, named).encoding if sample or named else UTF_8
        except UsageError as error:
            raise error if named else UsageError(f"{error} {_NAME_IT}") from None
        if self.encoding.name != UTF_8.name:
            self.is_encoding_guessed = not (mark or named)
            self.rewrite(self.encoding.name, UTF_8.name, newline="")

    def text(self, data: bytes) -> str:
        """Some bytes of the file, after `to_utf8`."""
        try:
            return decode(data, self.name, UTF_8.name)
        except UsageError:
            raise UsageError(
                f"{self.name} is not text in UTF-8 throughout. Save it as UTF-8. {_NAME_IT}"
            ) from None

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise UsageError(
                f"{self.name} is not text in {self.encoding.name} throughout. Save it as UTF-8. {_NAME_IT}"
            ) from None
        except (OSError, EOFError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise UsageError(f"Cannot read {self.name}: {reason}.") from None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.reading(), (gzip.open if self.zipped else open)(self.path, "rb") as stream:
            yield cast(IO[bytes], stream)

    def progress(self, stream: IO[bytes]) -> float:
        return os.lseek(stream.fileno(), 0, os.SEEK_CUR) / max(self.path.stat().st_size, 1)

    def line(self, stream: IO[bytes]) -> bytes:
        line = stream.readline(LONGEST_LINE)
        if len(line) == LONGEST_LINE:
            raise UsageError(f"{self.name} has a line of over {LONGEST_LINE >> 20} MB, which is the limit.")
        return line

    def holds(self, wanted: Callable[[bytes], object]) -> bool:
        """A quick look through the whole file, in pieces that overlap a little."""
        with self.open() as stream:
            piece = b""
            while more := stream.read(HEAD_BYTES):
                if wanted(piece := piece[-32:] + more):
                    return True
        return False

    def unzip(self) -> None:
        if self.zipped:
            with self.open() as stream:
                self._copy(stream)
            self._look()

    def rewrite(self, old: str, new: str, newline: str | None) -> None:
        """Makes a copy in another encoding, or with other line ends."""
        with self.open() as stream, io.TextIOWrapper(stream, old, newline=newline) as text:
            copy = self._scratch()
            with copy.open("w", encoding=new, newline="") as out:
                shutil.copyfileobj(text, out)
        self.path = copy
        self._look()

    def replace(self, write: Callable[[IO[bytes]], object]) -> None:
        """From now on, the file reads as what this function writes."""
        with (copy := self._scratch()).open("wb") as stream:
            write(stream)
        self.path = copy
        self._look()

    def _first_beyond_ascii(self) -> bytes:
        """The first piece of the file that can tell its encoding."""
        with self.open() as stream:
            while piece := whole_characters(stream, HEAD_BYTES):
                if not piece.isascii():
                    return piece
        return b""

    def _look(self) -> None:
        with self.path.open("rb") as stream:
            self.zipped = stream.read(2) == b"\x1f\x8b"
        with self.open() as stream:
            self.head = stream.read(HEAD_BYTES)

    def _copy(self, stream: IO[bytes]) -> None:
        self.path = self._scratch()
        with self.path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)

    def _scratch(self) -> Path:
        from tempfile import TemporaryDirectory

        return Path(self._cleanup.enter_context(TemporaryDirectory(prefix="fuzzyshell-")), "data")


def suffix_of(name: str) -> str:
    """The extension that tells a file's format."""
    return Path(name.lower().removesuffix(".gz")).suffix


def whole_characters(stream: IO[bytes], size: int) -> bytes:
    """At least so many bytes, and never half of a character in UTF-8."""
    data, rest = stream.read(size), bytearray()
    while not (rest or data)[-1:].isascii() and (more := stream.read(1)):
        rest += more
    return data + rest if rest else data
