"""Writes a rule base for another fuzzy tool, or names everything in it that the format cannot hold."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fuzzyshell.errors import UsageError
from fuzzyshell.exchange.formats import fcl, fis_writer, fll, formulas, shapes, terms
from fuzzyshell.exchange.formats.formulas import OWN, fill, renamed
from fuzzyshell.exchange.formats.syntax import joined
from fuzzyshell.exchange.formats.system import (
    WEIGHTED,
    Consequent,
    ForeignRule,
    FormatError,
    Names,
    Port,
    RuleBlock,
    System,
    diagnostic,
    with_not,
)
from fuzzyshell.exchange.formats.vocabulary import DUALS, Format
from fuzzyshell.language import RuleBaseError, limits, phrase
from fuzzyshell.model import (
    PERIODS,
    ROUNDINGS,
    And,
    Call,
    ConcludesTerm,
    Conclusion,
    Condition,
    Degree,
    Follows,
    Formula,
    Input,
    Is,
    Level,
    Model,
    Name,
    Named,
    Not,
    Number,
    Operators,
    Or,
    Output,
    Rule,
    Shape,
    Term,
    Variable,
    find,
)
from fuzzyshell.rulebase import RuleBase

_WRITERS = {"fll": (fll.write, "#"), "fis": (fis_writer.write, "%"), "fcl": (fcl.write, "//")}
_RULE_WORDS = "if is then and or with not any very somewhat seldom extremely"
# FuzzyLite's rule reader takes a name for a function wherever it stands.
_FUNCTIONS = """
    abs acos acosh asin asinh atan atan2 atanh ceil cos cosh eq exp fabs floor fmod ge gt inf le log
    log10 log1p lt max min nan neq pi pow round sin sinh sqrt tan tanh
"""
_RESERVED = {"fis": "", "fll": _RULE_WORDS + _FUNCTIONS, "fcl": _RULE_WORDS + _FUNCTIONS + fcl.KEYWORDS}


def write_fll(rules: RuleBase) -> str:
    return _written(rules, "fll", System("FuzzyLite"))


def write_fis(rules: RuleBase) -> str:
    return _written(rules, "fis", System("MATLAB"))


def write_fcl(rules: RuleBase, dialect: str = "fuzzylite") -> str:
    if dialect.lower() not in ("fuzzylite", "jfuzzylogic"):
        raise UsageError(f"FCL has no dialect '{dialect}'. Choose fuzzylite or jfuzzylogic.")
    return _written(rules, "fcl", System("FuzzyLite" if dialect.lower() == "fuzzylite" else "jFuzzyLogic"))


def _written(rules: RuleBase, format: Format, system: System) -> str:
    """The text starts with where the other tool will behave differently."""
    _Export(rules, format, system)
    write, comment = _WRITERS[format]
    body = list(write(system))
    if system.refusals:
        errors = dict.fromkeys((refusal.line, str(refusal)) for refusal in system.refusals)
        found = [diagnostic("export", message, rules.text, line) for line, message in sorted(errors)]
        raise RuleBaseError(found[: limits.ERRORS], rules.text, rules.name)
    header = [
        "Exported from fuzzyshell.",
        *(line for note in system.notes for line in textwrap.wrap(note, 100)),
    ]
    lines = [f"{comment} {''.join(filter(str.isprintable, line))}" for line in header]
    return "\n".join([*lines, *body, ""])


class _Export:
    """Fills the system in, with a refusal for each part that none of the formats can hold."""

    def __init__(self, rules: RuleBase, format: Format, system: System) -> None:
        self.model, self.format, self.system = rules.model, format, system
        model = self.model
        self.reserved = _RESERVED[format].split()
        system.title = self._name(model.title or Path(rules.name).stem, Names(*self.reserved))
        # In a FuzzyLite function, x is the term's argument.
        is_x_taken = format != "fis" and _needs_functions(model)
        names = Names(*self.reserved, "x") if is_x_taken else Names(*self.reserved)
        self.ports: dict[str, Port] = {}
        self.term_names: dict[str, Names] = {}
        self.terms: dict[tuple[str, object], str] = {}
        for variable in model.variable.values():
            self._port(variable, names)
        system.inputs = [self.ports[each.name] for each in model.inputs]
        system.outputs = [self.ports[each.name] for each in model.outputs]
        for variable in model.inputs:
            with system.attempt(variable.span.line, f"the input {variable.name}"):
                self._input(variable)
        for let in model.lets:
            system.refuse(let.span.line, f"'let {let.name}'", "The format has no derived numbers.")
        for policy in model.policies:
            subject = f"the policy '{policy.name or policy.title}'"
            system.refuse(policy.span.line, subject, "The format has no knock-outs.")
        self._rules()
        for output in model.outputs:
            with system.attempt(output.span.line, f"the output {output.name}"):
                self._output(output)
        self._notes()

    def _name(self, name: str, names: Names) -> str:
        if self.format == "fis":  # Octave splits its lines at these
            return names.fresh(re.sub(r"[^\w.+-]+", "_", name).strip("_") or "v")
        plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
        plain = re.sub(r"[^A-Za-z0-9_]+", "_", plain).strip("_")
        return names.fresh(plain if plain[:1].isalpha() else f"v{plain}")

    def _port(self, variable: Variable, names: Names) -> None:
        port = Port(
            self._name(variable.name, names), variable.span.line, variable.range, label=variable.label
        )
        self.ports[variable.name], self.term_names[variable.name] = port, Names(*self.reserved)
        port.open = variable.outside == "allow" and isinstance(variable, Input)
        field = variable.column if isinstance(variable, Input) and variable.column else variable.name
        if port.name != field:
            self.system.note(f"'{field}' is {port.name} in this file.")

    def _term(self, variable: str, key: object, term: Term) -> str:
        """The port's name for the term, which is added on first use."""
        if (variable, key) not in self.terms:
            _refuse_unknown_functions(term)
            name = self.terms[variable, key] = self._name(term.name, self.term_names[variable])
            form = (
                Level(self._formula(term.form.formula))
                if isinstance(term.form, Level)
                else renamed(term.form, lambda _: OWN)
            )
            self.ports[variable].terms.append(replace(term, name=name, form=form))
        return self.terms[variable, key]

    def _formula(self, formula: Formula) -> Formula:
        _refuse_unknown_functions(formula)
        for name in find(Name, formula):
            if name.variable not in self.model.position:
                raise FormatError(
                    f"Its formula reads {name.variable}, and the format's can read only inputs."
                )
        return renamed(formula, lambda name: Name(self.ports[name.variable].name))

    def _input(self, variable: Input) -> None:
        if variable.categories:
            raise FormatError("The format has no categories. Code them as numbers.")
        if variable.is_date:
            raise FormatError("The format has no dates. Give the number of days or months as an input.")
        for term in variable.terms:
            self._term(variable.name, term.name, term)
        if variable.optional or variable.missing_codes:
            raise FormatError("The format has no missing values. Remove 'optional' and 'missing when'.")
        self.ports[variable.name].clamped = variable.outside == "clamp"
        if variable.outside == "clamp" and variable.range and self.format != "fll":
            raise FormatError(
                "The format cannot clamp an input. Remove 'outside range clamp', or export to fll."
            )

    def _output(self, output: Output) -> None:
        if output.categories:
            raise FormatError("The format has no outputs that are categories. Give a number, with bands.")
        port, kind = self.ports[output.name], self.model.kind(output.name)
        port.method = {"tsk": "weighted_average", "scorecard": "weighted_sum"}.get(
            kind, output.operators.defuzzification
        )
        if (
            self.model.conclusions[output.name] == []
            and not any(find(Level, output.terms))
            and output.range
            and not output.start
        ):
            port.method = output.operators.defuzzification
        port.aggregation = None if port.method in WEIGHTED else output.operators.aggregation
        port.default = output.default.value if output.default else None
        port.clamped = output.outside == "clamp" and output.range is not None
        if output.scale:
            raise FormatError(
                "The format has no 'probability' and no 'points' line. Export the log odds behind them, "
                "as an output without a range, or export to sql or python."
            )
        if output.probability:
            raise FormatError(
                "The format has no 'probability'. Export the score behind it, as an output without a range."
            )
        if (
            port.clamped
            and self.format != "fll"
            and not terms.stays_in_range(replace(output, terms=tuple(port.terms)), port)
        ):
            raise FormatError(
                "Its rules can leave its range, and the format cannot clamp. Add 'outside range allow', "
                "or export to fll."
            )
        if output.uncertainties:
            raise FormatError(
                "The format has no 'give or take'. Remove those lines, to export the value alone."
            )
        if self.model.is_type2(output.name) and kind == "scorecard":
            raise FormatError("The format has no type-2 scorecards.")
        if self.model.is_type2(output.name) and output.operators.type_reduction != "karnik_mendel":
            raise FormatError(f"The format has no type reduction '{output.operators.type_reduction}'.")

    def _rules(self) -> None:
        starts = []
        for output in self.model.outputs:
            concluded = self.model.conclusions[output.name]
            is_mamdani = self.model.kind(output.name) == "mamdani" or not concluded
            for term in output.terms:
                if isinstance(term.form, Level) != is_mamdani:
                    with self.system.attempt(term.span.line, f"the term '{term.name}' of {output.name}"):
                        self._term(output.name, term.name, term)
            # Even a start of 0 is a rule, since the other tools have no value unless one fires.
            if self.model.kind(output.name) == "scorecard":
                self._term(
                    output.name, "+start", Term("start", Level(output.start or Number(0)), span=output.span)
                )
                starts.append(Rule(None, (ConcludesTerm(output.name, "+start"),), span=output.span))
        blocks: dict[Operators, RuleBlock] = {}
        for rule in (*starts, *self.model.rules):
            groups: dict[Operators, list[Conclusion]] = {}
            for conclusion in rule.conclusions:
                groups.setdefault(self._operators(conclusion.output), []).append(conclusion)
            for operators, conclusions in groups.items():
                block = blocks.setdefault(operators, RuleBlock(rule.span.line))
                with self.system.attempt(rule.span.line, "this rule"):
                    self._rule(rule, conclusions, operators, block)
        self.system.blocks = [block for block in blocks.values() if block.rules]

    def _operators(self, output: str) -> Operators:
        operators = self.model.output[output].operators
        if self.model.kind(output) == "mamdani":
            return operators
        return replace(operators, implication="product", aggregation="sum", defuzzification="")

    def _rule(
        self, rule: Rule, conclusions: list[Conclusion], operators: Operators, block: RuleBlock
    ) -> None:
        condition = self._condition(rule.condition, operators) if rule.condition else self._anything()
        weight = rule.weight.value if rule.weight else 1
        consequents = tuple(self._consequent(conclusion, weight) for conclusion in conclusions)
        block.rules.append(ForeignRule(condition, consequents, rule.span.line))
        # An operator that no rule uses is left unset, so that it cannot stand in the way.
        block.conjunction = operators.conjunction if any(find(And, condition)) else block.conjunction
        block.disjunction = operators.disjunction if any(find(Or, condition)) else block.disjunction
        block.implication = operators.implication if operators.defuzzification else None

    def _anything(self) -> Is:
        if not self.model.inputs:
            raise FormatError("The format needs an input.")
        first = self.model.inputs[0]
        if self.format == "fll":
            return Is(self.ports[first.name].name, "any")
        low, high = first.range if first.range and first.outside != "allow" else (-1e30, 1e30)
        term = Term(
            "anything",
            shapes.shape("rises, falls", [2 * low - high, low, high, 2 * high - low]),
            span=first.span,
        )
        return Is(self.ports[first.name].name, self._term(first.name, ("anything",), term))

    def _condition(self, condition: Condition, operators: Operators, negated: bool = False) -> Condition:
        match condition:
            case Not():
                return self._condition(condition.condition, operators, not negated)
            case Named() if self._joins_as_the_file_does(operators):
                return self._condition(condition.condition, operators, negated)
            case And() | Or():
                if negated and DUALS[operators.conjunction] != operators.disjunction:
                    raise FormatError(
                        "The format has no 'not (...)', and under these operators it cannot be taken inside."
                    )
                parts = [self._condition(part, operators, negated) for part in condition.conditions]
                return joined(And if isinstance(condition, And) != negated else Or, parts)
            case Is(variable, term, hedges) if variable not in self.model.output:
                hedges = with_not(hedges, negated)
                while hedges[:2] == ("not", "not"):
                    hedges = hedges[2:]
                # A `let` or a category is refused where it is declared.
                return Is(self.ports[variable].name, self.terms.get((variable, term), term), hedges)
            case Is(variable):
                raise FormatError(
                    f"It tests the output {variable}, which the format cannot do by its crisp value."
                )
        raise FormatError(f"The format's conditions test only terms, and not '{phrase(condition)}'.")

    def _joins_as_the_file_does(self, operators: Operators) -> bool:
        own = self.model.operators
        return (operators.conjunction, operators.disjunction) == (own.conjunction, own.disjunction)

    def _consequent(self, conclusion: Conclusion, weight: float) -> Consequent:
        output = conclusion.output
        plain = Consequent(self.ports[output].name, "", weight)
        if not isinstance(conclusion, ConcludesTerm):
            formula = fill("-a", a=conclusion.formula) if conclusion.operator == "-=" else conclusion.formula
            name = f"level{len(self.ports[output].terms) + 1}"
            return replace(
                plain, term=self._term(output, formula, Term(name, Level(formula), span=conclusion.span))
            )
        if not conclusion.negated or self.format == "fis":
            return replace(
                plain, term=self.terms.get((output, conclusion.term), ""), negated=conclusion.negated
            )
        # In FuzzyLite `not` would reverse the rule's strength, so the complement is a term of its own.
        term = self.model.output[output].term[conclusion.term]
        if isinstance(term.form, Shape | Follows):
            term = replace(term, name=f"not_{term.name}", form=_complement(term.form))
        return replace(plain, term=self._term(output, ("not", conclusion.term), term))

    def _notes(self) -> None:
        model, system = self.model, self.system
        extras = {
            "bands": any(o.bands for o in model.outputs),
            "requirements": model.requirements,
            "examples": model.examples,
        }
        if dropped := [name for name, present in extras.items() if present]:
            system.note(f"Left out, since they change no value: {', '.join(dropped)}.")
        if any(variable.range and variable.outside == "refuse" for variable in model.inputs):
            system.note(f"{system.tool} does not refuse an input that is outside its range.")
        if model.assumptions or any(variable.decimals is not None for variable in model.inputs):
            system.note(f"{system.tool} does not refuse a record that breaks 'assume' or 'whole'.")
        if any(port.method not in WEIGHTED for port in system.outputs):
            system.note(
                f"{system.tool} samples the output's range to defuzzify, so its values differ a little."
            )
        if system.tool == "FuzzyLite":
            system.note("fuzzylite 6 ignores a rule that fires below 1e-6.")
            if any(port.method == "mean_of_maxima" for port in system.outputs):
                system.note("fuzzylite 6 takes the mean of only the first stretch of maxima.")
        if self.format == "fcl" and system.tool == "FuzzyLite":
            system.note("Generated for FuzzyLite. For jFuzzyLogic, export with --dialect jfuzzylogic.")


def _refuse_unknown_functions(within: Formula | Term) -> None:
    """The other tools' rounding is not as on paper: to them, 100 * 0.07 is above 7."""
    parts: Iterator[Degree | Call] = find((Degree, Call), within)
    for part in parts:
        if isinstance(part, Degree) or part.function in (*ROUNDINGS, *PERIODS):
            raise FormatError(f"The format's formulas have nothing like '{phrase(part)}'.")


def _needs_functions(model: Model) -> bool:
    concluded = (model.concluded_formula(each) for rule in model.rules for each in rule.conclusions)
    is_curved = any(formulas.coefficients(formula) is None for formula in concluded if formula)
    return is_curved or any(shapes.spelled("fll", form) is None for form in find(Follows, model))


def _complement(form: Shape | Follows) -> Shape | Follows:
    corners = shapes.points(form)
    if corners and len({place for place, _ in corners}) == len(corners):
        return shapes.shape("points", [n for place, degree in corners for n in (place, 1 - degree)])
    return Follows(fill("1 - h * min(max(a, 0), 1)", a=shapes.as_formula(form), h=shapes.height_of(form)))
