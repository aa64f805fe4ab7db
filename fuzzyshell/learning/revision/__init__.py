"""Confirmed what numbers cannot mend: rules that are missing, wrong or harmful, and misplaced thresholds.

The search is stepwise. Each round rates thousands of edits cheaply, writes the best few into the file, fits
them, and keeps the best if it gains more than chance would give among so many.
Read it in this order:

    edits         a `Revision`, and how it is written into the text
    drafts        a revised file with its fit
    probes        what the output would be if a rule were off, a new one fired, or a threshold moved
    vocabulary    the conditions that a rule may test; `spare_columns` adds the unread columns
    rating        the gain of many premises at once
    effects       all of those for one output
    additions     the new rules that promise most; `alterations` and `thresholds` have the other proposals
    labels        how well a rule's label describes it
    search        the loop over the proposals
    objections    locks, promises and policies that the data speaks against
    suggestions   a finding in words, with its `evidence`
    advice        the entry point
"""
