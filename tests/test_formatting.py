"""Numbers as people read them."""

import pytest

from fuzzyshell.formatting import exact, fixed, padded, percent, rounded


@pytest.mark.parametrize("write", [exact, rounded, padded])
@pytest.mark.parametrize(("value", "text"), [(4.6e6, "4,600,000"), (-2.1e13, "-21,000,000,000,000")])
def test_large_amounts_have_no_exponent(write, value, text):
    assert write(value) == text


def test_zero_has_no_sign():
    written = exact(-0.0), rounded(-0.0), padded(-0.0), fixed(-0.004, 2), percent(-1e-5)
    assert written == ("0", "0", "0.00", "0.00", "0.0%")


def test_a_figure_that_rounds_up_to_a_whole_number_has_no_point():
    assert (padded(99.96), padded(99.94)) == ("100", "99.9")
