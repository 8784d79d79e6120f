"""One autograder for several forms, through the real otter commands."""

import copy

import awkward
import pytest
from building import named, read, write
from with_forms import course_with_forms, solved

from psetkit import workflows
from psetkit.course.folder import Course

pytestmark = pytest.mark.slow


def stripped(document):
    """With no metadata, ids, stamp or form's name."""
    document = copy.deepcopy(document)
    awkward.forget_all(document)
    cells = [
        each for each in document["cells"] if "release " not in each["source"][-30:] and "**Form" not in each["source"]
    ]
    return document | {"metadata": {}, "cells": cells}


def test_each_submission_is_judged_by_its_own_form_and_doubt_is_not_scored(otter_run, tmp_path):
    course = course_with_forms(tmp_path, 2, data="str(rng.randint(1000, 9000))")
    workflows.roster(Course.open(tmp_path), write(tmp_path / "class.csv", "id,name\nsim1,Student One\n"))
    assert "Who gets which form" in course.run("otter", "ps")
    folder = tmp_path / "otter/ps"
    first, second = (solved(folder / f"student/form-{number}/ps.ipynb") for number in (1, 2))
    assert "sim1,Student One" in (folder / "forms.csv").read_text()
    assert "hold 182 in all" not in (folder / "forms/form-2/marking.md").read_text()
    mixed, last_terms = (read(folder / "student/form-2/ps.ipynb") for _ in range(2))
    named(mixed, "a")["source"] = named(first, "a")["source"]
    mixed["cells"] += [each | {"id": "pasted"} for each in first["cells"] if "boxes of" in each["source"]]
    last_terms["metadata"]["psetkit"]["version"] = "0badcafe"
    jobs = {"stripped": stripped(second), "mixed": mixed, "last_terms": last_terms}
    results = otter_run({name: (folder / "ps-autograder.zip", each) for name, each in jobs.items()})
    assert {name: each["t"]["score"] for name, each in results.items()} == dict.fromkeys(jobs, 0) | {"stripped": 2}
    refused = {name for name, each in results.items() if "was not graded" in each["Public Tests"]["output"]}
    assert refused == {"mixed", "last_terms"}
    by_hand = results["mixed"]["marking_by_hand"]["output"]
    assert "As form 2: 0 in t" in by_hand and "As form 1: 2 in t" in by_hand
