"""Reading text, and writing files whole or not at all."""

import os
import shutil
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fuzzyshell.errors import UsageError

PathLike = str | os.PathLike[str]

UTF_16 = (BOM_UTF16_LE, BOM_UTF16_BE)


def shipped(folder: str) -> Path:
    """`grammars` or `rulebases`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def decode(data: bytes, name: str) -> str:
    """UTF-16 by its byte-order mark; otherwise UTF-8, or Windows-1252 for each line that is not that.

    Statistical detection is no use here: it takes a short UTF-8 file with one `±` for Windows-1252.
    """
    with suppress(UnicodeError):
        text = data.decode("utf-16") if data.startswith(UTF_16) else _narrow(data.removeprefix(BOM_UTF8))
        if "\0" not in text:
            return text
        raise UsageError(f"{name} holds NUL characters: it is binary, or unmarked UTF-16. Save it as UTF-8.")
    raise UsageError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")


def _narrow(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeError:
        lines = data.splitlines(keepends=True)
        return "".join(map(_narrow, lines)) if len(lines) > 1 else data.decode("cp1252")


def read_text(path: PathLike) -> str:
    """The file's text with its own line ends."""
    return decode(read_bytes(path), str(path))


def read_bytes(path: PathLike) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a draft to write, which takes the place of `path` only if the block ends well."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{target.name[:40]}.{os.urandom(4).hex()}.part"
    try:
        if Path(path).is_fifo() or Path(path).is_char_device():  # such as /dev/null, which must stay itself
            yield Path(path)
            return
        if target.exists():
            target.open("ab").close()  # fails now for a folder or a read-only file
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(text.encode())
