"""What an exported module does around its rules. It is copied in, so it uses only the standard library."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import Any

from fuzzyshell.decisions.faults import Cause, joined, worded
from fuzzyshell.records.keys import RecordError
from fuzzyshell.records.reader import CellFinder


def _unfailing(function: Callable[[float], float]) -> Callable[[float], float]:
    """Gives an infinity or a NaN where `math` would raise. The checks refuse the record if that matters."""

    def call(x: float) -> float:
        try:
            return function(x)
        except OverflowError:
            return math.inf
        except ValueError:
            return math.nan

    return call


exp = _unfailing(math.exp)
log = _unfailing(math.log)
sqrt = _unfailing(math.sqrt)
sin = _unfailing(math.sin)
cos = _unfailing(math.cos)


def power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return -math.inf if base < 0 and exponent % 2 else math.inf
    except ValueError:
        return math.nan


class ModuleScorer:
    """The scorer of an exported module: it reads a record, calls `rules`, and builds the decision."""

    def __init__(
        self,
        inputs: Sequence[Any],
        outputs: Mapping[str, Any],
        checks: Sequence[Mapping[str, Any]],
        reasons: Sequence[tuple[str | None, str]],
        rules: Callable[..., dict[str, Any]],
    ) -> None:
        self.inputs, self.outputs, self.rules = inputs, outputs, rules
        self.checks = [Cause(**check) for check in checks]
        self.reasons = reasons
        self.finder = CellFinder(inputs)

    def decide(self, record: Mapping[str, Any], must_have_result: bool) -> dict[str, Any]:
        if not isinstance(record, Mapping):
            raise RecordError(
                f"A record maps names to values, as a dict does. This is a {type(record).__name__}."
            )
        cells = self.finder.cells(record)
        values = self.finder.values(cells, record)
        found = self.rules(*values)
        failed = list(compress(self.checks, found["failed"]))
        faults = worded(self.inputs, failed, values.__getitem__, cells.__getitem__) if failed else []
        outputs = {name: self._outcome(name, **result) for name, result in found["outputs"].items()}
        missing = [
            variable.name for variable, value in zip(self.inputs, values, strict=True) if value != value
        ]
        lets = {name: value if value == value else None for name, value in found.get("shown", {}).items()}
        shown = {"shown": lets} if lets else {}
        decision = {"outputs": outputs, **shown, "missing": missing, "error": joined(faults) or None}
        if "reasons" in found:
            chosen = [self.reasons[int(at)] for at in found["reasons"] if at >= 0]
            decision["reasons"] = [words for _, words in chosen]
            if any(code for code, _ in self.reasons):
                decision["reason_codes"] = [code for code, _ in chosen]
        if must_have_result and all(
            each["value"] is None and each["band"] is None for each in outputs.values()
        ):
            raise RecordError(joined(faults), [fault.field for fault in faults], decision)
        return decision

    def _outcome(
        self,
        name: str,
        value: float,
        band: float,
        points: float | None = None,
        degrees: Sequence[float] = (),
        interval: Sequence[float] = (),
        interval_bands: Sequence[float] = (),
        defaulted: bool = False,
        policies: Sequence[bool] = (),
    ) -> dict[str, Any]:
        bands, has_value = [*self.outputs[name]["bands"], None], value == value
        supports = dict(zip(bands, degrees, strict=False)) if has_value else None
        return {
            "value": value if has_value else None,
            **({} if points is None else {"points": points if has_value else None}),
            "band": bands[int(band)],
            **({"degrees": supports} if degrees else {}),
            "interval": list(interval) if interval and has_value else None,
            "interval_bands": [bands[int(end)] for end in interval_bands]
            if interval_bands and has_value
            else None,
            "defaulted": defaulted,
            "policies": list(compress(self.outputs[name]["policies"], policies)),
        }
