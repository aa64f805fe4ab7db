"""What differs between the engines. In a template, {0} is the first argument."""

import math
from dataclasses import dataclass
from itertools import groupby

from fuzzyshell.errors import FuzzyshellError


def first_bytes(name: str, count: int | None) -> str:
    """The whole letters that fit in so many bytes of UTF-8."""
    return name.encode()[:count].decode(errors="ignore")


@dataclass(frozen=True)
class Dialect:
    """How one SQL engine spells things, and its limits."""

    title: str
    widest: int  # columns in one SELECT
    longest: int  # SELECTs in a chain
    infinity: str
    nan: str
    is_nan: str
    # A cell of any type: as text, as a number or else NULL, and whether it is a boolean.
    # A 32-bit float goes by way of its text, which is the shortest decimal that gives it: 0.43 stays 0.43.
    as_text: str
    as_number: str
    is_boolean: str
    as_day: str  # text such as 2024-03-31, as the days since 1970; NULL for any other text
    cast: str = ""  # makes a literal a double, where an exponent does not
    fence: str = ""  # ends a SELECT that must not be merged into the next
    least: str = "LEAST"
    greatest: str = "GREATEST"
    floor: str = "floor({0})"
    character: str = "chr({code})"
    quote: str = '"'
    apostrophe: str = "''"
    is_strict: bool = False  # raises on overflow and underflow
    name_bytes: int | None = None  # the rest of a name is dropped

    def number(self, value: float) -> str:
        if math.isnan(value):
            return self.nan
        digits = repr(float(abs(value))).removesuffix(".0")
        exponent = "" if "e" in digits else "e0"
        size = self.infinity if math.isinf(value) else digits + (self.cast or exponent)
        return f"(-{size})" if value < 0 else size

    def text(self, text: str) -> str:
        """Whatever a server or its client might take for an escape or a variable goes by its code."""
        pieces = []
        for is_plain, run in groupby(
            text.replace("\0", "\ufffd"), lambda c: c.isprintable() and c not in "\\$"
        ):
            if is_plain:
                pieces.append("'" + "".join(run).replace("'", self.apostrophe) + "'")
            else:
                pieces += [self.character.format(code=ord(c)) for c in run]
        return f"({' || '.join(pieces)})" if len(pieces) > 1 else "".join(pieces) or "''"

    def stored(self, name: str) -> str:
        """As much of a name as the engine keeps."""
        return first_bytes(name, self.name_bytes)

    def name(self, name: str) -> str:
        if "\0" in name or (self is SPARK and "${" in name):  # Spark would put a variable's value there
            raise FuzzyshellError(f"{self.title} cannot have {name!r} as a name. Rename it.")
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote


# Two digits of exponent and 200 characters cannot leave a double's range, on which PostgreSQL raises.
_NUMERAL = "'^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9][0-9]?)? *$'"

_ISO_DATE = "'^[1-9][0-9][0-9][0-9]-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'"
# PostgreSQL raises on 30 February, so a day is counted from the first of its month, and then compared.
_DAY_OF_MONTH = "substr({0}, 9, 2)::int"
_COUNTED_DAY = f"(make_date(substr({{0}}, 1, 4)::int, substr({{0}}, 6, 2)::int, 1) + ({_DAY_OF_MONTH} - 1))"

# PostgreSQL checks a cast even in a branch that is never taken, and text is all that every type casts to.
_TYPE = "pg_typeof(COALESCE({0}, NULL))"  # of a domain, its base type
_AMOUNT = "{0}::text::money::numeric"
# A float's text is exact unless extra_float_digits is under 1. The planner settles this test. Floats are then
# taken out of a record, whose types are checked only when it is read.
_TEXT_IS_ROUNDED = "(0.1::float8 + 0.2::float8)::text = '0.3'"
_RECORD = "COALESCE(ROW(COALESCE({0}, NULL)))"
_DOUBLE = f"(SELECT x FROM {_RECORD} AS cell(x float8))"
_SINGLE = (
    f"(SELECT CASE WHEN x::text::float4 = x THEN x::text::float8 ELSE x END FROM {_RECORD} AS cell(x float4))"
)

DUCKDB = Dialect(
    "DuckDB",
    widest=10_000,
    longest=150,
    infinity="'inf'::DOUBLE",
    nan="'nan'::DOUBLE",
    is_nan="isnan({0})",
    as_text="CAST({0} AS VARCHAR)",
    as_number="CASE WHEN regexp_matches(typeof({0}), '^(DOUBLE|DECIMAL.*|[A-Z]*INT(EGER)?)$') "
    "THEN TRY_CAST({0} AS DOUBLE) "
    f"WHEN typeof({{0}}) = 'FLOAT' OR regexp_matches(CAST({{0}} AS VARCHAR), {_NUMERAL}) "
    "THEN TRY_CAST(CAST({0} AS VARCHAR) AS DOUBLE) END",
    is_boolean="typeof({0}) = 'BOOLEAN'",
    as_day=f"CASE WHEN regexp_matches({{0}}, {_ISO_DATE}) "
    "THEN CAST(TRY_CAST({0} AS DATE) - DATE '1970-01-01' AS DOUBLE) END",
)
POSTGRESQL = Dialect(
    "PostgreSQL",
    widest=1600,
    longest=150,
    infinity="'inf'::float8",
    nan="'nan'::float8",
    is_nan="{0} = 'nan'::float8",
    as_text=f"CASE WHEN {_TYPE} = 'money'::regtype THEN {_AMOUNT}::text ELSE {{0}}::text END",
    as_number=f"CASE WHEN {_TEXT_IS_ROUNDED} AND {_TYPE} = 'float8'::regtype THEN {_DOUBLE} "
    f"WHEN {_TEXT_IS_ROUNDED} AND {_TYPE} = 'float4'::regtype THEN {_SINGLE} "
    f"WHEN {_TYPE} IN ('float8'::regtype, 'float4', 'int2', 'int4', 'int8') THEN {{0}}::text::float8 "
    f"WHEN {_TYPE} = 'money'::regtype THEN {_AMOUNT}::float8 "
    f"WHEN length({{0}}::text) < 200 AND {{0}}::text ~ {_NUMERAL} THEN {{0}}::text::float8 END",
    is_boolean=f"{_TYPE} = 'bool'::regtype",
    as_day=f"CASE WHEN {{0}} ~ {_ISO_DATE} THEN CASE WHEN extract(day FROM {_COUNTED_DAY}) = {_DAY_OF_MONTH} "
    f"THEN ({_COUNTED_DAY} - make_date(1970, 1, 1))::float8 END END",
    cast="::float8",
    fence=" OFFSET 0",
    is_strict=True,
    name_bytes=63,
)
SQLITE = Dialect(
    "SQLite",
    widest=2000,
    longest=150,
    infinity="9e999",
    nan="NULL",
    is_nan="{0} IS NULL",
    as_text="CAST({0} AS TEXT)",
    as_number="CASE WHEN typeof({0}) IN ('real', 'integer') OR CAST({0} AS REAL) = {0} "
    "THEN CAST({0} AS REAL) END",
    is_boolean="",
    as_day="CASE WHEN date({0}, '+0 days') = {0} THEN julianday({0}) - julianday('1970-01-01') END",
    fence=" LIMIT -1 OFFSET 0",
    least="min",
    greatest="max",
    character="char({code})",
)
SPARK = Dialect(
    "Spark",
    widest=10_000,
    longest=80,
    infinity="double('inf')",
    nan="double('nan')",
    is_nan="isnan({0})",
    as_text="CAST({0} AS STRING)",
    as_number="CASE WHEN typeof({0}) RLIKE '^(double|decimal.*|[a-z]*int)$' THEN try_cast({0} AS DOUBLE) "
    f"WHEN typeof({{0}}) = 'float' OR CAST({{0}} AS STRING) RLIKE {_NUMERAL} "
    "THEN try_cast(CAST({0} AS STRING) AS DOUBLE) END",
    is_boolean="typeof({0}) = 'boolean'",
    as_day=f"CASE WHEN {{0}} RLIKE {_ISO_DATE} THEN double(unix_date(try_cast({{0}} AS DATE))) END",
    floor="CASE WHEN abs({0}) < 1e18 THEN double(floor({0})) ELSE {0} END",
    character="'\\U{code:08X}'",
    quote="`",
    apostrophe="\\'",
)

DIALECTS = {
    "duckdb": DUCKDB,
    "postgresql": POSTGRESQL,
    "postgres": POSTGRESQL,
    "sqlite": SQLITE,
    "spark": SPARK,
}
