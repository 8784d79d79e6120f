"""Which part of a question an accepted answer applies to."""

from psetkit.grading.acceptance import AcceptedAnswer


def test_an_accepted_answer_stays_with_a_part_whose_label_is_renumbered():
    labels = [f"`f` on hidden input {number}" for number in (1, 2, 3)]
    stored = AcceptedAnswer(part=3, label="`f` on hidden input 1", given="7")
    assert [stored.is_for(label, part, set(labels)) for part, label in enumerate(labels, 1)] == [True, False, True]
