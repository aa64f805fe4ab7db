"""Columns that say whom a row is about, and a warning where one repeats and no group was given."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.data import Data
from fuzzyshell.model import Input
from fuzzyshell.records import find_columns
from fuzzyshell.records.cells import BLANKS, fold

_IDENTIFIER = {"id", "uuid", "guid", "identifier", "ssn", "iban", "unnamed"}
_RUN_TOGETHER_ID = re.compile(
    "(loan|account|applicant|application|borrower|client|cust|customer|member|user)id"
)
_SERIAL = "no nr num number key ref reference index idx row code serial phone telephone passport".split()  # noqa: SIM905
_AMOUNTS = ("paid", "bid", "liquid")  # which only happen to end in "id"
_PERIODS = {"year", "fyear", "quarter", "month", "week", "date", "period", "wave"}

# These match a header's words, joined by spaces. A header may also run its words together.
_PARTY = (
    "(applicant|borrower|client|cliente|company|counterparty|cust|customer|debtor|entity|firm|household"
    "|issuer|kunden?|member|obligor|party|person|user)"
)
_CONTRACT = "(account|acct|application|card|contract|loan)"
_NUMBER = "(id|identifier|uuid|guid|no|nr|num|number|nummer|key|ref|reference)"
_PERSONAL = (
    "(e ?mail( ?address)?|(mobile ?|tele)?phone|mobile|passport|iban|ssn|social ?security|cif|tin|ein|nif"
    "|cpf|cnpj|dni|pesel|siren|isin|cusip|ticker|lei|gvkey|permno)"
)
_REGISTER = "(tax|tax ?payer|vat|national|national ?insurance|registration|identity|identification|id)"
_ONE_BORROWER = re.compile(
    "|".join(
        [
            f"{_PARTY}|id|uuid|guid|(full ?|legal ?)?name",
            f"(.* )?{_PARTY} ?({_NUMBER}|name|code)( hash)?",
            f"(.* )?({_CONTRACT}|{_REGISTER}) ?{_NUMBER}( hash)?",
            f"id ?({_PARTY}|{_CONTRACT})",
            f"({_PARTY} ?)?{_PERSONAL}( ?({_NUMBER}|code|hash))?",
        ]
    )
)
_BORROWER_OR_CATEGORY = re.compile(
    f"({_CONTRACT}|bank|country|sovereign)( ?({_NUMBER}|name|code))?|iso ?[23]? ?c? ?(code)?"
)

FEWEST_GROUPS = 10  # a column with fewer values is a category, whatever its name
# So is one such as `country` or `branch_id`, if a value fills more than this share of the rows, or if the
# values have more rows than this on average and no column of periods shows that the table is a panel.
LARGEST_SHARE, MOST_ROWS_EACH = 0.1, 20


def words_of(header: object) -> list[str]:
    """A header's words. `MaritalStatus2`, `marital status 2` and `MARITAL_STATUS_2` have the same."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", str(header))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def says_identifier(header: object) -> bool:
    """Whether the header plainly calls the column an identifier, as `loan_id` does."""
    return any(word in _IDENTIFIER or _RUN_TOGETHER_ID.fullmatch(word) for word in words_of(header))


def names_period(header: object) -> bool:
    """Whether the header says when a row is from, as `year` and `application_month` do."""
    words = words_of(header)
    return bool(words) and words[-1] in _PERIODS and "per" not in words


def hints_at_identifier(header: object) -> bool:
    """Whether the header could be that of a serial number, as `case_no` could."""
    last = "".join(words_of(header)[-1:])
    return last in _SERIAL or (last.endswith("id") and not last.endswith(_AMOUNTS))


def repeated_identifier(data: Data, cases: Cases, inputs: Sequence[Input] = ()) -> list[str]:
    """A note on the first column that names a customer, a firm or a country in several ungrouped rows.

    One that the `inputs` read as an amount is none, even if it is called `loan`.
    """
    if cases.groups is not None:
        return []
    places = zip(inputs, find_columns(inputs, data.headers), strict=True)
    amounts = {data.headers[at] for each, at in places if each.range and each.unit}
    for header in data.headers:
        if header in amounts:
            continue
        if counts := _repeats(data, header, cases.rows):
            name = f'"{header}"' if " " in str(header) else header
            return [
                f"{header} repeats: {counts.total():,} rows have only {len(counts):,} different values. "
                f"If rows with the same {header} belong together, add --group {name}. "
                "Without it, the figures can look better and surer than they are."
            ]
    return []


def _repeats(data: Data, header: Any, rows: np.ndarray) -> Counter[str] | None:
    """The number of rows for each value, if the column is an identifier and some value repeats."""
    words = " ".join(words_of(header))
    names_borrower = _ONE_BORROWER.fullmatch(words)
    if not (names_borrower or _BORROWER_OR_CATEGORY.fullmatch(words) or says_identifier(header)):
        return None
    names = _texts(data, header, rows)
    if len(set(names)) == len(names):
        return None
    counts = Counter({name: count for name, count in Counter(names).items() if fold(name) not in BLANKS})
    if len(counts) < FEWEST_GROUPS or len(counts) == counts.total():
        return None
    if names_borrower:
        return counts
    if max(counts.values()) > max(2, LARGEST_SHARE * counts.total()):
        return None
    is_fine_grained = counts.total() <= MOST_ROWS_EACH * len(counts)
    return counts if is_fine_grained or _is_panel(data, names, rows) else None


def _is_panel(data: Data, names: list[str], rows: np.ndarray) -> bool:
    """Whether some column of periods has each name at most once in each period."""
    periods = (header for header in data.headers if not _PERIODS.isdisjoint(words_of(header)))
    return any(len(set(zip(names, _texts(data, each, rows), strict=True))) == len(rows) for each in periods)


def _texts(data: Data, header: Any, rows: np.ndarray) -> list[str]:
    return list(map(str, data.cells(header, rows)))
