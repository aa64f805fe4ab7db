"""The cluster method: fuzzy c-means finds clusters of the rows, and each cluster becomes a TSK rule."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np
from skfuzzy.cluster import cmeans
from sklearn.cluster import kmeans_plusplus
from sklearn.ensemble import ExtraTreesRegressor

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.data import DataError
from fuzzyshell.datasets.features import Feature, features_by_input, standardised
from fuzzyshell.datasets.naming import roundest, term_names
from fuzzyshell.datasets.task import Task
from fuzzyshell.errors import UsageError
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.draft import Draft
from fuzzyshell.induction.networks.network import network
from fuzzyshell.model import Number, Operators, Shape, Term
from fuzzyshell.selection.stepwise import stepwise

RULES, CONDITIONS = 6, 4  # by default: few, since each rule carries a whole linear formula
MOST_RULES = 128
MOST_SLOPES = 25  # features that regression chooses for the conclusions
MOST_ROWS = 5_000  # enough to place the clusters
POOLING = 30  # high: clusters overlap, so their formulas are expected to be much alike
TREES, LEAF_ROWS, FEATURE_SHARE = 30, 5, 0.5  # a small forest is enough to rank the features

# Fuzzy c-means. With the customary exponent of 2, the centers run together in more than a few dimensions,
# so the exponent is 1 + FUZZINESS / dimensions, and at most 2.
FUZZINESS = 1.5
CMEANS_TOLERANCE, CMEANS_ITERATIONS = 1e-2, 100  # rough, since the terms are tuned afterwards

# Terms. Distances are in standard deviations of the feature.
WIDTH = 0.8  # wide enough that neighbouring rules overlap
TYPE2_SPREAD = 0.2  # how uncertain the center of a type-2 term is at first
ROUNDING = 1 / 8  # of a width, or of the distance between centers
NEAR, MOST_TERMS = 0.4, 5  # closer centers share a term, so that a variable has few enough to name
NEAR_DIVISOR, NEAREST = 1.5, 0.02  # while that would merge two clusters, both limits are eased, down to this

TYPE2_OPERATORS = Operators(type_reduction="blend", shares=(Number(0.5), Number(0.5)))


def fit(task: Task, *, type2: bool = False, conditions: int = CONDITIONS) -> Draft:
    """Places a rule with Gaussian terms on each cluster, and tunes them. `type2` makes the terms type-2."""
    wanted = task.rules or RULES
    if wanted > MOST_RULES or conditions < 1:
        raise UsageError(f"The cluster method writes at most {MOST_RULES} rules, of 1 condition or more.")
    features = [each for own in features_by_input(task) for each in own if np.ptp(each.values) > 0]
    if not features:
        raise DataError("No input varies enough to predict the target.")
    rows = np.random.default_rng(task.seed).permutation(len(task.cases))[:MOST_ROWS]
    x, cases = standardised(np.column_stack([each.values[rows] for each in features])), task.cases[rows]

    # Trees find the features that matter in any way, and regression finds those that matter linearly.
    in_premises = _most_important(x, cases, conditions, task.seed)
    blocks = {at: x[:, [at]] for at in range(len(features))}
    linear = stepwise(blocks, cases, level=1, most=MOST_SLOPES, budget=task.budget)
    in_conclusions = [features[at] for at in sorted({*in_premises, *linear})]

    term_centers, premises = _shared_terms(_cluster_centers(x[:, in_premises], wanted, task.seed))
    # A product of many narrow terms would leave each row to one rule alone.
    width = WIDTH * max(1, len(in_premises) / CONDITIONS) ** 0.5
    terms = {
        features[at]: _gaussians(features[at], centers, width, type2)
        for at, centers in zip(in_premises, term_centers, strict=True)
    }
    operators = TYPE2_OPERATORS if type2 else Operators()
    draft = network(task, terms, premises, in_conclusions, "cluster", POOLING, operators)
    if len(premises) < wanted:
        note = f"The rows fall into only {len(premises)} distinct clusters, so there are that many rules."
        return replace(draft, notes=[note])
    return draft


def _most_important(x: Array, cases: Cases, most: int, seed: int) -> list[int]:
    """The positions of the columns that extremely randomised trees rank highest."""
    forest = ExtraTreesRegressor(
        TREES, min_samples_leaf=LEAF_ROWS, max_features=FEATURE_SHARE, random_state=seed
    )
    importances = forest.fit(x, cases.target, cases.weights).feature_importances_
    return sorted(np.argsort(-importances, kind="stable")[:most].tolist())


def _cluster_centers(x: Array, wanted: int, seed: int) -> Array:
    """Fuzzy c-means, started from k-means++."""
    wanted = min(wanted, len(np.unique(x, axis=0)))
    seeds = kmeans_plusplus(x, wanted, random_state=seed)[0]
    nearest = ((x[:, None] - seeds) ** 2).sum(axis=2).argmin(axis=1)
    exponent = 1 + min(1, FUZZINESS / x.shape[1])
    return cmeans(x.T, wanted, exponent, CMEANS_TOLERANCE, CMEANS_ITERATIONS, init=np.eye(wanted)[nearest].T)[
        0
    ]


def _shared_terms(clusters: Array) -> tuple[list[Array], list[tuple[int, ...]]]:
    """The centers of each feature's terms, and each cluster's term for each feature.

    There are as few terms as will keep the clusters distinct.
    """
    for attempt in count():
        near, most = NEAR / NEAR_DIVISOR**attempt, MOST_TERMS + attempt
        centers, assignments = zip(*(_merged(column, near, most) for column in clusters.T), strict=True)
        premises = sorted(set(zip(*assignments, strict=True)))
        if len(premises) == len(clusters) or (near < NEAREST and most >= len(clusters)):
            break
    return list(centers), premises


def _merged(values: Array, near: float, most: int) -> tuple[Array, list[int]]:
    """Agglomerative clustering on a line: the means of a few separate groups, and each value's group."""
    groups = [[value] for value in sorted(values)]
    while len(groups) > 1:
        distances = np.diff([np.mean(group) for group in groups])
        if len(groups) <= most and distances.min() >= near:
            break
        at = int(distances.argmin())
        groups[at : at + 2] = [groups[at] + groups[at + 1]]
    assignments = np.searchsorted([group[-1] for group in groups], values)
    return np.array([np.mean(group) for group in groups]), assignments.tolist()


def _gaussians(feature: Feature, centers: Array, width: float, type2: bool) -> Sequence[Term]:
    """Terms in the feature's own units, from standardised centers and width."""
    mean, deviation = feature.values.mean(), feature.values.std()

    def round_length(standardised: float) -> Number:
        return Number(roundest(standardised * deviation, ROUNDING * standardised * deviation))

    tolerance = ROUNDING * np.diff(centers).min(initial=1) * deviation
    spread = round_length(TYPE2_SPREAD) if type2 else None
    terms = []
    for name, center in zip(term_names(len(centers)), centers, strict=True):
        numbers = Number(roundest(mean + center * deviation, tolerance)), round_length(width)
        terms.append(Term(name, Shape("gaussian", numbers), spread))
    return terms
