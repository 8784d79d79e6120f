"""Decide every score and grade. This is pure: records in, grades out, afresh each time.

Nothing else says what is pending, stale, doubtful, late, shared, remedied or held.
"""

from psetkit.records.policy.account import Account, Step, account
from psetkit.records.policy.grading import grade
from psetkit.records.policy.lateness import late_penalty
from psetkit.records.policy.scoring import ROUNDING, counted, edits, possible_points, scores, settled_texts

__all__ = [
    "ROUNDING",
    "Account",
    "Step",
    "account",
    "counted",
    "edits",
    "grade",
    "late_penalty",
    "possible_points",
    "scores",
    "settled_texts",
]
