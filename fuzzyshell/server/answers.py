"""What the server says of records: a status and a JSON body. Nothing here knows of sockets."""

import json
from collections.abc import Sequence
from functools import partial
from threading import Thread
from typing import Any

from fuzzyshell.decisions import Decision
from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.explaining.explanation import Explainer
from fuzzyshell.explaining.reasons import Reason, Reasons
from fuzzyshell.feeds import Feed
from fuzzyshell.fuzzy.mamdani.kernels import compile_kernels
from fuzzyshell.records.columns import encode_records
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.server.bodies import Refusal, many_records, one_record

Answer = tuple[int, str]

_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Answers:
    """The server's answers for one rule base."""

    def __init__(self, rules: RuleBase, explainer: Explainer, feed: Feed | None = None) -> None:
        self.feed = feed
        self.rules, self.explainer, self.sha256 = rules, explainer, rules.sha256
        compile_kernels(each.value for each in rules.engine.circuit.results.values())
        self.one(b"{}", False)  # compiles the graph
        # With hundreds of inputs the search takes seconds, and only requests for reasons need wait for it.
        self._no_reasons = ""
        self.has_quick_reasons = False  # whether one record's are a formula, and it is compiled
        self._search = Thread(target=self._find_reference, daemon=True)
        self._search.start()

    def one(self, body: bytes, with_reasons: bool) -> Answer:
        decision = self.decide(body)
        notice = _notice(*self._explainer().notifier.one(decision.encoded)) if with_reasons else {}
        return self._answer(decision, notice)

    def decide(self, body: bytes) -> Decision:
        return self.rules.decide(one_record(body), self.feed)

    def explained(self, decisions: Sequence[Decision]) -> list[Answer]:
        """What `one` gives with reasons, for each of several requests."""
        reasons = self._explainer().reasons_of(*decisions)
        return [self._answer(each, self._reasons(reasons, row)) for row, each in enumerate(decisions)]

    def many(self, body: bytes, with_reasons: bool) -> Answer:
        """A bad record keeps its place. Rows are written one by one, which lets other threads take turns."""
        read = partial(encode_records, records=many_records(body))
        encoded = self.rules.fed_by(self.feed).encode(read) if self.feed else read(self.rules.model.inputs)
        batch = self.rules.score(encoded, threads=1)
        reasons = self._explainer().reasons(batch.encoded, threads=1) if with_reasons else None
        rows = [
            _json(_document(batch.decision(row)) | ({} if reasons is None else self._reasons(reasons, row)))
            for row in range(batch.size)
        ]
        head = _json({"sha256": self.sha256, "errors": int(batch.is_faulty.sum())})
        return 200, f'{head[:-1]},"results":[{",".join(rows)}]}}'

    def stamped(self, status: int, document: dict[str, Any]) -> Answer:
        document["sha256"] = self.sha256
        return status, _json(document)

    def _answer(self, decision: Decision, notice: dict[str, Any]) -> Answer:
        return self.stamped(422 if decision.is_refused else 200, _document(decision) | notice)

    def _find_reference(self) -> None:
        try:
            self.explainer.require_direction()
            notifier = self.explainer.notifier
            notifier.one(self.rules.decide({}).encoded)
            self.has_quick_reasons = not notifier.obstacle
        except FuzzyshellError as error:
            self._no_reasons = str(error)

    def _explainer(self) -> Explainer:
        self._search.join()
        if self._no_reasons:
            raise Refusal(400, self._no_reasons)
        return self.explainer

    def _reasons(self, reasons: Reasons, row: int) -> dict[str, Any]:
        return _notice(reasons[row], self.explainer.shapley.is_exact and not reasons.has_gaps[row])


def _notice(reasons: list[Reason], is_exact: bool) -> dict[str, Any]:
    return {"reasons": [reason.to_dict() for reason in reasons], "exact": is_exact}


def _document(decision: Decision) -> dict[str, Any]:
    document = decision.to_dict()
    document["faults"] = [fault._asdict() for fault in decision.faults]
    return document
