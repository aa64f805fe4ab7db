"""How the keys of a record, or the headers of a table, match the inputs."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from fuzzyshell.errors import FuzzyshellError, did_you_mean, nearest
from fuzzyshell.model import Input
from fuzzyshell.prose import listing
from fuzzyshell.records.cells import Misplaced, fold
from fuzzyshell.records.messages import LONGEST_QUOTE, categories_shown

MOST_INPUTS_SHOWN, MOST_COLUMNS_SHOWN = 6, 40
MOST_GUESSED = 200  # inputs and headers that are matched for a draft, since every pair is tried
LEAST_FOR_A_GUESS = 0.6  # likeness; the user checks a draft
SHORTEST_STEM = 4  # letters of a header that may be the start of a word
LEAST_LIKENESS = 0.8  # of a key to a required input's name, to be suggested as a misspelling
LONG_WORD = 8  # letters, from which a word may have two typing errors and not one
LEAST_TO_CHANGE_INITIAL = 6  # letters. `date` is no misspelling of `rate`.

PATH_SEPARATOR = re.compile(r"[./:\[\]]+|__")  # as programs that flatten records join the keys

# With one of these words, or a number, a key is about another person, time or figure than the input is.
_OTHER_THING = frozenset(
    ["co", "coapplicant", "coborrower", "spouse", "partner", "guarantor", "other", "second"]
    + ["previous", "prev", "prior", "last", "min", "max", "has", "is", "id", "date", "year"]
)


class RecordError(FuzzyshellError):
    """A record or table that cannot be scored. `fields` names the inputs that have an error."""

    def __init__(self, message: str, fields: Iterable[str] = (), decision: Any = None) -> None:
        super().__init__(message)
        self.fields = tuple(fields)
        self.decision = decision


def plain_key(key: Hashable) -> str:
    """The key in lower case, with underscores for spaces and hyphens."""
    return "_".join(fold(str(key)).replace("_", " ").replace("-", " ").split())


def steps(key: Hashable) -> list[str]:
    """The plain keys in a path such as `Loan.Debt` or `loans[0].debt`."""
    return [step for step in map(plain_key, PATH_SEPARATOR.split(str(key))) if step]


def extends_name(key: Hashable, name: str) -> bool:
    """Whether the key is the name with more words, as `loanDebt` is, and may well mean the same."""
    words, wanted = _words(str(key)), _words(name)
    for start in range(len(words)):
        if wanted and words[start : start + len(wanted)] == wanted:
            added = words[:start] + words[start + len(wanted) :]
            return not any(word.isdigit() or word in _OTHER_THING for word in added)
    return False


def _words(key: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key)
    return re.findall(r"[^\W\d_]+|\d+", fold(spaced))


def free_names(names: Iterable[str], headers: Iterable[Hashable]) -> list[str]:
    """Names for results that are to stand beside these headers."""
    taken, free = set(map(plain_key, headers)), []
    for name in names:
        while plain_key(name) in taken:
            name += "_result"
        taken.add(plain_key(name))
        free.append(name)
    return free


def spellings(inputs: Sequence[Input]) -> list[set[str]]:
    """The plain keys that each input answers to."""
    columns = {plain_key(variable.column) for variable in inputs if variable.column}
    return [
        {plain_key(variable.column)} | ({plain_key(variable.name)} - columns)
        if variable.column
        else {plain_key(variable.name)}
        for variable in inputs
    ]


def find_columns(inputs: Sequence[Input], headers: Sequence[Hashable]) -> list[int]:
    """Where each input stands among the headers. Every one must be there, once."""
    matches, spare = _match(inputs, headers)
    faults, absent = {}, []
    for variable, places in zip(inputs, matches, strict=True):
        wanted = variable.column or variable.name
        if not places:  # a flattened record has `loan.debt` for the input loan_debt
            places += [at for at, key in enumerate(headers) if key in spare and _spells(key, variable)]
        if not places:
            faults[variable.name] = f"There is no column '{wanted}'.{did_you_mean(wanted, spare)}"
            absent.append(variable)
        elif len(places) > 1:
            faults[variable.name] = _doubled("columns", variable, [headers[place] for place in places])
    if faults:
        raise RecordError("\n".join([*faults.values(), *_way_out(absent, headers, spare)]), faults)
    return [places[0] for places in matches]


def _way_out(absent: Sequence[Input], headers: Sequence[Hashable], spare: list[str]) -> Iterator[str]:
    """The columns that there are; and for the inputs of a rule file, the draft of a feed."""
    if absent and (found := [f"'{name}'" for each in headers if (name := str(each)[:LONGEST_QUOTE].strip())]):
        which = "The only column is" if len(found) == 1 else "The columns are"
        yield f"{which} {listing(found, 'and', MOST_COLUMNS_SHOWN)}."
    if spare and (declared := [each for each in absent if each.span.line]):
        yield "If the data has other names, check these lines, and give them in a file with --feed:"
        guesses = _guesses(declared, spare)
        for variable in declared:
            unit = f" in {variable.unit}" if variable.unit else ""
            kind = f" one of {categories_shown(variable)}" if variable.categories else unit
            column = _in_formula(guesses[variable.name]) if variable.name in guesses else "..."
            yield f"    {_in_formula(variable.name)} = {column}  # {variable.title}{kind and ','}{kind}"


def _guesses(inputs: Sequence[Input], headers: list[str]) -> dict[str, str]:
    """For some of the inputs, the header most like its name or label. No header is taken twice."""

    def likeness(variable: Input, header: str) -> float:
        names = [name for name in (variable.name, variable.column, variable.label) if name]
        key = "".join(_words(header[:LONGEST_QUOTE]))
        ratios = [SequenceMatcher(None, "".join(_words(name)), key).ratio() for name in names]
        is_short = any(_abbreviates(key, _words(name)) for name in names)
        return max(
            *ratios,
            LEAST_LIKENESS * any(extends_name(header, name) for name in names),
            LEAST_FOR_A_GUESS * is_short,
        )

    pairs = [
        (likeness(x, header), x.name, header)
        for x in inputs[:MOST_GUESSED]
        for header in headers[:MOST_GUESSED]
    ]
    found: dict[str, str] = {}
    for alike, name, header in sorted(pairs, reverse=True):
        if alike >= LEAST_FOR_A_GUESS and name not in found and header not in found.values():
            found[name] = header
    return found


def _abbreviates(key: str, words: list[str]) -> bool:
    """Whether the key is the start of one of the words, as DEROG is, or their initials."""
    if len(key) >= SHORTEST_STEM and any(word.startswith(key) for word in words):
        return True
    return len(words) > 2 and key == "".join(word[0] for word in words)


def _in_formula(name: str) -> str:
    is_plain = name.isidentifier() and name.lower() not in ("and", "or", "not", "then", "if", "is")
    return name if is_plain else "`" + name.strip().replace("`", "``") + "`"


def _spells(path: Hashable, variable: Input) -> bool:
    """Whether the whole path spells the input's name or column."""
    names = [name for name in (variable.name, variable.column) if name]
    return any("_".join(steps(path)) == "_".join(steps(name)) for name in names)


def find_keys(inputs: Sequence[Input], keys: Sequence[Hashable]) -> list[int | Misplaced | None]:
    """Where each input stands among a record's keys; None if the record leaves it out."""
    matches, spare = _match(inputs, keys)
    found: list[int | Misplaced | None] = []
    for variable, places in zip(inputs, matches, strict=True):
        if len(places) > 1:
            found.append(Misplaced(_doubled("keys", variable, [keys[place] for place in places])))
        else:
            found.append(places[0] if places else _misspelt(variable, spare))
    if all(place is None and variable.optional for variable, place in zip(inputs, found, strict=True)):
        return [Unmatched(_nothing_matches(inputs)) for _ in inputs]
    return found


class Unmatched(Misplaced):
    """Stands for each cell of a record in which no key matches an input."""


def _nothing_matches(inputs: Sequence[Input]) -> str:
    names = listing((variable.column or variable.name for variable in inputs), most=MOST_INPUTS_SHOWN)
    return f"No key of the record matches an input. Give {names}, with null for a value that is missing."


def _match(inputs: Sequence[Input], keys: Sequence[Hashable]) -> tuple[list[list[int]], list[str]]:
    """The places of the keys that match each input, and the keys that match none."""
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[plain_key(key)].append(place)
    matches = [sorted(place for name in names for place in places[name]) for names in spellings(inputs)]
    # Inputs such as `a-b` and `a_b` have one plain key, and then only the exact spelling tells them apart.
    exact = {name for variable in inputs for name in (variable.name, variable.column)}
    for variable, match in zip(inputs, matches, strict=True):
        if len(match) > 1:
            others = exact - {variable.name, variable.column}
            match[:] = [place for place in match if keys[place] not in others] or match
    taken = {place for match in matches for place in match}
    return matches, [str(key) for place, key in enumerate(keys) if place not in taken]


def _doubled(noun: str, variable: Input, keys: list[Hashable]) -> str:
    shown = [f"'{str(key).rstrip()}'" for key in keys]  # a reader tells repeats apart by trailing spaces
    which = f"{noun} {' and '.join(shown)}" if len(set(shown)) > 1 else f"{len(keys)} {noun} named {shown[0]}"
    return f"The {which} match the same input, {variable.name}. Remove or rename one."


def _misspelt(variable: Input, spare: list[str]) -> Misplaced | None:
    names = [plain_key(name) for name in (variable.name, variable.column) if name]
    suspect = next((key for key in spare for name in names if is_slip(plain_key(key), name)), None)
    if suspect is None and not variable.optional:  # it is refused anyway, so a looser guess costs nothing
        suspect = nearest(variable.name, spare, cutoff=LEAST_LIKENESS)
    if suspect is None:
        return None
    advice = f"Correct it, or give {variable.name} as null." if variable.optional else "Correct it."
    return Misplaced(
        f"{variable.name} is missing, and the key '{suspect}' looks like a misspelling. {advice}"
    )


def is_slip(key: str, name: str) -> bool:
    """Whether the key is the name with a typing error, and not a related field such as `debt_2`."""
    if re.findall(r"\d+", key) != re.findall(r"\d+", name):
        return False
    typed, meant = key.split("_"), name.split("_")
    if len(typed) != len(meant):
        return _is_near("".join(typed), "".join(meant), 1)
    return all(_is_near(a, b, 1 if len(b) < LONG_WORD else 2) for a, b in zip(typed, meant, strict=True))


def _is_near(typed: str, meant: str, slips: int) -> bool:
    if typed[:1] != meant[:1]:
        return len(meant) >= LEAST_TO_CHANGE_INITIAL and _within(typed, meant, 1)
    return _within(typed, meant, slips if len(meant) > 2 else 0)


def _within(a: str, b: str, slips: int) -> bool:
    """Whether they differ by at most so many letters added, dropped, changed or swapped (Damerau)."""
    if a == b or not slips or abs(len(a) - len(b)) > slips:
        return a == b
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:])]
    if a[:2] == b[1::-1]:
        rests.append((a[2:], b[2:]))
    return any(_within(*rest, slips - 1) for rest in rests)
