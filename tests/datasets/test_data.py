"""What `Data` picks out or keeps agrees with reading the whole table afresh."""

import numpy as np
import polars as pl
import pytest

from fuzzyshell import Feed
from fuzzyshell.datasets.data import Data
from fuzzyshell.model import Input

TABLE = {"amount": ["1", "2", "lots", "4", "5", "6"], "kind": ["a", "b", "c", None, "e", "f"]}
IS_KEPT = np.array([True, False, True, True, False, True])


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, 2), np.array([3, 0, 0]), np.arange(0)])
@pytest.mark.parametrize("column", ["kind", "copy"])
@pytest.mark.parametrize("has_test", [False, True])
@pytest.mark.parametrize("form", [dict, pl.DataFrame])
def test_some_cells_are_those_of_the_whole_column(form, has_test, column, rows):
    data = Data(form(TABLE), feed=Feed("copy = kind")).keeping(IS_KEPT, "a reason")
    expected = ["a", "c", None, "f"]
    if has_test:
        data = data.with_test(Data(form(TABLE), feed=data.feed))
        expected += TABLE["kind"]
    assert data.cells(column, rows) == np.array(expected, object)[rows].tolist()


@pytest.mark.parametrize("form", [dict, pl.DataFrame])
def test_columns_are_read_again_for_other_rows_or_other_inputs(form):
    data, amount = Data(form(TABLE)), Input("amount")
    assert data.encode([amount]).columns[0].tolist() == [1, 2, np.inf, 4, 5, 6]
    kept = data.keeping(IS_KEPT, "a reason").encode([amount])
    assert (kept.columns[0].tolist(), kept.cell(0, 1)) == ([1, np.inf, 4, 6], "lots")
    assert np.isnan(data.encode([Input("amount", missing_codes=("lots",))]).columns[0][2])
