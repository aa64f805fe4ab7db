"""A rule base as one SELECT: the table's own columns, then each output, its band, and `error`."""

import csv
from collections.abc import Sequence

from fuzzyshell.decisions.columns import output_columns
from fuzzyshell.decisions.notices import Notice, NoticeSource, reason_columns
from fuzzyshell.decisions.scorer import points_of
from fuzzyshell.engine import Circuit
from fuzzyshell.errors import FuzzyshellError, UsageError, did_you_mean
from fuzzyshell.exchange.sizes import SMALLEST_INPUT, Size, may_fade, size_of_input
from fuzzyshell.exchange.sql.dialects import DIALECTS, DUCKDB, POSTGRESQL, SPARK, SQLITE, Dialect
from fuzzyshell.exchange.sql.messages import Messages
from fuzzyshell.exchange.sql.names import result_columns
from fuzzyshell.exchange.sql.sources import InputSources
from fuzzyshell.exchange.sql.spelling import Speller, written_out
from fuzzyshell.exchange.sql.stages import Staged, literal, sql, staged
from fuzzyshell.feeds import FeedLike
from fuzzyshell.graph.intervals import thirds
from fuzzyshell.graph.nodes import Node, apply, is_fixed, substitute, walk, where
from fuzzyshell.model import Model
from fuzzyshell.rulebase import RuleBase

MOST_FORMULAS, MOST_LEVELS = 40, 200  # different conclusions under Karnik-Mendel, whose query is quadratic
ROW = "fuzzyshell_row"
NO_COMPILING = "/* Adds no row. It lowers the estimated cost, so that JIT does not outlast the work. */"
NAME_IS_TAKEN = "/* If a name below is ambiguous, the table has it already. Export again with --columns. */"


def write_sql(
    rules: RuleBase,
    dialect: str = "duckdb",
    table: str = "records",
    columns: Sequence[str] | None = None,
    reasons: NoticeSource | None = None,
    feed: FeedLike | None = None,
) -> str:
    """The query that scores `table`.

    `columns` are the table's, if known: inputs then find theirs, and results avoid them, as in `infer`.
    """
    if dialect.lower() not in DIALECTS:
        known = "duckdb, postgresql, sqlite or spark"
        raise UsageError(f"There is no dialect '{dialect}'.{did_you_mean(dialect, DIALECTS)} Choose {known}.")
    model, engine = rules.model, DIALECTS[dialect.lower()]
    sources = InputSources(model.inputs, None if feed is None else rules.fed_by(feed), ROW, columns, engine)
    circuit = Circuit(model, is_exported=True)
    _refuse_what_sql_cannot_do(circuit)
    if may_fade(circuit):
        circuit = Circuit(model, degrees="logarithms", is_exported=True)
    notice = reasons.notice(circuit) if reasons else Notice([], [], [])
    results = _results(circuit, sources, engine, notice)
    of_reasons = reason_columns(notice.labels, notice.codes, len(notice.chosen))
    names = result_columns(output_columns(model), list(of_reasons), columns or sources.headers, engine)
    return _query(engine, _table_name(table, engine), names, staged(results, engine))


def _refuse_what_sql_cannot_do(circuit: Circuit) -> None:
    seen: set[Node] = set()
    for name, result in circuit.results.items():
        own = [node for node in walk([result.value]) if node not in seen]
        seen.update(own)
        if any(node.op == "kernel" for node in own):
            raise FuzzyshellError(
                f"SQL cannot compute the output {name}: {_obstacle(circuit.model, name)}. "
                "It can compute TSK, scorecards, and centroids of straight-sided type-1 sets. "
                "Change that, or export to python."
            )
        for values in (set(thirds(node.args)[0]) for node in own if node.op == "least_average"):
            limit = MOST_LEVELS if all(map(is_fixed, values)) else MOST_FORMULAS
            if len(values) > limit:
                raise FuzzyshellError(
                    f"SQL cannot compute the output {name}: karnik_mendel over {len(values)} different "
                    f"conclusions is past the limit of {limit}. "
                    "Use nie_tan or blend for type_reduction, or export to python."
                )


def _obstacle(model: Model, name: str) -> str:
    operators = model.output[name].operators
    if operators.defuzzification != "centroid":
        return f"it uses {operators.defuzzification} for defuzzification"
    if model.is_type2(name) and operators.type_reduction == "karnik_mendel":
        return "it is type-2 Mamdani, with karnik_mendel for type_reduction"
    if operators.implication not in ("min", "product"):
        return f"it uses {operators.implication} for implication"
    if operators.aggregation not in ("max", "sum"):
        return f"it uses {operators.aggregation} for aggregation"
    return "its sets are curved, or too many of them overlap"


def _results(circuit: Circuit, sources: InputSources, dialect: Dialect, notice: Notice) -> list[Node]:
    """The expression of each result column. The last is the error."""
    model = circuit.model
    wanted = [circuit.refused, *(check.fails for check in circuit.checks)]
    bands = {name: circuit.band(name, result.value) for name, result in circuit.results.items()}
    for name, result in circuit.results.items():
        wanted += [result.reported, result.void, bands[name], *(result.interval or ())]
    points = {each.name: points_of(circuit, each.name) for each in model.outputs if each.scale}
    wanted += [*points.values(), *notice.chosen]
    lets = {let.name: (circuit.scope.values[let.name].number, circuit.lacks(let.name)) for let in model.shown}
    wanted += [node for pair in lets.values() for node in pair]
    replacements, given = _inputs(circuit, sources.values, dialect)
    expanded = written_out(wanted)
    final = dict(zip(wanted, substitute([expanded[node] for node in wanted], replacements), strict=True))

    results: list[Node] = []
    for name, part, _ in output_columns(model):
        if part == "shown":
            number, is_lacking = lets[name]
            results.append(sql("CASE WHEN {0} THEN {1} END", ~final[is_lacking], final[number]))
        elif part == "band":
            results.append(
                _text_at([band.name for band in model.output[name].bands], final[bands[name]], dialect)
            )
        else:
            result = circuit.results[name]
            lower, upper = result.interval or (result.value, result.value)
            numbers = {"value": result.reported, "lower": lower, "upper": upper}
            number = points[name] if part == "points" else numbers[part]
            has_value = ~(final[circuit.refused] | final[result.void])
            results.append(sql("CASE WHEN {0} THEN {1} END", has_value, final[number]))
    for place, texts in reason_columns(notice.labels, notice.codes, len(notice.chosen)).values():
        results.append(_text_at(texts, final[notice.chosen[place]], dialect))
    results.append(Messages(circuit, sources, dialect).error(final))
    speller = Speller(dialect, results, given)
    return [speller.spelled[node] for node in results]


def _text_at(texts: Sequence[str | None], position: Node, dialect: Dialect) -> Node:
    """The text at a position, or NULL."""
    cases = [f"WHEN {at} THEN {dialect.text(text)}" for at, text in enumerate(texts) if text is not None]
    return sql("CASE {0} {1} END", position, literal(" ".join(cases) or f"WHEN 0 THEN {dialect.text('')}"))


def _inputs(
    circuit: Circuit, values: list[Node], dialect: Dialect
) -> tuple[dict[Node, Node], dict[Node, Size]]:
    """The checks see each input as it is. The rest sees a harmless number in place of a bad one."""
    failing = {check.subject.name: check.fails for check in circuit.checks if check.kind == "input"}
    replacements: dict[Node, Node] = {}
    given = {}
    for variable, value in zip(circuit.model.inputs, values, strict=True):
        column, size = circuit.columns[variable.name], size_of_input(variable)
        fails, missing = substitute([failing[variable.name], apply("is_missing", column)], {column: value})
        unusable = fails | missing if variable.optional else fails
        if dialect.is_strict and size.may_be_zero and not (variable.categories or variable.is_date):
            unusable |= abs(value) < SMALLEST_INPUT
        usable = where(unusable, min(max(0, size.low), size.high), value)
        replacements |= {column: usable, failing[variable.name]: fails, apply("is_missing", column): missing}
        given[usable] = size
    return replacements, given


def _table_name(table: str, dialect: Dialect) -> str:
    quote = "`" if table.startswith("`") else '"'
    parts = next(csv.reader([table], delimiter=".", quotechar=quote)) if table.isprintable() else []
    if not (parts and all(parts)):
        raise UsageError(f"{table!r} is not a table's name. Write it as loans, or as schema.loans.")
    return ".".join(map(dialect.name, parts))


def _query(dialect: Dialect, table: str, names: list[str], stages: Staged) -> str:
    """No name comes back twice, though the table may have a column that is named like a result.

    Only DuckDB can rename a column that may not be there. The other engines are made to refuse the query.
    """
    quoted = [dialect.name(name) for name in names]
    if dialect is DUCKDB:
        renamed = ", ".join(f"{dialect.name(name)} AS {dialect.name(name + '_previous')}" for name in names)
        return _scored(dialect, table, f"{ROW}.* RENAME ({renamed})", quoted, stages)
    nulls = ", ".join(f"NULL AS {name}" for name in quoted)
    both = f"{table} AS your_table CROSS JOIN (SELECT {nulls}) AS results"
    guard = f"WHERE NOT EXISTS (SELECT {', '.join(quoted)} FROM {both} WHERE 1 = 0)"
    return f"{_scored(dialect, table, f'{ROW}.*', quoted, stages)}{NAME_IS_TAKEN}\n{guard}\n"


def _scored(dialect: Dialect, table: str, own: str, names: list[str], stages: Staged) -> str:
    """Each engine has its own way to give the table's `own` columns without the working ones."""
    source = f"{table} AS {ROW}"
    results = [f"{result} AS {name}" for result, name in zip(stages.results, names, strict=True)]
    last = f"fuzzyshell_{len(stages.selects) - 1}"
    if dialect in (DUCKDB, SPARK):
        # The row rides along as a struct. Unnesting keeps a filter on a result from being expanded in full.
        row = ROW if dialect is DUCKDB else f"struct({ROW}.*) AS {ROW}"
        selects = [[row if index == 0 else ROW, *each] for index, each in enumerate(stages.selects)]
        struct = ", ".join(
            f"{x} AS r{i}" if dialect is SPARK else f"r{i} := {x}" for i, x in enumerate(stages.results)
        )
        unnested = (
            f"unnest([struct_pack({struct})])" if dialect is DUCKDB else f"explode(array(struct({struct})))"
        )
        picked = ", ".join(f"results.r{index} AS {name}" for index, name in enumerate(names))
        chain = _chain(selects, source, dialect)
        inner = f"SELECT {ROW}, {unnested} AS results FROM {last}"
        # The outermost SELECT makes DuckDB number a name that is still repeated.
        return f"{chain}\nSELECT * FROM (SELECT {own}, {picked}\nFROM ({inner}) AS unnested) AS scored\n"
    chain = _chain(stages.selects, "", dialect)
    if dialect is POSTGRESQL:
        nothing = f"SELECT {', '.join(['NULL'] * len(names))} FROM generate_series(1, 1000000)"
        inner = f"{chain}\nSELECT {', '.join(results)} FROM {last}\n{NO_COMPILING}\n"
        inner += f"UNION ALL {nothing} WHERE (SELECT FALSE) LIMIT 1"
        return f"SELECT {own}, results.*\nFROM {source} CROSS JOIN LATERAL (\n{inner}\n) AS results\n"
    assert dialect is SQLITE  # where only a table function can read the row, and JSON would round a number
    items = ", ".join(
        f"CASE typeof({x}) WHEN 'real' THEN json(quote({x})) ELSE {x} END" for x in stages.results
    )
    picked = ", ".join(f"json_extract(results.value, '$[{i}]') AS {name}" for i, name in enumerate(names))
    inner = f"{chain}\nSELECT json_array(json_array({items})) FROM {last}"
    return f"SELECT {own}, {picked}\nFROM {source} CROSS JOIN json_each((\n{inner}\n)) AS results\n"


def _chain(selects: list[list[str]], source: str, dialect: Dialect) -> str:
    steps = []
    for index, columns in enumerate(selects):
        lines = [", ".join(name for name in columns if " " not in name), *(c for c in columns if " " in c)]
        listed = ",\n    ".join(filter(None, lines)) or "0 AS c0"
        steps.append(
            f"fuzzyshell_{index} AS (SELECT\n    {listed}\n {source and ' FROM ' + source}{dialect.fence})"
        )
        source = f"fuzzyshell_{index}"
    return "WITH " + ",\n".join(steps)
