"""Reading a column of any type as `fuzzyshell.records` would, into one number for the graph."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from fuzzyshell.exchange.sizes import HUGE, may_be_huge
from fuzzyshell.exchange.sql.dialects import Dialect
from fuzzyshell.exchange.sql.stages import literal, sql
from fuzzyshell.graph.nodes import Node
from fuzzyshell.model import Input
from fuzzyshell.records.cells import CellReader, fold

_SPACES = "\t\n\r\xa0\u202f"
_UNSEEN = "\xad\u200b\u200e\u200f\ufeff"


def encoded(variable: Input, cell: Node, dialect: Dialect) -> Node:
    reader, text = CellReader(variable), sql(dialect.as_text, cell)
    nan, other = literal(dialect.nan), reader.other
    if not variable.categories:
        number = _day(text, dialect) if variable.is_date else sql(dialect.as_number, cell)
        is_missing = _among(sql("lower(trim({0}))", text), reader.words, dialect)
        unread = sql(
            "CASE WHEN {0} IS NULL OR {1} THEN {2} ELSE {3} END",
            cell,
            is_missing,
            nan,
            literal(dialect.infinity),
        )
        value = sql("COALESCE({0}, {1})", number, unread)
        if dialect.is_strict and may_be_huge(variable):  # so that no sum can overflow
            beyond = f"abs({{0}}) > {dialect.number(HUGE)} AND NOT {dialect.is_nan}"
            coded = "".join(f" AND {{0}} <> {dialect.number(code)}" for code in reader.numbers)
            value = sql(f"CASE WHEN {beyond}{coded} THEN {dialect.infinity} ELSE {{0}} END", value)
        if variable.is_date:
            numbers = dict.fromkeys(map(dialect.number, reader.numbers), math.nan)
            days = dict.fromkeys(map(dialect.number, reader.days), math.nan)
            return _looked_up([(sql(dialect.as_number, cell), numbers), (value, days)], value, dialect)
        codes = {dialect.number(code): math.nan for code in reader.numbers}
        return _looked_up([(value, codes)], value, dialect)

    word = _folded(text, variable, reader.words, dialect)
    lookups = [(word, {dialect.text(each): value for each, value in reader.words.items()})]
    if dialect.is_boolean and not variable.yes_no:
        truths = {f"'{str(truth).lower()}'": reader.read(truth) for truth in (False, True)}
        if set(truths.values()) != {other}:
            lookups.insert(0, (sql(f"CASE WHEN {dialect.is_boolean} THEN {{1}} END", cell, text), truths))
    if reader.numbers:  # by way of text, since not every engine can cast a boolean to a number
        number = sql(dialect.as_number, _unless_among(word, reader.words, word, dialect))
        lookups.append((number, {dialect.number(each): value for each, value in reader.numbers.items()}))
    unlisted = sql("CASE WHEN {0} IS NULL THEN {1} ELSE {2} END", cell, nan, literal(dialect.number(other)))
    return _looked_up(lookups, unlisted, dialect)


def _day(text: Node, dialect: Dialect) -> Node:
    """The day of a date, a timestamp, or text such as 2024-03-31; otherwise NULL."""
    has_time = "substr({0}, 11, 1) IN (' ', 'T') AND ':' IN (substr({0}, 13, 1), substr({0}, 14, 1))"
    day = sql(
        f"CASE WHEN length({{0}}) = 10 OR {has_time} THEN substr({{0}}, 1, 10) END", sql("trim({0})", text)
    )
    return sql(dialect.as_day, day)


def _among(key: Node, words: Iterable[str], dialect: Dialect) -> Node:
    return sql("({0} IN ({1}))", key, literal(", ".join(map(dialect.text, sorted(words)))))


def _unless_among(key: Node, words: Iterable[str], result: Node, dialect: Dialect) -> Node:
    """NULL for the usual cells, which then pass through further work at little cost."""
    return sql("CASE WHEN NOT {0} THEN {1} END", _among(key, words, dialect), result)


def _looked_up(lookups: list[tuple[Node, dict[str, float]]], otherwise: Node, dialect: Dialect) -> Node:
    cases: list[Node] = []
    for key, meanings in lookups:
        spellings = defaultdict(list)
        for spelling, meaning in meanings.items():
            spellings[dialect.number(meaning)].append(spelling)
        for result in sorted(spellings, key=lambda result: result == dialect.nan):
            cases += [key, literal(", ".join(sorted(spellings[result]))), literal(result)]
    whens = "".join(f" WHEN {{{i}}} IN ({{{i + 1}}}) THEN {{{i + 2}}}" for i in range(0, len(cases), 3))
    return sql(f"CASE{whens} ELSE {{{len(cases)}}} END", *cases, otherwise) if cases else otherwise


def _folded(text: Node, variable: Input, words: Iterable[str], dialect: Dialect) -> Node:
    """`records.cells.fold`, for the letters of these words. Not every `lower` knows other alphabets."""
    written = "".join([*variable.categories, *map(str, variable.missing_codes), *words])
    letters = {form for c in written for form in (c, c.upper(), c.lower()) if len(form) == 1}
    spellings = {form for c in letters for form in (c, unicodedata.normalize("NFD", c)) if not form.isascii()}
    spellings |= {"’"} if "'" in written else set()
    changes = dict.fromkeys(_SPACES, " ") | dict.fromkeys(_UNSEEN, "")
    changes |= {
        old: fold(old) for old in sorted(spellings, key=lambda s: (-len(s), s)) if fold(old) not in (old, "")
    }
    if any(" " in word for word in words):  # runs of spaces become one, without regular expressions
        changes |= {" ": " \x01", "\x01 ": "", "\x01": ""}
    quick = sql("lower({0})", text)
    slow = _unless_among(quick, words, text, dialect)
    for old, new in changes.items():
        slow = sql("replace({0}, {1}, {2})", slow, literal(dialect.text(old)), literal(dialect.text(new)))
    return sql("COALESCE(lower(trim({0})), {1})", slow, quick)
