"""Reading text, and writing files whole or not at all."""

import math
import os
import re
import shutil
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fuzzyshell.errors import UsageError

PathLike = str | os.PathLike[str]

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
UTF_8_LETTER = rb"\xc3[\xa0-\xbf]|\xe2\x80"  # an accented letter, a dash or a quote
UTF_16 = (BOM_UTF16_LE, BOM_UTF16_BE)


def shipped(folder: str) -> Path:
    """`grammars` or `rulebases`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def decode(data: bytes, name: str) -> str:
    """Valid UTF-8 wins: by statistics alone, a short file with one `±` looks like Windows-1252."""
    from charset_normalizer import from_bytes

    readings = from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    best = min(
        readings, key=lambda each: (not each.bom, "utf_8" not in each.could_be_from_charset), default=None
    )
    if best is None or "\0" in str(best):
        raise UsageError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    if (
        best.encoding == "cp1252"
        and "utf_8" not in best.could_be_from_charset
        and re.search(UTF_8_LETTER, data)
    ):
        raise UsageError(f"{name} mixes UTF-8 with another encoding. Save all of it as UTF-8.")
    return str(best)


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
