"""Reading text, and writing files whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fuzzyshell.errors import UsageError

PathLike = str | os.PathLike[str]


def shipped(folder: str) -> Path:
    """`grammars` or `rulebases`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def decode(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # Unrestricted, it takes short Windows-1252 files for other code pages.
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if match is None:
        raise UsageError(f"{name} is not a text file. Save it as UTF-8.")
    return str(match)


def read_text(path: PathLike) -> str:
    """The file's text with its own line ends."""
    try:
        return decode(Path(path).read_bytes(), str(path))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a draft to write, which takes the place of `path` only if the block ends well."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.part")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        if draft.exists():
            draft.unlink()


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(text.encode())
