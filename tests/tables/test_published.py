"""Data as it is published reads as the same table does from a clean CSV file."""

import numpy as np
import polars as pl
import pytest
from scipy.io import savemat

from fuzzyshell import DataFile, RecordError, UsageError, loads
from fuzzyshell.datasets.data import Data

RULES = loads("input debt\ninput income\noutput y\nalways y += 1000 * debt + income\n")
ROWS = [(0.43, 52.0), (0.2, 31.5), (0.75, 18.0), (0.1, 99.0), (0.3, 40.0)]
TABLE = pl.DataFrame(ROWS, ["debt", "income"], orient="row")


def lines(form):
    return "".join(form.format(*row) + "\n" for row in ROWS)


def assert_read(file):
    assert RULES.infer_many(file)["y"].value.tolist() == pytest.approx([1000 * a + b for a, b in ROWS], 1e-12)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("debt income\n" + lines("{} {}"), ()),
        ("# debt income\n" + lines("{:.18e} {:.18e}"), ()),
        ('"debt" "income"\r\n' + lines("  {}\t  {} \r"), ()),
        (lines("   {:.7e}   {:.7e}"), "debt,income"),
        ('"debt" "income"\n' + "".join(f'"r{at}" {a} {b}\n' for at, (a, b) in enumerate(ROWS)), ()),
        ("debt income\n" + "".join(f"{at + 1} {a} {b}\n" for at, (a, b) in enumerate(ROWS)), ()),
        (lines("{},{}"), "debt, income"),
        ("A,B\n" + lines("{},{}"), ["debt", "income"]),
        ("income,debt\n" + lines("{1},{0}"), "debt,income"),
        (
            "% A note\n@relation r\n@attribute debt real\n@attribute 'income' real\n@data\n" + lines("{},{}"),
            (),
        ),
    ],
)
def test_text(text, names, tmp_path):
    (path := tmp_path / "data").write_bytes(text.encode())
    assert_read(DataFile(path, names=names))


@pytest.mark.parametrize(
    ("names", "message"),
    [((), "is data, not a header"), ("a,b,c", "has 2 columns, but --names gives 3"), ("a,A", "of its own")],
)
def test_a_table_without_a_header_needs_a_name_for_each_column(names, message, tmp_path):
    (path := tmp_path / "data.csv").write_text(lines("{},{}"))
    with pytest.raises(UsageError, match=message):
        Data(DataFile(path, names=names))


@pytest.mark.parametrize(
    "footer", ["Total,240.5\n", "\nSource: our own books\nNote: in thousands, rounded\n"]
)
def test_notes_and_totals_are_left_out_and_counted(footer, tmp_path):
    (path := tmp_path / "data.csv").write_text("debt,income\n" + lines("{},{}") + footer)
    notes, count = [], len(footer.strip().splitlines())
    assert_read(DataFile(path, on_note=notes.append))
    assert len(notes) == 1 and f"Left out {count} row" in notes[0]
    assert sum(Data(path).left_out.values()) == count


@pytest.mark.parametrize(
    ("end", "records"),
    [
        ("Total,1.78,240.5\nAverage,0.356,48.1\n", 0),
        ("Mean,0.356,48.1\nTotal,1.78,240.5\nSource: our books\n", 0),
        ("Total (5 firms),1.78,240.5\n", 0),
        ("All,1.78,240.5\n", 0),
        ("All,0.3,40\n", 1),
        ("All,9,9000\n", 1),
        ("Total SA,0.3,900\n", 1),
        ("Average,0.3,40\n", 1),
    ],
)
def test_totals_under_a_column_of_names(end, records, tmp_path):
    (path := tmp_path / "data.csv").write_text("firm,debt,income\n" + lines("F{1},{0},{1}") + end)
    assert Data(path).size == len(ROWS) + records


@pytest.mark.parametrize(
    ("amounts", "last", "is_total"),
    [
        (["1000,5", "2000,5"], "3001", True),
        (["2000", "4000"], "1200,50", False),
        (["-5", "-3"], "-8", True),
        (["1000"], "1200", False),
        (["1.200,50", "(200,50)"], "1.000,00", True),
        (["7"] * 1000, "7000", True),
        (["7"] * 1000, "70", False),
    ],
)
def test_a_row_called_all_is_a_total_if_it_holds_the_sum(amounts, last, is_total, tmp_path):
    rows = "".join(f"F{at};{amount}\n" for at, amount in enumerate(amounts))
    (path := tmp_path / "data.csv").write_text(f"firm;income\n{rows}All;{last}\n")
    assert Data(path).size == len(amounts) + (not is_total)


def test_a_last_record_with_words_for_its_number_is_no_note(tmp_path):
    (path := tmp_path / "data.csv").write_text("debt,status\n" + lines("{},Paid") + "not known,Paid\n")
    assert Data(path).size == len(ROWS) + 1


@pytest.mark.parametrize("last", ["0.4", "high,30", "0.4,30,7"])
def test_a_damaged_last_record_is_refused_and_not_lost(last, tmp_path):
    (path := tmp_path / "data.csv").write_text("debt,income\n" + lines("{},{}") + last)
    assert list(RULES.infer_many(path).errors) == [len(ROWS)]


@pytest.mark.parametrize("writer", ["write_dta", "write_sav", "write_xport"])
def test_statistical_programs(writer, tmp_path):
    getattr(pytest.importorskip("pyreadstat"), writer)(TABLE.to_pandas(), str(path := tmp_path / "data"))
    assert_read(path)


def test_stata_floats_keep_their_decimals(tmp_path):
    pytest.importorskip("pyreadstat")
    TABLE.cast(pl.Float32).to_pandas().to_stata(path := tmp_path / "data.dta", write_index=False)
    assert_read(path)


def test_old_excel(tmp_path):
    pytest.importorskip("xlrd")
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("Loans")
    for row, cells in enumerate([("Our loans",), TABLE.columns, *ROWS]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(path := tmp_path / "data.xls")
    assert_read(path)


def test_matlab(tmp_path):
    savemat(path := tmp_path / "data.mat", {name: TABLE[name].to_numpy() for name in TABLE.columns})
    assert_read(path)
    savemat(path, {"train": np.array(ROWS), "test": np.ones((3, 2))})
    assert_read(DataFile(path, sheet="train", names="debt,income"))
    for options, message in [
        ({}, "Choose one with --sheet"),
        ({"sheet": "train"}, "2 columns without names"),
    ]:
        with pytest.raises(UsageError, match=message):
            Data(DataFile(path, **options))


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (b"MATLAB 7.3 MAT-file", "-v7"),
        (b"RDX3\n", "write.csv"),
        (b"SQLite format 3\0", "SQLite"),
        (b"<stata_dta><header>", "Stata.*Save it as CSV"),
        (b"MATLAB 5.0 MAT-file", "MATLAB.*Save it as CSV"),
        (b"\xd0\xcf\x11\xe0", "old Excel.*Save it as CSV"),
    ],
)
def test_a_format_that_cannot_be_read_is_named(start, message, tmp_path):
    (path := tmp_path / "data").write_bytes(start + bytes(40))
    with pytest.raises(UsageError, match=message):
        Data(path)


def test_no_such_column_lists_those_found():
    with pytest.raises(RecordError, match="'debt' and 'income'"):
        Data(TABLE).header("outcome")
