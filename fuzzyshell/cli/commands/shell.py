"""fuzzyshell shell"""

import sys
from typing import Annotated

import typer

from fuzzyshell.cli.console import complain, out
from fuzzyshell.cli.explainers import (
    AgainstOption,
    ApplicantsOption,
    CutoffOption,
    ExplainedOption,
    ReferenceOption,
    explainer_for,
)
from fuzzyshell.cli.options import EncodingOption, FeedOption, NamesOption, refuse_to_overwrite
from fuzzyshell.cli.reading import DataOptions
from fuzzyshell.cli.shell.dialogue import Dialogue
from fuzzyshell.cli.shell.prompts import Reader, from_pipe, from_terminal
from fuzzyshell.errors import FuzzyshellError, UsageError


def command(
    rules: Annotated[
        str | None, typer.Argument(metavar="[RULES]", help="A .frules file.", show_default=False)
    ] = None,
    data: ApplicantsOption = None,
    reference: ReferenceOption = None,
    cutoff: CutoffOption = None,
    against: AgainstOption = None,
    encoding: EncodingOption = None,
    names: NamesOption = None,
    feed: FeedOption = None,
    output: ExplainedOption = None,
    asks_all: Annotated[
        bool | None,
        typer.Option(
            "--ask-all/--ask-needed",
            help="Ask every question in the order of the file, or only those that can change the decision."
            " The default is --ask-needed at a terminal, and --ask-all if the answers come from a program.",
            show_default=False,
        ),
    ] = None,
    history: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Keep the typed lines, applicants' answers included, in this file."
        ),
    ] = None,
) -> None:
    """Score one record by answering the questions that matter. You can ask why, how and what if.

    Example: fuzzyshell shell rulebases/personal_loan.frules
    """
    if "-" in (rules, data, reference):
        raise UsageError("The shell reads your answers from standard input, so it cannot read a file there.")
    if history is not None:
        refuse_to_overwrite(history, rules, data, reference, feed)
    reading = DataOptions(None, encoding, names, feed)
    dialogue = Dialogue(
        lambda rulebase: explainer_for(rulebase, data, reference, output, cutoff, against, reading),
        # A program sends its lines without reading the questions, so it needs them in a fixed order.
        asks_all=not sys.stdin.isatty() if asks_all is None else asks_all,
    )
    on_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    read = from_terminal(dialogue, history) if on_terminal else from_pipe
    if rules is None:
        out.print("Type load and the name of a .frules file, or help.")
    else:
        dialogue.open(rules)
    all_worked = _converse(dialogue, read)
    if not (on_terminal or dialogue.is_over) and dialogue.question:
        raise FuzzyshellError(f"The input ended with no answer for {dialogue.question.name}.")
    if not (on_terminal or all_worked):
        raise typer.Exit(1)


def _converse(dialogue: Dialogue, read: Reader) -> bool:
    """Whether every command worked. An answer that is refused is only asked for again."""
    all_worked = True
    while not dialogue.is_over:
        try:
            line = read(dialogue.ask())
        except EOFError:
            out.print()
            break
        question = dialogue.question if dialogue.is_answer(line) else None
        try:
            dialogue.hear(line)
        except FuzzyshellError as error:
            sys.stdout.flush()
            complain(str(error))
            is_asked_again = question is not None and question is dialogue.question
            all_worked = all_worked and is_asked_again
    return all_worked
