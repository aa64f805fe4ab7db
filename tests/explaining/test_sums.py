"""A sample of coalitions has the same worths with its sums taken out as when each is scored as a record."""

import numpy as np
import pytest

from fuzzyshell import Explainer, loads

COUNT = 12


def rule_base(width, spread="", extra=""):
    random, text = np.random.default_rng(0), "use product for and\n"
    for at in range(COUNT):
        text += f"input x{at} from 0 to 1\n" + " optional, skips rules\n" * (at == 0 and bool(extra))
        text += "".join(f" t{j} is gaussian(center {j}, width {width}){spread}\n" for j in range(2))
    text += "output y\n higher is better\n"
    for _ in range(4):
        premise = " and ".join(f"x{at} is t{random.integers(2)}" for at in range(COUNT))
        formula = "".join(
            f" {random.choice(['+', '-'])} {random.random():.2f} * x{at}" for at in range(COUNT)
        )
        text += f"if {premise} then y = 1{formula}\n"
    return loads(text + extra)


@pytest.mark.parametrize(
    "options",
    [(0.5,), (0.5, " ± 0.05"), (0.03,), (0.5, "", "if x0 is missing then y = x1 * x2")],
    ids=["plain", "type-2", "faint", "missing"],
)
def test_each_coalition_is_worth_what_its_record_scores(options):
    rules, random = rule_base(*options), np.random.default_rng(1)
    baseline, records = random.random(COUNT), random.random((COUNT, 70))
    records[0, ::3] = np.nan if len(options) > 2 else 0
    explainer = Explainer(rules, dict(zip(rules.inputs, baseline, strict=True)))
    (game,) = explainer.shapley._games.values()
    mixed = np.where(game._coalitions[:, :, None], records[:, None, :], baseline[:, None, None])
    expected = rules.infer_many(dict(zip(rules.inputs, mixed.reshape(COUNT, -1), strict=True)))["y"].value
    assert game._quick.count >= 4 and not np.isnan(expected).any()
    assert game.worth(dict(enumerate(records)), baseline, 70).ravel() == pytest.approx(expected, abs=1e-9)
