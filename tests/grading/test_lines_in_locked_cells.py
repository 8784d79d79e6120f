"""What a student types into a supplied cell is kept, unless it changes what the master supplies."""

import pytest
from building import supplied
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
