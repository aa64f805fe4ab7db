"""Reads MATLAB's .fis, with the additions of Octave and FuzzyLite, and the .t2fis of Taskin and Kumbasar."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from fuzzyshell.errors import did_you_mean
from fuzzyshell.exchange.formats import fll, formulas, shapes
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
    at,
    bounds,
    flag,
    number,
    on,
    with_not,
)
from fuzzyshell.exchange.formats.vocabulary import METHODS, S_NORMS, T_NORMS, Vocabulary, meaning
from fuzzyshell.formatting import significant
from fuzzyshell.model import And, Between, Condition, Follows, Is, Level, Number, Or, Shape, Term
from fuzzyshell.prose import plural

# The two decimals of a term's index are a hedge. To Octave they are ten times a power.
_OCTAVE_HEDGES = {0: (), 5: ("somewhat",), 10: (), 20: ("very",), 30: ("extremely",), 40: ("very", "very")}
_FUZZYLITE_HEDGES = {
    0: (),
    1: ("seldom",),
    5: ("somewhat",),
    20: ("very",),
    30: ("intense",),
    40: ("very", "very"),
}
_ANY = 99
_FUZZYLITE_MARKS = (
    r"^#.*generated (with|by) j?fuzzylite|^Version=[67]\.|^Lock(Range|Valid|Previous)="
    r"|:'(function|(ramp|rect|concave|cosine|spike|binary|discrete)mf)',"
)

_EXACT_REDUCTIONS = ("karnikmendel", "karnik-mendel", "km", "ekm", "iasc", "eiasc", "eods")
_KEYS = {
    "system": "Name Type Version NumInputs NumOutputs NumRules AndMethod OrMethod ImpMethod AggMethod "
    "DefuzzMethod TypeReductionMethod TypeRedMethod outputType DisableStructuralChecks",
    "input": "Name Range NumMFs Enabled LockRange",
    "output": "Name Range NumMFs Enabled LockRange Default LockPrevious LockValid CrispInterval",
}
# A name may hold a comment's mark, and an apostrophe too, so its closing quote is told by what follows.
_COMMENT = re.compile(r"('.{0,200}?'(?=\s*(?:[:,;%#]|//|$)))|(?:[%#]|//).*")
_TERM = re.compile(r"'(?P<name>.*)'\s*:\s*'(?P<kind>[^']*)'\s*,(?P<lists>.*)")
_RULE = re.compile(r"(?P<inputs>[^,(:]*),(?P<outputs>[^,(:]*)\((?P<weight>[^)]*)\)\s*:(?P<joiner>.*)")


@dataclass
class _Section:
    line: int
    entries: dict[str, tuple[int, str]] = field(default_factory=dict)  # a rule's key is its line

    @contextmanager
    def entry(self, key: str, otherwise: str | None = None) -> Iterator[str]:
        if key.lower() not in self.entries and otherwise is None:
            raise FormatError(f"This section has no {key}.", self.line)
        line, value = self.entries.get(key.lower(), (self.line, otherwise or ""))
        with at(line):
            yield re.sub(r"^'(.*)'$", r"\1", value)

    def method(self, key: str, vocabulary: Vocabulary, otherwise: str) -> str | None:
        with self.entry(key, otherwise) as word:
            return meaning(vocabulary, word, "fis")

    def check_count(self, key: str, found: int, system: System) -> None:
        """A count that is too high is the only sign of a file that was cut short."""
        with self.entry(key, str(found)) as stated:
            if number(stated) > found:
                raise FormatError(f"{key} is {stated}, but the file has {found}. Is part of it missing?")
            if number(stated) < found:
                system.note(f"{key} is {stated}, but the file has {found}. All are imported.")


def _sections(text: str) -> dict[str, _Section]:
    sections: dict[str, _Section] = {}
    name = ""
    for line, written in enumerate(text.split("\n"), 1):
        written = _COMMENT.sub(r"\1", written).strip().rstrip(";")
        if not written:
            continue
        if head := re.fullmatch(r"(?i)\[ ?(System|Rules|(?:In|Out)put ?\d{1,6}) ?\]", written):
            name = head[1].lower().replace(" ", "")
            if sections.setdefault(name, _Section(line)).line != line:
                raise FormatError(f"There is already a section {written}.", line)
            continue
        if name == "rules":
            sections[name].entries[str(line)] = line, written
            continue
        key, equals, value = (part.strip() for part in written.partition("="))
        if not name or not equals:
            raise FormatError("Expected 'Key=value' under a section such as [System] or [Input1].", line)
        known = _KEYS[name.rstrip("0123456789")]
        if key.lower() not in known.lower().split() and (
            name == "system" or not re.fullmatch(r"(?i)MF\d{1,6}[UL]?", key)
        ):
            raise FormatError(f"'{key}' does not belong here.{did_you_mean(key, known.split())}", line)
        if sections[name].entries.setdefault(key.lower(), (line, value))[0] != line:
            raise FormatError(f"This section already has {key}.", line)
    return sections


def read(text: str) -> System:
    sections = _sections(text)
    if "system" not in sections:
        raise FormatError("There is no [System] section.")
    fuzzylite = re.search(_FUZZYLITE_MARKS, text, re.I | re.M)
    return _Reader(sections, System("FuzzyLite" if fuzzylite else "MATLAB")).read()


class _Reader:
    def __init__(self, sections: dict[str, _Section], system: System) -> None:
        self.sections, self.head, self.system = sections, sections["system"], system
        self.fuzzylite, self.t2fis = system.tool == "FuzzyLite", "typeredmethod" in self.head.entries
        self.has_hedges = False
        self.weights: dict[int, float] = {}  # of the rule on each line

    def read(self) -> System:
        system, head = self.system, self.head
        with head.entry("Name", "") as title:
            system.title = title
        with head.entry("Type", "mamdani") as kind:
            self.sugeno = kind.lower() in ("sugeno", "takagi-sugeno", "tsk")
            if kind.lower() == "hybrid":
                raise FormatError(
                    "A hybrid .fis keeps only the first output's method. Import the .fll instead."
                )
            if not (self.sugeno or self.fuzzylite or kind.lower() == "mamdani"):
                raise FormatError(f"The type is 'mamdani' or 'sugeno', not '{kind}'.")
        with head.entry("TypeRedMethod" if self.t2fis else "TypeReductionMethod", "km") as reduction:
            if reduction.lower() not in (*_EXACT_REDUCTIONS, "nt"):
                raise FormatError(
                    f"A rule base has no type reduction '{reduction}'. Use Karnik-Mendel or NT."
                )
            system.type_reduction = "nie_tan" if reduction.lower() == "nt" else "karnik_mendel"
        self._ports("Input", system.inputs)
        self._ports("Output", system.outputs)
        block = RuleBlock(
            head.entries.get("impmethod", (head.line,))[0],
            head.method("AndMethod", T_NORMS, "min"),
            head.method("OrMethod", S_NORMS, "max"),
            head.method("ImpMethod", T_NORMS, "min"),
        )
        rules = self.sections.get("rules", _Section(0)).entries.values()
        for line, written in rules:
            with at(line):
                block.rules.append(self._rule(written, line))
        head.check_count("NumRules", len(rules), system)
        if self.sugeno and not self.fuzzylite:
            for port in system.outputs:
                self._conclude_zeros(port, block.rules)
        system.blocks.append(block)
        self._defuzzify(block)
        fll.note_hedges(system)
        return system

    def _ports(self, kind: str, ports: list[Port]) -> None:
        found = [name for name in self.sections if name.startswith(kind.lower())]
        self.head.check_count(f"Num{kind}s", len(found), self.system)
        for index in range(1, len(found) + 1):
            if (section := self.sections.get(f"{kind.lower()}{index}")) is None:
                raise FormatError(
                    f"There is no section [{kind}{index}].", self.sections[found[index - 1]].line
                )
            with section.entry("Name") as name:
                port = Port(name.strip() or f"{kind.lower()}{index}", section.line)
            if any(other.name == port.name for other in ports):
                port.name = Names(*(other.name for other in ports)).fresh(port.name)
                self.system.note(f"{kind} {index} has the name of an earlier one, so it is {port.name} here.")
            ports.append(port)
            self._settings(section, port)
        for index, port in enumerate(ports, 1):
            self._terms(self.sections[f"{kind.lower()}{index}"], port)

    def _settings(self, section: _Section, port: Port) -> None:
        with section.entry("Range") as within:
            if len(ends := _words(within)) != 2:
                raise FormatError("Write the range as [LOW HIGH].")
            port.range = bounds(*ends)
        for key, attribute in {
            "Enabled": "enabled",
            "LockRange": "clamped",
            "LockPrevious": "remembers",
            "LockValid": "remembers",
        }.items():
            with section.entry(key, str(getattr(port, attribute))) as value:
                setattr(port, attribute, flag(value))
        with section.entry("Default", "nan") as value:
            port.default = fll.default(value)

    def _terms(self, section: _Section, port: Port) -> None:
        count = len({key.rstrip("ul") for key in section.entries if key.startswith("mf")})
        section.check_count("NumMFs", count, self.system)
        names = Names()
        for index in range(1, count + 1):
            if f"mf{index}" in section.entries or not self.t2fis:
                term = self._term(section, f"MF{index}")
            else:
                term, lower = (self._term(section, f"MF{index}{side}") for side in "UL")
                if not (isinstance(term.form, Shape | Follows) and isinstance(lower.form, Shape | Follows)):
                    raise FormatError("An upper and a lower function must both be shapes.", term.span.line)
                term = replace(term, name=term.name.removesuffix("U"), form=Between(lower.form, term.form))
            port.terms.append(replace(term, name=names.fresh(term.name or f"mf{index}")))

    def _term(self, section: _Section, key: str) -> Term:
        with section.entry(key) as value:
            if not (parts := _TERM.fullmatch(value)):
                raise FormatError(f"Write a term as {key}='NAME':'SHAPE',[NUMBERS].")
            name, kind = parts["name"].strip(), parts["kind"].lower()
            span = on(section.entries[key.lower()][0])
            first, *lower = re.split(r"\]\s*,\s*\[?", parts["lists"])
            if kind == "function":
                return Term(name, fll.form(kind, [first.strip(" []")], []), span=span)
            numbers = [number(word, finite=kind in ("constant", "linear")) for word in _words(first)]
            if kind in ("constant", "linear") and not lower:
                return Term(name, *self._level(kind, numbers), span=span)
            upper = self._shape(kind, numbers)
            if not lower:
                return Term(name, upper, span=span)
            if len(lower) != 2:
                raise FormatError(
                    "A type-2 term has three lists: its numbers, the lower scale and the lower lag."
                )
            scale, lags = ([number(word) for word in _words(each)] for each in lower)
            return Term(name, Between(lowered(upper, scale, lags), upper), span=span)

    def _shape(self, kind: str, numbers: list[float]) -> Shape | Follows:
        wanted = shapes.count("fis", kind)
        if wanted and not any(numbers[wanted:]) and not self.t2fis:  # old files pad with zeros
            numbers = numbers[:wanted]
        if kind == "dsigmf":
            self.system.note("A difference of sigmoids is taken without its sign. Octave cuts it off at 0.")
        return shapes.read("fis", kind, numbers, heights=self.t2fis or self.fuzzylite)

    def _level(self, kind: str, numbers: list[float]) -> tuple[Level, Number | None]:
        inputs = [port.name for port in self.system.inputs] if kind == "linear" else []
        size = len(inputs) + 1
        spread = None
        if self.t2fis and len(numbers) == 2 * size:
            (*slopes, low), (*others, high) = numbers[:size], numbers[size:]
            if slopes != others or low > high:
                raise FormatError(
                    "An interval can be imported if its ends are in order and differ by a constant."
                )
            middle, half = (significant(value, 14) for value in ((low + high) / 2, (high - low) / 2))
            numbers, spread = [*slopes, middle if half else low], Number(half) if half else None
        if not any(numbers[size:]):
            numbers = numbers[:size]
        if kind == "constant" and len(numbers) != 1:
            raise FormatError(f"A constant is one number, but this has {len(numbers)}.")
        return Level(formulas.linear(numbers, inputs)), spread

    def _rule(self, written: str, line: int) -> ForeignRule:
        if not (parts := _RULE.fullmatch(written)):
            raise FormatError("Write a rule as 'INPUTS, OUTPUTS (WEIGHT) : 1', with 2 at the end for OR.")
        joiner = {1.0: And, 2.0: Or}.get(number(parts["joiner"].strip()))
        if joiner is None:
            raise FormatError("A rule ends in 1 for AND, or 2 for OR.")
        tests: list[Condition] = [
            Is(port.name, term, with_not(self._hedges(code), negated))
            for port, term, negated, code in self._indices(parts["inputs"], self.system.inputs)
        ]
        if not tests:
            raise FormatError("This rule tests no input. Give it a condition, or remove it.")
        weight = self.weights[line] = number(parts["weight"].strip())
        consequents = [
            self._consequent(*each, weight) for each in self._indices(parts["outputs"], self.system.outputs)
        ]
        plain = len(tests) == len(self.system.inputs) and "-" not in written and joiner is And and weight == 1
        if self.t2fis and not (plain and self.head.method("AndMethod", T_NORMS, "min") == "product"):
            self.system.note(
                "The rules are taken as written. The toolbox itself multiplies all conditions, ignores "
                "weights and has a NOT of its own."
            )
        return ForeignRule(joined(joiner, tests), tuple(consequents), line)  # type: ignore[arg-type]

    def _indices(self, written: str, ports: list[Port]) -> Iterator[tuple[Port, str, bool, int]]:
        """Each port that the rule mentions, with its term, whether it is negated, and its hedge."""
        if len(words := written.split()) != len(ports):
            raise FormatError(
                f"'{written.strip()}' should be {plural(len(ports), 'number')}, one for each variable."
            )
        for port, word in zip(ports, words, strict=True):
            index, code = divmod(round(min(abs(number(word)), 1e9) * 100), 100)
            if index > len(port.terms):
                raise FormatError(f"{port.name} has no term {word}: it has {len(port.terms)}.")
            self.has_hedges |= code > 0
            if self.fuzzylite and code == _ANY:
                yield port, "any", word[0] == "-", 0
            elif index:
                yield port, port.terms[index - 1].name, word[0] == "-", code

    def _hedges(self, code: int) -> tuple[str, ...]:
        if not self.fuzzylite:
            return _OCTAVE_HEDGES.get(code, (f"^{code / 10:g}",))
        if code not in _FUZZYLITE_HEDGES:
            raise FormatError(f"FuzzyLite has no hedge .{code:02}.")
        return _FUZZYLITE_HEDGES[code]

    def _consequent(self, port: Port, term: str, negated: bool, code: int, weight: float) -> Consequent:
        plain = Consequent(port.name, term, weight)
        if self.fuzzylite:
            return replace(plain, hedges=with_not(self._hedges(code), negated))
        if not self.sugeno:
            return replace(plain, power=code / 10 or 1, negated=negated)
        if negated:
            raise FormatError("A Sugeno conclusion is a number, and cannot be negated.")
        # Octave takes the hedge's root of the strength.
        roots = {0: (), 10: (), 5: ("very",), 20: ("somewhat",), 40: ("somewhat", "somewhat")}
        return replace(plain, hedges=roots[code] if code in roots else (f"^(1/{code / 10:g})",))

    def _conclude_zeros(self, port: Port, rules: list[ForeignRule]) -> None:
        """MATLAB takes a Sugeno rule that leaves an output out to conclude 0 for it, at its full strength."""
        silent = [i for i, rule in enumerate(rules) if all(c.output != port.name for c in rule.consequents)]
        if not silent:
            return
        if self.has_hedges:
            self.system.note(
                "A rule with 0 for an output does not count for it, as in Octave, whose hedges this file "
                "uses. In MATLAB it would conclude the value 0."
            )
            return
        if self.system.is_type2:
            raise FormatError(
                f"This rule has 0 for {port.name}, and MATLAB does not document what that means in a type-2 "
                "Sugeno system. Give it a conclusion, or give each output a file of its own.",
                rules[silent[0]].line,
            )
        self.system.note(
            "A rule with 0 for an output concludes the value 0 for it, as in MATLAB, which divides each "
            "output by the strength of all the rules. Octave and FuzzyLite do not count such a rule."
        )
        name = Names(*(term.name for term in port.terms)).fresh("zero")
        port.terms.append(Term(name, Level(Number(0)), span=on(port.line)))
        for place in silent:
            rule = rules[place]
            zero = Consequent(port.name, name, self.weights[rule.line])
            rules[place] = replace(rule, consequents=(*rule.consequents, zero))

    def _defuzzify(self, block: RuleBlock) -> None:
        method = self.head.method("DefuzzMethod", METHODS, "wtaver" if self.sugeno else "centroid")
        aggregation = self.head.method("AggMethod", S_NORMS, "max")
        with self.head.entry("DefuzzMethod", "") as word:
            if not self.fuzzylite and (method in WEIGHTED) != self.sugeno:
                raise FormatError(
                    f"'{word}' is not a method for a {'Sugeno' if self.sugeno else 'Mamdani'} system."
                )
        for port in self.system.outputs:
            levels = [isinstance(term.form, Level) for term in port.terms]
            if not self.fuzzylite and (not self.sugeno) in levels:
                message = (
                    "A Sugeno system concludes 'constant' and 'linear' terms, and a Mamdani system shapes."
                )
                raise FormatError(message, port.terms[levels.index(not self.sugeno)].span.line)
            port.method, port.aggregation = method, "sum" if method in WEIGHTED else aggregation
        if method in WEIGHTED and aggregation not in (None, "sum"):
            self.system.note(
                "Rules with the same conclusion each count, as in MATLAB. Octave merges them by AggMethod."
            )


def _words(numbers: str) -> list[str]:
    return re.findall(r"[^\s,;\[\]]+", numbers)


def lowered(upper: Shape | Follows, scale: list[float], lags: list[float]) -> Shape | Follows:
    """MATLAB's lower function. A lag is the upper degree at which it leaves 0."""
    if len(scale) != 1 or len(lags) not in (1, 2) or not all(0 <= each <= 1 for each in scale + lags):
        raise FormatError("The lower scale is one number and the lower lag one or two, all from 0 to 1.")
    if any(lags):
        if not isinstance(upper, Shape) or not shapes.has_straight_sides(upper):
            raise FormatError(
                "MATLAB does not document the lower function of a curve with a lag. Set the lag to 0."
            )
        places = old = shapes.values_of(upper)
        if upper.kind != "falls":
            places = [min(significant(old[0] + lags[0] * (old[1] - old[0]), 15), old[1]), *places[1:]]
        if upper.kind != "rises":
            places = [*places[:-1], max(significant(old[-1] - lags[-1] * (old[-1] - old[-2]), 15), old[-2])]
        upper = shapes.shape(upper.kind, places)
    return replace(upper, height=None if scale == [1] else Number(scale[0]))
