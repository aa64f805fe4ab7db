"""The workloads built in other tools. Each function gives a scorer from columns to an array of answers.

Run as a program, this builds workload A in scikit-fuzzy and scores the JSON record named, for the
whole-process line. So it imports each tool only when asked for it, and never fuzzyshell.
"""

import json
import sys
from functools import reduce
from operator import and_
from pathlib import Path

import numpy as np

from benchmarks.workloads import HIGH, LOW, Mamdani, Tsk, mamdani

CHUNK = 10_000  # rows at a time, which suits the two array libraries best


def ferrifuzz_system(workload: Mamdani):
    import ferrifuzz as ff

    spread = workload.spread

    def trapezoid(a, b, c, d):
        if not spread:
            return ff.mf.trapezoid(a, b, c, d)
        return ff.mf.it2(*(ff.mf.trapezoid(a - s, b - s, c + s, d + s) for s in (spread, -spread)))

    def triangle(a, b, c):
        if not spread:
            return ff.mf.triangle(a, b, c)
        upper = ff.mf.trapezoid(a - spread, b - spread, b + spread, c + spread)
        return ff.mf.it2(upper, ff.mf.triangle(a + spread, b, c - spread), 1 - spread / (b - a))

    system = ff.FuzzySystem()
    for name, terms in zip(workload.names, workload.terms, strict=True):
        variable = ff.Variable(name, LOW, HIGH)
        for j, corners in enumerate(terms):
            variable[f"t{j}"] = trapezoid(*corners)
        system.add_input(variable)
    output = ff.Variable("y", LOW, HIGH)
    for k, corners in enumerate(workload.sets):
        output[f"s{k}"] = triangle(*corners)
    system.add_output(output)
    for conditions, k in workload.rules:
        system.add_rule(f"IF {' AND '.join(f'x{i} IS t{j}' for i, j in conditions)} THEN y IS s{k}")
    return system


def ferrifuzz(workload: Mamdani):
    system = ferrifuzz_system(workload)
    return lambda columns: system.compute_batch(columns)["y"]


def anfis_toolbox(workload: Tsk):
    from anfis_toolbox.membership import BellMF
    from anfis_toolbox.model import TSKANFIS

    model = TSKANFIS(_bells(workload, BellMF), rules=workload.rules.tolist())
    model.consequent_layer.parameters = workload.coefficients
    return _in_chunks(model.predict)


def highfis(workload: Tsk):
    import torch
    from highfis.memberships import BellMF
    from highfis.models import TSKRegressorModel

    torch.set_num_threads(1)
    torch.set_default_dtype(torch.float64)
    model = TSKRegressorModel(_bells(workload, BellMF), rule_base="custom", rules=workload.rules.tolist())
    model.eval().requires_grad_(False)
    model.consequent_layer.weight.copy_(torch.from_numpy(workload.coefficients[:, :-1]))
    model.consequent_layer.bias.copy_(torch.from_numpy(workload.coefficients[:, -1]))
    return _in_chunks(lambda rows: model(torch.from_numpy(rows)).numpy())


def pyit2fls(workload: Tsk):
    import pyit2fls as it2

    system = it2.IT2TSK(it2.product_t_norm, it2.max_s_norm)
    for name in workload.names:
        system.add_input_variable(name)
    system.add_output_variable("y")
    domain = np.array([LOW, HIGH])
    for terms, coefficients in zip(workload.rules, workload.coefficients.tolist(), strict=True):
        shapes = workload.terms[np.arange(len(terms)), terms].tolist()
        sets = [it2.IT2FS_Gaussian_UncertMean(domain, [c, 2 * workload.spread, s, 1.0]) for c, s in shapes]
        formula = dict(zip([*workload.names, "const"], coefficients, strict=True))
        system.add_rule(list(zip(workload.names, sets, strict=True)), [("y", formula)])

    def score(columns):
        rows = np.column_stack(list(columns.values())).tolist()
        return np.array([system.evaluate(dict(zip(columns, row, strict=True)))["y"] for row in rows])

    return score


def scikit_fuzzy_record(workload: Mamdani, record: dict[str, float]) -> float:
    import skfuzzy
    from skfuzzy import control

    universe = np.linspace(LOW, HIGH, 201)
    inputs = [control.Antecedent(universe, name) for name in workload.names]
    for variable, terms in zip(inputs, workload.terms, strict=True):
        for j, corners in enumerate(terms):
            variable[f"t{j}"] = skfuzzy.trapmf(universe, corners)
    output = control.Consequent(universe, "y")
    for k, corners in enumerate(workload.sets):
        output[f"s{k}"] = skfuzzy.trimf(universe, corners)
    rules = [
        control.Rule(reduce(and_, (inputs[i][f"t{j}"] for i, j in conditions)), output[f"s{k}"])
        for conditions, k in workload.rules
    ]
    simulation = control.ControlSystemSimulation(control.ControlSystem(rules))
    simulation.inputs(record)
    simulation.compute()
    return float(simulation.output["y"])


def _bells(workload: Tsk, bell) -> dict[str, list]:
    return {
        name: [bell(width, slope, center) for center, width, slope in terms]
        for name, terms in zip(workload.names, workload.terms.tolist(), strict=True)
    }


def _in_chunks(predict):
    def score(columns):
        arrays = list(columns.values())
        chunks = (
            np.column_stack([a[i : i + CHUNK] for a in arrays]) for i in range(0, len(arrays[0]), CHUNK)
        )
        return np.concatenate([predict(chunk).ravel() for chunk in chunks])

    return score


if __name__ == "__main__":
    print(scikit_fuzzy_record(mamdani(), json.loads(Path(sys.argv[1]).read_text())))
