"""What a student types into a supplied cell or a prompt is kept, unless it changes what the master supplies."""

import pytest
from building import supplied, text, written
from masters import master

from psetkit.grading.reconcile import reconcile
from psetkit.notebooks.reading import SavedCell

SETUP = "import math\n# import statistics as st\nmean = 10\nprint(mean)  # The prior's."


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("# import statistics", "import statistics", ["import statistics as st"]),
        ("mean = 10", "mean = 10\nn = 10", ["n = 10"]),
        ("mean = 10", "mean = 1", []),
        ("  # The prior's.", "", []),
    ],
)
def test_a_new_line_is_kept_even_if_its_letters_are_in_the_cell_already(old, new, kept):
    saved = SavedCell("code", SETUP.replace(old, new), grade_id="setup")
    cells = reconcile(master([supplied("setup", SETUP)]), [saved]).cells
    assert [cell.source for cell in cells] == [SETUP, *kept]


PROMPT = "Is the posterior wider or narrower?\n\nSay which."
CHOICES = "Is the posterior:\n- wider\n- narrower\n\nSay which."


@pytest.mark.parametrize(
    ("released", "saved", "kept"),
    [
        (PROMPT, f"{PROMPT}\n\nnarrower", ["narrower"]),
        (PROMPT, PROMPT.replace("or narrower", "or\nnarrower"), []),
        (PROMPT, PROMPT.replace("\n\n", "\n\nnarrower\n\n"), ["narrower"]),
        (PROMPT, PROMPT.replace("Say", "The posterior is narrower.\nSay"), ["The posterior is narrower."]),
        (PROMPT, PROMPT.replace("Is the", "Is your"), []),
        (CHOICES, CHOICES.replace("Say", "narrower\nSay"), ["narrower"]),
        (CHOICES, CHOICES.replace("Say", "- narrower\nSay"), ["- narrower"]),
    ],
)
def test_an_answer_that_is_typed_into_a_prompt_is_kept_even_if_the_prompt_has_its_words(released, saved, kept):
    asked = master([text(released), written("w", 1, "It narrows.")])
    prompt, blank = asked.cells[:2]
    cells = [SavedCell("markdown", saved, id=prompt.id), SavedCell("markdown", blank.released, grade_id="w")]
    assert [cell.source for cell in reconcile(asked, cells).cells if blank in cell.answers] == kept
