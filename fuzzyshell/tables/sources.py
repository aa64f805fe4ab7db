"""The bytes of a file or of standard input, unzipped, and readable more than once."""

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
from fuzzyshell.files import UTF_16, PathLike

HEAD_BYTES = 1 << 18
LONGEST_LINE = 64 << 20


class Source:
    def __init__(self, path: PathLike, cleanup: ExitStack) -> None:
        piped = os.fspath(path) == "-"
        self.name = "standard input" if piped else os.fspath(path)
        self.suffix = Path(self.name.lower().removesuffix(".gz")).suffix
        self.path = Path(path)
        self._cleanup = cleanup
        with self.reading():
            if piped:
                self._copy(sys.stdin.buffer)
            elif not self.path.is_file():
                self._copy(cleanup.enter_context(self.path.open("rb")))
            self._look()
            if self.head.startswith(UTF_16):
                self.rewrite("utf-16", newline="")

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, zlib.error, UnicodeError) as error:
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

    def rewrite(self, encoding: str, newline: str | None) -> None:
        """Makes a copy that can be cut at line feeds. Latin-1 leaves every other byte as it is."""
        with self.open() as stream, io.TextIOWrapper(stream, encoding, newline=newline) as text:
            copy = self._scratch()
            with copy.open("w", encoding=encoding.replace("utf-16", "utf-8"), newline="") as out:
                shutil.copyfileobj(text, out)
        self.path = copy
        self._look()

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
