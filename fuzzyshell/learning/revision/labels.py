"""How well a rule's name and label describe it. They often say what the author meant."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from fuzzyshell.datasets.identifiers import words_of
from fuzzyshell.language import phrase
from fuzzyshell.learning.revision.edits import parts_of
from fuzzyshell.model import Part, Rule, Variable, variables_in

SHORTEST_WORD, STEM = 3, 5  # letters: words that start alike count as the same
LITTLE_WORDS = {"and", "not", "one", "the", "then", "with", "for", "are", "has", "yes"}


def shared_words(rule: Rule, part: Part, variables: Mapping[str, Variable]) -> frozenset[str]:
    """The stems that the rule's name and label share with a part, or with the labels of its variables."""
    titles = (variables[name].title for name in variables_in(part))
    return _stems(f"{rule.name or ''} {rule.label or ''}") & _stems(" ".join([phrase(part), *titles]))


def change_of_fit(old: Rule, new: Rule, variables: Mapping[str, Variable]) -> int:
    """1 if the old name and label fit the new rule better than the old one, -1 if worse, and otherwise 0.

    They fit better if they share more words with it, or else if they leave fewer of its tests unmentioned.
    """
    before, after = (len(shared_words(old, rule, variables)) for rule in (old, new))
    if before != after:
        return 1 if after > before else -1
    before, after = (
        sum(not shared_words(old, test, variables) for test in parts_of(rule.condition))
        for rule in (old, new)
    )
    return int(after < before < len(parts_of(old.condition)))


@lru_cache(4096)
def _stems(text: str) -> frozenset[str]:
    words = (word for word in words_of(text) if len(word) >= SHORTEST_WORD or word.isdigit())
    return frozenset(word[:STEM] for word in words if word not in LITTLE_WORDS)
