"""Tune rule bases on real and made data, beside other tools, one thread each.

    python -m benchmarks.learning                   every line
    python -m benchmarks.learning boston sovereign

The exit status is 1 if a target is missed. Needs the `benchmarks` extra, and the data in ../shared/data.
"""

import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import product
from multiprocessing import get_context

import numpy as np
import polars as pl
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold, StratifiedKFold

import fuzzyshell
from benchmarks.findings import DATA, ROOT, Finding, at_least, at_most, best_time, main
from benchmarks.workloads import tsk

PEER_EPOCHS = 20


def rmse(predicted, actual) -> float:
    return float(np.sqrt(np.mean((np.ravel(predicted) - np.ravel(actual)) ** 2)))


def anfis_grid(table: pl.DataFrame) -> str:
    """Jang's start: two bells that cross halfway over each input, and a flat line for each corner."""
    lines = ["use product for and"]
    for column in table:
        low, high = round(column.min(), 2), round(column.max(), 2)
        lines.append(f"input {column.name}")
        for term, center in (("low", low), ("high", high)):
            lines.append(f"    {term} is bell(center {center}, width {(high - low) / 2:.3f}, slope 2)")
    lines.append("output y")
    for terms in product(("low", "high"), repeat=table.width):
        condition = " and ".join(f"{name} is {term}" for name, term in zip(table.columns, terms, strict=True))
        lines.append(f"if {condition} then y = 0{''.join(f' + 0 * {name}' for name in table.columns)}")
    return "\n".join(lines) + "\n"


def mackey_glass(scale: float) -> Iterator[Finding]:
    from anfis_toolbox import ANFISRegressor

    table = pl.read_csv(DATA / "mackey_glass.csv").drop("t")
    train, test = table[:500], table[500:]
    text, found = anfis_grid(train.drop("x_p6")), {}

    def ours():
        tuned = fuzzyshell.learn(fuzzyshell.loads(text), train, "x_p6", holdout=0).rulebase
        found["fuzzyshell"] = tuned.infer_many(test)["y"].value

    def theirs():
        model = ANFISRegressor(
            n_mfs=2, mf_type="bell", optimizer="hybrid_adam", epochs=300, learning_rate=0.03
        )
        model.fit(train.drop("x_p6").to_numpy(), train["x_p6"].to_numpy())
        found["anfis-toolbox"] = model.predict(test.drop("x_p6").to_numpy())

    times = {"fuzzyshell": best_time(ours), "anfis-toolbox": best_time(theirs)}
    for tool, seconds in times.items():
        error, is_ours = rmse(found[tool], test["x_p6"]), tool == "fuzzyshell"
        yield Finding(
            f"{tool}, test RMSE", f"{error:.5f}", "at most 0.0015" * is_ours, error <= 0.0015 or not is_ours
        )
        yield Finding(tool, f"{seconds:.3f} s")
    yield at_least("speed against anfis-toolbox", times["anfis-toolbox"] / times["fuzzyshell"], 20)


def lesson(rows: int):
    """Workload B with its bells moved and its conclusions wiped, and rows from the true B with some noise."""
    teacher, random = tsk(), np.random.default_rng(2)
    columns = teacher.columns(rows)
    columns["t"] = fuzzyshell.loads(teacher.text).infer_many(columns)["y"].value + random.normal(0, 1, rows)
    terms = np.broadcast_to([[10.0, 25, 2], [50, 25, 2], [90, 25, 2]], teacher.terms.shape)
    return replace(teacher, terms=terms, coefficients=0 * teacher.coefficients), columns


def epoch(scale: float) -> Iterator[Finding]:
    import neuro_fuzzy_toolbox as toolbox
    import torch

    torch.set_num_threads(1)
    pupil, columns = lesson(int(20_000 * scale))
    x = torch.tensor(np.column_stack([columns[name] for name in pupil.names]) / 100, dtype=torch.float32)
    y = torch.tensor(columns["t"], dtype=torch.float32)
    model = toolbox.rule_reduced_ANFIS(x.shape[1], len(pupil.rules))
    center, width, slope = pupil.terms[np.arange(x.shape[1])[:, None], pupil.rules.T].transpose(2, 0, 1)
    model.set_premises(
        torch.tensor(np.stack([width / 100, slope, center / 100], axis=-1), dtype=torch.float32)
    )
    trainer = toolbox.Hybrid_learning_algorithm(
        PEER_EPOCHS, torch.nn.MSELoss(), optimizer_params={"lr": 0.01}
    )
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, y), batch_size=len(x))
    start = time.perf_counter()
    with redirect_stdout(None):
        trainer(model, loader, verbose=False)
    theirs, their_error = time.perf_counter() - start, rmse(model(x).detach().numpy(), columns["t"])
    yield Finding("neuro-fuzzy-toolbox, an epoch", f"{theirs / PEER_EPOCHS:.3f} s")
    yield Finding(f"its RMSE after {PEER_EPOCHS} epochs", f"{their_error:.3f}")

    def stages(method: str, rows: dict):
        """The seconds from the call to each stage, and to the end."""
        start, marks = time.perf_counter(), []
        fuzzyshell.learn(
            fuzzyshell.loads(pupil.text), rows, "t", holdout=0, method=method,
            on_stage=lambda stage: marks.append((time.perf_counter() - start, stage)),
        )  # fmt: skip
        return marks, time.perf_counter() - start

    # A fifth of the rows validate, so a quarter more are given, and each epoch covers as many as the peer's.
    marks, _ = stages("hybrid", lesson(len(x) * 5 // 4)[1])
    ours = marks[-1][0] / marks[-1][1].epoch
    yield Finding("fuzzyshell, a hybrid epoch", f"{ours:.3f} s")
    yield at_least("speed of an epoch", theirs / PEER_EPOCHS / ours, 3)
    marks, whole = stages("newton", columns)
    reached = next((seconds for seconds, stage in marks if stage.training <= their_error), np.inf)
    yield Finding("fuzzyshell reaches that RMSE in", f"{reached:.2f} s")
    yield Finding("and has written its file in", f"{whole:.2f} s")
    yield at_least("sooner", theirs / reached, 10)


def _trained(rows: int) -> tuple[float, int]:
    pupil, columns = lesson(rows)
    start = time.perf_counter()
    fuzzyshell.learn(fuzzyshell.loads(pupil.text), columns, "t")
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def million(scale: float) -> Iterator[Finding]:
    rates = []
    for rows in (int(100_000 * scale), int(1_000_000 * scale)):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            seconds, peak = fresh.submit(_trained, rows).result()
        rates.append(seconds / rows)
        yield Finding(f"{rows:,} rows of B", f"{seconds:.1f} s")
    yield at_most("time for each row", rates[1] / rates[0], 1.3)
    yield Finding("peak memory", f"{peak / 1e6:.0f} MB", "under 2000 MB", peak < 2e9)


def _cross_validated(name: str, table: pl.DataFrame, folds, target: str, **options):
    """For each fold: its rows, their outcomes under the written and the tuned file, and the lines changed."""
    rules = fuzzyshell.load(ROOT / "rulebases" / f"{name}.frules")
    results, standing = [], []
    for train, test in folds:
        learned = fuzzyshell.learn(rules, table[train], target, holdout=0, **options)
        standing += [status == "proved" for status in learned.promises.values()]
        outcomes = (each.infer_many(table[test])[learned.output] for each in (rules, learned.rulebase))
        lines = len(set(rules.text.splitlines()) - set(learned.rulebase.text.splitlines()))
        results.append((table[test], *outcomes, lines))
    promised = len(results) * len(rules.model.requirements)
    return results, Finding(
        "promises proved", f"{sum(standing)} of {promised}", "all", sum(standing) == promised
    )


def boston(scale: float, seed: int = 0) -> Iterator[Finding]:
    table = pl.read_csv(DATA / "mortgage_boston_hmda.csv", infer_schema_length=None)
    folds = StratifiedKFold(5, shuffle=True, random_state=seed).split(table, table["denied"])
    results, promises = _cross_validated("mortgage", table, folds, "denied=0")

    def mean(metric, side: int) -> float:
        """A row that the file's `assume` line refuses is scored at the base rate."""
        values = (np.nan_to_num(each[side].value, nan=1 - table["denied"].mean()) for each in results)
        return float(np.mean(list(map(metric, (1 - each[0]["denied"] for each in results), values))))

    auc, loss, lines = mean(roc_auc_score, 2), mean(log_loss, 2), [each[3] for each in results]
    yield Finding("AUC as written", f"{mean(roc_auc_score, 1):.4f}")
    yield Finding("AUC tuned", f"{auc:.4f}", "at least 0.80", round(auc, 3) >= 0.8)
    yield Finding("log loss as written", f"{mean(log_loss, 1):.4f}")
    yield Finding("log loss tuned", f"{loss:.4f}", "at most 0.291", round(loss, 3) <= 0.291)
    yield Finding("lines changed", f"{min(lines)} to {max(lines)}", "at most 10", max(lines) <= 10)
    yield promises


def sovereign(scale: float) -> Iterator[Finding]:
    table = pl.read_csv(DATA / "sovereign_ratings_panel.csv", infer_schema_length=None).drop_nulls(
        "rating_score"
    )
    folds = GroupKFold(5).split(table, groups=table["iso3"])
    results, promises = _cross_validated(
        "sovereign", table, folds, "rating_score", group="iso3", coverage=0.8
    )
    actual = np.concatenate([each[0]["rating_score"] for each in results])
    before, after = (
        np.abs(np.concatenate([each[side].value for each in results]) - actual) for side in (1, 2)
    )
    lower, upper = np.concatenate([each[2].interval for each in results], axis=1)
    inside, width = np.mean((lower <= actual) & (actual <= upper)), np.mean(upper - lower)
    yield Finding("mean error as written", f"{before.mean():.2f}")
    yield Finding("mean error tuned", f"{after.mean():.2f}", "at most 6.76", round(after.mean(), 2) <= 6.76)
    yield Finding("ratings inside the interval", f"{inside:.1%}", "76 to 86%", 0.76 <= inside <= 0.86)
    yield Finding("mean width of the interval", f"{width:.1f}", "at most 21.2", width <= 21.2)
    yield Finding("its correlation with the error", f"{np.corrcoef(upper - lower, after)[0, 1]:.2f}")
    yield promises


def ten_factor(scale: float) -> Iterator[Finding]:
    """The paper's protocol. Age, employment type, cash flow and occupation have only stand-ins."""
    history = {
        "no_slow_accounts": 3,
        "delinquent_60_days": 1,
        "delinquent_90_days": 1,
    }
    table = pl.read_csv(DATA / "mortgage_boston_hmda.csv", infer_schema_length=None).select(
        "dependants",
        "denied",
        age=30 + 15 * pl.col("age_above_median"),
        service_years="years_in_job",
        annual_income="annual_income_k",
        loan_tenor=pl.col("term_months") / 12,
        employment_type=3 - pl.col("self_employed"),
        civil_status=pl.col("marital_status").replace_strict({"separated": 1, "unmarried": 2, "married": 3}),
        loan_history=pl.col("consumer_history").replace_strict(history, default=2),
        cash_flow=100 - pl.col("total_obligations_pct_income"),
        occupation=(4 - pl.col("industry_unemployment_pct") / 3).clip(1, 3),
    )
    rules = fuzzyshell.load(ROOT / "rulebases" / "mortgage_ten_factor.frules")
    runs = [
        fuzzyshell.learn(rules, table, "denied=0", holdout=0.2, method="hybrid", epochs=30, seed=seed)
        for seed in range(5)
    ]
    for side in ("before", "after"):
        tests = [getattr(run, side)["test"] for run in runs]
        agreement = np.mean([1 - np.abs(test.predicted - test.actual).mean() for test in tests])
        yield Finding(f"{side}: 1 - mean deviation", f"{agreement:.1%}")
        for name in ("auc", "brier"):
            yield Finding(f"{side}: {name}", f"{np.mean([test.figures[name] for test in tests]):.3f}")


LINES = {
    "mackey-glass": ("16 linear rules on 500 rows", mackey_glass),
    "epoch": ("20,000 rows of workload B", epoch),
    "million": ("a million rows", million),
    "boston": ("mortgage.frules, five folds", boston),
    "sovereign": ("sovereign.frules, whole countries held out", sovereign),
    "ten-factor": ("mortgage_ten_factor.frules: hybrid, 30 epochs, the test rows of five seeds", ten_factor),
}

if __name__ == "__main__":
    sys.exit(main(LINES, __doc__))
