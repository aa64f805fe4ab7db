import random

import pytest

from fuzzyshell.workbench.merging import Merge, edits, moved_line


def lines(letters):
    return "\n".join(letters)


@pytest.mark.parametrize(
    ("mine", "theirs", "preferring_mine", "preferring_theirs"),
    [
        ("Abcde", "abcdE", "AbcdE", "AbcdE"),
        ("aBcde", "abCde", "aBCde", "aBCde"),
        ("aBcde", "aBcdex", "aBcdex", "aBcdex"),
        ("xabcde", "abce", "xabce", "xabce"),
        ("aXcdE", "aYcde", "aXcdE", "aYcdE"),
        ("acde", "aBcde", "acde", "aBcde"),
        ("abxcde", "abycde", "abxcde", "abycde"),
        ("aBxcde", "abxcde", "aBxcde", "abxcde"),  # the line that both added is not doubled
    ],
)
def test_only_changes_to_the_same_lines_overlap(mine, theirs, preferring_mine, preferring_theirs):
    merge = Merge(lines("abcde"), lines(mine), lines(theirs))
    assert (merge.text(), merge.text(False)) == (lines(preferring_mine), lines(preferring_theirs))
    assert bool(merge.overlaps) == (preferring_mine != preferring_theirs)


def test_a_merge_loses_no_new_line_and_doubles_none():
    pick, base = random.Random(0), list(map(str, range(12)))

    def version(mark):
        return [
            x for line in base for x in pick.choice([[line]] * 9 + [[], [mark + line], [line, mark + line]])
        ]

    for _ in range(1000):
        mine, theirs = version("m"), version("t")
        merge = Merge(*map(lines, (base, mine, theirs)))
        for own, is_mine in ((mine, True), (theirs, False)):
            merged = merge.text(is_mine).split("\n")
            assert set(own) - set(base) <= set(merged) and len(set(merged)) == len(merged)
            assert set(merged) & set(base) <= set(own)
        assert Merge(*map(lines, (base, base, theirs))).text() == lines(theirs)


def test_the_edits_make_the_new_text_as_a_browser_counts():
    pick = random.Random(0)
    for _ in range(2000):
        old, new = ("".join(pick.choices("a😀 -|\n\n", k=pick.randrange(9))) for _ in range(2))
        units = old.encode("utf-16-le")
        for start, end, inserted in reversed(edits(old, new)):
            units = units[: 2 * start] + inserted.encode("utf-16-le") + units[2 * end :]
        assert units.decode("utf-16-le") == new


def test_padding_changes_after_the_cursor():
    assert edits("| a  | b|\n", "| a | b |\n") == [(4, 5, ""), (8, 8, " ")]


def test_a_line_is_followed():
    assert [moved_line(line, lines("abcde"), lines("xxaBce")) for line in range(1, 6)] == [3, 4, 5, 6, 6]
