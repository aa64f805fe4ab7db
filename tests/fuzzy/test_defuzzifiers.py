"""The defuzzifiers that are no formula: against a fine grid, and compiled against plain."""

import os
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import fuzzyshell
from fuzzyshell.files import shipped
from fuzzyshell.fuzzy import operators
from fuzzyshell.fuzzy.mamdani import defuzzifiers, mixtures
from fuzzyshell.fuzzy.mamdani.kernels import METHODS, Defuzzifier
from fuzzyshell.graph.nodes import column
from fuzzyshell.graph.scalars import scalar_function

X = (np.arange(400_000) + 0.5) / 4000
SETS = {
    "is gaussian(center 76.4, width 0.8)": np.exp(-(((X - 76.4) / 0.8) ** 2) / 2),
    "is gaussian(center 86.8, width 3.6)": np.exp(-(((X - 86.8) / 3.6) ** 2) / 2),
    "falls from 76 to 107": np.clip((107 - X) / 31, 0, 1),
    "rises from 34 to 34, falls from 73 to 102": (X >= 34) * np.clip((102 - X) / 29, 0, 1),
    "is bell(center 21.4, width 0.8, slope 1.4)": 1 / (1 + abs((X - 21.4) / 0.8) ** 2.8),
    "is sigmoid(center 60, slope 3) height 0.6": 0.6 / (1 + np.exp(-3 * (X - 60))),
}
SMOOTH_SETS = [
    "is gaussian(center 30, width 10)",
    "peaks at 50 from 20 to 90",
    "rises smoothly from 55 to 85",
]


def text_of(sets, settings="", spread=""):
    text = settings + "output y from 0 to 100\n default 0\n"
    text += "".join(f" s{k} {shape}{spread}\n" for k, shape in enumerate(sets))
    rule = "input x{0}\n t rises from 0 to 1\nif x{0} is t then y is s{0}\n"
    return text + "".join(map(rule.format, range(len(sets))))


def values_of(text, heights):
    return fuzzyshell.loads(text).infer_many({f"x{k}": each for k, each in enumerate(heights)})["y"].value


def heights_of(sets, rows):
    random = np.random.default_rng(0)
    return random.random((len(sets), rows)) * 10.0 ** -random.choice([0, 0, 0, 2, 6, 15], rows)


@pytest.fixture
def plain(monkeypatch):
    monkeypatch.setattr(Defuzzifier, "patience", np.inf)


@pytest.mark.parametrize("implication", ["min", "product"])
def test_a_corner_that_pokes_through_a_slope_is_counted(implication, plain):
    heights, cut = heights_of(SETS, 8), np.minimum if implication == "min" else np.multiply
    unions = np.array([np.max([*map(cut, row, SETS.values())], axis=0) for row in heights.T])
    centroids = unions @ X / unions.sum(axis=1)
    bisectors = [np.interp(each[-1] / 2, each, X + X[0]) for each in unions.cumsum(axis=1)]
    settings = f"use {implication} for implication\n"
    for text, expected in [
        (text_of(SETS, settings), centroids),
        (text_of(SETS, settings, " ± 0"), centroids),
        (text_of(SETS, settings + "use bisector for defuzzification\n"), bisectors),
    ]:
        np.testing.assert_allclose(values_of(text, heights), expected, rtol=0, atol=1e-5)


def test_the_operators_on_numbers_are_those_of_the_graph():
    assert METHODS.index("largest_of_maxima") == defuzzifiers.LARGEST_OF_MAXIMA
    pair, degrees = [column(0), column(1)], [0.0, 1e-20, 0.1, 0.5, 0.9, 1.0]
    for role, join, plainly in [
        ("implication", operators.conjoin, mixtures.implied),
        ("aggregation", operators.disjoin, mixtures.aggregated),
    ]:
        for index, name in enumerate(operators.ROLES[role]):
            assert getattr(mixtures, name.upper()) == index
            in_graph = scalar_function([join(name, pair)], pair)
            for a, b in product(degrees, repeat=2):
                found = min(plainly(index, a, b), 1 if name == "bounded_sum" else 2)
                assert found == pytest.approx(in_graph([a, b])[0], rel=1e-14, abs=0), (name, a, b)


@pytest.mark.slow
@pytest.mark.parametrize("implication", operators.ROLES["implication"])
@pytest.mark.parametrize("aggregation", operators.ROLES["aggregation"])
def test_compiling_changes_no_digit(implication, aggregation, monkeypatch):
    heights = heights_of(SMOOTH_SETS, 25)
    record = {f"x{k}": float(each) for k, each in enumerate(heights[:, 0])}
    settings = f"use {implication} for implication\nuse {aggregation} for aggregation\n"
    texts = [text_of(SMOOTH_SETS, f"{settings}use {each} for defuzzification\n") for each in METHODS[:-1]]
    for text in [*texts, text_of(SMOOTH_SETS, settings, " ± 2")]:
        found = []
        for patience in (np.inf, 0):
            monkeypatch.setattr(Defuzzifier, "patience", patience)
            found.append([*values_of(text, heights), fuzzyshell.loads(text).infer(record)["y"].value])
        assert found[0] == found[1], text


def scored_in_a_process(folder, rows, **variables):
    """Whether numba was loaded for one record, and for a table; whether they agree; and which package ran."""
    program = (
        "import sys, fuzzyshell\n"
        f"rules, record = fuzzyshell.loads({text_of(SMOOTH_SETS)!r}), dict(x0=0.2, x1=0.5, x2=0.9)\n"
        "value = rules.infer(record)['y'].value\n"
        "print('numba' in sys.modules)\n"
        f"values = rules.infer_many({{name: [x] * {rows} for name, x in record.items()}})['y'].value\n"
        "print('numba' in sys.modules, set(values) == {value}, fuzzyshell.__file__)\n"
    )
    environment = {name: x for name, x in os.environ.items() if not name.startswith("NUMBA")} | variables
    return subprocess.check_output(
        [sys.executable, "-c", program], cwd=folder, env=environment, text=True
    ).split()


@pytest.mark.slow
def test_a_damaged_cache_is_passed_over(tmp_path):
    scored_in_a_process(tmp_path, 200_000, NUMBA_CACHE_DIR=str(tmp_path))
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    assert scored_in_a_process(tmp_path, 200_000, NUMBA_CACHE_DIR=str(tmp_path))[:3] == [
        "False",
        "True",
        "True",
    ]


@pytest.mark.slow
def test_a_table_is_scored_where_numba_is_switched_off(tmp_path):
    assert scored_in_a_process(tmp_path, 20_000, NUMBA_DISABLE_JIT="1")[:3] == ["False", "False", "True"]


@pytest.mark.slow
def test_an_install_without_a_place_for_the_cache_compiles_and_one_record_does_not(tmp_path):
    # Files where the folders would go stop even a user who may write anywhere.
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(fuzzyshell.__file__).parent, tmp_path / "fuzzyshell", ignore=ignored)
    shutil.copytree(shipped("grammars"), tmp_path / "grammars")
    for blocked in (package / "fuzzy" / "mamdani" / "__pycache__", tmp_path / "home"):
        blocked.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))
    assert scored_in_a_process(tmp_path, 200_000, **homes) == [
        "False",
        "True",
        "True",
        str(package / "__init__.py"),
    ]
    assert not list(tmp_path.rglob("*.nbi"))
