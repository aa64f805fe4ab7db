"""Text whose columns are set apart by spaces, as MATLAB, R and NumPy write it."""

import re

_CELL = re.compile(rb'"(?:[^"]|"")*"|[^ \t\r]+')
_COMMENT_MARK = re.compile(rb"\A[#%] +")  # which NumPy puts before the header


def with_tabs(lines: bytes, is_start: bool = True) -> bytes:
    """The same whole lines with one tab between cells. A cell with spaces in it must be in quotes."""
    if is_start:
        lines = _COMMENT_MARK.sub(b"", lines)
    split = _CELL.findall if b'"' in lines else bytes.split
    return b"\n".join([b"\t".join(split(line)) for line in lines.split(b"\n")])
