"""The texts that the page offers: whole files to start from, and examples of the syntax."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).with_name("starters")


class Snippet(NamedTuple):
    """Some rule text. In its file, the line above it is a comment with its title and what it is about."""

    title: str
    about: str
    text: str


@cache
def starters() -> list[Snippet]:
    return [_sample(_read(name).removeprefix("# ")) for name in ("scorecard", "mamdani", "tsk", "table")]


@cache
def snippets() -> list[Snippet]:
    return [_sample(each.strip()) for each in _read("syntax").split("\n## ")[1:]]


def _read(name: str) -> str:
    return (FOLDER / f"{name}.frules").read_text(encoding="utf-8")


def _sample(text: str) -> Snippet:
    heading, body = text.split("\n", 1)
    title, about = heading.split(": ", 1)
    return Snippet(title, about, body)
