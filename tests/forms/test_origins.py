"""Telling a notebook's form from what is left of it."""

import json
import random
import textwrap

import pytest

from psetkit.grading.origins import MOST_RIVALS, Origin, Origins
from psetkit.notebooks.reading import read_notebook

PARTS = ("metadata", "psetkit-release", "story", "question", "numbers")


def release(form, wording="Count", numbers=None):
    numbers, version = numbers or form, f"{wording}{form}"
    sources = {
        "story": f"# Deaths\n{wording} {100 + numbers} deaths.",
        "numbers": f"import math\ndeaths = {100 + numbers}\nyears = {numbers % 3}",
        "question": f"What is the rate over {numbers % 3} years, in town {numbers}?",
        "answer": "# YOUR CODE HERE",
        "psetkit-release": f"<sub>ps, form {form}, release {version}</sub>",
    }
    cells = [
        {"id": name, "cell_type": "code" if name in ("numbers", "answer") else "markdown", "source": source}
        for name, source in sources.items()
    ]
    return {"cells": cells, "metadata": {"psetkit": {"version": version}}}


FORMS = Origins.index((form, release(form, wording)) for form in range(1, 41) for wording in ("Count", "We count"))


def origin(form, given=(), added="", index=FORMS, **taken_from):
    """A form with no ids, some of whose parts are another form's, or are gone if that is None."""
    forms = dict.fromkeys(PARTS, form) | {name.replace("stamp", "psetkit-release"): n for name, n in taken_from.items()}
    sources = [cell["source"] for name, n in forms.items() if n for cell in release(n)["cells"] if cell["id"] == name]
    metadata = release(forms["metadata"])["metadata"] if forms["metadata"] else {}
    cells = [{"cell_type": "code", "source": each} for each in (*sources, f"rate = 1\n{added}")]
    return origin_of({"metadata": metadata, "cells": cells}, given, index)


def origin_of(document, given=(), index=FORMS):
    return index.of(read_notebook("ps.ipynb", json.dumps(document).encode()), given)


def test_any_one_part_tells_the_form():
    rng, shipped = random.Random(1), Origins.model_validate_json(FORMS.model_dump_json())
    for _ in range(100):
        form, gone = rng.randint(1, 40), rng.sample(PARTS, rng.randrange(len(PARTS)))
        names = {name.replace("psetkit-release", "stamp"): None for name in gone}
        assert origin(form, rng.choice([(), (form,)]), index=shipped, **names) == Origin(form)


def test_the_notebook_decides_and_not_the_form_that_was_given():
    assert origin(5, given=[2]) == origin(5, given=[2], metadata=None, stamp=None) == Origin(5)


@pytest.mark.parametrize("foreign", [{"numbers": 8}, {"stamp": 8}, {"metadata": 8, "stamp": 8}])
def test_one_witness_is_outvoted_but_heard(foreign):
    assert origin(5, **foreign) == origin(5, given=[8], **foreign) == Origin(5, rivals=(8,))


def test_supplied_numbers_alone_cannot_choose_another_form():
    stripped = dict.fromkeys(["metadata", "stamp", "story", "question"])
    assert origin(5, given=[2], **stripped) == Origin(5, rivals=(2,), is_outweighed=False)
    assert origin(2, given=[2], numbers=5, story=None, question=None) == Origin(2, rivals=(5,))


def test_a_students_own_line_is_no_sign_of_another_form():
    assert origin(5, added="deaths = 108\nyears = 1") == Origin(5)


def test_another_forms_whole_cell_beside_their_own_is_a_sign_of_it():
    document = release(5)
    document["cells"].insert(2, release(8)["cells"][1] | {"id": "pasted"})
    assert origin_of(document) == origin_of(document, given=[8]) == Origin(5, rivals=(8,))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_text_that_an_editor_has_wrapped_tells_the_form(line_end):
    question = release(5)["cells"][2]
    source = f"My notes.\n\n{textwrap.fill(question['source'], 12)}".replace("\n", line_end)
    assert origin_of({"metadata": {}, "cells": [question | {"source": source}]}, given=[2]) == Origin(5)


def test_text_of_two_forms_is_a_mix():
    mixed = origin(5, question=7)
    assert (mixed.form, mixed.rivals, mixed.is_outweighed) == (5, (7,), False)
    many = origin(5, stamp=6, story=7, question=8, numbers=9)
    assert len(many.rivals) == MOST_RIVALS and many.is_open


def test_with_nothing_left_it_is_open_and_no_other_form_is_tried():
    assert origin(None, given=[7, 3]) == Origin(7, is_open=True)
    assert origin(None, added="years = 2", given=[8]) == Origin(8, is_open=True)


def test_forms_with_the_same_numbers_need_not_be_told_apart():
    twins = Origins.index([(1, release(1)), (2, release(2)), (3, release(3, numbers=2))])
    assert origin(2, given=[3], index=twins, metadata=None, stamp=None) == Origin(3)
