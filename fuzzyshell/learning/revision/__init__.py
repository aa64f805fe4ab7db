"""Finding what numbers cannot mend: rules that are missing, wrong or harmful, and misplaced thresholds.

The search is stepwise. Each round rates thousands of edits cheaply, writes the best few into the file, fits
them, and keeps one if rows that the search has not seen bear it out. Read it in this order:

    edits        a `Revision`, and how it is written into the text
    drafts       a revised file with its fit
    probes       what the output would be if a rule were off, a new one fired, or a threshold moved
    vocabulary   the conditions that a rule may test; `spare_columns` adds those of unread columns
    rating       the gain of many premises at once
    proposals    the most promising edits of rules; `thresholds` has those of thresholds
    search       the loop over all of those
    objections   requirements, policies and locked numbers that the data speaks against
    suggestions  all of that in words, with its evidence
"""
