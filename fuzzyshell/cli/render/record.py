"""`infer` on one JSON record: a panel, or the decision as JSON."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from fuzzyshell.cli.console import complain, destination, show
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.tables.formats import ResultFormat
from fuzzyshell.tables.json_records import JsonTable, with_record

if TYPE_CHECKING:
    from fuzzyshell.explaining.explanation import Explainer


def infer_record(
    rules: RuleBase, table: JsonTable, format: ResultFormat, path: str | None, explainer: Explainer | None
) -> bool:
    """Scores the file's one record, and writes the result. Returns whether it had no error."""
    decision = rules.decide(table.single or {}, table.feed)
    found = explainer.reasons_of(decision) if explainer else None
    reasons = found[0] if found else []
    with destination(path) as stream:
        if format.is_json:
            result = decision.to_dict()
            if explainer:
                result["reasons"] = [reason.label for reason in reasons]
            if found and any(found.name_codes):
                result["reason_codes"] = [reason.code for reason in reasons]
            indent = 2 if format == ResultFormat.json else None
            if path is None:
                stream.write(f"{json.dumps(result, indent=indent)}\n".encode())
            else:
                text = with_record(table.single_text, result, indent) + "\n"
                stream.write(table.encoding.encode(text) if table.is_in_code_page else text.encode())
        else:
            from fuzzyshell.cli.render.panel import decision_panel

            show(decision_panel(rules, decision), stream)
            if explainer and reasons:
                from fuzzyshell.cli.render import explanation as account

                show(account.Sections([account.reasons(explainer.explain(decision))]), stream)
    if decision.error:
        complain(decision.error)
    return not decision.error
