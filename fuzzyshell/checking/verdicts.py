"""The whole result of `fuzzyshell check` and of `fuzzyshell test`, each with its verdict in a sentence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fuzzyshell.checking.checking import check
from fuzzyshell.checking.examples import ExampleResult, run_examples, unexercised
from fuzzyshell.checking.usage import Usage, usage
from fuzzyshell.files import PathLike
from fuzzyshell.language import Diagnostic, RuleBaseError
from fuzzyshell.language.describing import sizes
from fuzzyshell.model import Policy, Rule
from fuzzyshell.prose import plural
from fuzzyshell.rulebase import RuleBase, load


@dataclass(frozen=True)
class CheckedFile:
    """All findings on a rule file. `rules` is None if the file has errors that keep it from loading."""

    name: str
    text: str
    findings: Sequence[Diagnostic]
    rules: RuleBase | None = None
    usage: Usage | None = None  # only with data

    @property
    def errors(self) -> int:
        """How many of the findings are errors."""
        return sum(finding.severity == "error" for finding in self.findings)

    @property
    def warnings(self) -> int:
        """How many of the findings are warnings."""
        return sum(finding.severity == "warning" for finding in self.findings)

    @property
    def verdict(self) -> str:
        verdict = f"{self.name} has {plural(self.errors, 'error') if self.errors else 'no errors'}"
        if self.warnings:
            verdict += f" and {plural(self.warnings, 'warning')}"
        if self.rules:
            verdict += f": {sizes(self.rules.model)}"
        return f"{verdict}."

    def to_dict(self) -> dict[str, Any]:
        """What `fuzzyshell check --format json` prints."""
        from fuzzyshell.schemas import CheckJson

        usage = {"data": self.usage.to_dict()} if self.usage else {}
        diagnostics = [finding.to_dict() for finding in self.findings]
        return CheckJson.of(diagnostics=diagnostics, **usage, error=self.verdict if self.errors else None)


def check_file(
    path: str,
    data: PathLike | None = None,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    seconds: float | None = None,
) -> CheckedFile:
    """Like `check`, but errors in the file's text are findings too, and are not raised."""
    try:
        rules = load(path)
    except RuleBaseError as error:
        return CheckedFile(path, error.text, error.diagnostics)
    used = None if data is None else usage(rules, data, sheet, encoding)
    findings = check(rules, seconds=seconds) + (used.findings if used else [])
    return CheckedFile(path, rules.text, findings, rules, used)


@dataclass(frozen=True)
class ExampleRun:
    """The results of a rule base's examples, and the rules and policies that none of them uses."""

    results: list[ExampleResult]
    unexercised: list[Rule | Policy]

    @classmethod
    def of(cls, rules: RuleBase) -> ExampleRun:
        """Runs the examples of a rule base."""
        results = run_examples(rules)
        return cls(results, unexercised(rules, results))

    @property
    def failed(self) -> int:
        """How many examples failed."""
        return sum(not result.passed for result in self.results)

    @property
    def verdict(self) -> str:
        passed = f"{len(self.results) - self.failed:,} of {plural(len(self.results), 'example')} passed"
        return f"{passed}, and {self.failed:,} failed." if self.failed else f"{passed}."

    def to_dict(self) -> dict[str, Any]:
        """What `fuzzyshell test --format json` prints."""
        from fuzzyshell.schemas import TestJson

        examples = [
            {
                "label": result.example.label,
                "line": result.example.span.line,
                "passed": result.passed,
                "failures": result.failures,
                "outputs": result.decision.to_dict()["outputs"],
            }
            for result in self.results
        ]
        parts = [
            {"kind": type(part).__name__.lower(), "name": part.name, "line": part.span.line}
            for part in self.unexercised
        ]
        return TestJson.of(examples=examples, unexercised=parts, error=self.verdict if self.failed else None)
