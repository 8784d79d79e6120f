"""One autograder for several forms, through the real otter commands."""

import copy
import json
import re
import shutil

import awkward
import pytest
from building import named, read, write
from with_forms import course_with_forms, solved

from psetkit import workflows
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.grading.origins import Origin
from psetkit.otter.grading import _less_what_is_in_doubt, grade
from psetkit.otter.otter_master import BUNDLE

pytestmark = pytest.mark.slow


def stripped(document):
    """With no metadata, ids, stamp or form's name."""
    document = copy.deepcopy(document)
    awkward.forget_all(document)
    cells = [
        each for each in document["cells"] if "release " not in each["source"][-30:] and "**Form" not in each["source"]
    ]
    return document | {"metadata": {}, "cells": cells}


def test_each_submission_is_judged_by_its_own_form_and_doubt_goes_to_a_person(otter_run, tmp_path):
    course = course_with_forms(tmp_path, 2, data="str(rng.randint(1000, 9000))")
    workflows.roster(Course.open(tmp_path), write(tmp_path / "class.csv", "id,name\nsim1,Student One\n"))
    assert "Who gets which form" in course.run("otter", "ps")
    folder = tmp_path / "otter/ps"
    first, second = (solved(folder / f"student/form-{number}/ps.ipynb") for number in (1, 2))
    assert "sim1,Student One" in (folder / "forms.csv").read_text()
    assert "hold 182 in all" not in (folder / "forms/form-2/marking.md").read_text()
    mixed, newer = read(folder / "student/form-2/ps.ipynb"), copy.deepcopy(second)
    named(mixed, "a")["source"] = named(first, "a")["source"]
    mixed["cells"] += [each | {"id": "pasted"} for each in first["cells"] if "boxes of" in each["source"]]
    newer["metadata"]["psetkit"]["version"] = "0badcafe"
    newer = json.loads(json.dumps(newer).replace("There are", "We have"))
    jobs = {"stripped": stripped(second), "mixed": mixed, "newer": newer}
    results = otter_run({name: (folder / "ps-autograder.zip", each) for name, each in jobs.items()})
    assert {name: each["t"]["score"] for name, each in results.items()} == {"stripped": 2, "mixed": 0, "newer": 2}
    assert not any("was not graded" in each["Public Tests"]["output"] for each in results.values())
    by_hand = {name: each["marking_by_hand"]["output"] for name, each in results.items()}
    assert "up to 2 more points" in by_hand["mixed"] and "0 as form 2, 2 as form 1" in by_hand["mixed"]
    assert "0badcafe is newer" in by_hand["newer"] and "Mark these" not in by_hand["stripped"]

    shutil.unpack_archive(folder / "ps-autograder.zip", tmp_path / "zip")
    other_data = copy.deepcopy(newer)
    setup = named(other_data, "psetkit-data")
    setup["source"] = re.sub("[0-9a-f]{64}", "0" * 64, setup["source"])
    for last_terms in (json.dumps(newer).replace("We have ", "We have 7"), other_data):
        write(tmp_path / "zip/files/ps.ipynb", last_terms)
        with pytest.raises(PsetkitError, match=r"numbers.*not know"):
            grade(tmp_path / "zip/files" / BUNDLE)


def test_an_unclear_form_costs_only_the_questions_in_doubt():
    def report(*points):
        parts = ({"title": "", "unfinished": "", "parts": [{"passed": each == 2}], "earned": each} for each in points)
        return {"questions": dict(zip("abc", parts, strict=True)), "by_hand": []}

    def settled(origin, *reports):
        plans = [{"form": form, "parts": dict.fromkeys("abc", (2,))} for form in (origin.form, *origin.rivals)]
        result = _less_what_is_in_doubt(origin, plans, reports)
        return [each["earned"] for each in result["questions"].values()], [line[0] for line in result["by_hand"]]

    assert settled(Origin(1, (2,)), report(2, 2, 0), report(2, 0, 2)) == ([2, 2, 0], ["c"])
    assert settled(Origin(1, (2,), is_outweighed=False), report(2, 2, 0), report(2, 0, 2)) == ([2, 0, 0], ["b", "c"])
    assert settled(Origin(1, is_open=True), report(2, 1, 2)) == ([2, 1, 2], ["b"])
