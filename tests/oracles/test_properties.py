"""What must hold of any rule base, whatever its answers are."""

import numpy as np
import pytest

import fuzzyshell
from tests.oracles.compare import EXACT, TYPE2, scored, scored_singly
from tests.oracles.generate import SPAN, Generator

WIDTH = np.ptp(SPAN)
KINDS = pytest.mark.parametrize("kind", ["mamdani", "tsk", "scorecard"])
BOTH_TYPES = pytest.mark.parametrize("uncertainty", [None, 1])


def sample(seed, kind, uncertainty, count=40, use=None):
    generator = Generator(seed, uncertainty, blanks=True)
    system = generator.system(kind, use)
    return system, generator.records(system, count)


def results(system, records):
    found = scored(fuzzyshell.loads(system.text), records)
    assert np.isfinite(found[:, 0]).any()
    return found


@KINDS
@BOTH_TYPES
def test_the_order_of_rules_and_inputs_changes_nothing(kind, uncertainty, seed):
    system, records = sample(seed, kind, uncertainty)
    before = results(system, records)
    Generator(seed).shuffle(system.outputs[0].rules)
    system.inputs.reverse()
    np.testing.assert_allclose(results(system, records), before, rtol=0, atol=1e-12 * WIDTH)


@KINDS
@BOTH_TYPES
def test_one_record_scores_as_it_does_in_a_batch(kind, uncertainty, seed):
    system, records = sample(seed, kind, uncertainty)
    singly = scored_singly(fuzzyshell.loads(system.text), records)
    np.testing.assert_allclose(singly, results(system, records), rtol=0, atol=EXACT * WIDTH)


@KINDS
@BOTH_TYPES
def test_a_long_function_gives_the_same_in_parts(kind, uncertainty, seed, monkeypatch):
    system, records = sample(seed, kind, uncertainty, count=8)
    whole = scored_singly(fuzzyshell.loads(system.text), records)
    monkeypatch.setattr("fuzzyshell.graph.scalars.LONGEST", 0)
    monkeypatch.setattr("fuzzyshell.graph.scalars.PART", 3)
    np.testing.assert_array_equal(scored_singly(fuzzyshell.loads(system.text), records), whole)


@pytest.mark.parametrize("kind", ["tsk", "scorecard"])
@BOTH_TYPES
def test_blocks_and_threads_change_nothing(kind, uncertainty, seed):
    system, records = sample(seed, kind, uncertainty, count=37)
    columns = {name: [record[name] for record in records] * 2_000 for name in records[0]}
    values = fuzzyshell.loads(system.text).infer_many(columns, threads=2)["y"].value
    np.testing.assert_allclose(values, np.tile(results(system, records)[:, 0], 2_000), atol=1e-12 * WIDTH)


@KINDS
def test_zero_uncertainty_is_type1(kind, seed):
    crisp = results(*sample(seed, kind, None))[:, [0, 0, 0]]
    tolerance = TYPE2 if kind == "mamdani" else EXACT
    np.testing.assert_allclose(results(*sample(seed, kind, 0)), crisp, rtol=0, atol=tolerance * WIDTH)


@KINDS
def test_more_uncertainty_widens_the_interval(kind, seed):
    narrow, wide = (results(*sample(seed, kind, uncertainty)) for uncertainty in (0.5, 1))
    fired = np.isfinite(narrow[:, 0])
    assert (wide[fired, 1] <= narrow[fired, 1] + TYPE2 * WIDTH).all()
    assert (wide[fired, 2] >= narrow[fired, 2] - TYPE2 * WIDTH).all()
