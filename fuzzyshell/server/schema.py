"""The OpenAPI document, from pydantic models of the rule base.

The models only describe. Records are read as `infer` reads them, which takes more spellings and is faster.
"""

from __future__ import annotations

from dataclasses import replace
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.json_schema import models_json_schema

from fuzzyshell.feeds import Feed
from fuzzyshell.language import phrase
from fuzzyshell.model import Input, Model, Output
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.schemas.scoring import OutcomeJson, ReasonJson, ScoredJson
from fuzzyshell.server.bodies import MOST_RECORDS

Sha256 = Annotated[str, Field(description="The SHA-256 of the rule file.")]
_Union = Any  # of types that are known only at run time


_OK: _Union = Literal["ok"]

# The names in the document, which generated clients take over.
_FAULT = create_model("Fault", field=(str, ...), message=(str, ...))
_REASON = create_model("Reason", __base__=ReasonJson, __doc__=ReasonJson.__doc__)
_PROBLEM = create_model("Problem", error=(str, ...), sha256=(Sha256, ...))
_HEALTH = create_model("Health", status=(_OK, ...), sha256=(Sha256, ...))


def openapi(rules: RuleBase, feed: Feed | None = None) -> dict[str, Any]:
    given = rules.model if feed is None else _as_fed(rules.model, rules.fed_by(feed).sources)
    record, result = _record(given), _result(rules.model)
    answer = create_model("Answer", __base__=result, sha256=(Sha256, ...))
    errors = Field(description="How many of the results have an error.")
    batch = create_model("Batch", results=(_list_of(result), ...), errors=(int, errors), sha256=(Sha256, ...))
    models = [(each, "validation") for each in (record, answer, batch, _PROBLEM, _HEALTH)]
    _, schemas = models_json_schema(models, ref_template=_named("{model}")["$ref"])  # type: ignore[arg-type]
    refused = {"anyOf": [_named("Answer"), _named("Problem")]}
    records = {"type": "array", "items": _named("Record"), "maxItems": MOST_RECORDS}
    health = {"operationId": "health", "responses": {"200": _content("The server is up.", _named("Health"))}}
    return {
        "openapi": "3.1.0",
        "info": {"title": rules.model.title or "Rule base", "version": rules.sha256[:12]},
        "paths": {
            "/infer": _scoring("infer", "Score one record.", _named("Record"), _named("Answer"), refused),
            "/batch": _scoring(
                "batch",
                "Score a list. A bad record keeps its place.",
                records,
                _named("Batch"),
                _named("Problem"),
            ),
            "/health": {"get": health},
        },
        "components": {"schemas": schemas["$defs"]},
    }


def _named(model: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{model}"}


def _content(description: str, schema: Any) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _scoring(name: str, summary: str, body: Any, answer: Any, refused: Any) -> dict[str, Any]:
    reasons = {"name": "reasons", "in": "query", "schema": {"type": "boolean", "default": False}}
    operation = {
        "operationId": name,
        "summary": summary,
        "parameters": [reasons | {"description": "Add up to four reasons for each result."}],
        "requestBody": _content(
            "Keys that match no input are ignored, but some key of each record must match.", body
        )
        | {"required": True},
        "responses": {
            "200": _content("Scored.", answer),
            "400": _content("The request cannot be read.", _named("Problem")),
            "413": _content("The request is over a limit.", _named("Problem")),
            "422": _content("The body cannot be scored.", refused),
        },
    }
    return {"post": operation}


def _as_fed(model: Model, sources: tuple[Input, ...]) -> Model:
    """A model whose inputs are the keys that a feed reads. One that is read in two ways may hold any text."""
    keys: dict[str, Input] = {}
    for each in sources:
        if keys.setdefault(each.name, each) is not each:
            keys[each.name] = Input(each.name, categories=("",), outside="allow", optional=True)
        elif each.unit == "%" and not each.range and not each.terms:  # only so that 13% is 13
            keys[each.name] = replace(each, unit=None)
    return replace(model, inputs=tuple(keys.values()), examples=())


def _record(model: Model) -> type[BaseModel]:
    """Fields go by aliases, since a user's name may be one that pydantic keeps for itself."""
    fields: dict[str, Any] = {f"input_{at}": _field(each) for at, each in enumerate(model.inputs)}
    whole = {each.name for each in model.inputs if each.decimals == 0}
    examples = [
        {name: int(x) if name in whole and isinstance(x, float) else x for name, x in example.given}
        for example in model.examples[:1]
    ]
    config = ConfigDict(extra="allow", json_schema_extra={"examples": list[Any](examples)})
    assumed = "; ".join(each.label or phrase(each) for each in model.assumptions)
    words = f"A record is refused unless it meets these assumptions: {assumed}." if assumed else None
    return create_model("Record", __config__=config, __doc__=words, **fields)


def _field(variable: Input) -> tuple[Any, Any]:
    kind: _Union = int if variable.decimals == 0 else float
    if variable.yes_no:
        kind = bool | Literal["yes", "no"]
    elif variable.categories:
        kind = str if variable.outside == "allow" else _one_of(variable.categories)
    elif variable.is_date:
        kind = date
    elif variable.range and variable.outside == "refuse":
        kind = Annotated[kind, Field(ge=variable.range[0], le=variable.range[1])]
    notes = []
    if variable.unit:
        notes.append(f"In {variable.unit}.")
    if variable.column:
        notes.append(f"The key may also be '{variable.column}'.")
    if variable.optional:
        kind = kind | _one_of(variable.missing_codes) | None if variable.missing_codes else kind | None
        usual = variable.counts_as
        blank = "skips the rules that need it" if usual is None else f"counts as {usual}"
        notes.append(f"A missing value {blank}.")
    default: Any = None if variable.optional else ...
    description = " ".join(notes) or None
    return kind, Field(default, alias=variable.name, title=variable.title, description=description)


def _one_of(values: tuple[Any, ...]) -> _Union:
    literal: _Union = Literal
    return literal[values]


def _list_of(model: type[BaseModel]) -> _Union:
    generic: _Union = list
    return generic[model]


def _result(model: Model) -> type[BaseModel]:
    outputs: dict[str, Any] = {
        f"output_{at}": (_outcome(each, at), Field(alias=each.name, title=each.title))
        for at, each in enumerate(model.outputs)
    }
    lets: dict[str, Any] = {
        f"let_{at}": (float | None, Field(alias=each.name, title=each.title))
        for at, each in enumerate(model.shown)
    }
    shown: dict[str, Any] = {"shown": (create_model("Shown", **lets), ...)} if lets else {}
    return create_model(
        "Result",
        __base__=ScoredJson,
        outputs=(create_model("Outputs", **outputs), ...),
        faults=(_list_of(_FAULT), ...),
        reasons=(_list_of(_REASON), Field([], description="Only with reasons=true.")),
        exact=(bool, Field(True, description="With reasons: false if their effects are estimates.")),
        **shown,
    )


def _outcome(output: Output, at: int) -> type[BaseModel]:
    band = _one_of((*(each.name for each in output.bands), None))
    pair: _Union = tuple
    return create_model(
        f"Outcome{at + 1}",
        __base__=OutcomeJson,
        band=(band, ...),
        interval_bands=(pair[band, band] | None, ...),
    )
