"""The .frules language: from text to a model, and back."""

from fuzzyshell.language.diagnostics import Diagnostic, RuleBaseError
from fuzzyshell.language.layout import format_text
from fuzzyshell.language.printer import write
from fuzzyshell.language.reader import parse
from fuzzyshell.language.spelling import phrase, spell
from fuzzyshell.language.splicing import splice

__all__ = ["Diagnostic", "RuleBaseError", "format_text", "parse", "phrase", "spell", "splice", "write"]
