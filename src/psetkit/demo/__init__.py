"""A simulated class, for the demo, the benchmark and the tests. No real student's work is in it."""

PRACTICE_ASSIGNMENT = "coins"
