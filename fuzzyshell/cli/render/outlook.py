"""A result that was reached before the last question, for people. It shows only what the answers prove."""

import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from rich.console import RenderableType
from rich.text import Text

from fuzzyshell import formatting
from fuzzyshell.cli.render import explanation as render
from fuzzyshell.cli.render.consultation import MOST_RULES
from fuzzyshell.cli.render.explanation import grid, section
from fuzzyshell.cli.render.panel import band_style
from fuzzyshell.explaining.consultation import Consultation
from fuzzyshell.explaining.outlook import Outlook, Prospect
from fuzzyshell.explaining.reasons import worded
from fuzzyshell.model import Output, Policy
from fuzzyshell.prose import listing, plural

DIGITS = 3  # of a bound, which is rounded outwards


def conclusion(consultation: Consultation) -> Iterator[RenderableType]:
    """The result, the policies that apply, and the questions that were skipped."""
    outlook = consultation.outlook()
    if outlook.refusal:
        yield refusal(outlook.refusal)
        return
    yield _estimates(outlook)
    if outlook.policies:
        heading = "Stopped by a policy" if outlook.knock_outs else "Policies that apply"
        yield section(heading, *_policies(consultation, outlook.policies))
    skipped = [each.title for each in consultation.unanswered()]
    yield section(
        f"{plural(len(skipped), 'question')} cannot change this decision",
        "; ".join(skipped) if len(skipped) <= MOST_RULES else listing(skipped, "and"),
        Text("For exact values and all the reasons, type rest.", "dim"),
    )


def refusal(why: str) -> Text:
    return Text.assemble((why, "red"), "\nTo change an answer, type back, or set INPUT VALUE.")


def interim(consultation: Consultation, knock_outs: list[Policy]) -> RenderableType:
    """Knock-outs that do not end the consultation."""
    rest = "The next questions can still change another result, or show that the record cannot be scored."
    return section("A policy applies", *_policies(consultation, knock_outs), Text(rest, "dim"))


def grounds(consultation: Consultation) -> Iterator[RenderableType]:
    """The conclusion, and the rules that fire on the answers alone."""
    yield from conclusion(consultation)
    outlook = consultation.outlook()
    if outlook.rules and not outlook.refusal:
        rows = [(formatting.degree(ends), render.words(rule)) for rule, ends in outlook.rules[:MOST_RULES]]
        yield section("The strongest rules that fire on these answers", grid("rl", rows))


def supposing(outlook: Outlook) -> Iterator[RenderableType]:
    """The result for other answers, or the question that it would need."""
    if outlook.refusal:
        yield Text(outlook.refusal, "red")
        return
    if outlook.question:
        yield f"The decision would need more answers. The next question would be: {outlook.question.title}."
    else:
        yield _estimates(outlook)
    yield from (Text(f"Policy: {policy.title}", "red") for policy in outlook.policies)


def _policies(consultation: Consultation, policies: list[Policy]) -> Iterator[RenderableType]:
    for policy in policies:
        text = Text(f"{policy.reason.code}  " if policy.reason else "") + render.words(policy)
        for name, answer in consultation.grounds(policy).items():
            variable = consultation.model.variable[name]
            text.append(f"\n{variable.title}: {worded(variable, answer)}")
        yield text


def _estimates(outlook: Outlook) -> RenderableType:
    rows = [
        (Text(each.title, "bold"), _estimate(each, outlook.estimate(each))) for each in outlook.model.outputs
    ]
    return grid("ll", rows)


def _estimate(output: Output, estimate: Prospect) -> Text:
    band, ends, interval_bands = estimate
    if output.categories:
        text = render.result(output, None, band)
    elif ends and ends[0] == ends[1]:
        text = render.result(output, ends[0], band)
    else:
        text = Text(f"{band}  ", band_style(output, band)) if band else Text()
        text.append(_bounds(output, ends), "dim")
    if interval_bands and interval_bands[0] != interval_bands[1]:
        text.append(f"\nIts interval reaches from {interval_bands[0]} to {interval_bands[1]}.")
    return text


def _bounds(output: Output, ends: tuple[float, float] | None) -> str:
    if ends is None or ends == output.range or not all(map(math.isfinite, ends)):
        return "The value needs more answers."
    return f"The value is between {_rounded(ends[0], ROUND_FLOOR)} and {_rounded(ends[1], ROUND_CEILING)}."


def _rounded(bound: float, direction: str) -> str:
    number = Decimal(formatting.exact(bound).replace(",", ""))  # without a float's noise
    step = Decimal(1).scaleb(number.adjusted() + 1 - DIGITS)
    return formatting.exact(float(number.quantize(step, direction)))
