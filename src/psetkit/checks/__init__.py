"""The checks that an author declares: what each asks of a notebook, and how it judges the reply.

Start at `base` and `verbs`. `probing` takes the evidence beside student code, and each check's `judge` turns it into
`verdicts`. `comparison` compares plain data, `formula` typed formulas and `plots` figures. `selfcheck` is what
students run.

This package imports nothing else from psetkit, so that it can be shipped inside an otter autograder.
"""
