"""fuzzyshell workbench"""

import threading
import webbrowser
from importlib.util import find_spec
from typing import Annotated

import typer

from fuzzyshell.cli.console import err
from fuzzyshell.cli.options import (
    AllowHostOption,
    DataOption,
    EncodingOption,
    FeedOption,
    HostOption,
    NamesOption,
    PortOption,
    SheetOption,
)
from fuzzyshell.cli.reading import DataOptions
from fuzzyshell.errors import UsageError
from fuzzyshell.server.listening import address, is_public, listen
from fuzzyshell.workbench.document import Document, unused_name

INSTALL = "The workbench is an extra. In a clone of fuzzyshell, install it with: pip install '.[workbench]'"


def command(
    rules: Annotated[
        str | None,
        typer.Argument(
            metavar="[RULES]", help="A .frules file, which need not exist yet.", show_default=False
        ),
    ] = None,
    data: DataOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    names: NamesOption = None,
    feed: FeedOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = 0,
    allow_host: AllowHostOption = None,
    browser: Annotated[bool, typer.Option(help="Open a browser, or only print the address.")] = True,
) -> None:
    """Write, try and tune a rule base in the browser.

    Example: fuzzyshell workbench rulebases/mortgage.frules --data rulebases/samples/boston_1990.csv
    """
    if find_spec("nicegui") is None:
        raise UsageError(INSTALL)
    document = Document(rules or unused_name())
    reading = DataOptions(sheet, encoding, names, feed)
    applicants = None if data is None else reading.sample(data, document.inputs)

    from fuzzyshell.workbench.app import Workbench
    from fuzzyshell.workbench.session import Session

    with listen(host, port) as listener:
        workbench = Workbench(Session(document, applicants, reading.feed), [host, *(allow_host or ())], _warn)
        if document.is_new:
            err.print(f"{document.path} does not exist yet. Save will create it.", soft_wrap=True)
        err.print(f"The workbench for {document.path} is at", soft_wrap=True)
        err.print(f"  {address(listener)}/{workbench.gate.token}/", style="bold", soft_wrap=True)
        if is_public(listener):
            err.print("Other machines can reach it, and nothing is encrypted.", style="yellow")
        err.print("Whoever has that address can change the file. Ctrl-C stops it.", style="dim")
        if browser:
            ticket = f"{address(listener)}/{workbench.gate.ticket}"
            threading.Thread(target=webbrowser.open, args=[ticket], daemon=True).start()
        workbench.serve_on(listener)


def _warn() -> None:
    err.print(
        "\nThere is unsaved text. Save it in the browser, or press Ctrl-C again to lose it.", style="yellow"
    )
