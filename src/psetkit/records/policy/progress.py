"""Whether a result is up to date, and whether missing work can be given 0."""

from psetkit.records.circumstances import Circumstances
from psetkit.records.grades import State
from psetkit.records.ledger import Ledger
from psetkit.records.policy.lateness import extension_of
from psetkit.records.policy.scoring import edits


def progress(student: str, ledger: Ledger, circumstances: Circumstances) -> tuple[State, str]:
    """Whether the student's result is of the work that they have in place, and of today's master."""
    result, folder, attempts = ledger.result(student), circumstances.folders.get(student), circumstances.attempts
    choice = attempts.choices.get(student)
    if choice and (not choice.placed or (choice.attempt_id and not folder)):
        return State.UNGRADED, f"its attempt is not in place; run `psetkit collect {ledger.assignment}`"
    if not folder and (choice or not result):
        return State.MISSING, _why_no_zero(student, ledger, circumstances)
    if not result:
        return State.UNGRADED, "it has not been graded"
    if not result.digest:  # Stock nbgrader does not record which files it graded.
        return State.FINAL, ""
    graded = {each.digest for each in ledger.results[student]}
    applied, needed = set(result.decisions), [each.id for each in edits(student, ledger, result.digest)]
    if not folder:
        reason = "the files that were graded are gone from submitted/"
    elif result.digest != folder.digest:
        reason = "its files have changed since it was graded"
    elif result.master_digest != circumstances.master_digest:
        reason = "the master has changed since it was graded"
    elif not applied.issuperset(needed) or not applied.issubset(ledger.decision_ids):
        reason = "a repair, a remedy or a choice of notebook has changed since it was graded"
    elif result.doubts_sought and any(rival.digest not in graded for rival in attempts.rivals(student)):
        reason = "another attempt, which may be later, has not been graded"
    else:
        return State.FINAL, ""
    return State.STALE, reason


def _why_no_zero(student: str, ledger: Ledger, circumstances: Circumstances) -> str:
    """Why a student who has handed in nothing cannot be given 0 yet; empty if they can."""
    extension = extension_of(student, ledger)
    if circumstances.unmatched:
        return "one of the unmatched files may be theirs"
    if extension.due and extension.due > circumstances.now:
        return "their extension has not run out"
    return "" if circumstances.folders or circumstances.submissions else "nobody's work has been collected"
