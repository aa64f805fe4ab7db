"""The steps from the given rules to the tuned ones: adding slopes, fitting, and pruning."""

from __future__ import annotations

from fuzzyshell.learning.editing import with_slopes, without_flat_slopes
from fuzzyshell.learning.fitting import Fit, Training, fit
from fuzzyshell.learning.tunable import idle_rules
from fuzzyshell.rulebase import RuleBase


class RuleBaseTuner:
    """Tunes one rule base. Whatever it returns is no worse on the training rows than the given rules.

    With `linear`, constant conclusions may grow slopes. The `idle` rules stay as written.
    """

    def __init__(self, rules: RuleBase, training: Training, linear: bool = False) -> None:
        self.rules, self.training, self.linear = rules, training, linear
        self.idle = idle_rules(rules, training.output, training.cases)
        self._written_losses = training.losses(rules)

    def tune(self) -> Fit:
        """The given rules with better numbers."""
        found = self.fit_variant(self.rules)
        if found.rulebase and not self.is_no_worse(found.rulebase):
            note = "The fit was no better than the written numbers, so they are kept."
            return Fit(None, note, found.strength)
        return found

    def fit_variant(self, variant: RuleBase, strength: float | None = None) -> Fit:
        """Fits the given rules or an edited copy of them. Without a `strength`, validation chooses one."""
        output, idle = self.training.output, set(self.idle)
        start = with_slopes(variant, output, idle) if self.linear else variant
        found = fit(start, self.training, [rule for rule in start.rules if rule in idle])
        if self.linear and found.rulebase:
            return found._replace(rulebase=without_flat_slopes(found.rulebase, variant, output))
        return found

    def is_no_worse(self, tuned: RuleBase) -> bool:
        """Whether a file does at least as well on the training rows as the given one."""
        return self.training.losses(tuned).are_no_worse_than(self._written_losses)
