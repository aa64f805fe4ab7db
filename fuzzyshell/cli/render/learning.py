"""What `learn` prints: the figures, each change and suggestion with its evidence, and the notes."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from fuzzyshell.cli.console import out
from fuzzyshell.cli.render.measures import print_unused, side_by_side
from fuzzyshell.language import phrase
from fuzzyshell.learning.revision.suggestions import Suggestion
from fuzzyshell.learning.tuning import Learned
from fuzzyshell.model import Rule
from fuzzyshell.prose import plural

MOST_CHANGES = 20  # with their evidence, about a screenful
MOST_SUGGESTIONS = 8  # of those that were not applied


def print_learned(learned: Learned, target: str, rules: str, tuned: str) -> None:
    """`rules` and `tuned` are the names of the two files."""
    rows = " and ".join(plural(each.rows, f"{part} row") for part, each in learned.after.items())
    out.print(f"{learned.output} against {target}: {rows}", style="bold")
    print_unused(learned.unused)
    out.print("", side_by_side(learned.columns()), "")
    _print_suggestions("Revisions", learned.applied)
    _print_changes(learned, f"fuzzyshell diff {rules} {tuned}")
    _print_interval(learned)
    left = learned.remaining
    _print_suggestions("Suggestions", left[:MOST_SUGGESTIONS])
    if more := left[MOST_SUGGESTIONS:]:
        out.print(f"There are {len(more):,} more suggestions. --format json lists them all.")
    if any(each.can_apply for each in left):
        out.print("To apply suggestions, add --revise. To choose among them, add --ask.")
    if not learned.suggestions:
        out.print("No suggestions.")
    out.print(learned.band_summary)
    _print_idle(learned.idle)
    for note in (*learned.notes, *learned.advice.notes):
        out.print(note, style="yellow")
    if statuses := Counter(learned.promises.values()):
        counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
        out.print(f"Requirements: {counts}.")
    out.print(f"Wrote {tuned}.", style="green", soft_wrap=True)


def print_suggestion(suggestion: Suggestion, console: Console = out) -> None:
    _print_indented(suggestion.finding, 2, console)
    for line in suggestion.lines.splitlines():
        console.print(f"      {line}", style="cyan", soft_wrap=True)
    if suggestion.grounds:
        _print_indented(suggestion.grounds, 2, console, "dim")


def _print_suggestions(title: str, suggestions: Sequence[Suggestion]) -> None:
    if suggestions:
        out.print(title, style="bold")
    for each in suggestions:
        print_suggestion(each)
        out.print()


def _print_changes(learned: Learned, command: str) -> None:
    if not (changes := learned.number_changes):
        return
    out.print("Changes of numbers, by what each gains on the training rows", style="bold")
    if learned.strength is not None:
        out.print("  All the numbers were fitted together.")
    for change in changes[:MOST_CHANGES]:
        out.print(f"  {change.words}", soft_wrap=True)
        if change.evidence:
            _print_indented(change.evidence, 6, out, "dim")
    if more := changes[MOST_CHANGES:]:
        out.print(f"  and {len(more):,} more: {command}", soft_wrap=True)
    out.print()


def _print_idle(idle: Sequence[Rule]) -> None:
    for rule in idle:
        if not rule.table:
            name = rule.name or rule.title
            out.print(f"No training row fires {name}, so it stays as written.", style="yellow")
    for name, count in Counter(rule.table.table.name for rule in idle if rule.table).items():
        cells = plural(count, "cell has no training row, and stays", "cells have no training row, and stay")
        out.print(f"In table {name}, {cells} as written.", style="yellow")


def _print_interval(learned: Learned) -> None:
    before, after = (
        each.model.output[learned.output].uncertainties for each in (learned.original, learned.rulebase)
    )
    if after != before:
        out.print(f"The interval of {learned.output}", style="bold")
        for line in after:
            out.print(f"  {phrase(line)}", soft_wrap=True)
        out.print()


def _print_indented(words: str, indent: int, console: Console, style: str = "") -> None:
    for line in Text(words).wrap(console, max(console.width - indent, 20)):
        console.print(" " * indent + line.plain.rstrip(), style=style, soft_wrap=True)
