"""A rule base in another form. Each form is a function from a rule base to text, and a line in WRITERS."""

from collections.abc import Sequence
from importlib import import_module
from inspect import signature

from fuzzyshell.decisions.notices import NoticeSource
from fuzzyshell.errors import UsageError, did_you_mean
from fuzzyshell.feeds import FeedLike
from fuzzyshell.rulebase import RulesLike, as_rulebase

# The module within this package, and its function.
WRITERS = {
    "sql": ("sql", "write_sql"),
    "python": ("python", "write_python"),
    "fll": ("formats.exporting", "write_fll"),
    "fis": ("formats.exporting", "write_fis"),
    "fcl": ("formats.exporting", "write_fcl"),
}


def export(
    rules: RulesLike,
    to: str,
    *,
    dialect: str | None = None,
    table: str | None = None,
    columns: Sequence[str] | None = None,
    reasons: NoticeSource | None = None,
    feed: FeedLike | None = None,
) -> str:
    """Returns a rule base as the text of an SQL query, a Python module or another tool's file.

    Args:
        rules: A rule base, or the path of its file.
        to: "sql", "python", "fll" (FuzzyLite), "fis" (MATLAB) or "fcl" (IEC 61131-7).
        dialect: For sql, "duckdb" (the default), "postgresql", "sqlite" or "spark".
            For fcl, "fuzzylite" (the default) or "jfuzzylogic".
        table: For sql, the table or view to score, such as "schema.loans". By default "records".
        columns: For sql, the names of the table's columns. Give them if the table spells an input
            differently, or has a column with the name of a result.
        reasons: For sql and python, an `Explainer` of these rules. The export then gives its reasons too.
            The output that it explains must be a scorecard.
        feed: For sql and python, a feed or the path of its file. The export then reads the feed's columns.

    Raises FuzzyshellError, and names each part, if the format cannot express some parts of the rule base.
    """
    if to.lower() not in WRITERS:
        raise UsageError(
            f"Cannot export to '{to}'.{did_you_mean(to, WRITERS)} Choose from {', '.join(WRITERS)}."
        )
    module, function = WRITERS[to.lower()]
    write = getattr(import_module(f"fuzzyshell.exchange.{module}"), function)
    options = {"dialect": dialect, "table": table, "columns": columns, "reasons": reasons, "feed": feed}
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name not in signature(write).parameters:
            raise UsageError(f"An export to {to} takes no {name}. Leave it out.")
    if reasons is not None and not hasattr(reasons, "notice"):
        raise UsageError(
            "For `reasons`, give an Explainer of these rules, as in Explainer(rules, data=table)."
        )
    return write(as_rulebase(rules), **given)
