"""Decide every score and grade. This is pure: records in, grades out, afresh each time.

Nothing else says what is pending, stale, doubtful, late, shared, remedied or held, or which attempt counts.
"""

from psetkit.records.policy.account import Account, AccountStep, account, slip_day_notes, slip_days_in_words
from psetkit.records.policy.grading import grade
from psetkit.records.policy.lateness import late_penalty
from psetkit.records.policy.ranking import resubmission_due
from psetkit.records.policy.scoring import ROUNDING, counted, edits, possible_points, scores, settled_texts

__all__ = [
    "ROUNDING",
    "Account",
    "AccountStep",
    "account",
    "counted",
    "edits",
    "grade",
    "late_penalty",
    "possible_points",
    "resubmission_due",
    "scores",
    "settled_texts",
    "slip_day_notes",
    "slip_days_in_words",
]
