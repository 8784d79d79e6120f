"""A grade that changes between being worked out and being written does not go out."""

from functools import partial

import pytest
from building import formgrade

from psetkit import web, workflows
from psetkit.errors import PsetkitError
from psetkit.workflows.giving_out.preview import GradePreview

ROUTES = {
    "export": partial(workflows.export, assignment="ps"),
    "term": workflows.export_term,
    "feedback": partial(web.write_feedback, assignment="ps"),
}
CHANGES = {
    "mark": lambda term: term.mark("stwo", [1]),
    "formgrader": lambda term: formgrade(term.course, "ps", "stwo", "why", 1),
    "excusal": lambda term: workflows.extend(term.course, "ps", "stwo", excuse=True),
}


class Meanwhile(GradePreview):
    """Makes a change once the grades have been read."""

    def __init__(self, change):
        self.approve = change


def written(term):
    return {path: path.read_bytes() for pattern in ("*.csv", "feedback/*/*/*") for path in term.root.glob(pattern)}


def given_to(term, student):
    return term.grades()[student].given_out.score


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("change", CHANGES)
def test_a_grade_that_has_changed_meanwhile_is_refused(exported, route, change):
    exported.mark("stwo", [0, 1])
    before = written(exported)
    with pytest.raises(PsetkitError, match="being read: stwo"):
        ROUTES[route](exported.course, preview=Meanwhile(partial(CHANGES[change], exported)))
    assert written(exported) == before
    assert given_to(exported, "stwo") == 13


def test_a_grade_is_refused_if_new_work_is_collected_meanwhile(exported):
    collecting = Meanwhile(partial(exported.hand_in, "stwo", exported.work(), days_late=-0.5))
    with pytest.raises(PsetkitError, match="being read: stwo"):
        exported.export(preview=collecting)


def test_an_excusal_that_is_taken_back_meanwhile_is_in_no_total(exported):
    workflows.extend(exported.course, "ps", "stwo", excuse=True)
    clearing = Meanwhile(partial(workflows.extend, exported.course, "ps", "stwo", clear=True))
    with pytest.raises(PsetkitError, match="being read: stwo"):
        workflows.export_term(exported.course, preview=clearing)


@pytest.mark.parametrize("route", ROUTES)
def test_marking_what_does_not_go_out_stops_nothing(exported, route):
    exported.hand_in("sthree", exported.work(why="A reason."))
    exported.regrade()
    exported.mark("stwo", [0, 1])
    ROUTES[route](exported.course, partial=True, preview=Meanwhile(partial(exported.mark, "sthree", [0])))
    assert (given_to(exported, "stwo"), given_to(exported, "sthree")) == (11, 0)
