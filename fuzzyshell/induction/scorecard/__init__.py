"""The scorecard method: a penalised logistic or linear regression on the degrees of a few fuzzy rules.

A record's score is the sum, over the rules, of each rule's points times the degree of its premise. The
search is like that of MARS (Friedman 1991), with ramps in place of hinges, and with every sign fixed
beforehand. The predicates come from `candidates`. Read it in this order:

    directions    the way in which each factor may act
    evidence      what a rule or a column must gain, given how many were tried
    objective     the likelihood and the prior on the points
    card          a scorecard, and Newton's method for its points
    growing       the forward pass, which adds rules
    pruning       the backward pass, which removes them
    breakpoints   tuning the ends of the ramps
    ratios        ratios and differences of inputs, as further variables
    turns         changes of direction that show only beside other rules
    search        the loop over all of those
    distillation  smoother targets, for a second search where outcomes are few
    simplifying   merging terms and rules that say much the same
    fitting       the entry point
    writing       the scorecard as a rule base, with `terms` and `special_codes`
"""
