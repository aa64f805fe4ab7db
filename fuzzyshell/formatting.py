"""Numbers as people read them, in messages, tables and pages. `language.spell` writes them for rule files."""

import math
import re
from collections.abc import Mapping, Sequence

from fuzzyshell.model import ROUNDINGS, Band, Call, Input, Let, Output, Variable, find
from fuzzyshell.model import points as points_scale

MORE_PLACES = 2  # that a result may have, if it then ends: eighths of a point need three in all
ON_EDGE = 1e-12  # a result this near to a band's edge is shown on it, where it would be on paper


def significant(value: float, digits: int) -> float:
    """The value, rounded to that many significant digits."""
    return float(f"{value:.{digits}g}") + 0.0


def exact(value: float) -> str:
    """A number that someone wrote or gave, in full but without a float's noise: 64,000.5."""
    return fixed(value, 0) if 1e11 <= abs(value) < 1e18 else f"{value:z,.12g}"


def rounded(value: float, digits: int = 4) -> str:
    """A computed number, to that many significant digits but with all of its whole part: 0.1235, 12,346."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:z,.{digits}g}"


def padded(value: float, digits: int = 3) -> str:
    """A figure in a table, to that many significant digits with their trailing zeros: 0.800, 12.0, 1,234."""
    is_whole = abs(significant(value, digits)) >= 10 ** (digits - 1)
    return fixed(value, 0) if is_whole else f"{value:z#.{digits}g}"


def fixed(value: float, places: int) -> str:
    """A number to that many decimal places, and never with the sign of a negative zero."""
    return f"{value:z,.{places}f}"


def percent(share: float, places: int = 1) -> str:
    return f"{share:z.{places}%}"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def signed(value: float, places: int) -> str:
    """A change, with its sign. One that is too small for the places still shows its first digit."""
    if not value:
        return "0"
    return f"{value:+,.{places}f}" if round(value, places) else f"{value:+.1g}"


def result(value: float, output: Output) -> str:
    """An output's value: about four digits of its range, and more where rounding would change its band."""
    bands = () if output.has_bands_in_points else output.bands
    for band in bands[1:]:
        if math.isclose(value, band.start, rel_tol=ON_EDGE, abs_tol=ON_EDGE):
            value = band.start
    scale = output.range[1] - output.range[0] if output.range else abs(value)
    fewest = max(0, 3 - math.floor(math.log10(scale))) if 0 < scale < math.inf else 0
    if fewest > 12 or abs(value) >= 1e15:
        return rounded(value)
    # A price of 1.125 is not 1.12: a value that ends within a few more places is given in full.
    ends = (places for places in range(fewest, fewest + MORE_PLACES + 1) if _ends_at(value, places))
    return _in_its_band(value, next(ends, fewest), bands)


def points(value: float, output: Output) -> str:
    """An output's points: a whole number, unless rounding would change the band or the scale is fine."""
    assert output.scale is not None
    bands = output.written_bands if output.has_bands_in_points else ()
    if abs(value) >= 1e15:
        return rounded(value)
    near = points_scale.ON_EDGE * abs(output.scale.per_log_odds)
    value = next((band.start for band in bands if abs(value - band.start) <= near), value)
    return _in_its_band(value, max(0, 1 - math.floor(math.log10(output.scale.doubling))), bands)


def _in_its_band(value: float, fewest: int, bands: Sequence[Band]) -> str:
    for places in range(fewest, fewest + 12):
        if all((round(value, places) < band.start) == (value < band.start) for band in bands):
            break
    return fixed(value, places)


def _ends_at(value: float, places: int) -> bool:
    return math.isclose(value, round(value, places), rel_tol=ON_EDGE)


def effect(value: float, output: Output) -> str:
    """A change in an output, with as many places as its results have."""
    if output.categories:
        return signed(value, 2)
    places = len(result(1, output).partition(".")[2]) if output.range else 3
    return signed(value, places)


def degree(ends: tuple[float, float]) -> str:
    """A degree from 0 to 1, or the two ends of a type-2 degree: 0.35, 0.20–0.50."""

    def shown(end: float) -> str:
        if end in (0, 1):
            return f"{end:.0f}"
        return f"{end:.2f}" if end >= 0.005 else f"{end:.0e}"

    return "–".join(dict.fromkeys(map(shown, ends)))


def supports(degrees: Mapping[str, float]) -> str:
    """The categories that have any support, the strongest first: Approve 0.80, Refer 0.20."""
    ranked = sorted(degrees.items(), key=lambda item: -item[1])
    return ", ".join(f"{name} {degree((support, support))}" for name, support in ranked if support)


def computed(value: float, variable: Variable) -> str:
    """A variable's number. An input is given in full, and so is a number that the rule base itself rounds."""
    is_rounded = isinstance(variable, Let) and any(
        call.function in ROUNDINGS for call in find(Call, variable)
    )
    is_short = is_rounded and significant(value, 12) == value
    return exact(value) if isinstance(variable, Input) or is_short else rounded(value)


def with_unit(value: float, variable: Variable) -> str:
    """A variable's number and its unit: 80%, 6 months."""
    number, unit = computed(value, variable), variable.unit or ""
    if number == "1":
        unit = re.sub(r"^(day|week|month|year|point)s\b", r"\1", unit)
    return f"{number} {unit}" if unit and not unit.startswith("%") else number + unit
