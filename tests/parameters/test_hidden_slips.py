"""A slip that the master's own values hide, and that its conditions keep every new draw from hiding."""

import pytest
from building import Scratch, answer, code, judged, supplied

from psetkit import workflows
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError

DECLARATION = "from psetkit import Parameters\ngiven = Parameters()\ngiven.vary('sd', 1, between=(2, 9))\n"


def course_with(root, condition):
    cells = [
        code(DECLARATION + condition),
        supplied("numbers", "sd = given.sd"),
        answer("a", "variance = sd**2 / 7", "# slip: Square it.\n# - sd**2\n# + sd"),
        judged("t", 1, "check.value('variance')"),
    ]
    return Course.open(Scratch(root, cells).root)


def test_one_question_gets_a_note_only_where_the_numbers_are_ruled_out(tmp_path):
    findings = workflows.verify_question(course_with(tmp_path, "given.require(given.sd != 1)"), "ps", "t")
    assert findings.slips == 0
    assert any("Square it." in note and "may be the cause" in note for note in findings.notes)
    with pytest.raises(PsetkitError, match="loses no points"):
        workflows.verify_question(course_with(tmp_path, ""), "ps", "t")
