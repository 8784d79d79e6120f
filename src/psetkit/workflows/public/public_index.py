"""The list of published assignments, for a git host and for a web server."""

import re
from collections.abc import Callable, Sequence
from html import escape
from importlib import resources
from urllib.parse import quote

import nbformat
from markdown_it import MarkdownIt
from nbformat import v4

from psetkit.course.settings import CourseSettings
from psetkit.workflows.public.form_handout import PublicTable
from psetkit.workflows.public.public_folder import FormFiles, PublishedAssignment

FINDER = "find-your-form.ipynb"

_PAGE = """\
<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>:root {{ color-scheme: light dark; font: 1rem/1.5 system-ui; max-width: 46rem; margin: auto; padding: 1rem }}
input, button {{ font: inherit }} code {{ font-size: 1rem; font-weight: bold; overflow-wrap: anywhere }}
</style></head>
<body>
{body}</body></html>
"""
_FINDER_FORM = """\
<form hidden data-table="{table}">
<p>This assignment comes in several forms, with different numbers.</p>
<p><label>Your ID or email <input required autocapitalize="off" spellcheck="false"></label>
<button>Find my form</button></p>
<div role="status"></div>
{templates}</form>
"""
_FINDER_CODE = """\
from IPython.display import Markdown, display

typed = input("Your ID or email: ")
answer = ANSWERS[str(form_of(typed, **TABLE) or "unknown")]
display(Markdown(answer.replace("`ID`", "`" + typed.strip().replace("`", "'") + "`", 1)))"""
_FOUND = "`ID` has **form {form}**. Check that this is you. If you were given another form before, you may keep it."
_UNKNOWN = (
    "`ID` is not on the class list. Look for a typo, or try your other ID or your email as the course has it.\n\n"
    "Only if you have just joined the class, take form 1:"
)

_MARKDOWN = MarkdownIt("commonmark", {"html": False})

Linker = Callable[[str], str]
"""From a path in the folder to its address."""


def index_files(course: CourseSettings, entries: dict[str, PublishedAssignment]) -> dict[str, bytes]:
    """README.md and index.html, and the notebook that finds a form for each assignment that has several."""
    title = _escaped(course.title or "Homework")
    readme = [f"# {title}", _how_to_start(course) if entries else "Nothing is out yet."]
    body, files = list(map(_html, readme)), {}
    for name, entry in entries.items():
        heading = "\n\n".join([f"## {_escaped(name)}", *([f"Due {_escaped(entry.due)}"] if entry.due else [])])
        if entry.table:
            finder = _about_finder(course, name)
            readme += [heading, finder]
            body += [
                _html(heading),
                _finder_form(course, entry, entry.table),
                f"<noscript>{_html(finder)}</noscript>\n",
            ]
            files[f"{name}/{FINDER}"] = _finder_notebook(course, name, entry, entry.table)
        else:
            readme += [heading, _listing(course, entry.files_of(1), quote)]
            body += map(_html, readme[-2:])
    body += [f"<script>\n{_source('form_lookup.js')}</script>\n"] if files else []
    page = _PAGE.format(title=_MARKDOWN.renderInline(title), body="".join(body))
    return files | {"README.md": ("\n\n".join(readme) + "\n").encode(), "index.html": page.encode()}


def colab_address(course: CourseSettings, path: str) -> str:
    place = quote(f"{course.public_repository}/blob/{course.public_branch}/{path}")
    return f"https://colab.research.google.com/github/{place}"


def _how_to_start(course: CourseSettings) -> str:
    if course.public_repository:
        return "Open a notebook in Colab, and choose **File > Save a copy in Drive** to keep your work."
    return (
        "Download a notebook, open [Colab](https://colab.research.google.com/), and choose **File > Upload notebook**."
    )


def _listing(course: CourseSettings, files: FormFiles, address: Linker | None) -> str:
    """One form's files as a Markdown list. With no way to an `address`, each is named by its whole path."""

    def link(path: str, name: str = "") -> str:
        return f"[{_escaped(name or path.rpartition('/')[2])}]({address(path)})" if address else _escaped(path)

    def line(heading: str, links: Sequence[str]) -> list[str]:
        return [f"- {heading}: {', '.join(links)}"] if links else []

    lines = [f"- {link(path)}{_colab_link(course, path)}" for path in files.notebooks]
    lines += line("Put these beside the notebook", [link(path, path.partition("/")[2]) for path in files.beside])
    lines += line("Data", [link(path) for path in files.data])
    return "\n".join([*lines, *(f"- Solutions: {link(path)}{_colab_link(course, path)}" for path in files.solutions)])


def _about_finder(course: CourseSettings, name: str) -> str:
    path = f"{name}/{FINDER}"
    return (
        "This assignment comes in several forms, with different numbers. To find yours, run this notebook and type "
        f"your ID or email.\n\n- [{FINDER}]({quote(path)}){_colab_link(course, path)}"
    )


def _answers(course: CourseSettings, entry: PublishedAssignment, address: Linker | None) -> dict[str, str]:
    """What a student is told, by their form. `ID` stands for what they typed."""
    listings = {form: _listing(course, entry.files_of(form), address) for form in entry.forms}
    answers = {str(form): f"{_FOUND.format(form=form)}\n\n{listing}" for form, listing in listings.items()}
    return answers | {"unknown": f"{_UNKNOWN}\n\n{listings[1]}"}


def _finder_form(course: CourseSettings, entry: PublishedAssignment, table: PublicTable) -> str:
    """The HTML that finds a student's form in index.html."""
    answers = _answers(course, entry, quote)
    templates = (f'<template data-form="{form}">{_html(text)}</template>\n' for form, text in answers.items())
    return _FINDER_FORM.format(table=escape(table.model_dump_json()), templates="".join(templates))


def _finder_notebook(course: CourseSettings, name: str, entry: PublishedAssignment, table: PublicTable) -> bytes:
    """A notebook that finds a student's form, for a git host, whose pages run no script."""

    def on_github(path: str) -> str:
        return "https://github.com/" + quote(f"{course.public_repository}/raw/{course.public_branch}/{path}")

    answers = _answers(course, entry, on_github if course.public_repository else None)
    lookup = _source("form_lookup.py").split('"""\n', 1)[1].strip()
    code = (
        f"# @title Find my form\n{lookup}\n\n\nTABLE = {table.model_dump()!r}\nANSWERS = {answers!r}\n\n{_FINDER_CODE}"
    )
    text = f"# Your form of {_escaped(name)}\n\nRun the cell below, type your ID or email, and press Enter."
    text += "" if course.public_repository else " It names your files, which are where you got this notebook."
    cells = [
        v4.new_markdown_cell(text, id="how"),
        v4.new_code_cell(code, id="find", metadata={"cellView": "form", "jupyter": {"source_hidden": True}}),
    ]
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    return f"{nbformat.writes(v4.new_notebook(cells=cells, metadata={'kernelspec': kernel}))}\n".encode()


def _source(file: str) -> str:
    return resources.files("psetkit.workflows.public").joinpath(file).read_text("utf-8")


def _colab_link(course: CourseSettings, path: str) -> str:
    return f" · [Open in Colab]({colab_address(course, path)})" if course.public_repository else ""


def _html(markdown: str) -> str:
    # Without this, a browser shows a notebook as text.
    return re.sub(r'<a href="(?!https://)', '<a download href="', _MARKDOWN.render(markdown))


def _escaped(text: str) -> str:
    """The text on one line, with nothing left in it that Markdown would act on."""
    return re.sub(r"[\\`*_\[\]<>&#|~$!]", r"\\\g<0>", " ".join(text.split()))
