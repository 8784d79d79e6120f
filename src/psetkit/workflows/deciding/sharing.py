"""Share out an assignment's marking among its markers."""

from collections.abc import Mapping, Sequence

from psetkit.errors import PsetkitError
from psetkit.records.book import fingerprint
from psetkit.records.gradebook import Gradebook
from psetkit.records.ledger import read_ledger, read_students
from psetkit.records.shares import Shares, read_shares, write_shares
from psetkit.workflows.deciding.marking import OutOfDate

LONGEST_NAME = 60
MOST_MARKERS = 200


def marker_name(typed: str) -> str:
    """A typed name as it is stored: single-spaced, and cut to the longest allowed."""
    return " ".join(typed.split())[:LONGEST_NAME].strip()


def share_out(
    gradebook: Gradebook,
    assignment: str,
    names: Sequence[str],
    by_question: Mapping[str, str],
    by_section: Mapping[str, str],
    *,
    seen: str,
) -> None:
    """Replace the shares whose fingerprint is `seen`. What is given to someone not in `names` is shared by student."""
    markers = list({name.casefold(): name for name in map(marker_name, names) if name}.values())
    if len(markers) > MOST_MARKERS:
        raise PsetkitError(f"That is {len(markers)} markers, and the limit is {MOST_MARKERS}. Give one name a line.")
    named = Shares(markers)

    def known(given: Mapping[str, str]) -> dict[str, str]:
        return {key: marker for key, name in given.items() if (marker := named.marker_called(marker_name(name)))}

    with gradebook.writing() as connection:
        old = read_shares(connection, assignment)
        if fingerprint(old) != seen:
            raise OutOfDate("Someone changed the shares while you had them open. Go back and reload the page.")
        ledger, students = read_ledger(connection, assignment, question_id=""), read_students(connection)
        first_members = [students[each] for each in ledger.results if ledger.team(each)[0] == each]
        shares = Shares(markers, known(by_question), known(by_section), known(old.by_student))
        write_shares(connection, assignment, shares.dealt(first_members))
