"""Text whose columns are set apart by spaces, as MATLAB, R and NumPy write it."""

import re

from fuzzyshell.tables.headers import is_wordy

_CELL = re.compile(rb'"(?:[^"]|"")*"|[^ \t\r]+')
_COMMENT_MARK = re.compile(rb"\A[#%] +")  # which NumPy puts before the header


def with_row_names(text: str) -> str:
    """The same text with tabs, with a blank header for the row names if R wrote those without one."""
    header, *body = [line.split("\t") for line in text.rstrip("\n").split("\n")]
    names = [row[0] for row in body]
    is_wider = len(body) > 1 and all(len(row) == len(header) + 1 for row in body)
    are_names = len(set(names)) == len(names) and all(x.isdecimal() or x.startswith('"') for x in names)
    return f"\t{text}" if is_wider and are_names and len(header) > 1 and is_wordy(header) else text


def with_tabs(lines: bytes, is_start: bool = True) -> bytes:
    """The same whole lines with one tab between cells. A cell with spaces in it must be in quotes."""
    if is_start:
        lines = _COMMENT_MARK.sub(b"", lines)
    split = _CELL.findall if b'"' in lines else bytes.split
    return b"\n".join([b"\t".join(split(line)) for line in lines.split(b"\n")])
