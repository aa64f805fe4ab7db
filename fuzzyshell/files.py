"""Reading text, and writing files whole or not at all."""

import codecs
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from fuzzyshell.errors import UsageError

PathLike = str | os.PathLike[str]

UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
BYTE_ORDER_MARK = "\ufeff"


class Encoding(NamedTuple):
    """How text is stored: the name of Python's codec, and whether a byte-order mark comes first."""

    name: str = "utf-8"
    has_mark: bool = False

    def encode(self, text: str) -> bytes:
        """A whole file in this encoding, or in UTF-8 if the text holds a character that this one lacks."""
        try:
            return (BYTE_ORDER_MARK + text if self.has_mark else text).encode(self.name)
        except UnicodeEncodeError:
            return text.encode()


UTF_8 = Encoding()


class Decoded(NamedTuple):
    """Text without its byte-order mark. `encoding.encode(text)` gives back the bytes that it came from."""

    text: str
    encoding: Encoding


def shipped(folder: str) -> Path:
    """`grammars` or `rulebases`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def decoded(data: bytes, name: str, encoding: str | None = None, *, cyrillic: bool = False) -> Decoded:
    """The text in `data`, and how it was stored. `name` is for messages.

    Unless `encoding` names it, it is the first of UTF-8, UTF-16, Windows-1252 and Latin-1 that the bytes fit.
    With `cyrillic`, the letters decide between Windows-1252 and Windows-1251. That suits a file of names
    alone, such as a .fis file, and not one with amounts: it takes a `€` beside a digit for a Cyrillic letter.
    """
    codec = _codec(encoding or _detected(data, name, cyrillic), data)
    try:
        text = data.decode(codec)
    except UnicodeError:
        raise UsageError(f"{name} is not text in {encoding}. Check the name of its encoding.") from None
    if "\0" in text:
        raise _not_text(name, encoding)
    return Decoded(text.removeprefix(BYTE_ORDER_MARK), Encoding(codec, text.startswith(BYTE_ORDER_MARK)))


def _detected(data: bytes, name: str, cyrillic: bool) -> str:
    # This comes first, since by statistics a short UTF-8 file with a `£` in it looks like Windows-1251.
    with suppress(UnicodeDecodeError):
        data.decode()
        return "utf_8"
    from charset_normalizer import from_bytes

    # Latin-1 fits any bytes, so that a name in an encoding which is not known is still written back whole.
    readings = from_bytes(
        data,
        cp_isolation=["utf_16", "cp1252", "cp1251" if cyrillic else "latin_1"],
        steps=1,
        chunk_size=len(data) if cyrillic else 0,  # the sample for statistics, which only Cyrillic needs
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    if not readings:
        raise _not_text(name, None)
    return readings[0].encoding  # the likeliest


def _not_text(name: str, encoding: str | None) -> UsageError:
    return UsageError(
        f"{name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Save it as UTF-8."
    )


def _codec(encoding: str, data: bytes) -> str:
    """Python's codec for `encoding`, in the form that neither drops a byte-order mark nor adds one."""
    try:
        "".encode(encoding)  # unlike `lookup`, this refuses codecs that are not for text, such as `hex`
    except (LookupError, ValueError):
        raise UsageError(
            f"There is no encoding '{encoding}'. Some common ones are utf-8, utf-16, windows-1252 "
            "(Western Europe), windows-1250 (Central Europe) and windows-1251 (Cyrillic)."
        ) from None
    codec = codecs.lookup(encoding).name
    if codec in ("utf-16", "utf-32"):
        is_big_endian = data.startswith(BYTE_ORDER_MARK.encode(f"{codec}-be"))
        return f"{codec}-be" if is_big_endian else f"{codec}-le"
    return codec.removesuffix("-sig")


def decode(data: bytes, name: str, encoding: str | None = None, *, cyrillic: bool = False) -> str:
    """The text alone, as `decoded` reads it."""
    return decoded(data, name, encoding, cyrillic=cyrillic).text


def read_text(path: PathLike, encoding: str | None = None, *, cyrillic: bool = False) -> str:
    """The file's text with its own line ends."""
    return decode(read_bytes(path), str(path), encoding, cyrillic=cyrillic)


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


def write_text(path: PathLike, text: str, encoding: Encoding = UTF_8) -> None:
    with replacing(path) as draft:
        draft.write_bytes(encoding.encode(text))
