import asyncio
import multiprocessing
import os
import time

import numpy as np
import pytest

import fuzzyshell
from fuzzyshell.datasets.data import Data
from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.files import shipped
from fuzzyshell.workbench.applicants import targets, uploaded
from fuzzyshell.workbench.document import Document
from fuzzyshell.workbench.jobs import Latest, apart
from fuzzyshell.workbench.preview import Preview
from fuzzyshell.workbench.session import Session

RULEBASES = shipped("rulebases")
LOAN = RULEBASES / "personal_loan.frules"


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.mark.parametrize("path", sorted(RULEBASES.glob("*.frules")), ids=lambda path: path.stem)
def test_the_form_starts_with_a_result_and_no_slider_leaves_the_range(path):
    preview = Preview(fuzzyshell.load(path))
    assert preview.answer(preview.defaults).explanation.outcome.value is not None
    for name, slide in preview.slides.items():
        assert slide.high - slide.low >= 2 * slide.step > 0
        for end in (slide.low, slide.high):
            error = preview.answer(preview.defaults | {name: repr(end)}).decision.error
            assert error is None or "breaks the assumption" in error


@pytest.mark.parametrize(
    "text",
    [
        "output y from 0 to 1\nalways y = 0.5",
        "input x\noutput y\nalways y = x",
        "input x from 0 to 1e-9\noutput y\nalways y = x",
        "input x from 0.123 to 0.124\n  a rises from 0.123 to 0.123\noutput y\nif x is a then y = 1",
        "input x from 0 to 1\noutput y from 0 to 1\nif x > 2 then y = 1",
        "input c one of a, b\noutput y from 0 to 1",
    ],
)
def test_bare_rule_bases_get_a_form(text):
    preview = Preview(fuzzyshell.loads(text))
    assert list(preview.defaults) == preview.rules.inputs
    assert all(slide.low < slide.high for slide in preview.slides.values())
    assert preview.answer(preview.defaults).explanation is not None


@pytest.mark.parametrize("implication", ["min", "product"])
@pytest.mark.parametrize("aggregation", ["max", "sum", "probabilistic_sum"])
def test_the_set_drawn_over_the_gauge_balances_at_the_result(implication, aggregation):
    text = LOAN.read_text().replace("product for implication", f"{implication} for implication")
    text = text.replace("sum for aggregation", f"{aggregation} for aggregation")
    preview = Preview(fuzzyshell.loads(text + "always score is not fair weight 0.1"))
    for debt in ("1500", "2350", "2900"):
        answer = preview.answer(preview.defaults | {"monthly_debt": debt, "record": "slow"})
        [(upper, _)] = preview.union(answer)
        corners, x = (
            np.array([point.split(",") for point in upper.split()], float).T,
            np.linspace(0, 100, 999),
        )
        centroid = np.average(x, weights=100 - np.interp(x, *corners))
        assert centroid == pytest.approx(answer.decision["score"].value, abs=0.5)


def test_a_row_in_the_form_scores_as_it_does_in_the_file():
    rules = fuzzyshell.load(LOAN)
    table = (
        "income;monthly_debt;record;bankrupt\n52000,5;900;Slow;n\n1,5e4;0;;y\nabc;1;clean;n\n9000;1;odd;n\n"
    )
    data = uploaded("a.csv", table.encode(), rules.model.inputs)
    preview, batch = Preview(rules, data=data), rules.infer_many(data.table)
    assert sorted(batch.errors) == [2, 3]
    for row in range(4):
        assert preview.answer(preview.row(row)).decision == batch.decision(row)


def test_data_that_lacks_a_column_is_set_aside_with_the_reason():
    preview = Preview(fuzzyshell.load(LOAN), data=Data({"income": np.ones(3)}))
    assert preview.rows is None and "monthly_debt" in preview.misfit


def test_an_upload_leaves_nothing_behind_and_is_called_by_its_own_name(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    data = uploaded("my loans.csv", b"x,paid,grade,same\n1,yes,1.5,k\n2,no,2,k\n3,,4,k\n", ())
    assert (data.name, data.size) == ("my loans.csv", 3)
    model = fuzzyshell.loads("input x\noutput y\noutput z one of a, b\nalways y = x\nalways z is a").model
    assert list(targets(data, model.inputs, model.output["z"])) == ["paid", "grade"]
    offered = targets(data, model.inputs, model.output["y"])
    assert list(offered) == ["paid=no", "paid=yes", "grade", "grade=1.5", "grade=2", "grade=4"]
    with pytest.raises(FuzzyshellError, match=r"^my loans\.csv is empty"):
        uploaded("my loans.csv", b"", ())
    assert not list(tmp_path.iterdir())


def test_a_backlog_of_requests_makes_one_more_run():
    async def scenario():
        runs, go = [], asyncio.Event()

        async def task():
            runs.append(1)
            await go.wait()

        latest = Latest(task)
        latest.request()
        await until(lambda: runs)
        for _ in range(9):
            latest.request()
        go.set()
        await asyncio.sleep(0.05)
        return len(runs)

    assert asyncio.run(scenario()) == 2


def test_work_apart_answers_fails_and_can_be_killed():
    async def scenario():
        assert await apart(os.getpid) != os.getpid()
        with pytest.raises(FuzzyshellError, match="needs an output"):
            await apart(fuzzyshell.loads, "")
        with pytest.raises(FuzzyshellError, match="stopped short"):
            await apart(os._exit, 1)
        endless = asyncio.create_task(apart(time.sleep, 600))
        await asyncio.sleep(0.1)
        assert multiprocessing.active_children()
        endless.cancel()
        await until(lambda: not multiprocessing.active_children())

    asyncio.run(scenario())


def test_the_form_outlives_errors_and_the_loss_of_an_input():
    async def scenario():
        session = Session(Document(LOAN))
        good = session.document.text

        async def edit(text):
            session.edit(text)
            await until(lambda: session.is_checked)

        await edit(good + "\n")
        session.enter({"income": "31000"})
        await edit(good.replace("ratio is light", "ratio is lihgt", 1))
        assert session.has_errors and "Did you mean 'light'" in session.findings[0].message
        assert session.preview.answer(session.entries).decision.encoded[0] == 31_000
        await edit("input income yes or no\noutput y\nalways y = 1")
        assert not session.has_errors and session.entries["income"] in ("yes", "no")
        await edit(good)
        assert session.entries["income"] == "31000"
        assert session.findings == fuzzyshell.check(LOAN)

    asyncio.run(scenario())
