"""scikit-learn's usual models, as baselines. All their preprocessing is fitted on the training rows."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from joblib import parallel_config
from sklearn import ensemble, linear_model, neural_network, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem

from fuzzyshell.datasets.cases import Cases, balanced_sample
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input

BASELINES = {
    "regression": "Logistic regression",
    "tree": "Decision tree",
    "boosting": "Gradient boosting",
    "forest": "Random forest",
    "svm": "Support vector machine",
    "network": "Neural network",
}
MOST_KERNEL_ROWS = 5_000  # past this an exact kernel takes minutes, and Nyström's approximation stands in
MOST_SVM_ROWS = 50_000  # more hardly move the few coefficients of that approximation
MOST_TREE_ROWS = 10_000  # in one tree of a forest
TAIL = 0.01  # clipped at each end, for the models that outliers would wreck
LARGEST = 1e30  # trees work in single precision
BINS = 255  # the most that boosting takes
KERNEL_COMPONENTS = 300  # of that approximation
SMALL_DATA, LARGE_DATA = 2_000, 20_000  # rows; the settings below are the usual ones for each size
ROWS_PER_LEAF_ROW, LARGEST_LEAF = 25, 20  # the least size of a leaf grows with the rows, up to this
NETWORK_WORK = 500_000  # rows times epochs, which keeps a network to seconds


def title(name: str, is_binary: bool) -> str:
    """The baseline's name for people."""
    return "Ridge regression" if name == "regression" and not is_binary else BASELINES[name]


def predictions(name: str, inputs: Sequence[Input], train: Cases, test: Cases, seed: int = 0) -> Array:
    """A baseline's predictions for the test rows: the probability of a 1, or the number."""
    train = balanced_sample(train, MOST_SVM_ROWS) if name == "svm" else train
    x, new = features(inputs, train, test, clipped=name in ("regression", "svm", "network"))
    weights, seed = train.weights / train.weights.mean(), seed % 2**32
    if name == "svm" and len(x) > MOST_KERNEL_ROWS:
        kernel = Nystroem(gamma=1 / x.shape[1], n_components=KERNEL_COMPONENTS, random_state=seed).fit(x)
        x, new = kernel.transform(x), kernel.transform(new)
    if name == "boosting":
        x, new = _binned(x, new)
    model = _model(name, train, seed)
    mean, deviation = (0, 1) if train.is_binary else (train.target.mean(), train.target.std() or 1)
    # Only the fit is shared among the cores: a forest's votes would be added in any order.
    with warnings.catch_warnings(), parallel_config("threading", n_jobs=-1 if name == "forest" else 1):
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(x, (train.target - mean) / deviation, sample_weight=weights)
    if train.is_binary:
        return model.predict_proba(new)[:, 1]
    return (mean + deviation * model.predict(new)).clip(train.target.min(), train.target.max())


def features(inputs: Sequence[Input], train: Cases, test: Cases, clipped: bool) -> tuple[Array, Array]:
    """The design matrices of the training and the test rows.

    Numbers are standardised, a missing value gets the median and an indicator, and categories are one-hot.
    """
    size, parts = len(train), []
    for variable, *halves in zip(inputs, train.columns, test.columns, strict=True):
        column = np.concatenate(halves).clip(-LARGEST, LARGEST)
        missing = np.isnan(column)
        seen = column[:size][~missing[:size]]
        if variable.categories:
            parts += [column == code for code in np.unique(seen)]
        elif len(seen):
            low, middle, high = np.quantile(seen, [TAIL, 0.5, 1 - TAIL])
            column = np.where(missing, middle, column.clip(low, high) if clipped and low < high else column)
            parts.append((column - column[:size].mean()) / (column[:size].std() or 1))
        if missing[:size].any():
            parts.append(missing)
    table = np.column_stack(parts).astype(float)
    return table[:size], table[size:]


def _binned(x: Array, new: Array) -> list[Array]:
    """Each value's quantile bin. Boosting finds its own, but with weights that is 70 times as slow."""
    binned = [np.empty_like(x), np.empty_like(new)]
    for at, column in enumerate(x.T):
        values = np.unique(column)
        if len(values) > BINS:
            values = np.unique(np.quantile(column, np.linspace(0, 1, BINS)))
        for found, table in zip(binned, (x, new), strict=True):
            found[:, at] = np.searchsorted((values[:-1] + values[1:]) / 2, table[:, at])
    return binned


def _model(name: str, train: Cases, seed: int) -> Any:
    """The unfitted scikit-learn estimator."""
    rows, binary = len(train), train.is_binary
    leaf = min(1 + rows // ROWS_PER_LEAF_ROW, LARGEST_LEAF)
    match name:
        case "regression":
            return (
                linear_model.LogisticRegression(max_iter=500)
                if binary
                else linear_model.RidgeCV((0.1, 1, 10, 100))
            )
        case "tree":
            kind = tree.DecisionTreeClassifier if binary else tree.DecisionTreeRegressor
            return kind(max_leaf_nodes=30, min_samples_leaf=leaf, random_state=seed)
        case "boosting":
            kind = (
                ensemble.HistGradientBoostingClassifier if binary else ensemble.HistGradientBoostingRegressor
            )
            return kind(
                max_iter=300 if rows > SMALL_DATA else 150, learning_rate=0.03 if rows < LARGE_DATA else 0.1,
                max_leaf_nodes=15, min_samples_leaf=leaf, max_features=0.5,
                random_state=seed,
            )  # fmt: skip
        case "forest":
            kind = ensemble.RandomForestClassifier if binary else ensemble.RandomForestRegressor
            return kind(
                300 if rows < MOST_TREE_ROWS else 100, min_samples_leaf=2,
                max_features="sqrt" if binary else 0.34,
                max_samples=min(rows, MOST_TREE_ROWS), random_state=seed,
            )  # fmt: skip
        case "svm" if binary:
            machine = svm.SVC() if rows <= MOST_KERNEL_ROWS else svm.LinearSVC(tol=1e-2, random_state=seed)
            return CalibratedClassifierCV(machine, cv=3, ensemble=False)
        case "svm":
            return svm.SVR() if rows <= MOST_KERNEL_ROWS else svm.LinearSVR(random_state=seed)
    kind = neural_network.MLPClassifier if binary else neural_network.MLPRegressor
    if rows > SMALL_DATA:
        return kind(
            hidden_layer_sizes=(32,),
            alpha=0.1,
            learning_rate_init=0.003,
            max_iter=min(100, 10 + NETWORK_WORK // rows),
            random_state=seed,
        )
    return kind(
        hidden_layer_sizes=(16,), solver="lbfgs", alpha=10 if binary else 3, max_iter=200, random_state=seed
    )
