"""Which part of a question an accepted answer applies to."""

from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.records.decisions import Remedy, RemedyKind
from psetkit.records.remedies import remedied


def test_an_accepted_answer_stays_with_a_part_whose_label_is_renumbered():
    givens = ["5", "7", "7"]
    verdicts = [
        Verdict(f"`f` on hidden input {number}", 1, Outcome.FAILED, given=given)
        for number, given in enumerate(givens, start=1)
    ]
    stored = Remedy(question_id="q", kind=RemedyKind.ACCEPT, part=3, label="`f` on hidden input 1", given="7")
    assert [each.passed for each in remedied(verdicts, 3, [stored])] == [False, False, True]
