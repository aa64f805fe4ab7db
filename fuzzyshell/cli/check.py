"""fuzzyshell check"""

import typer

from fuzzyshell.cli.console import diagnostic_text, out, plural, print_json
from fuzzyshell.cli.options import Report, ReportOption, RulesArgument
from fuzzyshell.files import read_text
from fuzzyshell.language import Diagnostic, RuleBaseError, parse


def command(rules: RulesArgument, format: ReportOption = Report.table) -> None:
    """Report the faults in a rule base, each with its place and the mend.

    Example: fuzzyshell check rulebases/mortgage.frules
    """
    text = read_text(rules)
    diagnostics: list[Diagnostic] = []
    try:
        model = parse(text, rules)
    except RuleBaseError as error:
        diagnostics = error.diagnostics
    errors = sum(diagnostic.severity == "error" for diagnostic in diagnostics)
    if errors:
        verdict = f"{rules} has {plural(errors, 'error')}."
    else:
        parts = {"input": model.inputs, "output": model.outputs, "rule": model.rules}
        verdict = f"{rules} has no errors: {', '.join(plural(len(parts[noun]), noun) for noun in parts)}."
    if format == Report.json:
        print_json(
            {"diagnostics": [each.to_dict() for each in diagnostics], "error": verdict if errors else None}
        )
    else:
        for diagnostic in diagnostics:
            out.print(diagnostic_text(diagnostic.render(text, rules)), end="\n\n", soft_wrap=True)
        out.print(verdict, style="bold red" if errors else "green", soft_wrap=True)
    if errors:
        raise typer.Exit(1)
