"""The cells that make a release stand alone: the data loader, the self-checks and the closing checklist."""

import base64
import hashlib
import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from importlib import resources
from pprint import pformat
from urllib.parse import quote

from psetkit.checks.base import Check
from psetkit.checks.reading import Form
from psetkit.checks.selfcheck.cell_history import Layout
from psetkit.checks.selfcheck.embedding import modules_needed
from psetkit.course.data import assignment_data, public_data_path
from psetkit.course.folder import Course

DATA_CELL = "psetkit-data"
SELF_CHECK_CELL = "psetkit-self-check"
CHECKLIST_TEXT_CELL = "psetkit-before-you-submit"
CHECKLIST_CELL = "psetkit-checklist"
FORM_CELL = "psetkit-form"
STAMP_CELL = "psetkit-release"

LARGEST_EMBEDDED_BYTES = 200_000

SELF_CHECK_CALL = re.compile(r"^# Self-check: .*?^\}\)$", re.MULTILINE | re.DOTALL)
SELF_CHECKS_WHILE_GRADING = "self_check = checklist = lambda *arguments: None"
"""Runs in place of the self-checks' setup cell, since a student's own cell may call a self-check."""

IF_ASKED = " if asked"
"""Words that the checklist gained after 0.1.0. A release's version leaves them out, so that it stayed the same."""

CHECKLIST_TEXT = f"""\
## Before you submit

1. Restart and run everything: in Colab, **Runtime > Restart session and run all**. Your notebook is graded from \
a fresh start, top to bottom.
2. Fix whatever the cell below lists. It looks at the form of your answers, not at whether they are right.
3. Check that your name and email are filled in{IF_ASKED}, and that no written answer still says YOUR ANSWER HERE.
4. Download the notebook (**File > Download > Download .ipynb**) and submit that file."""


def data_cell(course: Course, assignment: str, simulated: dict[str, bytes] | None = None) -> str:
    """The source of the setup cell that defines `data_file`. Small files are embedded in it."""
    entries = []
    for name, content in assignment_data(course, assignment, simulated).items():
        entry: dict[str, str | int] = {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}
        if len(content) <= LARGEST_EMBEDDED_BYTES:
            entry["embedded"] = base64.b64encode(content).decode()
        if url := course.settings.course.data_url:
            entry["url"] = f"{url.rstrip('/')}/{quote(public_data_path(course, name, content))}"
        entries.append(f"    {name!r}: {entry!r},\n")
    ending = (
        f"files = {{\n{''.join(entries)}}}\n"
        "return {name: find_data(name, entry) for name, entry in files.items()}.__getitem__"
    )
    body = _as_one_function("_find_data", [("psetkit.course", "data_loader")], ending)
    return f"# @title Setup: run this cell to get the verified data\n{body}\n\n\ndata_file = _find_data()"


def self_check_cell(checks: Sequence[Check], layout: Layout) -> str:
    """The source of the setup cell that defines `self_check` and `checklist`."""
    forms = [form for check in checks for form in check.form().values()]
    modules = [("psetkit.checks", module) for module in modules_needed(forms)]
    values = {name for check in checks for name, form in check.form().items() if "value" in form}
    layout = layout | {"values": sorted(values)}
    ending = f"return start_self_checks({pformat(layout, width=110, compact=True, sort_dicts=False)})"
    body = _as_one_function("_define_self_check", modules, ending)
    return (
        f"# @title Setup: run this cell to turn on the self-checks\n{body}\n\n\n"
        "self_check, checklist = _define_self_check()"
    )


def self_check_call(question: str, checks: Sequence[Check], supplied: Collection[str]) -> str:
    """The call that ends a test cell. It lists a `supplied` name only if something is asked of its form."""
    forms: dict[str, Form] = {}
    for check in checks:
        for name, form in check.form().items():
            if "example" in form and "example" in forms.get(name, ()):
                forms[name].setdefault("more", []).append(form)
            else:
                forms.setdefault(name, {}).update(form)
    lines = "".join(
        f"    {name!r}: {_as_written(form)!r},\n" for name, form in forms.items() if form or name not in supplied
    )
    purpose = "looks at the form of your answer, not at whether it is right."
    if any(form.keys() & {"gives", "raises", "more"} for form in forms.values()):
        purpose = "looks at the form of your answer, and tries it on an example. Grading tries others."
    return f"# Self-check: {purpose}\nself_check({question!r}, {{\n{lines}}})"


def _as_written(form: Form) -> Mapping[str, object]:
    """A form as its test cell shows it. That text is part of a release's version, which an upgrade must not change.

    So it is the setup cell that says which names are values of any type, and their shape is () unless stated.
    """
    if "value" not in form:
        return form
    return {"shape": ()} | {part: each for part, each in form.items() if part != "value"}


def checklist_cell(questions: Sequence[str]) -> str:
    """The source of the last cell, which runs the self-checks of these questions again."""
    names = textwrap.fill(", ".join(map(repr, questions)), 96, initial_indent="    ", subsequent_indent="    ")
    return f"checklist([\n{names},\n])"


def _as_one_function(name: str, modules: Sequence[tuple[str, str]], ending: str) -> str:
    """Our modules as the body of one function, so that their names stay out of the student's way."""
    parts = []
    for package, module in modules:
        source = resources.files(package).joinpath(f"{module}.py").read_text("utf-8")
        source = re.sub(r'\A""".*?"""\n', "", source, flags=re.DOTALL)
        parts.append(re.sub(r"^from \.[\w.]+ import (\([^)]*\)|.*)\n", "", source, flags=re.MULTILINE).strip())
    return f"def {name}():\n" + textwrap.indent("\n\n".join([*parts, ending]).replace("\n\n\n", "\n\n"), "    ")
