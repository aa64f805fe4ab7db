"""Dates as people, spreadsheets and libraries give them."""

from datetime import date, datetime, timedelta, timezone

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fuzzyshell
from fuzzyshell.tables import delimited

RULES = fuzzyshell.loads("""
input day date
    optional, skips rules
    missing when "9999-12-31", 0
output y
    default -1
always y = days(date(2024, 1, 1), day)
""")
MARCH_31 = 90.0

SPELLINGS = [
    "2024-03-31", "2024/3/31", "2024.03.31", "20240331", "31/03/2024", "3/31/2024", "31.03.2024",
    "31-03-2024", "3/31/24", "31.3.24", "31-Mar-24", "31MAR2024", "2024-Mar-31", "2024年3月31日", "45382",
    "45382.75", "'2024-03-31", "2024-03-31T23:30:00-05:00", "31 March 2024", "March 31, 2024",
    "Sunday, March 31, 2024", "Mar. 31st, 2024", "31st of March 2024", " 31. 3. 2024 ", "2024-03-31 00:00:00",
    "3/31/2024 11:59 PM", "2024-03-31T00:00:00.000Z", "2024–03–31", "31MAR2024:08:00:00",
    "2024-03-31 12:00:00 UTC", 45382, 45382.5, 20240331, date(2024, 3, 31), datetime(2024, 3, 31, 23, 59),
    np.datetime64("2024-03-31T12:00"), pd.Timestamp("2024-03-31 23:00", tz="America/New_York"),
]  # fmt: skip


def scored(column):
    batch = RULES.infer_many({"day": column})
    return [batch.errors.get(row, value) for row, value in enumerate(batch["y"].value.tolist())]


def test_every_spelling_is_the_same_day():
    module = {"__name__": "exported"}
    exec(fuzzyshell.export(RULES, "python"), module)
    for cell in SPELLINGS:
        assert RULES.infer({"day": cell})["y"].value == MARCH_31, cell
        assert module["infer"]({"day": cell})["outputs"]["y"]["value"] == MARCH_31, cell
    assert set(scored(SPELLINGS)) == {MARCH_31}
    assert set(RULES.infer_many([{"day": cell} for cell in SPELLINGS])["y"].value) == {MARCH_31}


@pytest.mark.parametrize(
    "cell", [None, "", "N/A", pd.NaT, np.datetime64("NaT"), np.nan, 0, "0", "12/31/9999", date.max]
)
def test_no_date(cell):
    assert RULES.infer({"day": cell}).missing == ["day"] and scored([cell]) == [-1]


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("03/04/2024", "could be 3 April or 4 March. Write 2024-04-03 or 2024-03-04."),
        ("31/03/45", "could be in 1945 or 2045"),
        ("2023-02-29", "is not a day of the calendar"),
        ("13/13/2024", "is not a day of the calendar"),
        ("0224-03-31", "is not in the years 1900 to 2199"),
        *(
            (cell, "is not a date")
            for cell in ("March 2024", "2024", 2024, 19813, True, "soon", 1711843200, [1], 10**400)
        ),
    ],
)
def test_what_is_no_day_or_could_be_two_is_refused(cell, words):
    assert words in RULES.decide({"day": cell}).error and words in scored([cell])[0]


def test_a_column_settles_the_order_of_day_and_month():
    assert scored(["02/01/2024", "31/03/2024", "03/03/2024"]) == [1, MARCH_31, 62]
    assert scored(["02/01/2024", "03/31/2024"]) == [31, MARCH_31]
    assert "could be" in scored(["02/01/2024", "2024-03-31"])[0]
    unsure, *sure = scored(["02/01/2024", "31/03/2024", "03/31/2024"])
    assert "could be" in unsure and sure == [MARCH_31, MARCH_31]
    assert list(RULES.infer_many([{"day": "02/01/2024"}, {"day": "31/03/2024"}]).errors) == [0]


def test_a_column_that_seems_to_start_with_a_short_year_is_refused():
    assert all("start with the year" in each for each in scored(["24/03/15", "24/04/02", "23/04/28"]))
    with_weekdays = ["Fri 24/03/15", "Tue 24/04/02", "Fri 23/04/28"]
    assert all("start with the year" in each for each in scored(with_weekdays))
    assert scored(["31/03/24", "02/01/24", "03/03/24"]) == [MARCH_31, 1, 62]
    for cells in (["31/03/24", "31/03/23", "31/03/22"], ["15/03/24", "15/03/99", "15/03/22"]):
        assert not RULES.infer_many({"day": cells}).errors


def test_the_last_block_of_a_file_settles_the_first(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 20_000)
    path = tmp_path / "days.csv"
    path.write_text("id,day\n" + "1,02/01/2024\n" * 5000 + "2,31/03/2024\n")
    assert RULES.infer_many(path)["y"].value.tolist() == [1] * 5000 + [MARCH_31]


def test_typed_columns_give_the_day_on_their_own_clock():
    late = datetime(2024, 3, 31, 23, 30)
    columns = [
        np.array([late, None], "datetime64[ns]"),
        pd.Series([late, None]),
        pd.Series([late, None]).dt.tz_localize("America/New_York"),
        pl.Series([late.date(), None]),
        pl.Series([late, None]).dt.replace_time_zone("America/New_York"),
        pa.array([late.date(), None]),
        [late.replace(tzinfo=timezone(timedelta(hours=-5))), None],
    ]
    assert [scored(column) for column in columns] == [[MARCH_31, -1]] * len(columns)


def test_a_workbook_has_dates_serial_numbers_and_text(tmp_path):
    book = openpyxl.Workbook()
    for cell in ("day", datetime(2024, 3, 31), 45382, "31/03/2024", "02/01/2024"):
        book.active.append([cell, "note"])
    book.save(tmp_path / "days.xlsx")
    assert RULES.infer_many(tmp_path / "days.xlsx")["y"].value.tolist() == [MARCH_31] * 3 + [1]
