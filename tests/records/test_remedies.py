"""Where an accepted answer applies."""

from types import SimpleNamespace

import pytest
from functions import declare, evidence

from psetkit.grading.acceptance import AcceptedAnswer, acceptances
from psetkit.grading.key import Comparer, Key


def test_an_accepted_answer_stays_with_a_part_whose_label_is_renumbered():
    labels = [f"`f` on hidden input {number}" for number in (1, 2, 3)]
    stored = AcceptedAnswer(part=3, label="`f` on hidden input 1", given="7")
    assert [stored.is_for(label, part, set(labels)) for part, label in enumerate(labels, 1)] == [True, False, True]


@pytest.mark.parametrize(("release", "key", "holds"), [("old", 9, True), ("new", 4, True), ("new", 9, False)])
def test_it_does_not_hold_in_a_release_with_another_key(release, key, holds):
    check = declare("value", "x")
    right, given = (evidence(check.probes(), f"x = {value}") for value in (key, 7))
    comparer = Comparer(Key(evidence={check.id: {check.probes()[0].id: right[0]}}, failed_plain_tests=()))
    accepted, verdicts = AcceptedAnswer(1, "`x`", "7", release="old", key="4"), {check.id: check.judge(given, right)}
    found = acceptances(SimpleNamespace(checks=[check]), [accepted], verdicts, comparer, release)
    assert [each.places_given(given, verdicts[check.id]) for _, each in found] == ([{0}] if holds else [])
