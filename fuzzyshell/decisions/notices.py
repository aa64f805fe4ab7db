"""Reasons as results hold them: the same columns for `infer` and SQL, and the nodes that exports write."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from fuzzyshell.engine import Circuit
from fuzzyshell.graph.nodes import Node


class Notice(NamedTuple):
    """The reasons for a record, as nodes."""

    labels: list[str]
    codes: list[str | None]
    chosen: list[Node]  # the first to the last reason, as positions in those lists; -1 for none


class NoticeSource(Protocol):
    """What an export gets its reasons from: an `Explainer`."""

    def notice(self, circuit: Circuit) -> Notice: ...


def reason_columns(
    labels: Sequence[str], codes: Sequence[str | None], count: int
) -> dict[str, tuple[int, Sequence[str | None]]]:
    """The place and the texts of each column: each reason, after its code if there are codes."""
    kinds: dict[str, Sequence[str | None]] = {"_code": codes, "": labels} if any(codes) else {"": labels}
    return {f"reason_{at + 1}{suffix}": (at, texts) for at in range(count) for suffix, texts in kinds.items()}
