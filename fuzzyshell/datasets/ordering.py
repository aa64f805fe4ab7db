"""Categories whose names have an order: ranges (`735-739`), grades (`B2`), and words of degree."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence

# Five points a notch, from AAA at 100 down to default at 0. Moody's spelling follows S&P's and Fitch's.
_NOTCHES = (
    "AAA, AA+ Aa1, AA Aa2, AA- Aa3, A+ A1, A A2, A- A3, BBB+ Baa1, BBB Baa2, BBB- Baa3, "
    "BB+ Ba1, BB Ba2, BB- Ba3, B+ B1, B B2, B- B3, "
    "CCC+ Caa1, CCC Caa2, CCC- Caa3, CC Ca, C D SD RD DD DDD"
)
RATINGS = {
    letters.replace("-", dash): 100.0 - 5 * notch
    for notch, spellings in enumerate(_NOTCHES.split(","))
    for letters in spellings.split()
    for dash in "-–−"
}
_MOODYS_LETTERS = {"Aaa": RATINGS["AAA"]} | {each: RATINGS[f"{each}2"] for each in ("Aa", "Baa", "Ba", "Caa")}
# Any other letter is ten points below the one before, and each digit or sign after it moves it by two.
POINTS_PER_LETTER, POINTS_PER_STEP = 10, 2

FEWEST_ORDERED = 3  # categories; two have an order either way
LEAST_ON_SCALE = 0.6  # the share of the categories that must have a place, for the rest to be exceptions

Place = tuple[float, ...]

_NUMBER = re.compile(r"((?<![\w%)\]])-)?(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(\.\d+)?(k\b)?")
_BELOW = re.compile(r"^\W*(<|≤|-inf)|\b(under|below|less|fewer|up ?to|lt|le|at most|lower)\b")
_ABOVE = re.compile(r"^\W*[>≥]|\+|\b(over|above|more|plus|gt|ge|at least|greater|higher|longer|older|up$)\b")
_FILLERS = """
    to and or than from between x inf under below less fewer up upto lt le at most least lower over above more
    plus gt ge greater higher longer older k
""".split()  # noqa: SIM905
_DAYS = {"d": 1, "day": 1, "w": 7, "wk": 7, "week": 7, "mo": 30, "mth": 30, "month": 30, "quarter": 90}
_DAYS |= {"y": 360, "yr": 360, "year": 360}
_RANKS = ("level", "tier", "band", "grade", "stage", "class", "rank", "decile", "quintile", "quartile")
_ON_TIME = ("current", "on time", "up to date", "not late")  # which comes before any number of days late
_GRADE = re.compile(r"([A-H])([1-5]|[+-])?")
_SIGNS = {"+": -1, "": 0, "-": 1}
_WORD_SCALES = (
    "none, very low, low, medium, moderate, high, very high",
    "very bad, very poor, bad, poor, fair, average, good, very good, excellent, exceptional",
    "very small, micro, small, medium, large, very large",
    "never, rarely, sometimes, often, frequently, always",
    "none, little, moderate, quite rich, rich",
)


def places(categories: Sequence[str]) -> dict[str, Place]:
    """Where each category lies on their common scale, if they have one. A few, such as `unknown`, may not."""
    for scale in (_as_ratings, _as_grades, _as_ranges, _as_words):
        found = scale(categories)
        if len(set(found.values())) == len(found) >= max(FEWEST_ORDERED, LEAST_ON_SCALE * len(categories)):
            return found
    return {}


def is_scale(categories: Sequence[str]) -> bool:
    """Whether they all have a place, and are listed in its order. Bare numbers are codes, which have none."""
    found = places(categories)
    return not are_numbers(categories) and sorted(found, key=found.__getitem__) == list(categories)


def is_open_end(name: str) -> bool:
    """Whether it stands for all the numbers beyond one, as `75+` and `under 18` do."""
    return len(_NUMBER.findall(name)) == 1 and bool(_BELOW.search(name) or _ABOVE.search(name))


def are_amounts(categories: Sequence[str]) -> bool:
    """Whether they are all ranges of a number, so that some are high and some low."""
    return len(_as_ranges(categories)) == len(categories)


def are_numbers(categories: Iterable[str]) -> bool:
    """Whether every category is a bare number."""
    return all(_NUMBER.fullmatch(name) and name[-1].isdigit() for name in categories)


def in_order(categories: Sequence[str]) -> tuple[str, ...]:
    """In the order of their scale, and then of the alphabet."""
    found = places(categories)
    return tuple(sorted(categories, key=lambda name: (found.get(name, (math.inf,)), name.casefold())))


def grade_points(names: Sequence[str]) -> dict[str, float]:
    """Points from 100 down for a scale of grades such as A to G, or A1 to G5. Empty for any other names."""
    found = _as_grades(names)
    if len(found) < max(len(names), FEWEST_ORDERED):
        return {}
    return {
        name: 100 - POINTS_PER_LETTER * (letter - ord("A")) - POINTS_PER_STEP * (step - name[-1].isdigit())
        for name, (letter, step) in found.items()
    }


def _as_ratings(categories: Sequence[str]) -> dict[str, Place]:
    points = RATINGS | _MOODYS_LETTERS
    found: dict[str, Place] = {name: (-points[name], len(name)) for name in categories if name in points}
    return found if any(name[1:2].isalpha() for name in found) else {}  # A and B1 alone may be grades


def _as_grades(categories: Sequence[str]) -> dict[str, Place]:
    grades = {name: parts.groups("") for name in categories if (parts := _GRADE.fullmatch(name))}
    if len({letter for letter, _ in grades.values()}) < 2 or any(
        len(name) == 1 and name not in grades for name in categories
    ):
        return {}
    return {
        name: (ord(letter), _SIGNS[step] if step in _SIGNS else int(step))
        for name, (letter, step) in grades.items()
    }


def _as_ranges(categories: Sequence[str]) -> dict[str, Place]:
    """Numbers, ranges and open ends. They must share their other words, or `60 days late` would be one."""
    by_words: dict[frozenset[str], dict[str, Place]] = {}
    for name in categories:
        text = name.casefold().replace("_", " ").replace("–", "-")
        if re.match(r"[^\W\d]+\d", text) or not (found := _NUMBER.findall(text)):
            continue  # a code such as A11 or zone3
        numbers = [
            float(sign + whole.replace(",", "") + part) * (1000 if k else 1) for sign, whole, part, k in found
        ]
        words = [word.removesuffix("s") for word in re.findall(r"[^\W\d]+", text) if word not in _FILLERS]
        periods = [_DAYS[word] for word in words if word in _DAYS] or [1]
        side = -1 if _BELOW.search(text) or re.search(r"[x.]\s*<=?\s*\d", text) else 0
        side = 0 if len(numbers) > 1 else 1 if _ABOVE.search(text) or re.search(r"[x.]\s*>", text) else side
        place = (numbers[0] * periods[0], side, numbers[-1] * periods[-1])
        by_words.setdefault(frozenset(words).difference(_DAYS), {})[name] = place
    words_shared, found_places = max(
        by_words.items(), key=lambda item: len(item[1]), default=(frozenset(), {})
    )
    # `branch 7` and `branch 8` only name things, unless the word is one of rank, or some name is a range.
    are_names = words_shared.isdisjoint(_RANKS) and all(
        name[0].isalpha() and not side and low == high for name, (low, side, high) in found_places.items()
    )
    if are_names:
        return {}
    on_time = [name for name in categories if name.casefold().replace("_", " ") in _ON_TIME]
    return found_places | dict.fromkeys(on_time if found_places else (), (-math.inf,))


def _as_words(categories: Sequence[str]) -> dict[str, Place]:
    plain = {name: name.casefold().replace("_", " ") for name in categories}
    scales = [scale.split(", ") for scale in _WORD_SCALES]
    found: list[dict[str, Place]] = [
        {name: (scale.index(word),) for name, word in plain.items() if word in scale} for scale in scales
    ]
    return max(found, key=len)
