"""Hold the engine to the reference, through both of its public ways to score."""

import numpy as np

import fuzzyshell

# As shares of the output's range.
EXACT, CURVED, TYPE2 = 1e-9, 1e-6, 1e-5


def scored(rules, records, name="y"):
    """A row of value, lower end and upper end for each record, with NaN for what is absent."""
    outcomes = rules.infer_many(records)[name]
    return np.column_stack([outcomes.value, *(outcomes.interval or np.full((2, len(records)), np.nan))])


def scored_singly(rules, records, name="y"):
    outcomes = [rules.decide(record)[name] for record in records]
    return np.array([[outcome.value, *(outcome.interval or (None, None))] for outcome in outcomes], float)


def assert_agrees(system, records, tolerance, intervals=False):
    rules = fuzzyshell.loads(system.text)
    truths = [system.infer(record) for record in records]
    columns = 3 if intervals else 1
    for output in system.outputs:
        expected = np.array([truth[output.name] for truth in truths])[:, :columns]
        assert np.isfinite(expected).any(), "no rule fires on any record, so this compares nothing"
        for score in (scored, scored_singly):
            np.testing.assert_allclose(
                score(rules, records, output.name)[:, :columns],
                expected,
                rtol=0,
                atol=tolerance * np.ptp(output.range or (0, 1)),
                err_msg=f"{score.__name__} {output.name}\n{system.text}\n{records}",
            )
