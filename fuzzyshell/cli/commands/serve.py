"""fuzzyshell serve"""

from typing import Annotated

import typer

from fuzzyshell.cli.console import err
from fuzzyshell.cli.explainers import (
    AgainstOption,
    ApplicantsOption,
    CutoffOption,
    ExplainedOption,
    ReferenceOption,
    explainer_for,
)
from fuzzyshell.cli.options import (
    AllowHostOption,
    EncodingOption,
    FeedOption,
    HostOption,
    NamesOption,
    PortOption,
    RulesArgument,
)
from fuzzyshell.cli.reading import DataOptions
from fuzzyshell.rulebase import load
from fuzzyshell.server.app import PATHS, create_app
from fuzzyshell.server.guard import MOST_BYTES
from fuzzyshell.server.listening import address, is_public, listen, run


def command(
    rules: RulesArgument,
    host: HostOption = "127.0.0.1",
    port: PortOption = 8000,
    allow_host: AllowHostOption = None,
    max_bytes: Annotated[
        int, typer.Option(metavar="N", min=2, help="The largest request, in bytes.")
    ] = MOST_BYTES,
    applicants: ApplicantsOption = None,
    reference: ReferenceOption = None,
    cutoff: CutoffOption = None,
    against: AgainstOption = None,
    encoding: EncodingOption = None,
    names: NamesOption = None,
    feed: FeedOption = None,
    output: ExplainedOption = None,
) -> None:
    """Score over HTTP: POST a record to /infer, or a list of them to /batch.

    --data, --reference, --cutoff, --against and --output choose the reasons that ?reasons=true gives.

    With --feed, records come with the keys that the feed reads.

    Example: fuzzyshell serve rulebases/mortgage.frules --port 8000
    """
    rulebase, reading = load(rules), DataOptions(None, encoding, names, feed)
    explainer = explainer_for(rulebase, applicants, reference, output, cutoff, against, reading)
    app = create_app(
        rulebase, explainer, hosts=[host, *(allow_host or ())], most_bytes=max_bytes, feed=reading.feed
    )
    with listen(host, port) as listener:
        err.print(f"Serving {rules} at {address(listener)}", style="bold", soft_wrap=True)
        for path, purpose in (PATHS | {"SHA-256": rulebase.sha256}).items():
            err.print(f"  {path:<18} {purpose}", soft_wrap=True)
        if is_public(listener):
            warning = "Other machines can reach it, with no password and no encryption. Put a proxy in front."
            err.print(warning, style="yellow")
        err.print("Ctrl-C stops it.", style="dim")
        run(app, listener)
