import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from fuzzyshell.comparison.significance import Sampling, auc, mean

RANDOM = np.random.default_rng(0)
OUTCOMES, ONES = RANDOM.integers(2, size=80), np.ones(80)
FIRST, SECOND = (OUTCOMES * 2 + RANDOM.normal(0, 2, (2, 80))).round()  # with ties


def test_the_test_for_auc_is_delongs():
    wins = np.array([np.sign(s[OUTCOMES == 1, None] - s[OUTCOMES == 0]) / 2 + 0.5 for s in (FIRST, SECOND)])
    covariance = np.cov(wins.mean(axis=2)) / wins.shape[1] + np.cov(wins.mean(axis=1)) / wins.shape[2]
    z = (wins[0] - wins[1]).mean() / np.sqrt([1, -1] @ covariance @ [1, -1])
    found = Sampling(80).paired(auc(FIRST, OUTCOMES, ONES), auc(SECOND, OUTCOMES, ONES))
    assert found.p_value == pytest.approx(2 * stats.norm.sf(abs(z)))


def test_weighted_auc():
    weights = np.linspace(0.1, 3, 80)
    assert auc(FIRST, OUTCOMES, weights).value == pytest.approx(
        roc_auc_score(OUTCOMES, FIRST, sample_weight=weights)
    )


@pytest.mark.parametrize(("hits", "others", "z"), [(478, 452, 1.9859), (490, 426, 4.7670)])
def test_two_proportions_gives_the_published_statistics(hits, others, z):
    first, second = (mean(1.0 * (np.arange(570) < count), np.ones(570)) for count in (hits, others))
    assert stats.norm.isf(Sampling(570).two_proportions(first, second).p_value / 2) == pytest.approx(
        z, abs=5e-3
    )


def test_groups_of_copies_count_once():
    first, second = (mean(each.repeat(9), np.ones(720)) for each in (FIRST, SECOND))
    found = Sampling(720, np.arange(80).repeat(9)).paired(first, second)
    assert found.p_value == pytest.approx(stats.ttest_rel(FIRST, SECOND).pvalue, abs=1e-3)


def test_a_model_does_not_differ_from_itself():
    perfect = mean(ONES, ONES)
    assert Sampling(80).paired(perfect, perfect).p_value == 1
    assert Sampling(80).two_proportions(perfect, perfect).p_value == 1
