"""Everything that a report says, worked out apart from how it looks."""

from __future__ import annotations

from dataclasses import dataclass, field

from fuzzyshell.checking.findings import Finding
from fuzzyshell.checking.usage import Use
from fuzzyshell.evaluation.cutoffs import Approval
from fuzzyshell.evaluation.evaluating import Evaluation
from fuzzyshell.evaluation.groups import GroupRate
from fuzzyshell.evaluation.importance import Importance
from fuzzyshell.evaluation.monitoring import Period
from fuzzyshell.evaluation.portfolio import Portfolio
from fuzzyshell.evaluation.stability import Shift
from fuzzyshell.evaluation.strategy import Strategy
from fuzzyshell.learning.tuning import Learned
from fuzzyshell.model import Output
from fuzzyshell.rulebase import RuleBase


@dataclass(eq=False, repr=False)
class Contents:
    """The facts and figures of a report. What was not asked for, or has no data, is None or empty."""

    rules: RuleBase
    output: Output  # that the sections on data measure
    learned: Learned | None = None
    findings: list[Finding] = field(default_factory=list)  # of `check`, and on the data
    portfolio: Portfolio | None = None
    reference: Portfolio | None = None
    evaluation: Evaluation | None = None
    approval: Approval | None = None
    strategy: Strategy | None = None
    periods: list[Period] = field(default_factory=list)
    importances: list[Importance] = field(default_factory=list)
    shifts: list[Shift] = field(default_factory=list)  # from the reference
    groups: list[GroupRate] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)  # of each rule and policy
    # What the page calls these columns.
    target: str = "the target"
    by: str = ""
    period: str = ""
    weight: str = ""

    @property
    def counts_no(self) -> bool:
        """Whether a no is the bad outcome, so that calibration by period and group is shown for it."""
        return bool(self.strategy and self.strategy.loans.bad and self.output.higher_is_better)

    @property
    def outcome(self) -> str:
        """What that calibration calls the outcome that it counts."""
        return "bad" if self.strategy and self.strategy.loans.bad else "yes"
