"""A rule base as one Python module that needs only the standard library.

Text from the rule base enters it through `repr`, or as an identifier that `Namer` has made.
"""

import keyword
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pprint import pformat
from typing import Any

from fuzzyshell.decisions.faults import Cause, cause
from fuzzyshell.decisions.notices import NoticeSource
from fuzzyshell.decisions.scorer import points_of
from fuzzyshell.engine import Circuit
from fuzzyshell.exchange.python.bundling import Bundle
from fuzzyshell.exchange.sizes import may_fade, of_inputs, sizes
from fuzzyshell.feeds import FeedLike
from fuzzyshell.feeds.inputs import FedInputs
from fuzzyshell.fuzzy.mamdani.kernels import Aggregate, Defuzzifier
from fuzzyshell.fuzzy.mamdani.outlines import PLACE
from fuzzyshell.graph.nodes import FALSE, Node, column, walk
from fuzzyshell.graph.primitives import PRIMITIVES, PYTHON_NAMES
from fuzzyshell.graph.scalars import statements
from fuzzyshell.model import Input, Level
from fuzzyshell.rulebase import RuleBase

WIDTH = 110
FIELDS: tuple[str, ...] = (
    "range",
    "unit",
    "categories",
    "yes_no",
    "outside",
    "optional",
    "column",
    "missing_codes",
)
FIELDS += ("is_date", "decimals", "landmarks", "reach")

MODULE = '''"""A fuzzy rule base, exported by fuzzyshell. To change it, edit the rules and export again.

It needs Python 3.10 or later and nothing else. `infer` and `decide` take a dict with a key for each input.
"""

{imports}
from math import inf, nan
from types import SimpleNamespace as Input

__all__ = ["INPUTS", "OUTPUTS", "TITLE", "RecordError", "decide", "infer"]

TITLE = {title!r}
INPUTS = {inputs}
OUTPUTS = {outputs}
# What can be wrong with a record, in the order of "failed" below.
CHECKS = {checks}
# The code and the words of each reason, if it was exported with reasons.
REASONS = {reasons}


def infer(record):
    """Gives {{"outputs": {{name: {{"value", "band", "interval", ...}}}}, "missing": [...], "error": ...}}.

    Raises RecordError, which has `fields`, unless some output has a value or a band.
    """
    return _scorer.decide(record, must_have_result=True)


def decide(record):
    """Like `infer`, but a refused record comes back with its "error"."""
    return _scorer.decide(record, must_have_result=False)


{functions}


# The rest is the same for every rule base: reading records, wording errors, and arithmetic.

{support}


{tables}_UNSTATED = {unstated}
_scorer = ModuleScorer([Input(**_UNSTATED | each) for each in INPUTS], OUTPUTS, CHECKS, REASONS, rules)
{feeding}'''
FEEDING = """
# A record has these keys, from which `feed` makes the inputs.
SOURCES = {sources}
_ORIGINS = {origins}
_NOTES = {notes}
_scorer.finder = FedFinder([Input(**_UNSTATED | each) for each in SOURCES], _ORIGINS, _NOTES, feed)
"""
FEED = "From the values of SOURCES to those of INPUTS, and for messages, where each came from."
_PLAIN = Input("")
RULES = "Inputs are numbers: NaN if missing, days since 1970, a category's position, or -1 if it is unlisted."
CAREFUL = "The same on the logarithms of degrees, for records whose rules fire too faintly for a float."
HOMES = {"least_average": "fuzzyshell.graph.switch_points", "calendar_place": "fuzzyshell.graph.dates"}
RESERVED = {*PYTHON_NAMES, "abs", "int", "rules", "careful_rules", "__debug__"}


def write_python(rules: RuleBase, reasons: NoticeSource | None = None, feed: FeedLike | None = None) -> str:
    """The source of a module that scores records with the standard library alone."""
    model = rules.model
    circuit = Circuit(model, is_exported=True)
    writer = FunctionWriter(may_fade(circuit))
    notice = reasons.notice(circuit) if reasons else None
    functions = [writer.rules(circuit, notice.chosen if notice else ())]
    if writer.is_rescued:
        careful = Circuit(model, degrees="rescued", is_exported=True)
        functions.append(writer.rules(careful, reasons.notice(careful).chosen if reasons else ()))
    fed = None if feed is None else rules.fed_by(feed)
    if fed:
        functions.append(writer.feed(fed))
    outputs = {
        output.name: {
            "bands": [band.name for band in output.bands],
            "policies": [p.title for p in model.policies if p.limits(output.name)],
        }
        for output in model.outputs
    }
    checks = [cause(model, check)._asdict() for check in circuit.checks if check.fails is not FALSE]
    checks = [{k: v for k, v in each.items() if v != Cause._field_defaults.get(k)} for each in checks]
    return MODULE.format(
        imports="\n".join(writer.bundle.imports),
        title=model.title,
        inputs=_inputs(model.inputs),
        outputs=_listed((f"{name!r}: {_data(each)}" for name, each in outputs.items()), "{}"),
        checks=_listed(map(_data, checks), "[]"),
        reasons=_listed(map(_data, zip(notice.codes, notice.labels, strict=True)), "[]") if notice else "[]",
        functions="\n\n\n".join([*functions, *writer.helpers]),
        support=re.sub(r"\n\n\n(?=\w+ = )", "\n\n", "\n\n\n".join(writer.bundle.definitions)),
        unstated=_data({field: getattr(_PLAIN, field) for field in FIELDS}),
        feeding=FEEDING.format(**_feed_data(fed)) if fed else "",
        tables="".join(f"{each}\n" for each in writer.tables),
    )


def _inputs(inputs: Sequence[Input]) -> str:
    stated = [
        {"name": each.name} | {f: getattr(each, f) for f in FIELDS if getattr(each, f) != getattr(_PLAIN, f)}
        for each in inputs
    ]
    return _listed(map(_data, stated), "[]")


def _feed_data(fed: FedInputs) -> dict[str, str]:
    origins = [tuple(each) for each in fed.origins]
    return {"sources": _inputs(fed.sources), "origins": _data(origins), "notes": _data(fed.notes)}


class Namer:
    """A source of Python identifiers that read like the given words, and are all different."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {*taken, *keyword.kwlist}

    def name(self, words: str) -> str:
        letters = (c if f"_{c}".isidentifier() else " " for c in unicodedata.normalize("NFKC", words)[:80])
        name = stem = unicodedata.normalize("NFKC", "_".join("".join(letters).split()))
        if not stem.isidentifier() or re.fullmatch(r"t\d+", stem):  # `statements` has t0, t1, ...
            name = stem = f"_{stem}"
        for number in range(2, len(self._taken) + 3):
            if name not in self._taken:
                break
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name


class FunctionWriter:
    """A writer of the exported module's functions, which also gathers what they call."""

    def __init__(self, is_rescued: bool) -> None:
        self.is_rescued = is_rescued
        self.bundle = Bundle(given=["Input"])
        self.bundle.add(f"{__name__}.scoring", "ModuleScorer")
        self.helpers: list[str] = []
        self.tables: list[str] = []
        self._kernels: dict[tuple[object, ...], str] = {}

    def rules(self, circuit: Circuit, reasons: Sequence[Node]) -> str:
        model = circuit.model
        outputs = {name: _outcome(circuit, name) for name in model.output}
        failed = [check.fails for check in circuit.checks if check.fails is not FALSE]
        faint = circuit.faint & ~circuit.bad_input if self.is_rescued else FALSE
        lets = {let.name: circuit.shown_let(let.name) for let in model.shown}
        results = [node for outcome in outputs.values() for part in outcome.values() for node in _flat(part)]
        results += [*lets.values(), *reasons]
        used = dict.fromkeys(walk([faint, *failed, *results]))

        kernels = [node.value for node in used if node.op == "kernel"]
        names: dict[Any, str] = {kernel: self._kernel(kernel) for kernel in kernels}
        namer = Namer([*RESERVED, *self._kernels.values()])
        names |= {node: namer.name(name) for name, node in circuit.columns.items()}
        arguments = ", ".join(names[node] for node in circuit.columns.values())
        landmarks = []
        for words, node in _meanings(circuit):
            if node in used and node.args and node not in names:
                names[node] = namer.name(words)
                landmarks.append(node)

        roots = [*landmarks, faint, *failed, *results]
        lines, expressions = self._statements(roots, names, _keeping_nan(circuit, roots))
        spelled = dict(zip(roots, expressions, strict=True))

        def spell(part: Node | Sequence[Node]) -> str:
            return (
                spelled[part] if isinstance(part, Node) else f"[{', '.join(spelled[each] for each in part)}]"
            )

        if faint is not FALSE:
            lines += [f"if {spelled[faint]}:", _wrapped(f"    return careful_rules({arguments})")]
        shown = [
            f"{name!r}: " + _listed((f"{key!r}: {spell(part)}" for key, part in outcome.items()), "{}")
            for name, outcome in outputs.items()
        ]
        found = [f"'failed': {_listed(map(spell, failed), '[]')}", f"'outputs': {_listed(shown, '{}')}"]
        if lets:
            found.append("'shown': " + _listed((f"{name!r}: {spell(x)}" for name, x in lets.items()), "{}"))
        if reasons:
            found.append(f"'reasons': {_listed(map(spell, reasons), '[]')}")
        name, purpose = ("careful_rules", CAREFUL) if circuit.careful else ("rules", RULES)
        return _function(
            f"{name}({arguments})", [f'"""{purpose}"""', *lines, f"return {_listed(found, '{}')}"]
        )

    def feed(self, fed: FedInputs) -> str:
        self.bundle.add("fuzzyshell.records.fed", "FedFinder")
        namer, roots = Namer(RESERVED), sum(fed.roots, [])
        names = {column(at): namer.name(each.name) for at, each in enumerate(fed.sources)}
        arguments, size = ", ".join(names.values()), len(fed.inputs)
        doubtful = [node for node in walk(roots) if node.op in ("min", "max")]
        lines, spelled = self._statements(roots, names, {node: _with_nan(node) for node in doubtful})
        lists = [_listed(spelled[at * size : (at + 1) * size], "[]") for at in range(len(fed.roots))]
        return _function(f"feed({arguments})", [f'"""{FEED}"""', *lines, f"return {_listed(lists, '()')}"])

    def _statements(
        self, roots: Sequence[Node], names: dict[Any, str], forms: dict[Node, str] | None = None
    ) -> tuple[list[str], list[str]]:
        for op in dict.fromkeys(node.op for node in walk(roots) if node.op in PYTHON_NAMES):
            self.bundle.add(HOMES.get(op, f"{__name__}.scoring"), op)
        lines, expressions = statements(roots, names, forms)
        return [
            line if len(line) < WIDTH - 4 else _wrapped(line.replace(" = ", " = (", 1) + ")")
            for line in lines
        ], expressions

    def _kernel(self, kernel: Defuzzifier) -> str:
        key = kernel.method, kernel.aggregates
        if key not in self._kernels:
            for used in ("defuzzified", "Recipe", "tabulated", "Sets"):
                self.bundle.add(Defuzzifier.__module__, used)
            name = self._kernels[key] = f"{kernel.method}_{len(self._kernels) + 1}"
            sides = ["_lower", "_upper"] if len(kernel.aggregates) > 1 else [""]
            sets = [
                self._sets(name + side, each) for side, each in zip(sides, kernel.aggregates, strict=True)
            ]
            table = f"{name.upper()}_TABLE"
            self.tables.append(f"{table} = {kernel.recipe!r}, tabulated{_listed(sets, '()')}")
            self.helpers.append(_function(f"{name}(*heights)", [f"return defuzzified(*{table}, heights)"]))
        return self._kernels[key]

    def _sets(self, name: str, aggregate: Aggregate) -> str:
        lines, degrees = self._statements(aggregate.outline.degrees, {PLACE: "place"})
        returned = _wrapped(f"return ({', '.join(degrees)},)")
        self.helpers.append(_function(f"{name}_sets(place)", [*lines, returned]))
        sample = f"lambda places: list(zip(*map({name}_sets, places)))"
        return _wrapped(f"Sets({', '.join(map(str, [sample, *aggregate.sets[1:]]))})")


def _keeping_nan(circuit: Circuit, roots: Sequence[Node]) -> dict[Node, str]:
    """The usual `min` and `max` can hide an undefined argument, and so the record's error."""
    size = sizes(roots, of_inputs(circuit))
    doubtful = [node for node in size if node.op in ("min", "max") and size[node].may_be_nan]
    return {node: _with_nan(node) for node in doubtful}


def _with_nan(node: Node) -> str:
    return "nan if {0} != {0} or {1} != {1} else " + PRIMITIVES[node.op].python


def _outcome(circuit: Circuit, name: str) -> dict[str, Node | Sequence[Node]]:
    result = circuit.results[name]
    outcome: dict[str, Node | Sequence[Node]] = {
        "value": circuit.shown(name, result.reported),
        "band": circuit.band(name, result.value),
    }
    if circuit.model.output[name].scale:
        outcome["points"] = points_of(circuit, name)
    if result.vote:
        outcome["degrees"] = result.vote.supports
    if result.interval:
        outcome["interval"] = result.interval
    if result.interval and circuit.model.output[name].bands:
        outcome["interval_bands"] = [circuit.band(name, end) for end in result.interval]
    if result.defaulted is not FALSE:
        outcome["defaulted"] = result.defaulted & ~circuit.refused
    if held := [holds for policy, holds in circuit.policies if policy.limits(name)]:
        outcome["policies"] = [holds & ~circuit.refused for holds in held]
    return outcome


def _meanings(circuit: Circuit) -> Iterator[tuple[str, Node]]:
    """Words for the nodes that the author would know, in the order in which they read best."""
    model, scope = circuit.model, circuit.scope
    for check in circuit.checks:
        if check.kind == "input":
            yield f"{check.subject.name} is bad", check.fails
    for name in dict.fromkeys([*model.position, *model.order]):
        variable = model.variable[name]
        if name in circuit.results:
            result = circuit.results[name]
            for each in result.contributions:
                yield from _ends(f"rule {each.rule.name or f'on line {each.rule.span.line}'}", each.weight)
            yield f"{name} has fired", result.fired
            yield from _ends(name, result.interval or ())
        yield f"{name} is missing", scope.missing[name]
        yield f"{name} used" if name in model.position else name, scope.values[name].number
        for term in variable.terms:
            if not isinstance(term.form, Level):
                yield from _ends(f"{name} is {term.name}", scope.degree(name, term.name)[:2])
    for each_named in model.conditions:
        yield from _ends(each_named.name, scope.condition(each_named, model.operators)[:2])
    for policy, holds in circuit.policies:
        yield f"policy {policy.name or f'on line {policy.span.line}'}", holds
    yield "refused", circuit.refused
    for name, result in circuit.results.items():
        yield f"{name} band", circuit.band(name, result.value)


def _ends(words: str, ends: Sequence[Node]) -> Iterable[tuple[str, Node]]:
    return zip([words] if len(set(ends)) == 1 else [f"{words} lower", f"{words} upper"], ends, strict=False)


def _flat(part: Node | Sequence[Node]) -> Sequence[Node]:
    return [part] if isinstance(part, Node) else part


def _data(value: object) -> str:
    return pformat(value, width=WIDTH - 5, sort_dicts=False, compact=True)


def _listed(items: Iterable[str], brackets: str) -> str:
    return brackets[0] + "\n" + "".join(textwrap.indent(item, "    ") + ",\n" for item in items) + brackets[1]


def _wrapped(code: str) -> str:
    """For code with no strings, whose long parts are in brackets."""
    start = code.index("(")
    lines = textwrap.wrap(
        code[start:],
        WIDTH - 8,
        initial_indent=code[:start],
        subsequent_indent=" " * 4,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines)


def _function(signature: str, body: Sequence[str]) -> str:
    return _wrapped(f"def {signature}:") + "\n" + textwrap.indent("\n".join(body), "    ")
