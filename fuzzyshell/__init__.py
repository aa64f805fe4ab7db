"""A fuzzy expert-system shell: rules that a loan officer can read, tuned on data, scored fast.

The names here are the public API, which docs/api.md describes.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fuzzyshell.checking.checking import check as check
    from fuzzyshell.checking.findings import Finding as Finding
    from fuzzyshell.comparing import compare as compare
    from fuzzyshell.datasets.data import DataError as DataError
    from fuzzyshell.decisions import Batch as Batch
    from fuzzyshell.decisions import Decision as Decision
    from fuzzyshell.decisions import Firing as Firing
    from fuzzyshell.decisions import Outcome as Outcome
    from fuzzyshell.decisions import Outcomes as Outcomes
    from fuzzyshell.differences.impact import Diff as Diff
    from fuzzyshell.differences.impact import diff as diff
    from fuzzyshell.errors import FuzzyshellError as FuzzyshellError
    from fuzzyshell.errors import UsageError as UsageError
    from fuzzyshell.estimators import FuzzyClassifier as FuzzyClassifier
    from fuzzyshell.estimators import FuzzyRegressor as FuzzyRegressor
    from fuzzyshell.evaluation.comparison import Comparison as Comparison
    from fuzzyshell.evaluation.evaluating import Evaluation as Evaluation
    from fuzzyshell.evaluation.evaluating import evaluate as evaluate
    from fuzzyshell.evaluation.fitted import Fitted as Fitted
    from fuzzyshell.evaluation.intervals import Estimate as Estimate
    from fuzzyshell.exchange.export import export as export
    from fuzzyshell.exchange.formats.importing import Imported as Imported
    from fuzzyshell.exchange.formats.importing import from_skfuzzy as from_skfuzzy
    from fuzzyshell.exchange.formats.importing import import_file as import_file
    from fuzzyshell.explaining.explanation import Explainer as Explainer
    from fuzzyshell.explaining.explanation import Explanation as Explanation
    from fuzzyshell.explaining.explanation import explain as explain
    from fuzzyshell.explaining.explanation import reasons as reasons
    from fuzzyshell.explaining.reasons import Reason as Reason
    from fuzzyshell.explaining.reasons import Reasons as Reasons
    from fuzzyshell.explaining.remedies import Remedy as Remedy
    from fuzzyshell.feeds import Feed as Feed
    from fuzzyshell.induction.inducing import Induced as Induced
    from fuzzyshell.induction.inducing import induce as induce
    from fuzzyshell.language import Diagnostic as Diagnostic
    from fuzzyshell.language import RuleBaseError as RuleBaseError
    from fuzzyshell.learning.revision.suggestions import Suggestion as Suggestion
    from fuzzyshell.learning.tuning import Learned as Learned
    from fuzzyshell.learning.tuning import learn as learn
    from fuzzyshell.records import RecordError as RecordError
    from fuzzyshell.reporting.report import Report as Report
    from fuzzyshell.reporting.report import report as report
    from fuzzyshell.rulebase import RuleBase as RuleBase
    from fuzzyshell.rulebase import load as load
    from fuzzyshell.rulebase import loads as loads
    from fuzzyshell.selecting import select as select
    from fuzzyshell.selection.selected import Selected as Selected
    from fuzzyshell.tables import DataFile as DataFile

# Each name is imported on first use, so that scoring never pays for what learning needs.
_NAMES = {
    "checking.checking": ["check"],
    "checking.findings": ["Finding"],
    "comparing": ["compare"],
    "datasets.data": ["DataError"],
    "decisions": ["Batch", "Decision", "Firing", "Outcome", "Outcomes"],
    "differences.impact": ["Diff", "diff"],
    "errors": ["FuzzyshellError", "UsageError"],
    "estimators": ["FuzzyClassifier", "FuzzyRegressor"],
    "evaluation.comparison": ["Comparison"],
    "evaluation.evaluating": ["Evaluation", "evaluate"],
    "evaluation.fitted": ["Fitted"],
    "evaluation.intervals": ["Estimate"],
    "exchange.export": ["export"],
    "exchange.formats.importing": ["Imported", "from_skfuzzy", "import_file"],
    "explaining.explanation": ["Explainer", "Explanation", "explain", "reasons"],
    "explaining.reasons": ["Reason", "Reasons"],
    "explaining.remedies": ["Remedy"],
    "feeds": ["Feed"],
    "induction.inducing": ["Induced", "induce"],
    "language": ["Diagnostic", "RuleBaseError"],
    "learning.revision.suggestions": ["Suggestion"],
    "learning.tuning": ["Learned", "learn"],
    "records": ["RecordError"],
    "reporting.report": ["Report", "report"],
    "rulebase": ["RuleBase", "load", "loads"],
    "selecting": ["select"],
    "selection.selected": ["Selected"],
    "tables": ["DataFile"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'fuzzyshell' has no attribute {name!r}")
    return getattr(import_module(f"fuzzyshell.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
