"""The visible self-check. This file is copied into each release, so it knows forms and no answers."""

import dis
import numbers
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from ..formula.reading import describe_formula
from ..reading import UNSURE_OF_KIND, Form, Unreadable, as_array, count_words, plain, read_choice, read_large
from ..table_reading import describe_table
from ..value_forms import describe_value
from .cell_history import Layout, ValueOrigin, ValueOrigins
from .examples import try_example
from .figure_history import Drawings

_DOING_NOTHING = {"RESUME", "NOP", "LOAD_CONST", "RETURN_VALUE", "RETURN_CONST"}


def start_self_checks(layout: Layout) -> tuple[Callable[..., None], Callable[..., None]]:
    """The functions `self_check` and `checklist`. Running the setup cell again makes them forget nothing."""
    from IPython.core.getipython import get_ipython

    # A notebook that has been saved as a script has no shell.
    shell: Any = get_ipython() or SimpleNamespace(user_ns=vars(sys.modules["__main__"]), events=None)
    if getattr(getattr(shell, "self_checks", None), "layout", None) != layout:
        shell.self_checks = SelfChecks(shell, layout)
    return shell.self_checks.self_check, shell.self_checks.checklist


class SelfChecks:
    """Watches a notebook's cells run, and says whether each answer is ready."""

    def __init__(self, shell: Any, layout: Layout) -> None:
        self.layout, self._shell = layout, shell
        self.running_cell: str | None = None
        """The id of the running cell, for whoever runs cells with no page to give it."""
        self._questions: dict[str, dict[str, Form]] = {}
        self._last_error = getattr(sys, "last_value", None)
        self._origins = ValueOrigins(shell.user_ns)
        self._drawings = Drawings(layout["sections"], layout["supplied"]) if "sections" in layout else None
        if shell.events:
            shell.events.register("pre_run_cell", self._before_cell)
            shell.events.register("post_run_cell", self._after_cell)
        if shell.events and self._drawings:
            self._drawings.watch(shell)

    def _request(self) -> dict[str, Any]:
        """What the notebook's page said of the running cell, which may be nothing."""
        return dict(getattr(self._shell, "parent_header", {}).get("metadata") or {})

    def _before_cell(self, *_: object) -> None:
        for cell_id in self._request().get("deletedCells") or ():
            self._origins.note_gone(cell_id)
            if self._drawings:
                self._drawings.note_gone(cell_id)

    def _after_cell(self, result: Any) -> None:
        if not (result and result.info.store_history):
            return  # Not a cell, but code that a cell ran, as under %%capture.
        request, source = self._request(), result.info.raw_cell
        cell_id = request.get("cellId") or (request.get("colab") or {}).get("cell_id") or self.running_cell
        error = result.error_in_exec if result.error_before_exec is None else result.error_before_exec
        last_error = getattr(sys, "last_value", None)
        if error is None and last_error is not self._last_error and re.search(r"^\s*%", source, re.MULTILINE):
            error = last_error  # A magic such as %%time may show an error, and then report success.
        self._last_error = last_error
        code = re.sub(r"\A\s*%%.*\n|(?<![^\n])%time ", "", source)
        with suppress(Exception):
            code = self._shell.transform_cell(code)
        self._origins.note_run(cell_id, code, error)
        if self._drawings:
            self._drawings.note_run(cell_id, source, failed=error is not None)

    def self_check(self, question: str, forms: dict[str, Form]) -> None:
        """Say whether each answer is there and has the form asked for, and whether a function gets its example."""
        self._questions[question] = forms
        if self._drawings:
            asks_for_a_figure = any("figure" in form for form in forms.values())
            self._drawings.note_self_check(self._section(question), asks_for_a_figure)
        for name, form in forms.items():
            fine, remark = self._look_at(question, name, form)
            mark = " ? " if remark.endswith(UNSURE_OF_KIND) else "ok "
            print(f"{mark if fine else 'FIX'}  {name} {remark}.")

    def checklist(self, expected: list[str]) -> None:
        """Run every self-check again, and list the questions that are not ready."""
        unchecked = [question for question in expected if question not in self._questions]
        left = [
            question
            for question in expected
            if not all(self._look_at(question, *each)[0] for each in self._questions.get(question, {}).items())
        ]
        if left:
            print(f"Not ready: {', '.join(left)}. Run the self-check under each one to see why.")
        if unchecked:
            print(f"Not checked yet: {', '.join(unchecked)}. Run the self-check under each one.")
        if not (left or unchecked):
            print("Every automatically graded answer is present and has the form asked for.")

    def _section(self, question: str) -> int:
        return self.layout["questions"].get(question, -1)

    def _look_at(self, question: str, name: str, form: Form) -> tuple[bool, str]:
        """Whether one answer is ready, and what to say of it, as the rest of a sentence."""
        if self._drawings and "figure" in form:
            fault = self._drawings.fault(self._section(question), form)
            return not fault, fault or "has been shown"
        if name not in self._shell.user_ns:
            return False, "is not defined yet. Run the cell that sets it"
        if name in self.layout["values"]:
            form = form | {"value": True}
            if form.get("shape") == ():
                del form["shape"]
        origin = self._origins.of(name)
        if origin.fault:
            return False, origin.fault
        if origin.digest in self.layout["placeholders"]:
            return False, "is still as it was handed out. Write your code, then run its cell"
        try:
            remark = describe(self._shell.user_ns[name], form, origin)
            return True, try_examples(name, form, self._shell.user_ns) if "example" in form else remark
        except Unreadable as problem:
            return False, problem.detail


def describe(value: object, form: Form, origin: ValueOrigin) -> str:
    """What may be said of an answer that has the form asked for. Raises Unreadable if it has not."""
    if value is None or value is Ellipsis or value is NotImplemented:
        raise Unreadable("has no value yet")
    if is_empty_function(value):
        raise Unreadable("has no code in it yet")
    if form.get("function"):
        if not callable(value):
            raise Unreadable("should be a function")
        return "is a function. It is not tried here"
    if form.get("scenario"):
        return "is defined"
    if "symbols" in form:
        if isinstance(value, numbers.Real) and form["symbols"] and not origin.is_typed:
            raise Unreadable(f"is the number {value}, because Python has worked it out. Put the formula in quotes")
        return describe_formula(value, form["symbols"])
    if "options" in form:
        return f"is read as {', '.join(read_choice(plain(value), form['options'], 'many' in form)) or 'none'}"
    if "words" in form:
        words, (fewest, most) = count_words(plain(value)), form["words"]
        if not fewest <= words <= most:
            raise Unreadable(f"has {words} words, but it should have {fewest} to {most}")
        return f"has {words} words"
    if "columns" in form:
        return describe_table(plain(value), form)
    if "value" in form:
        remark = describe_value(value, form)
        if form.get("interval"):
            require_lower_end_first(value, "has")
        return remark
    if "shape" in form:
        array = read_large(value, form["shape"], form.get("within"))
        if form.get("interval"):
            require_lower_end_first(value, "has")
        return f"has shape {array.shape}" if array.ndim else "is a single value"
    return "is defined"


def try_examples(name: str, form: Form, namespace: dict[str, object]) -> str:
    """Try the example of each of a function's checks."""
    remarks = []
    for each in (form, *form.get("more", ())):
        result, remark = try_example(name, each, namespace)
        if each.get("interval") and not each.keys() & {"raises", "prints"}:
            require_lower_end_first(result, "returns")
        remarks.append(remark)
    return f".\nok   {name} ".join(remarks)


def is_empty_function(value: object) -> bool:
    """Whether a value is a function that holds only `pass`, `...` or `raise NotImplementedError`."""
    if not hasattr(value, "__code__"):
        return False
    steps = list(dis.get_instructions(value.__code__))
    if value.__code__.co_names == ("NotImplementedError",):
        return not any(step.opname.startswith("RETURN") for step in steps)
    return all(step.opname in _DOING_NOTHING and ("CONST" not in step.opname or step.argval is None) for step in steps)


def require_lower_end_first(value: object, verb: str) -> None:
    """Refuse an interval, or rows of them, with the upper end first. `verb` starts the reason."""
    data = plain(value)
    # The grader finds labelled ends by their labels.
    if isinstance(data, dict) and data.get("labels") != [0, 1]:
        return
    ends = as_array(data).squeeze()
    if ends.shape[-1:] != (2,):
        raise Unreadable(f"{verb} no interval: give the lower end, then the upper")
    if (ends[..., 0] > ends[..., 1]).any():
        raise Unreadable(f"{verb} the upper end first: give the lower end, then the upper")
