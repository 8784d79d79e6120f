"""A master made in memory, without nbgrader's preprocessors."""

from building import notebook, text
from nbformat import from_dict
from traitlets.config import Config

from psetkit.notebooks.loading import master_from
from psetkit.notebooks.regions import Markers


def master(cells, name="ps"):
    """Plain strings are prose. Answers and tests are released empty."""
    cells = [{"id": f"c{n}"} | (text(each) if isinstance(each, str) else each) for n, each in enumerate(cells)]
    marks = [each["metadata"].get("nbgrader", {}) for each in cells]
    released = [
        each | {"source": ""} if own.get("solution") or own.get("grade") else each
        for each, own in zip(cells, marks, strict=True)
    ]
    sources = {each["id"]: each["source"] for each in cells}
    return master_from(name, from_dict(notebook(released)), sources, Markers.of(Config()))
