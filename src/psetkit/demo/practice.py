"""A small course whose deadline has just passed, on which to follow docs/ta-guide.md."""

import copy
import json
import shutil
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from psetkit import workflows
from psetkit.course import settings
from psetkit.course.folder import Course
from psetkit.demo import PRACTICE_ASSIGNMENT
from psetkit.demo.term import download_folder, write_roster
from psetkit.notebooks.masters import Master

CLASS_SIZE = 6
CLASS_LIST, DOWNLOAD = "class.csv", "download.zip"
_DAYS_SINCE_DUE = 7

_SETTINGS = '''"""A course to practise on. Its students are simulated."""

COURSE = {{"id": "practice", "title": "Practice course", "time_zone": "UTC"}}
ASSIGNMENTS = {{"{assignment}": {{"points": 5, "due": "{due:%Y-%m-%d %H:%M}"}}}}
LATE_POLICY = {{"percent_per_day": 10, "zero_after_days": 5}}
'''

_MEAN = "post_mean = post_a / (post_a + post_b)"
_RIGHT = f"post_a = prior_a + heads\npost_b = prior_b + tosses - heads\n{_MEAN}"
_BY_HAND = "post_a, post_b = 9, 5\npost_mean = 0.6429"
_COUNTS_TOSSES = f"post_a = prior_a + heads\npost_b = prior_b + tosses\n{_MEAN}"
_FORGETS_PRIOR = f"post_a = heads\npost_b = tosses - heads\n{_MEAN}"


def set_up(folder: Path) -> None:
    """Date and release the homework of a new course, and write what an LMS would give its TA."""
    due = (datetime.now(UTC) - timedelta(days=_DAYS_SINCE_DUE)).replace(hour=23, minute=59)
    (folder / settings.FILE_NAME).write_text(_SETTINGS.format(assignment=PRACTICE_ASSIGNMENT, due=due))
    shutil.rmtree(folder / "data")  # It belongs to the examples that were left out.
    [released] = workflows.release(Course.open(folder))
    write_roster(folder / CLASS_LIST, CLASS_SIZE)
    _write_download(folder / DOWNLOAD, released.assignment.masters[0], due)


def _write_download(path: Path, master: Master, due: datetime) -> None:
    """Write the class's hand-ins.

    Student 3 is late, student 4 hands in two copies that differ, and student 6 hands in nothing.
    """
    early, late = due - timedelta(hours=5), due + timedelta(hours=3)
    pretend_tosses = "The prior is like having seen 2 heads and 2 tails already, which drags the mean towards $1/2$."
    files = [
        (1, early, "coins.ipynb", _RIGHT, pretend_tosses),
        (2, early, "coins.ipynb", _COUNTS_TOSSES, "Because the prior pulls it down, towards a fair coin."),
        (3, late, "Copy of coins.ipynb", _BY_HAND, "It averages the $7/10$ that I saw with 4 imagined, even tosses."),
        (4, early, "coins.ipynb", _RIGHT, "Ten tosses are too few to be sure."),
        (4, early, "coins (old).ipynb", _FORGETS_PRIOR, "Ten tosses are too few to be sure."),
        (5, early, "coins.ipynb", _FORGETS_PRIOR, None),
    ]
    with zipfile.ZipFile(path, "w") as download:
        for number, handed_in, name, code, explanation in files:
            notebook = copy.deepcopy(master.release)
            cells = {cell["id"]: cell for cell in notebook["cells"]}
            cells["posterior_code"]["source"] = code
            if explanation:
                cells["why"]["source"] = explanation
            download.writestr(f"{download_folder(number, handed_in)}/{name}", json.dumps(notebook))
