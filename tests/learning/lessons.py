"""Small rule bases with two sets of numbers: a teacher's, which make the data, and an expert's guesses."""

import re

import numpy as np

import fuzzyshell

INPUTS = """
input x from 0 to 100
    low  falls from [30|20] to [60|50]{spread}
    high rises from [30|20] to [60|50]{spread}
input z from 0 to 10
    optional, skips rules
    small is gaussian(center [2|3], width [2.5|2]){small}
    large is sigmoid(center [6|5], slope [1.5|1])
input grade one of a, b, c
    sound is {{a: 1, b: [0.7|0.4]}}
let ratio = x / (1 + degree(grade is c))
    big rises smoothly from [10|20] to [90|80]
"""
PLAIN, BLURRED = INPUTS.format(spread="", small=""), INPUTS.format(spread=" ± [8|5]", small=" ± [1|0.5]")

TSK = """
output y from 0 to 100
if x is low then y = [15|30]
if x is very high or z is large then y = [60|50] + [0.2|0] * x
if x is high and grade is sound then y = [90|70]
if z is somewhat small and ratio is not big then y = [5|20]
weight [0.4|0.8]
"""
SCORECARD = """
output y from 0 to 100
    starts at [40|50]
if x is high and grade is sound then y += [30|15]
if z is small or z is missing then y -= [20|8]
if ratio is big then y += [10|20]
"""
MAMDANI = """
output y from 0 to 100
    poor falls from [15|10] to [45|50]
    fair peaks at [45|50] from [15|10] to [80|90]
    good rises from [45|50] to [80|90]{spread}
if x is low then y is poor
if x is high then y is fair
weight [0.4|0.9]
if x is high and grade is sound and z is not small then y is good
"""
CHAINED = """
output mood from 0 to 10
    bright rises from [3|2] to [7|8]
if x is low then mood = [1|2]
if x is high then mood = [9|7]
output y from 0 to 100
    starts at [10|20]
if mood is bright and grade is sound then y += [60|40]
"""
LESSONS = {
    "tsk": PLAIN + TSK,
    "scorecard": PLAIN + SCORECARD,
    "mamdani": PLAIN + MAMDANI.format(spread=""),
    "bisector": "use bisector for defuzzification" + PLAIN + MAMDANI.format(spread=""),
    "chained": PLAIN + CHAINED,
    "karnik-mendel": BLURRED + TSK,
    "blend": "use blend(lower [0.8|0.5], upper [0.2|0.5]) for type_reduction" + BLURRED + TSK,
    "type-2 scorecard": BLURRED + SCORECARD,
    "type-2 mamdani": BLURRED + MAMDANI.format(spread=" ± [6|4]"),
}


def teacher_and_expert(text):
    return [fuzzyshell.loads(re.sub(r"\[(.*?)\|(.*?)\]", side, text)) for side in (r"\1", r"\2")]


def taught(teacher, rows=400, noise=0.5, seed=0):
    random = np.random.default_rng(seed)
    table = {
        "x": random.uniform(0, 100, rows),
        "z": np.where(random.random(rows) < 0.1, np.nan, random.uniform(0, 10, rows)),
        "grade": random.choice(["a", "b", "c"], rows),
    }
    return table | {"t": teacher.infer_many(table)["y"].value + random.normal(0, noise, rows)}


def error(rules, table):
    return float(np.sqrt(np.mean((rules.infer_many(table)["y"].value - table["t"]) ** 2)))
