"""The scorecard method: a few additive fuzzy rules, found by growing, tuning and pruning."""
