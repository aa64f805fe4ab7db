"""Telling the format of a data file from its first bytes."""

import re

from fuzzyshell.errors import UsageError
from fuzzyshell.tables.sources import Source

# They are compiled only for a file that may be one of them, so that scoring one record starts sooner.
_READ = {
    "Excel": rb"PK\x03\x04",
    "old Excel": rb"\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1\x15",
    "Arrow": rb"ARROW1\0",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "SPSS": rb"\$FL[23]@",
    "MATLAB": rb"MATLAB 5\.0 MAT-file",
    "Weka": rb"(?i)(?:\xef\xbb\xbf)?(?:\s|%[^\n]*\n)*+@relation\s",
}
_NOT_READ = {
    rb"MATLAB 7\.3 MAT-file": "a MATLAB 7.3 file. Save it with the option -v7, or with writetable",
    rb"# Created by Octave": "a text file of Octave. Save it with the option -v7, or with csvwrite",
    rb"\x89HDF\r\n": "an HDF5 file. Save its table as CSV or Parquet",
    rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]": "a file of R. Save its table with write.csv",
    rb"SQLite format 3\0": "an SQLite database. Save its table as CSV, or use export --to sql",
    rb"\0\x01\0\0Standard (?:Jet|ACE) DB": "an Access database. Export its table as CSV",
    rb"\x93NUMPY": "a NumPy array. Save it with numpy.savetxt",
    rb"\x80[\x02-\x05][\x8c\x95c}\]]": "a Python pickle. Save its table as CSV or Parquet",
    rb"%PDF-": "a PDF document. Ask for its table as CSV or as a workbook",
    rb"BZh\d1AY|\xfd7zXZ\0|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "a compressed file. Unpack it first",
}


def kind_of(source: Source) -> str | None:
    """The name of its format, or None for plain text. Raises UsageError for a format that is not read."""
    if source.head.lstrip().startswith((b"{", b"[")):
        return None
    for signature, what in _NOT_READ.items():
        if re.match(signature, source.head):
            raise UsageError(f"{source.name} is {what}.")
    kind = next((kind for kind, signature in _READ.items() if re.match(signature, source.head)), None)
    is_old_matlab = source.suffix == ".mat" and b"\0" in source.head[:20]  # version 4 has no signature
    return kind or ("MATLAB" if is_old_matlab else None)
