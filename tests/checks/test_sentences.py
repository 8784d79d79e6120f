import pytest
from checks.test_values import declare, verdicts

from psetkit.checks.sentences import sentence


@pytest.mark.parametrize(
    ("label", "subject"),
    [
        ("the simulated counts", "Your answer for the simulated counts"),
        ("The totals of a catalog", "Your answer for the totals of a catalog"),
        ("the draws (after burn-in)", "Your answer for the draws (after burn-in)"),
        ("jumps", "Your answer for jumps"),
        ("the array of simulated counts", "The array of simulated counts"),
        ("the hypothesis", "The hypothesis"),
        ("the series of annual counts", "The series of annual counts"),
        ("the total mass", "The total mass"),
        ("How your runs share their pulls", "How your runs share their pulls"),
        ("`counts`", "`counts`"),
        ("`mean`, as worked from your own runs,", "`mean`, as worked from your own runs,"),
        ("p(y) for two dice", "p(y) for two dice"),
    ],
)
def test_a_label_becomes_a_singular_subject(label, subject):
    assert sentence(label, "is empty") == f"{subject} is empty."


def test_a_verdict_keeps_the_label_as_the_author_wrote_it():
    [verdict] = verdicts(declare("value", "x + 1", label="the totals"), 1.0, 2.0)
    assert (verdict.label, verdict.reason) == ("the totals", "Your answer for the totals is not the right value.")
