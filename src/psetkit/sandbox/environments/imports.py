"""Find the modules that code imports, and those that a run found missing.

The text is searched, not parsed: an import counts in a cell that has a magic or a syntax error, and in a string for
`exec`. A false find costs a download and no more.
"""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

from psetkit.sandbox.results import Run

_COMMENT_LINE = re.compile(r"^[ \t]*+#.*", re.MULTILINE)
_STATEMENT = re.compile(
    r"""(?:^|[;:"']|%time(?:it)?[ ])[ \t]*+(?:from[ \t]++(\w++)[\w.]*+[ \t]++import\b|import[ \t]++([\w., \t]++))""",
    re.MULTILINE,
)
_BY_NAME = re.compile(r"""(?:(?:import_module|__import__|find_spec)\(\s*+["']|load_ext[ ]++)(\w++)""")
_MISSING = re.compile(
    r"(?:No module named|optional dependency|requires|pip install) ['`]?([\w-]+)"
    r"|(\w+) (?:not found|is not installed|is required|needs to be installed)"
)


@lru_cache(maxsize=1024)  # Most cells are supplied, or come again in a student's further jobs.
def imported_by(source: str) -> frozenset[str]:
    """The top-level modules that the code may import, less Python's own."""
    source = _COMMENT_LINE.sub("", re.sub(r"\r\n?", "\n", source)).replace("\\\n", " ").replace("\\n", "\n")
    modules = set(_BY_NAME.findall(source))
    for package, names in _STATEMENT.findall(source):
        modules |= {name.split()[0].partition(".")[0] for name in (package or names).split(",") if name.strip()}
    return frozenset(modules - sys.stdlib_module_names)


def imported_by_files(files: Mapping[str, bytes]) -> set[str]:
    """The modules that the scripts and notebooks among these files import."""
    return {
        module for path, content in files.items() for code in _code_in(path, content) for module in imported_by(code)
    }


def modules_among(paths: Iterable[str]) -> set[str]:
    """The modules that files in the work folder provide. They come before any library."""
    return {match[1] for path in paths if (match := re.fullmatch(r"(\w+)(/__init__)?\.py", path))}


def found_missing(run: Run) -> set[str]:
    """The modules that a step needed and lacked: those that a library imports for itself, or that the code computes."""
    errors = [step.error for step in run.steps if step and step.error]
    messages = [error.message for error in errors if error.name in ("ModuleNotFoundError", "ImportError")]
    named = {module for message in messages for found in _MISSING.findall(message) for module in found if module}
    return named.union(*(step.unmet_imports for step in run.steps if step))


def _code_in(path: str, content: bytes) -> Iterator[str]:
    """The code in a file: all of a script, or each cell of a notebook."""
    if path.endswith((".py", ".ipy")):
        yield content.decode("utf-8-sig", "replace")
    elif path.endswith(".ipynb"):
        with suppress(ValueError, LookupError, TypeError, RecursionError):  # A damaged notebook runs nothing.
            yield from ("".join(each["source"]) for each in json.loads(content)["cells"] if each["cell_type"] == "code")
