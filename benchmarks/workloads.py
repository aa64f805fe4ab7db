"""The four scoring workloads, each as .frules text and as the plain numbers that other tools need.

Inputs are x0, x1, ... and the output is y. Every input runs from 0 to 100, and some rule fires everywhere.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

LOW, HIGH = 0.0, 100.0


@dataclass(frozen=True)
class Workload:
    terms: np.ndarray  # inputs × terms × the numbers of one shape

    @property
    def names(self) -> list[str]:
        return [f"x{i}" for i in range(len(self.terms))]

    def columns(self, rows: int, seed: int = 1) -> dict[str, np.ndarray]:
        """Uniform records, to two decimals as a file would hold them."""
        random = np.random.default_rng(seed)
        return {name: random.uniform(LOW, HIGH, rows).round(2) for name in self.names}

    def _inputs(self, shape) -> list[str]:
        lines = []
        for name, terms in zip(self.names, self.terms.tolist(), strict=True):
            lines.append(f"input {name} from {LOW} to {HIGH}")
            lines += [f"    t{j} {shape(*numbers)}" for j, numbers in enumerate(terms)]
        return lines


@dataclass(frozen=True)
class Mamdani(Workload):
    """Trapezoids (a, b, c, d) in, triangles (a, b, c) out; min, max and centroid."""

    sets: np.ndarray
    rules: list[tuple[list[tuple[int, int]], int]]  # ([(input, term), ...], set)
    spread: float = 0.0  # the ± on every term of both sides

    @property
    def text(self) -> str:
        spread = f" ± {self.spread}" if self.spread else ""

        def trapezoid(a, b, c, d):
            edges = [f"rises from {a} to {b}"] * (b > LOW) + [f"falls from {c} to {d}"] * (c < HIGH)
            return ", ".join(edges) + spread

        lines = [*self._inputs(trapezoid), f"output y from {LOW} to {HIGH}"]
        for k, (a, b, c) in enumerate(self.sets.tolist()):
            lines.append(f"    s{k} peaks at {b} from {a} to {c}{spread}")
        for conditions, k in self.rules:
            lines.append(f"if {_all_of(conditions)} then y is s{k}")
        return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Tsk(Workload):
    """Every rule tests every input, under the product, and has a linear conclusion.

    Terms are bells (center, width, slope) or, with a spread, Gaussians (center, width) of uncertain mean.
    """

    rules: np.ndarray  # rules × inputs: the term tested
    coefficients: np.ndarray  # rules × (inputs + 1), the constant last
    spread: float = 0.0

    @property
    def text(self) -> str:
        def bell(center, width, slope):
            return f"is bell(center {center}, width {width}, slope {slope})"

        def gaussian(center, width):
            return f"is gaussian(center {center}, width {width}) ± {self.spread}"

        lines = ["use product for and", *self._inputs(gaussian if self.spread else bell)]
        lines.append("output y from -1000 to 1000")
        for terms, (*slopes, constant) in zip(self.rules, self.coefficients.tolist(), strict=True):
            formula = str(constant)
            for name, slope in zip(self.names, slopes, strict=True):
                formula += f" {'-' if slope < 0 else '+'} {abs(slope)} * {name}"
            lines.append(f"if {_all_of(enumerate(terms))} then y = {formula}")
        return "\n".join(lines) + "\n"


def _all_of(conditions) -> str:
    return " and ".join(f"x{i} is t{j}" for i, j in conditions)


def _coefficients(random: np.random.Generator, rules: int, inputs: int) -> np.ndarray:
    return random.uniform(-0.5, 0.5, (rules, inputs + 1)).round(4)


def mamdani(seed: int = 0, spread: float = 0.0) -> Mamdani:
    """A: 10 inputs of 3 trapezoids, 30 rules of 3 or 4 conditions, 4 output triangles."""
    random = np.random.default_rng(seed)
    # The outer terms are shoulders: their far corners lie well outside the range.
    corners = np.array([[-100, -50, 20, 55], [15, 40, 60, 85], [45, 80, 150, 200]])
    terms = (corners + random.uniform(-4, 4, (10, 3, 4))).round(1)
    sets = np.array([[peak - 20, peak, peak + 20] for peak in (20.0, 40.0, 60.0, 80.0)])
    # The shoulders overlap, so these eight leave no record without a rule.
    premises = [list(enumerate(corner)) for corner in product((0, 2), repeat=3)]
    while len(premises) < 30:
        inputs = np.sort(random.choice(10, random.integers(3, 5), replace=False))
        premises.append([(int(i), int(random.integers(3))) for i in inputs])
    return Mamdani(terms, sets, [(premise, int(random.integers(4))) for premise in premises], spread)


def tsk(seed: int = 0) -> Tsk:
    """B: 10 inputs of 3 bells with non-integer slopes, 30 first-order rules of 10 conditions."""
    random = np.random.default_rng(seed)
    centers = np.array([10, 50, 90]) + random.uniform(-5, 5, (10, 3))
    terms = np.stack([centers, random.uniform(20, 30, (10, 3)), random.uniform(1.55, 1.95, (10, 3))], axis=-1)
    return Tsk(terms.round(2), random.integers(3, size=(30, 10)), _coefficients(random, 30, 10))


def type2_tsk(seed: int = 0) -> Tsk:
    """C: 15 inputs, 16 first-order rules, each with its own Gaussians of uncertain mean; Karnik-Mendel."""
    random = np.random.default_rng(seed)
    terms = np.stack([random.uniform(LOW, HIGH, (15, 16)), random.uniform(30, 60, (15, 16))], axis=-1)
    rules = np.repeat(np.arange(16)[:, None], 15, axis=1)
    return Tsk(terms.round(2), rules, _coefficients(random, 16, 15), spread=3.0)


def type2_mamdani(seed: int = 0) -> Mamdani:
    """D: A with type-2 terms on both sides, and centroid type reduction."""
    return mamdani(seed, spread=3.0)


WORKLOADS = {"A": mamdani, "B": tsk, "C": type2_tsk, "D": type2_mamdani}
