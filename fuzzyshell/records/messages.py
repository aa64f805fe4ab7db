"""Templates of the messages on a refused record. `infer`, exported modules and exported SQL all fill them."""

from fuzzyshell.model import Input

LONGEST_QUOTE = 60  # characters of a cell that a message repeats
MOST_CATEGORIES_SHOWN = 12  # a longer list would bury the message

MISSING_MESSAGE = "{name} is missing. Give a value, or declare it optional."
UNREADABLE_MESSAGE = "{name} is {cell}, which {reason}"
UNLISTED_MESSAGE = "{name} is {cell}, which is not one of {categories}."
OUTSIDE_MESSAGE = "{name} is {cell}, outside its range of {range}."
UNFIRED_MESSAGE = "No rule fired for {name}. Add a rule for such records, or give it a default."
UNDECIDED_MESSAGE = "{name} cannot be decided without {missing}."
ASSUMED_MESSAGE = "The record breaks {name}{context}."
FRACTION_MESSAGE = "{name} is {cell}, which is not a whole number."
UNDEFINED_MESSAGE = "{name} cannot be computed{context}: it is undefined or infinite, as in a division by 0."
UNMADE_MESSAGE = "{name} cannot be computed{context}: a cell cannot be read, or the formula is undefined."
UNCOVERED_MESSAGE = "No line of the feed gives {name}{context}. Add one."

# Reasons for UNREADABLE_MESSAGE
NOT_A_NUMBER = "is not a number."
NOT_YES_OR_NO = "is not yes or no."
NOT_A_DATE = "is not a date. Write it like 2024-03-31."


def categories_shown(variable: Input) -> str:
    """The input's categories, for UNLISTED_MESSAGE."""
    shown = ", ".join(variable.categories[:MOST_CATEGORIES_SHOWN])
    return f"{shown}, ..." if len(variable.categories) > MOST_CATEGORIES_SHOWN else shown


def range_shown(variable: Input) -> str:
    """The input's range, for OUTSIDE_MESSAGE."""
    assert variable.range is not None
    low, high = variable.range
    return f"{low:.15g} to {high:.15g}"
