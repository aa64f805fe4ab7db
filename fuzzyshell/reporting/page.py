"""The report as one HTML page that asks nothing of any network."""

from __future__ import annotations

import base64
import hashlib
import os
from collections import Counter
from datetime import date
from importlib.metadata import version
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fuzzyshell import formatting
from fuzzyshell.checking.examples import run_examples
from fuzzyshell.checking.findings import Finding
from fuzzyshell.evaluation import groups, intervals, listings, segments, stability
from fuzzyshell.evaluation.evaluating import TITLES, figure
from fuzzyshell.explaining.reasons import worded
from fuzzyshell.language import phrase
from fuzzyshell.language.describing import domain
from fuzzyshell.language.printer import table_cells
from fuzzyshell.language.spelling import definition, written
from fuzzyshell.prose import plural
from fuzzyshell.reporting import card, gallery, words
from fuzzyshell.reporting.contents import Contents
from fuzzyshell.reporting.figures import CONFIG, Figure, learning_curve, lending, performance, style

MOST_OF_A_KIND = 10  # findings; more would bury the other kinds
SEVERITIES = ("error", "warning", "note")

_SCRIPTS = (("plotly", "package_data/plotly.min.js"), ("fuzzyshell.reporting", "templates/draw.js"))


def render(report: Contents) -> str:
    """The page's HTML."""
    figures: list[Figure] = []

    def plot(figure: Figure, label: str) -> Markup:
        figures.append(figure)
        place = Markup('<div class="plot" role="img" aria-label="{}" style="height:{}px"></div>')
        return place.format(label, figure["layout"]["height"])

    environment = Environment(
        loader=PackageLoader("fuzzyshell.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "count": formatting.exact,
        "percent": formatting.percent,
        "fixed": formatting.fixed,
        "rounded": formatting.rounded,
        "plural": plural,
        "domain": domain,
        "phrase": phrase,
        "definition": definition,
        "written": written,
        "plain": words.plain,
    }
    scripts = [files(package).joinpath(path).read_text(encoding="utf-8") for package, path in _SCRIPTS]
    rules, behaviours = report.rules, gallery.behaviours(report)
    return environment.get_template("report.html").render(
        vars(report),
        counts_no=report.counts_no,
        outcome=report.outcome,
        model=rules.model,
        file=os.path.basename(rules.name),
        today=date.today().isoformat(),
        version=version("fuzzyshell"),
        say=words.Sentences(rules.model),
        behaviours=behaviours,
        term_figures=gallery.term_figures(report, behaviours[0].ranking),
        shown_findings=_shortened(report.findings),
        examples=run_examples(rules),
        use_of={id(use.rule): use for use in report.uses},
        limits={
            "small": intervals.FEW_ROWS,
            "named": segments.FEWEST_SHOWN,
            "groups": groups.MOST_GROUPS,
            "moved": stability.MOVED,
            "shifted": stability.SHIFTED,
        },
        scripts=[Markup(script) for script in scripts],
        hashes=" ".join(map(_hash, scripts)),
        figures=figures,
        config=CONFIG,
        titles=TITLES,
        words=words,
        table_cells=table_cells,
        draw=performance,
        lending=lending,
        listings=listings,
        card=card,
        band_colors=style.band_colors,
        plot=plot,
        learning_curve=learning_curve,
        figure=figure,
        worded=worded,
        zip=zip,
        id=id,
    )


def _hash(script: str) -> str:
    """A script's entry in the page's Content Security Policy, which lets no other script run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _shortened(findings: list[Finding]) -> list[Finding]:
    """The findings to show, the most serious first. Requirements that are proved have their own table."""
    seen, shown = Counter[str](), []
    for finding in sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)):
        if not finding.code.startswith("promise"):  # every requirement is shown
            seen[finding.code] += 1
        if finding.code != "promise-proved" and seen[finding.code] <= MOST_OF_A_KIND:
            shown.append(finding)
    return shown
