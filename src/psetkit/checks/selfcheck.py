"""The visible self-check. This file is copied into each release, so it knows forms and no answers."""

import sys
from typing import Any

import numpy as np

from .figure_labels import missing_labels
from .formula_reading import describe_formula
from .reading import Unreadable, count_words, plain, read_choice, read_column, read_large, read_table

questions: dict[str, dict[str, Any]] = {}
figures: dict[str, list[list[str]]] = {}
"""For each figure of a question, the labels that it lacks. Under "" are those that no self-check has seen."""


def watch_figures() -> None:
    """Note each figure as it is shown, because the notebook closes it before the self-check runs."""
    from IPython.core.formatters import BaseFormatter
    from IPython.core.getipython import get_ipython

    class Watcher(BaseFormatter):
        def __call__(self, shown: Any) -> None:
            if isinstance(shown, getattr(sys.modules.get("matplotlib.figure"), "Figure", ())):
                figures.setdefault("", []).append(missing_labels(shown))

    shell: Any = get_ipython()
    if shell:
        shell.display_formatter.formatters["application/x-self-check"] = Watcher()


def self_check(question: str, forms: dict[str, Any]) -> None:
    """Say whether each answer is there and has the form asked for. It cannot say whether it is right."""
    questions[question] = forms
    if "" in figures and any("figure" in form for form in forms.values()):
        figures[question] = figures.pop("")
    for name, form in forms.items():
        fine, remark = look_at(question, name, form)
        print(f"{'ok ' if fine else 'FIX'}  {name} {remark}")


def checklist(expected: list[str]) -> None:
    """Run every self-check again, and list the questions that are not ready."""
    left = [
        question
        for question in expected
        if question not in questions
        or not all(look_at(question, name, form)[0] for name, form in questions[question].items())
    ]
    if left:
        print(f"Not ready: {', '.join(left)}. The self-check under each one says why.")
    else:
        print("Every automatically graded answer is present and has the form asked for.")


def look_at(question: str, name: str, form: dict[str, Any]) -> tuple[bool, str]:
    if "figure" in form:
        if question not in figures:
            return False, "has not been shown. Run the cell that draws it, then this one."
        lacking = figures[question][-1] if form.get("labelled") else []
        return not lacking, f"lacks {' and '.join(lacking)}." if lacking else "has been shown."
    namespace = vars(sys.modules["__main__"])
    if name not in namespace:
        return False, "is not defined yet. Run the cell that sets it."
    try:
        return True, f"{describe(namespace[name], form)}."
    except Unreadable as problem:
        return False, f"{problem.detail}."


def describe(value: Any, form: dict[str, Any]) -> str:
    if value is None or value is Ellipsis:
        raise Unreadable("has no value yet")
    if form.get("function"):
        return describe_function(value, form)
    if "symbols" in form:
        return describe_formula(value, form["symbols"])
    if "options" in form:
        return f"is read as {', '.join(read_choice(plain(value), form['options'], 'many' in form)) or 'none'}"
    if "words" in form:
        words, (fewest, most) = count_words(plain(value)), form["words"]
        if not fewest <= words <= most:
            raise Unreadable(f"has {words} words, but it should have {fewest} to {most}")
        return f"has {words} words"
    if "columns" in form:
        table = read_table(plain(value))
        for column in form["columns"]:
            try:
                read_column(table, column, form["rows"])
            except Unreadable as problem:
                raise Unreadable(f"needs a column {column!r}, which {problem.detail}") from None
        return "has the columns asked for"
    if "shape" in form:
        array = read_large(value, form["shape"], form.get("within"))
        return f"has shape {array.shape}" if array.ndim else "is a single value"
    return "is defined"


def describe_function(function: Any, form: dict[str, Any]) -> str:
    if not callable(function):
        raise Unreadable("should be a function")
    if "example" not in form:
        return "is a function"
    call = f"called with ({form['example']})"
    try:
        result = eval(f"function({form['example']})", {"function": function, "np": np})
    except Exception as error:
        raise Unreadable(f"raises {type(error).__name__} when {call}: {error}") from None
    if result is None:
        raise Unreadable(f"returns None when {call}. It needs a return statement")
    try:
        if "shape" in form:
            read_large(result, form["shape"])
    except Unreadable as problem:
        raise Unreadable(f"when {call} returns something that {problem.detail}") from None
    return f"runs when {call}"
