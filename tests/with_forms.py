"""A small master with parameters and simulated data, and a student who solves a form from what it shows."""

import base64
import hashlib
import re

from building import Scratch, answer, code, judged, named, read, supplied, text, write, written

DECLARATION = """from psetkit import Parameters
given = Parameters()
given.vary("boxes", 13, among={boxes})
given.vary("pears", 14, among={pears})
given.simulate("d.csv", lambda rng: {data})
given.fruit = given.boxes * given.pears
"""


def course_with_forms(root, forms, *, boxes="range(2, 60)", pears="[1, 1, 15, 16, 17]", data="'7'", key="", more=""):
    """One pear in a box hides the slip."""
    cells = [
        code(DECLARATION.format(boxes=boxes, pears=pears, data=data)),
        text("There are {{boxes}} boxes of {{pears}} pears."),
        supplied("given", "from psetkit import data_file\nloose = int(data_file('d.csv').read_text()[:4])"),
        answer(
            "a", f"total = given.boxes * given.pears + loose{key}", "# slip: Count the pears.\n# - * given.pears\n# +"
        ),
        judged("t", 2, "check.value('total')"),
        written("why", 1, "The boxes hold {{fruit}} in all."),
    ]
    settings = f"ASSIGNMENTS['ps'] = {{'data': ['d.csv'], 'forms': {forms!r}}}\n"
    settings += f"DATA = {{'d.csv': '{hashlib.sha256(b'7').hexdigest()}'}}\n{more}"
    write(root / "data/d.csv", "7")
    return Scratch(root, cells, settings=settings)


def numbers_in(document):
    story = next(found for cell in document["cells"] if (found := re.search(r"(\d+) boxes of (\d+)", cell["source"])))
    return int(story[1]), int(story[2])


def solved(path, extra=0):
    """The notebook with its answer typed in as a number."""
    document = read(path)
    boxes, pears = numbers_in(document)
    loose = int(base64.b64decode(re.search(r"'embedded': '(.*?)'", named(document, "psetkit-data")["source"])[1]))
    named(document, "a")["source"] = f"total = {boxes * pears + loose + extra}"
    return document
