"""Measures of whether an induced file makes sense. They see only the written file and the table."""

import re

import numpy as np
from scipy.stats import spearmanr

import fuzzyshell
from benchmarks.findings import Finding
from fuzzyshell.model import Shape, variables_in

NOISE_COLUMNS = 20
RESAMPLED_SHARE = 0.8  # of the rows, drawn without replacement: copies of a row would count as evidence
CLEAR = 0.01  # the p-value from which a rank correlation shows a direction
FEW_POINTS = 0.14
TURN = "The rows clearly show one turn"
_SUPPORT = re.compile(r"yes in ([\d.]+)% of them, and in ([\d.]+)%.*?([-+])= ([\d.]+)", re.DOTALL)


def measures_of_sense(sets, resamples):
    titles = "rules", "come back", "on noise", "turns", "faults"
    yield Finding("", "".join(f"{title:>11}" for title in titles))
    rows, faults = [], []
    for title, table, bad in sets:
        induced = _induced(table, bad)
        own = list(_faults(induced, table, bad))
        faults += [f"{title}: {fault}" for fault in own]
        turns = sum(TURN[1:] in note for note in induced.notes)
        back = _share_that_comes_back(induced.rulebase, table, bad, resamples)
        rows.append((len(induced.rulebase.rules), back, _noise_columns_read(table, bad), turns, len(own)))
        yield Finding(title, "".join(f"{figure:>11.3g}" for figure in rows[-1]))
    _, back, noise, _, _ = np.mean(rows, axis=0)
    yield Finding("rules that come back", f"{back:.0%}", "at least 70%", back >= 0.7)
    yield Finding(f"of {NOISE_COLUMNS} noise columns, read", f"{noise:.2f}", "under 1", noise < 1)
    yield Finding("faults", str(len(faults)), "none", not faults)
    yield from (Finding(fault, "") for fault in faults)


def _induced(table, bad):
    return fuzzyshell.induce(table.assign(bad=bad), "bad", holdout=0)


def _subjects(rules):
    """For each rule, the inputs that it reads. No direction is needed, as the rows fix that."""
    model = rules.model
    read = (
        {source for name in variables_in(rule) for source in (name, *model.sources(name))}
        for rule in model.rules
    )
    return [frozenset(names.intersection(rules.inputs)) for names in read]


def _share_that_comes_back(rules, table, bad, resamples):
    """How often the file of a resample has a rule on just the same inputs."""
    random, found = np.random.default_rng(0), []
    for _ in range(resamples):
        rows = random.random(len(table)) < RESAMPLED_SHARE
        again = _subjects(_induced(table[rows], bad[rows]).rulebase)
        found += [subject in again for subject in _subjects(rules)]
    return np.mean(found)


def _noise_columns_read(table, bad, repeats=3):
    """With columns of noise added: normal, skewed, counts and categories."""
    random, rows, counts = np.random.default_rng(0), len(table), []
    kinds = (
        lambda: random.normal(size=rows),
        lambda: random.lognormal(size=rows),
        lambda: random.poisson(2, rows),
        lambda: random.choice(list("pqrstu"), rows),
    )
    for _ in range(repeats):
        noise = {f"noise_{at}": kinds[at % len(kinds)]() for at in range(NOISE_COLUMNS)}
        counts.append(len(noise.keys() & _induced(table.assign(**noise), bad).rulebase.inputs))
    return np.mean(counts)


def _faults(induced, table, bad):
    rules, model = induced.rulebase, induced.rulebase.model
    if sum("proved" in each.code for each in fuzzyshell.check(rules, seconds=2)) < len(model.requirements):
        yield "a requirement is not proved"
    yield from _faults_of_direction(induced, table, bad)
    for own, others, sign, points in _SUPPORT.findall(rules.text):
        if float(own) == float(others) or (float(own) > float(others)) != (sign == "+"):
            yield f"a rule of {sign}{points} contradicts its comment"
        if float(points) < FEW_POINTS:
            yield f"a rule has only {points} points"
    for variable in model.variable.values():
        shapes = [term.form for term in variable.terms if isinstance(term.form, Shape)]
        ends = np.array([[number.value for number in shape.numbers] for shape in shapes])
        if any(shape.kind not in ("rises", "falls") for shape in shapes) or (
            shapes and (np.diff(ends.T) < 0).any()
        ):
            yield f"the terms of {variable.name} are not plain and in order"
    if not all(each.label for each in (*model.inputs, *model.rules)):
        yield "a label is missing"
    if not rules.decide(dict.fromkeys(rules.inputs)).error:
        yield "an empty record is scored"


def _faults_of_direction(induced, table, bad):
    """Each number that has terms must keep to its rank correlation, or else say that it turns."""
    model = induced.rulebase.model
    required = {each.variable: each.rises for each in model.requirements}
    for variable in (*model.inputs, *model.lets):
        sources = variables_in(variable.formula) if variable in model.lets else [variable.name]
        if variable.categories or len(sources) > 1 or not (variable.terms or variable.name in required):
            continue
        if any(note.startswith(f"{variable.title}: t{TURN[1:]}") for note in induced.notes):
            continue
        source = model.variable[sources[0]]
        column = table[source.column or source.name]
        known = (
            column.notna() & ~column.isin([*source.missing_codes, *model.thresholds[source.name]])
        ).to_numpy()
        correlation, p_value = spearmanr(column[known], bad[known])
        if variable.name not in required:
            yield f"{variable.name} has no direction"
        elif p_value < CLEAR and required[variable.name] != (correlation > 0):
            yield f"{variable.name} acts against its rank correlation"
