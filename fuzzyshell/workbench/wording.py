"""The library's messages in the words of the page, which has labels and lists where a command has options."""

import re
from collections.abc import Mapping

from fuzzyshell.model import Model
from fuzzyshell.prose import plural

_ON_THE_PAGE = {
    r"with --output (\w+)": r"by choosing \1 above the result",
    r"with --output": "in the list above the result",
    r'add --group ("[^"]*"|\S+)\.': r"choose \1 under Group by.",
    r"with --ignore": "under Leave out",
    r"add --higher-is (\w+)": r"choose \1 under Higher is",
    r"with --sheet": "under Sheet",
    r", as in --encoding ": " under Encoding, as in ",
    r", as in --names ": " under Column names, as in ",
    r"--names gives": "Column names has",
    r"--holdout 0": "A Test of none",
    r"--holdout and --seed say": "Test says",
    r"'([^']+)=([^'=]+)' as the target": r"“\1 is \2” as the target",
    r"Write '([^']+)=' and then its value": r"Choose “\1 is …” with that value",
    r"write it in the target, as in denied=0": "choose that as the target",
    r"Run check to see where": "The findings under the text show where",
    r"run learn": "tune",
    r"(?<!\S)--[a-z][a-z-]+": r"the command line's \g<0>",
}


def for_page(message: str) -> str:
    for pattern, words in _ON_THE_PAGE.items():
        message = re.sub(pattern, words, message)
    return message


def left_out(unused: Mapping[str, int], model: Model) -> list[str]:
    """A sentence for each reason why rows were not used. A reason may start with a variable's name."""
    sentences = []
    for reason, rows in unused.items():
        name, _, fault = reason.partition(" ")
        words = f"{model.variable[name].title} {fault}" if name in model.variable else reason
        sentences.append(f"Left out {plural(rows, 'row')} with {words}.")
    return sentences


def with_labels(message: str, model: Model) -> str:
    """With each variable's label for its name.

    A name may be a plain word, so it counts only where a message puts names, and not in quotes.
    """

    def label(match: re.Match[str]) -> str:
        variable = model.variable.get(match[0])
        return variable.title if variable else match[0]

    places = "|".join(f"(?<={lead})" for lead in ("^", "[.:] ", " when ", " and ", " for ", " without "))
    return re.sub(rf"""'[^']*'|"[^"]*"|`[^`]*`|(?:{places})\w+(?=[.:]| is | cannot | and )""", label, message)
