"""Turning what users bring into one float per input.

NaN is missing. A category is its index in `Input.categories`, or -1 when it is not listed. A date is
its number of days since 1970. A cell that cannot be read is +inf, and `complaint` says why.
Ranges and refusals are left to the engine.
"""

from fuzzyshell.records.cells import CellReader, complaint
from fuzzyshell.records.columns import Encoded, encode
from fuzzyshell.records.forks import may_lack_threads
from fuzzyshell.records.keys import RecordError, find_columns
from fuzzyshell.records.reader import RecordReader

__all__ = [
    "CellReader",
    "Encoded",
    "RecordError",
    "RecordReader",
    "complaint",
    "encode",
    "find_columns",
    "may_lack_threads",
]
