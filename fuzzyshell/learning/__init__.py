"""Tuning a rule base on data, and finding what is wrong with it.

From the top down:

- `tuning`: `learn` and its result. `rows` divides the data, `directions` checks the target, `examining`
  measures the tuned file, and `notes` words what to tell the user.
- `revision`: the suggestions, a package of its own. `coverage` learns an output's interval.
- `tuner`: applies revisions and fits, with `editing`.
- `fitting`: one fit, from a rule base to its new text, with `rounding`. `changes` measures each change.
- `promises`: what the file must keep. `penalties` turns a broken promise into a term of the cost.
- `selection`: chooses the numbers that move, by `stepwise` selection and by `validation` of the prior.
- `optimisers`: minimise the cost that `problem` defines, with one of the `losses`.
- `tunable`: finds the `parameters`, in `premises` and in `conclusions`. `statements` says where each stands.
"""
