"""The .frules language: from text to a model, and back."""

from fuzzyshell.language.diagnostics import Diagnostic, RuleBaseError
from fuzzyshell.language.reader import parse
from fuzzyshell.language.spelling import phrase, spell

__all__ = ["Diagnostic", "RuleBaseError", "parse", "phrase", "spell"]
