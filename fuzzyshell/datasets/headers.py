"""What a column's name, or the names of its categories, say about it."""

import re
from collections.abc import Sequence

from fuzzyshell.datasets.identifiers import words_of

_PROTECTED = """
    race races racial ethnic ethnicity ethnicities minority hispanic latino caste afam
    sex gender male female marital married marriage divorced widowed
    religion religious faith creed nationality citizen citizenship immigrant birthplace
    pregnant pregnancy maternity disabled disability
    sexe sexo geschlecht familienstand raza nationalität nacionalidad
""".split()  # noqa: SIM905
_PROTECTED_PHRASES = (
    "civil status", "family status", "personal status", "foreign worker", "foreign born", "foreign national",
    "national origin", "native country", "country of birth", "birth country", "country of origin",
    "place of birth", "skin color", "skin colour", "estado civil",
)  # fmt: skip
_RUN_TOGETHER = re.compile(
    "gender|marital|ethnic|religio|nationality|citizenship|foreignworker"
    "|(applicant|borrower|customer|client)(race|sex)"
)
_FLAGS = re.compile("((is|applicant|borrower) )?(black|white|asian|single|woman|foreign|foreigner)( flag)?")
_GROUPS = """
    male female married unmarried divorced widowed widow hispanic latino caucasian asian
    black african mr mrs ms miss
    christian catholic protestant muslim jewish hindu buddhist
""".split()  # noqa: SIM905
_PAINT = {"colour", "color", "paint", "red", "blue", "green", "grey", "gray", "silver", "gold", "platinum"}
_AGE = {"age", "aged", "birth", "born", "dob", "birthdate", "birthyear", "alter", "âge", "edad"}
_THINGS_THAT_AGE = """
    account accounts acct line lines trade loan credit file history car vehicle house home housing property
    building business company firm
""".split()  # noqa: SIM905
_BAD = """
    default defaulted defaults bad denied deny declined rejected bankrupt bankruptcy delinquent delinquency
    fraud failed late arrears loss charged chargeoff risk risky dlq dlqin delq npl pd lgd churn attrition
    written poor denial overdue dpd insolvent failure interest apr spread
""".split()  # noqa: SIM905
_GOOD = """
    good approved approval accepted repaid paid creditworthy rating investment granted solvent grade profit
    recovery
""".split()  # noqa: SIM905
_CATEGORIES = """
    code cd type category region zip zipcode postcode branch sector industry sic naics nace state province
    county district purpose occupation channel segment id
""".split()  # noqa: SIM905
_AMOUNTS = """
    num number n nr count months month years year days age term duration amount amt total score rate pct ratio
    per since in of at
""".split()  # noqa: SIM905
_PERIODS = {"year", "yr", "fyear", "month", "period"}
_OCCASIONS = {"application", "app", "issue", "origination", "orig", "loan", "fiscal", "report", "reporting"}


def names_categories(header: object) -> bool:
    """Whether it names a kind of thing, as `region` and `purpose_code` do, so that its numbers are labels."""
    words = words_of(header)
    return bool(words) and words[-1] in _CATEGORIES and not names_amounts(header)


def names_amounts(header: object) -> bool:
    """Whether it names a count or a measure."""
    return not set(words_of(header)).isdisjoint(_AMOUNTS)


def names_time(header: object) -> bool:
    """Whether it says when a row is from, as `issue_year` and `app_date` do, and `year_built` does not."""
    words = set(words_of(header))
    if words & {"date", "dt", "timestamp", "vintage"}:
        return words.isdisjoint({"to", "since", "from", "after", "before", "at"})
    return bool(words & _PERIODS) and words <= _PERIODS | _OCCASIONS


def is_protected(header: object) -> bool:
    """Whether it plainly names race, sex, marital status, religion or nationality."""
    words = words_of(header)
    return (
        any(word in _PROTECTED for word in words)
        or any(f" {phrase} " in f" {' '.join(words)} " for phrase in _PROTECTED_PHRASES)
        or any(map(_RUN_TOGETHER.search, words))
        or bool(_FLAGS.fullmatch(" ".join(words)))
    )


def are_protected(categories: Sequence[str], header: object = "") -> bool:
    """Whether a third of them name such groups, enough to show what the column is. A car may be black."""
    words = [set(words_of(category)) for category in categories]
    is_paint = not _PAINT.isdisjoint(set(words_of(header)).union(*words))
    groups = set(_GROUPS) - ({"black"} if is_paint else set())
    naming = sum(not groups.isdisjoint(each) for each in words)
    return 3 * naming >= len(categories) > 0


def is_age(header: object) -> bool:
    """Whether it names the age of a person, and not that of an account or a house."""
    words = set(words_of(header))
    return bool(words & _AGE) and words.isdisjoint(_THINGS_THAT_AGE)


def is_good(text: object) -> bool | None:
    """Whether more of it is welcome to a lender; None where the words do not settle it."""
    words = set(words_of(text))
    good, bad = not words.isdisjoint(_GOOD), not words.isdisjoint(_BAD)
    bad = bad or words in ({"rate"}, {"int", "rate"})
    return None if good == bad else good != bool(words & {"not", "non", "no", "never"})
