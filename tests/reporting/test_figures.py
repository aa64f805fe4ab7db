import json

import numpy as np
import plotly.graph_objects as go
import pytest
from sklearn.metrics import roc_auc_score

import fuzzyshell
from fuzzyshell.files import shipped
from fuzzyshell.learning.validation import Stage
from fuzzyshell.reporting.figures import Responses, Terms, learning_curve, performance

TEXT = """
input x from 0 to 1000
    step rises from 40 to 40
    near is gaussian(center 50, width 5) ± 2
input kind one of 3, "2020-01-01"
    good is {3: 0.75}
input z from 0 to 10
output y from 0 to 100
    higher is better
    band "Low" below 20
    band "High" otherwise
if x is step then y += 3 * z
if kind is good then y += 20
policy if x > 55 then y is "Low"
"""
RULES = fuzzyshell.loads(TEXT)
RECORD = {"x": 45, "kind": 3, "z": 5}


def points(trace):
    return np.array([trace["x"], trace["y"]], float)


@pytest.mark.parametrize("name", ["personal_loan", "sovereign"])
def test_plotly_accepts_every_figure(name):
    rules = fuzzyshell.load(shipped("rulebases") / f"{name}.frules")
    terms, responses = Terms(rules), Responses(rules)
    figures = [terms.figure(each, 0.5) for each in terms.names[-3:]]
    figures += [responses.curve(each) for each in responses.names[:3]]
    figures += [responses.surface(*responses.names[1:3], solid=solid) for solid in (False, True)]
    for figure in [*figures, learning_curve([])]:
        assert go.Figure(json.loads(json.dumps(figure, allow_nan=False))).layout.height > 0


def test_a_step_is_upright_and_the_axis_stays_near_the_terms():
    figure = Terms(RULES).figure("x")
    x, y = points(figure["data"][0])
    assert np.interp([39.99, 40], x, y).tolist() == [0, 1]
    assert 20 < figure["layout"]["xaxis"]["range"][0] < 38 < 62 < figure["layout"]["xaxis"]["range"][1] < 80


def test_a_type_2_term_is_the_band_between_its_bounds():
    _, lower, upper = Terms(RULES).figure("x")["data"]
    (x, least), (far, most) = points(lower), points(upper)
    assert least == pytest.approx(np.exp(-((abs(x - 50) + 2) ** 2) / 50), abs=1e-4)
    assert most == pytest.approx(np.exp(-((abs(far - 50) - 2).clip(0) ** 2) / 50), abs=1e-4)
    assert upper["fill"] == "tonexty"


def test_a_marker_shows_its_own_degrees_and_does_not_stay():
    terms = Terms(RULES)
    marks = terms.figure("x", 57)["data"][-1]
    assert marks["y"] == pytest.approx([1, np.exp(-81 / 50), 1, np.exp(-0.5)], abs=1e-5)
    assert terms.figure("x", 900)["data"][-1]["marker"]["symbol"] == "triangle-right"
    assert terms.figure("x") == Terms(RULES).figure("x")


def test_only_terms_that_moved_are_drawn_as_before():
    before = fuzzyshell.loads(TEXT.replace("40 to 40", "30 to 35"))
    (old,) = [each for each in Terms(RULES, before).figure("x")["data"] if each["line"]["dash"] == "dot"]
    assert old["name"] == "step, before" and np.interp(32.5, *points(old)) == pytest.approx(0.5)


def test_a_curve_is_the_output_with_the_policy_marked():
    curve, own, capped = Responses(RULES).curve("x", RECORD)["data"]
    x, y = points(curve)
    assert y.tolist() == np.where(x >= 40, 30, 15).tolist()
    assert points(own).ravel().tolist() == [45, 30] and min(capped["x"]) > 55


def test_a_surface_has_its_first_input_across():
    surface = Responses(RULES).surface("z", "kind", RECORD)["data"][0]
    z = np.array(surface["x"])
    assert np.allclose(surface["z"], [3 * z + 15, 3 * z])


def test_where_no_rule_fires_the_curve_has_a_gap():
    rules = fuzzyshell.loads("input x from 0 to 10\noutput y\nif x < 4 or x > 6 then y = x")
    x, y = points(Responses(rules).curve("x", {"x": 1})["data"][0])
    assert np.isnan(y).tolist() == ((x >= 4) & (x <= 6)).tolist()


def test_the_learning_curve_is_the_mean_over_the_stages_that_all_folds_reached():
    history = [(0, 1, 100, 4, 6), (1, 1, 100, 2, 4), (0, 2, 30, 2, 5), (1, 2, 30, 1, 3), (0, 3, 10, 0.5, 9)]
    figure = learning_curve([Stage(*each) for each in history], chosen=30)
    assert [each["y"] for each in figure["data"][-2:]] == [[3, 1.5], [5, 4]]
    assert figure["layout"]["shapes"][0]["x0"] == 2


def test_thinned_curves_keep_the_auc_and_the_ks():
    random = np.random.default_rng(0)
    x = random.random(100_000).round(4)
    actual, weights = random.random(len(x)) < x**2, random.random(len(x))
    rules = fuzzyshell.loads("input x\noutput y from 0 to 100\nalways y = 100 * x")
    found = fuzzyshell.evaluate(rules, {"x": x}, actual, weight=weights)
    false, true = points(performance.roc(found)["data"][-1])
    assert len(true) < 500
    assert -np.trapezoid(true, false) == pytest.approx(
        roc_auc_score(actual, x, sample_weight=weights), abs=1e-4
    )
    assert np.ptp(performance.ks(found)["data"][-1]["y"]) == pytest.approx(found.figures["ks"], abs=1e-5)
    predicted, rate = points(performance.calibration(found)["data"][-1])
    assert rate == pytest.approx(predicted**2, abs=0.02)


def test_the_pointer_finds_every_term_at_the_same_round_values():
    text = "input x\n a rises from 36 to 45\n b rises from 43 to 55\noutput y\nif x is a then y += 1"
    a, b = Terms(fuzzyshell.loads(text)).figure("x")["data"]
    assert a["x"] == b["x"] and set(range(36, 56)) <= set(a["x"])
    assert a["y"][a["x"].index(43)] == pytest.approx(7 / 9, abs=1e-5)
