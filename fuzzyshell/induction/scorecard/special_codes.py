"""Writing an input whose special codes stay values, so that rules can test them and no ramp ever does.

The plainer way is `missing when`. But then no code can be told from another, or from a blank.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fuzzyshell.candidates.predicates import RiskFactor
from fuzzyshell.formatting import exact
from fuzzyshell.model import Assumption, Choose, Compare, Input, Let, Name, Number, Or
from fuzzyshell.prose import listing

COMMENT = "A code is no amount. It counts as a usual value here, and may have a rule of its own."


def has_blanks(factor: RiskFactor) -> bool:
    """Whether some training rows have neither a value nor a code."""
    is_code = False if factor.codes is None else ~np.isnan(factor.codes)
    return not (factor.is_known | is_code).all()


def keeping_codes(factor: RiskFactor, codes: Sequence[float]) -> Input:
    """The input with those codes as values."""
    variable = factor.variable
    assert isinstance(variable, Input) and variable.range
    others = tuple(code for code in variable.missing_codes if code not in codes)
    is_lenient = variable.outside == "clamp"  # which could move an amount onto a code
    optional = is_lenient or bool(others) or has_blanks(factor)
    ends = (*variable.range, *codes)
    return replace(
        variable,
        range=(min(ends), max(ends)),
        outside="allow" if is_lenient else "refuse",
        missing_codes=others,
        optional=optional,
        counts_as=variable.counts_as if optional else None,
    )


def without_codes(factor: RiskFactor, codes: Sequence[float], name: str) -> Let:
    """The amount alone, with the usual value in place of a code."""
    variable, tests = factor.variable, _tests(factor, codes)
    usual = Number(float(variable.counts_as or 0))
    formula = Choose(Or(tests) if len(tests) > 1 else tests[0], usual, Name(variable.name))
    return Let(name, variable.label, variable.unit, protected=variable.protected, formula=formula)


def closing_the_gap(factor: RiskFactor, codes: Sequence[float]) -> list[Assumption]:
    """What refuses the values between the amounts and the codes, which the wider range would let in."""
    variable = factor.variable
    assert variable.range
    low, high = variable.range
    beyond = [code for code in codes if not low <= code <= high]
    if not beyond or variable.outside != "refuse":
        return []
    within = Compare((Number(low), Name(variable.name), Number(high)), ("<=", "<="))
    label = (
        f"{variable.title} is from {exact(low)} to {exact(high)}, or the code {listing(map(exact, beyond))}"
    )
    return [Assumption(Or((within, *_tests(factor, beyond))), label)]


def _tests(factor: RiskFactor, codes: Sequence[float]) -> tuple[Compare, ...]:
    return tuple(Compare((Name(factor.variable.name), Number(code)), ("=",)) for code in codes)
