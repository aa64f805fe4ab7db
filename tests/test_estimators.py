import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import fuzzyshell
from fuzzyshell import FuzzyClassifier, FuzzyRegressor
from tests.methods.loans import loans

RULES = """
input income from 0 to 10_000_000
    low falls from 10_000 to 90_000
input noise
output risk from 0 to 100
    starts at 50
if income is low then risk += 5
"""
TABLE = loans().to_pandas()
X = TABLE.drop(columns=["bad", "loss"])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [FuzzyClassifier, FuzzyRegressor])
@pytest.mark.parametrize("method", ["scorecard", pytest.param("cluster", marks=pytest.mark.slow)])
def test_scikit_learns_own_checks(kind, method):
    assert {each["status"] for each in check_estimator(kind(method=method))} <= {"passed", "skipped"}


def test_a_frame_keeps_its_names_text_and_gaps_and_the_text_is_the_model():
    labels = np.where(TABLE["bad"], "default", "clean")
    fitted = pickle.loads(pickle.dumps(FuzzyClassifier().fit(X, labels)))
    rules = fuzzyshell.loads(fitted.text_)
    assert "region" in rules.inputs and fitted.score(X, labels) > 0.7
    assert fitted.predict_proba(X)[:, 1] == pytest.approx(rules.infer_many(X)[fitted.output_].value)


def test_polars_and_object_arrays_give_the_same_model():
    expected = FuzzyRegressor().fit(X, TABLE["loss"]).predict(X)
    for table in (loans().drop("bad", "loss"), X.to_numpy()):
        assert FuzzyRegressor().fit(table, TABLE["loss"]).predict(table) == pytest.approx(expected)


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), FuzzyRegressor())
    search = GridSearchCV(pipeline, {"fuzzyregressor__max_rules": [1, 8]}, cv=2)
    search.fit(X.drop(columns="region"), TABLE["loss"])
    assert search.best_params_ == {"fuzzyregressor__max_rules": 8} and search.best_score_ > 0.6


def test_a_given_rule_base_is_tuned_as_text_path_or_object(tmp_path):
    (path := tmp_path / "x.frules").write_text(RULES)
    texts = {
        FuzzyClassifier(each).fit(X, TABLE["bad"]).text_ for each in (RULES, path, fuzzyshell.loads(RULES))
    }
    assert len(texts) == 1 and "starts at 50" not in texts.pop()


def test_an_array_gives_the_inputs_in_order():
    array = X[["income", "noise"]].to_numpy()
    chances = FuzzyClassifier(RULES).fit(array, TABLE["bad"]).predict_proba(array)
    assert chances[:, 1].mean() == pytest.approx(TABLE["bad"].mean(), abs=0.03)
    with pytest.raises(ValueError, match="in order: income, noise"):
        FuzzyClassifier(RULES).fit(array[:, :1], TABLE["bad"])


def test_a_refused_row_is_an_error_and_never_a_guess():
    fitted = FuzzyClassifier(RULES).fit(X, TABLE["bad"])
    with pytest.raises(ValueError, match="1 of 2 rows. At position 1: .*income"):
        fitted.predict(X[:2].assign(income=[5, -5]))


def test_whole_weights_do_not_let_noise_pass_for_signal():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(200, 8)), random.normal(size=200)
    fitted = FuzzyRegressor(method="cluster").fit(x, y, sample_weight=np.full(200, 5))
    assert fitted.score(random.normal(size=(500, 8)), random.normal(size=500)) > -0.15
