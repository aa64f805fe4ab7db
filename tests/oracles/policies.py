"""Seeded random policies with tables, categories, dates and rounding, as text and as their meaning on paper.

Nothing here uses fuzzyshell. Numbers are fractions, rounded by `decimal`, and dates are `datetime`'s.
"""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction
from itertools import pairwise

from tests.oracles import phrases as p
from tests.oracles.generate import STRAIGHT, Generator

GRADES = ("poor", "so so", "good", "very good")
CLASSES = ("Decline", "Refer", "Accept", "Prefer")
ROUNDINGS = {"round": ROUND_HALF_UP, "floor": ROUND_FLOOR, "ceil": ROUND_CEILING}


def rounded(function, x, digits=0):
    with localcontext(prec=60):
        exact = Decimal(x.numerator) / Decimal(x.denominator)
        return Fraction(exact.quantize(Decimal(1).scaleb(-digits), ROUNDINGS[function]))


def completed(unit, start, end):
    if end < start:
        return -completed(unit, end, start)
    months = 12 * (end.year - start.year) + end.month - start.month - (end.day < start.day)
    return {"days": (end - start).days, "months": months, "years": months // 12}[unit]


def at_least(count, parts):
    def degree(record, use, unknown):
        ends = zip(*(part.degree(record, use, unknown) for part in parts), strict=True)
        return tuple(sorted(end)[-count] for end in ends)

    return p.Condition(f"at least {count} of ({', '.join(part.text for part in parts)})", degree)


def crisp(text, holds):
    return p.Condition(text, lambda record, *_: (float(holds(record)),) * 2)


@dataclass
class Expected:
    """What a record that is not refused gets."""

    shown: dict
    fee: Fraction
    supports: dict
    decision: str | None
    bonus: float | None


class Policy(Generator):
    """One random policy. `text` is its file, and `decide` what it gives a record."""

    def __init__(self, seed):
        super().__init__(seed, shapes=STRAIGHT, blanks=True)
        self.use = {"and": self.choice(list(p.T_NORMS)), "or": self.choice(list(p.S_NORMS))}
        self.aggregation = self.choice(list(p.AGGREGATIONS))
        self.direction, self.default = self.choice(["better", "worse"]), self.choice([None, "Refer"])
        self.fuzzy = self.inputs()
        self.rounding, self.unit = self.choice(list(ROUNDINGS)), self.choice(["days", "months", "years"])
        self.digits = self.randint(-1, 3)
        self.rows, self.columns = self.partition("count", 0, 20), self.partition("share", -300, 300)
        self.cells = [[self.choice([None, *range(-8, 24)]) for _ in self.columns] for _ in self.rows]
        self.sign, self.grade = self.choice(list(p.COMPARISONS)), self.choice(GRADES)
        parts = [self.condition(self.fuzzy, 1) for _ in range(3)]
        ordered = crisp(f'grade {self.sign} "{self.grade}"', self.has_grade)
        self.named = at_least(self.randint(1, 4), [*parts, ordered])
        self.matrix = [[self.choice([None, *CLASSES]) for _ in range(3)] for _ in range(3)]
        self.matrix[0][0] = "Accept"
        self.weight = self.choice([1, 0.5, 0.75])

    def has_grade(self, record):
        return p.COMPARISONS[self.sign](GRADES.index(record["grade"]), GRADES.index(self.grade))

    def partition(self, name, low, high):
        """Tests that put each whole number in exactly one, each with the numbers that it takes."""
        first, *_, last = cuts = sorted(self.sample(range(low + 1, high), 4))
        tests = [(self.choice([f"< {first}", f"<= {first - 1}"]), lambda x: x < first)]
        for a, b in pairwise(cuts):
            text = self.choice([f"{a} to {b - 1}", f">= {a} and < {b}", f"> {a - 1} and <= {b - 1}"])
            tests.append((str(a) if b == a + 1 else text, lambda x, a=a, b=b: a <= x < b))
        tests.append((self.choice([f">= {last}", f"> {last - 1}"]), lambda x: x >= last))
        return self.sample(tests, len(tests))

    @property
    def text(self):
        def row(*cells):
            return "| " + " | ".join("-" if cell is None else str(cell) for cell in cells) + " |"

        prices = [[cell if cell is None else cell / 8 for cell in cells] for cells in self.cells]
        worst = CLASSES[0 if self.direction == "better" else -1]
        return "\n".join(
            [
                *(f"use {choice} for {role}" for role, choice in self.use.items()),
                *(line for variable in self.fuzzy for line in variable.lines),
                "input count from 0 to 20\n whole",
                "input owed from 0 to 1000\ninput paid from 0 to 1000",
                f"""input grade one of {", ".join(f'"{each}"' for each in GRADES)} in order""",
                "input start date\n optional, skips rules\ninput end date",
                'assume "Not far too much" paid <= owed + 900',
                f"let share = {self.rounding}(100 * (owed - paid) / (count + 1) / 4)\n shown",
                f"let price = round((owed - paid) * 1.5, {self.digits})\n shown",
                f"let wait = {self.unit}(start, end)\n shown",
                f"condition enough\n means {self.named.text}",
                "output fee",
                f"output decision one of {', '.join(CLASSES)}\n higher is {self.direction}",
                f" use {self.aggregation} for aggregation"
                + f"\n default {self.default}" * bool(self.default),
                "output bonus",
                "table prices\n adds to fee",
                row("count \\ share", *(text for text, _ in self.columns)),
                *(row(text, *cells) for (text, _), cells in zip(self.rows, prices, strict=True)),
                "table matrix\n sets decision",
                row("a \\ b", "t0", "not t1", "very t2"),
                *(row(f"t{at}", *cells) for at, cells in enumerate(self.matrix)),
                f"if enough then decision is Prefer weight {self.weight}",
                "if not enough and count > 15 then decision is Decline",
                "if decision is Refer then bonus += 10\nif decision is not Accept then bonus += 1",
                f"policy early\n if start is known and wait < 0 then decision is {worst}",
            ]
        )

    def draw(self, count):
        """Records with many halves, month ends and leap days."""

        def day():
            first = date(self.choice([1999, 2000, 2023, 2024, 2025, 2100]), self.randint(1, 12), 1)
            return first + timedelta(self.choice([-3, -2, -1, 0, 0, 1, self.randint(0, 27)]))

        def money():
            return self.choice([self.randint(0, 100_000), 5 * self.randint(0, 2000)]) / 100

        fuzzy = self.records(type("System", (), {"inputs": self.fuzzy}), count)
        return [
            record
            | {"count": self.choice([0, 1, 3, 4, 9, self.randint(0, 20)]), "owed": money(), "paid": money()}
            | {"grade": self.choice(GRADES), "start": self.choice([None, day(), day()]), "end": day()}
            for record in fuzzy
        ]

    def decide(self, record):
        """None if the record is refused."""
        balance = Fraction(str(record["owed"])) - Fraction(str(record["paid"]))
        if balance < -900:
            return None
        share = rounded(self.rounding, 100 * balance / (record["count"] + 1) / 4)
        wait = record["start"] and completed(self.unit, record["start"], record["end"])
        shown = {
            "share": share,
            "price": rounded("round", balance * Fraction(3, 2), self.digits),
            "wait": wait,
        }
        (row,) = (at for at, (_, holds) in enumerate(self.rows) if holds(record["count"]))
        (column,) = (at for at, (_, holds) in enumerate(self.columns) if holds(share))
        supports = self.supports(record)
        worst_first = CLASSES if self.direction == "better" else CLASSES[::-1]
        decision = next(
            each for each in worst_first if supports[each] >= max(supports.values()) * (1 - 1e-12)
        )
        degrees = {name: min(support, 1) for name, support in supports.items()}
        if not any(supports.values()):
            decision, degrees = self.default, degrees | {self.default: 1}
        bonus = decision and 10 * degrees["Refer"] + 1 - degrees["Accept"]
        decision = worst_first[0] if wait is not None and wait < 0 else decision
        shown = {name: None if value is None else float(value) for name, value in shown.items()}
        return Expected(shown, Fraction(self.cells[row][column] or 0, 8), supports, decision, bonus)

    def supports(self, record):
        known = record | {v.name: v.counts_as for v in self.fuzzy if record[v.name] is None}
        known["blanks"] = {name for name, value in record.items() if value is None}
        a, b = self.fuzzy[:2]
        rows = [p.is_("a", name, term) for name, term in a.terms.items()]
        columns = [
            p.is_("b", f"t{at}", b.terms[f"t{at}"], each) for at, each in enumerate([[], ["not"], ["very"]])
        ]
        rules = [
            (p.joined("and", [row, column]), 1, cell)
            for row, cells in zip(rows, self.matrix, strict=True)
            for column, cell in zip(columns, cells, strict=True)
            if cell
        ]
        lacking = p.joined("and", [p.negated(self.named), p.compared("count", ">", 15)])
        supports = dict.fromkeys(CLASSES, 0.0)
        for condition, weight, name in [*rules, (self.named, self.weight, "Prefer"), (lacking, 1, "Decline")]:
            strength = weight * float(condition.degree(known, self.use, 0.0)[0])
            supports[name] = float(p.AGGREGATIONS[self.aggregation](supports[name], strength))
        return supports
