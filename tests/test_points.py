"""The `points` line, in every result."""

import json
import math

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient

import fuzzyshell
from fuzzyshell.cli import main
from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.language import format_text, parse, write
from fuzzyshell.model import PointsScale
from fuzzyshell.schemas.scoring import DecisionJson, RowJson
from fuzzyshell.server.app import create_app
from tests.exchange.test_python import module
from tests.exchange.test_sql import scored

LINE = "points 600 at odds 50, doubling every 20"
# The odds of the good outcome are an input, so each record's points are known on paper.
CARD = f"""input odds from 0.000001 to 1e30

output approval probability
    higher is {{0}}
    {LINE}
    band "Decline" below 560 points
    band "Refer" below 600 points
    band "Accept" otherwise

always approval {{1}} log(odds)
"""
GOOD, BAD = CARD.format("better", "+="), CARD.format("worse", "-=")
BOTH = pytest.mark.parametrize("text", [GOOD, BAD], ids=["better", "worse"])
ODDS = [0.01, 12.4999, 12.5, 25, 49.9999, 50, 100, 1e25, -1]
BANDS = ["Decline", "Decline", "Refer", "Refer", "Refer", "Accept", "Accept", "Accept", None]
POINTS = [pytest.approx(600 + 20 * math.log2(odds / 50), abs=1e-9) if odds > 0 else None for odds in ODDS]


def run(capfd, *words):
    with pytest.raises(SystemExit):
        main([str(word) for word in words])
    return capfd.readouterr().out


@BOTH
def test_one_record_a_batch_and_the_module(text):
    rules = fuzzyshell.loads(text)
    batch, decide = rules.infer_many({"odds": ODDS})["approval"], module(rules)["decide"]
    assert [x if x == x else None for x in batch.points] == POINTS and list(batch.band) == BANDS
    for odds, points, band in zip(ODDS, POINTS, BANDS, strict=True):
        decision = rules.decide({"odds": odds})
        assert (decision["approval"].points, decision["approval"].band) == (points, band)
        assert DecisionJson.model_validate(decision.to_dict()).outputs["approval"].points == points
        assert decide({"odds": odds}) == decision.to_dict()


@BOTH
def test_sql(database, text):
    names, rows = scored(database, fuzzyshell.loads(text), pl.DataFrame({"odds": ODDS}).to_arrow())
    assert names[2:] == ["approval", "approval_points", "approval_band", "error"]
    assert [row[3] for row in rows] == POINTS and [row[4] for row in rows] == BANDS


@pytest.mark.parametrize("direction", ["better", "worse"])
def test_a_score_on_an_edge_gets_the_band_with_more_points(direction):
    sign = "+=" if direction == "better" else "-="
    edges = range(300, 901, 7)
    text = f"input score\noutput p probability\n higher is {direction}\n {LINE}\n"
    text += "".join(f' band "under {edge}" below {edge} points\n' for edge in edges) + " band top otherwise\n"
    rules = fuzzyshell.loads(text + f"always p {sign} (score - 600) / 20 * log(2) + log(50)\n")
    on, under = (rules.infer_many({"score": np.array(edges) - gap})["p"] for gap in (0, 0.001))
    assert list(under.band) == [f"under {edge}" for edge in edges]
    assert list(on.band) == [*under.band[1:], "top"]
    assert on.points == pytest.approx(list(edges))


@pytest.mark.parametrize("higher_is_better", [True, False])
def test_the_scale(higher_is_better):
    scale = PointsScale(600, 50, 20, higher_is_better)
    chances = np.array([50 / 51, 100 / 101, 0.5] if higher_is_better else [1 / 51, 1 / 101, 0.5])
    points = np.array([600, 620, scale.at_even_odds])
    assert scale.of_probability(chances) == pytest.approx(points)
    assert scale.probability(points) == pytest.approx(chances)
    assert scale.per_log_odds == pytest.approx(28.8539 if higher_is_better else -28.8539)


def test_a_default_has_points_and_other_outputs_have_none():
    text = f"input x\noutput p probability\n higher is worse\n {LINE}\n default 0.2\nif x > 0 then p = 0\n"
    rules = fuzzyshell.loads(text + "output y\nalways y = x\n")
    batch = rules.infer_many({"x": [0, 1]})
    assert batch["p"].points == pytest.approx([600 + 20 * math.log2(odds / 50) for odds in (4, 1)])
    assert batch["y"].points is None and "points" not in rules.infer({"x": 1}).to_dict()["outputs"]["y"]


@BOTH
def test_the_commands(text, tmp_path, capfd):
    rules, data, record = tmp_path / "card.frules", tmp_path / "data.csv", tmp_path / "one.json"
    rules.write_text(text)
    pl.DataFrame({"odds": ODDS}).write_csv(data)
    record.write_text('{"odds": 12.4999}')
    run(capfd, "infer", rules, data, "-o", tmp_path / "scored.csv")
    assert pl.read_csv(tmp_path / "scored.csv")["approval_points"].to_list() == POINTS
    lines = run(capfd, "infer", rules, data, "--format", "jsonl").splitlines()
    assert [RowJson.model_validate(json.loads(line)).outputs["approval"].points for line in lines] == POINTS
    for command in ("infer", "explain"):  # 560 would be in the next band
        assert "559.9998 points" in run(capfd, command, rules, record, "--format", "table")


def test_serve():
    client = TestClient(create_app(fuzzyshell.loads(BAD)), base_url="http://127.0.0.1")
    assert client.post("/infer", json={"odds": 100}).json()["outputs"]["approval"]["points"] == pytest.approx(
        620
    )


@BOTH
def test_writing_keeps_the_points(text):
    model = parse(text)
    assert format_text(text.replace(LINE, LINE.replace(" at", "   at"))) == text
    assert parse(write(model)) == model and 'band "Decline" below 560 points' in write(model)
    downwards = "band Accept at least 600 points\nband Refer at least 560 points\nband Decline otherwise\n"
    assert parse(text[: text.index("    band")] + downwards + text[text.index("always") :]) == model


def test_diff_speaks_of_points(tmp_path, capfd):
    old, new = tmp_path / "old.frules", tmp_path / "new.frules"
    old.write_text(BAD)
    new.write_text(BAD.replace("every 20", "every 40").replace("560", "550"))
    said = " ".join(run(capfd, "diff", old, new).split())
    assert "doubling every 40" in said and '"Refer" at 550 points, was 560 points' in said
    assert "Accept" not in said


@pytest.mark.slow
def test_learning_keeps_the_scale_and_the_bands():
    text = BAD.replace("log(odds)", "0.3 * log(odds)")
    random = np.random.default_rng(0)
    odds = np.exp(random.uniform(-2, 4, 600))
    table = {"odds": odds, "bad": (random.random(600) < 1 / (1 + odds)).astype(int)}
    tuned = fuzzyshell.learn(fuzzyshell.loads(text), table, "bad").rulebase
    assert tuned.text != text and LINE in tuned.text
    assert tuned.model.outputs[0].bands == parse(text).outputs[0].bands


@pytest.mark.parametrize("format", ["fis", "fll", "fcl"])
def test_other_formats_refuse_it_by_name(format):
    with pytest.raises(FuzzyshellError, match="'points' line"):
        fuzzyshell.export(fuzzyshell.loads(GOOD), format)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (" probability", "", "must be a 'probability'"),
        ("higher is better", "", "Add 'higher is better'"),
        ("odds 50", "odds 0", "odds must be above 0"),
        ("odds 50", "odds 50 to 1", LINE),
        ("every 20", "every -20", "double the odds must be above 0"),
        ("every 20", "every 1e300", "1,000,000 points at most"),
        (LINE, "", "no scale of points"),
        (LINE, f"{LINE}\n{LINE}", "The scale of points"),
        (LINE, f"{LINE}\ndefault 1", "A certain outcome"),
        ("560 points", "0.5", "this one must be too"),
        (" points\n", "\n", "Did you mean '560 points'"),
        ("below 600", "below 6000", "Keep the edges from"),
        ("below 600", "below 500", "out of order at 500 and 560"),
        ('band "Accept" otherwise', "", "600 or more have no band"),
        ("1e30", f"1e30\n{LINE}", "belongs under an output"),
    ],
)
def test_mistakes(old, new, message):
    with pytest.raises(fuzzyshell.RuleBaseError) as caught:
        parse(GOOD.replace(old, new))
    assert message in " ".join(str(caught.value).split()) and len(caught.value.diagnostics) == 1
