"""Trying many inputs at once makes up the same applicant as trying them one by one."""

import pytest

from benchmarks.shapes import scorecard, table_for
from fuzzyshell import Explainer, loads
from fuzzyshell.explaining import made_up


@pytest.mark.parametrize(("rules", "inputs"), [(60, 6), (120, 45)])
def test_guessing_ahead_changes_nothing(rules, inputs, monkeypatch):
    rulebase, found, extremes = loads(scorecard(rules, inputs)), [], made_up._extremes
    record = {name: column[0] for name, column in table_for(rulebase, 1).items()}
    monkeypatch.setattr(made_up, "_extremes", lambda *given: found.append(extremes(*given)) or found[-1])
    for together in (made_up.TOGETHER, 1):
        monkeypatch.setattr(made_up, "TOGETHER", together)
        Explainer(rulebase).reasons_of(rulebase.decide(record))
    ahead, one_by_one = ((each.best.tolist(), each.worst.tolist()) for each in found)
    assert ahead == one_by_one
