"""A rule base beside the usual models, on the same folds."""
