"""The scorecard method: a penalised logistic or linear regression on the degrees of a few fuzzy rules.

A record's score is the sum, over the rules, of each rule's points times the degree of its premise. The
search is like that of MARS (Friedman 1991), with ramps in place of hinges. Read it in this order:

    objective     the likelihood, the prior on the points, and the penalty for each rule
    card          a scorecard, and Newton's method for its points
    growing       the forward pass, which adds rules
    pruning       the backward pass, which removes them
    breakpoints   tuning the ends of the ramps
    ratios        ratios and differences of inputs, as further variables
    distillation  smoother targets for small tables
    search        the loop over all of those
    fitting       the entry point
    writing       the scorecard as a rule base, with `terms` for the shapes and their names
"""
