from itertools import count, islice
from threading import Event

import pytest

from fuzzyshell.tables.pipeline import SPARE_BLOCKS, in_threads, read_ahead


def test_results_keep_their_order_when_a_later_one_is_ready_first():
    second_is_done = Event()

    def square(number):
        if number == 0:
            assert second_is_done.wait(30)
        if number == 1:
            second_is_done.set()
        return number**2

    assert list(in_threads(square, range(20), threads=2)) == [number**2 for number in range(20)]


def test_an_error_in_reading_comes_after_the_items_before_it():
    def items():
        yield from range(5)
        raise ValueError("a bad block")

    ahead = read_ahead(items())
    assert list(islice(ahead, 5)) == [0, 1, 2, 3, 4]
    with pytest.raises(ValueError, match="a bad block"):
        next(ahead)


def test_only_a_few_items_are_taken_ahead_of_the_caller():
    numbers = count()
    assert list(islice(in_threads(str, numbers, threads=2), 10))[-1] == "9"
    assert next(numbers) <= 10 + 2 + SPARE_BLOCKS
