"""Whether a result is up to date, and whether missing work can be given 0."""

from psetkit.grading.result import Result
from psetkit.records.circumstances import Circumstances
from psetkit.records.grades import State
from psetkit.records.ledger import Ledger
from psetkit.records.policy.deadlines import Deadline
from psetkit.records.policy.scoring import edits


def progress(student: str, ledger: Ledger, circumstances: Circumstances) -> tuple[State, str]:
    """Say whether a student's result is of the files that they have in place and of today's master, or why not."""
    result, folder, attempts = ledger.result(student), circumstances.folders.get(student), circumstances.attempts
    choice = attempts.choices.get(student)
    if choice and (not choice.placed or (choice.attempt_id and not folder)):
        return State.UNGRADED, f"its attempt is not in place; run `psetkit collect {ledger.assignment}`"
    if not result:
        return State.UNGRADED, "it has not been graded"
    if not result.digest:  # Stock nbgrader graded it.
        if folder and folder.is_new_to_stock:
            return State.STALE, "its files are not those that nbgrader graded"
        return State.FINAL, ""
    if not folder:
        return State.STALE, "the files that were graded are gone from submitted/"
    if result.digest != folder.digest:
        return State.STALE, "its files have changed since it was graded"
    if reason := why_stale(student, result, ledger, circumstances):
        return State.STALE, reason
    graded = {each.digest for each in ledger.results[student]}
    if result.doubts_sought and any(rival.digest not in graded for rival in attempts.rivals(student)):
        return State.STALE, "another attempt, which may be later, has not been graded"
    return State.FINAL, ""


def why_stale(student: str, result: Result, ledger: Ledger, circumstances: Circumstances) -> str:
    """What has changed, besides its files, since a result was made; empty if nothing has."""
    if not result.digest:
        return ""
    if result.master_digest != circumstances.master_digest:
        return "the master has changed since it was graded"
    applied, needed = set(result.decisions), [each.id for each in edits(student, ledger, result.digest)]
    if not applied.issuperset(needed) or not applied.issubset(ledger.decision_ids):
        return "a repair, a remedy or a choice of notebook has changed since it was graded"
    return ""


def why_no_zero(deadline: Deadline, slip_days: int, circumstances: Circumstances) -> str:
    """Why a student who has handed in nothing cannot be given 0 yet; empty if they can."""
    due, now = deadline.due, circumstances.now
    if circumstances.unmatched:
        return "one of the unmatched files may be theirs"
    if due and deadline.is_extended and due > now:
        return "their extension has not run out"
    if due and circumstances.section_dates and max([due, *circumstances.unknown_sections.values()]) > now:
        return "it is not yet due in their section"
    if due and slip_days and circumstances.settings.days_after(due, slip_days) > now:
        return "they have slip days to hand it in with"
    return "" if circumstances.is_collected else "nobody's work has been collected"
