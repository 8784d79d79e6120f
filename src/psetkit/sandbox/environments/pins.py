"""The pinned list: Colab's Python and the version of every library that it ships."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from psetkit.errors import PsetkitError

FILE_NAME = "colab-versions.txt"
SHIPPED = Path(__file__).with_name(FILE_NAME)
OLDEST_PYTHON = (3, 11)
ESSENTIAL = ("ipykernel", "ipython", "numpy")
"""No cell can be run without these."""

_PIN = re.compile(r"([A-Za-z0-9][\w.-]*)==(\d[\w.!]*)(?:\+[\w.]+)?", re.ASCII)
_PYTHON = re.compile(r"^# Python: *(\S+)", re.MULTILINE)
# Colab takes PyTorch from its makers' site. Of any other name with an address, the index may hold a stranger's package.
_TORCH_WHEEL = re.compile(r"(torch\w*) @ \S+/\1-(\d[\d.]*)\S*\.whl\S*")
_PYTHON_TAG = re.compile(r"-cp3(\d\d)-cp3\1-")


@dataclass(frozen=True)
class Pins:
    """A Python version, and a version for each library."""

    python: str
    """Such as "3.13"."""
    versions: dict[str, str]
    """By the library's canonical name."""

    def as_text(self, origin: str) -> str:
        """The list as its file holds it."""
        return (
            "# The versions that students' code and the solutions run with. "
            "`psetkit environment --refresh` rewrites this file.\n"
            f"# From: {origin}\n# Python: {self.python}\n{as_requirements(self.versions)}"
        )


def canonical(name: str) -> str:
    """A library's name as package indexes compare it."""
    return re.sub(r"[-_.]+", "-", name).lower()


def as_requirements(versions: dict[str, str]) -> str:
    return "".join(f"{name}=={version}\n" for name, version in sorted(versions.items()))


def versions_in(requirements: str) -> dict[str, str]:
    """The version in each line of the form name==version, less any local part such as +cpu."""
    matches = (
        _PIN.fullmatch(line.strip()) or _TORCH_WHEEL.fullmatch(line.strip()) for line in requirements.split("\n")
    )
    return {canonical(match[1]): match[2] for match in matches if match}


def list_in_use(course_root: Path) -> Path:
    """The course's own list, or else the one that ships with psetkit."""
    return own if (own := course_root / FILE_NAME).exists() else SHIPPED


def read_pins(path: Path) -> Pins:
    """Read a pinned list, and refuse any line that is not name==version."""
    text = path.read_text("utf-8-sig", "replace")
    lines = [line.partition("#")[0].strip() for line in text.split("\n")]
    for number, line in enumerate(lines, 1):
        if line and not _PIN.fullmatch(line):
            raise PsetkitError(f"{path.name}, line {number}: write {line[:60]!r} as name==version.")
    for name, count in Counter(canonical(line.partition("==")[0]) for line in lines if line).items():
        if count > 1:
            raise PsetkitError(f"{path.name} lists {name} twice. Keep one.")
    if not (python := _PYTHON.search(text)):
        raise PsetkitError(f"{path.name} does not say which Python to use. Add a line such as `# Python: 3.13`.")
    return _checked(python[1], versions_in("\n".join(lines)), path.name)


def from_freeze(text: str, origin: str, python: str) -> Pins:
    """Read what `pip freeze` printed on Colab."""
    return _checked(python, versions_in(text), origin)


def python_of_freeze(text: str) -> str | None:
    """The Python that a freeze was made with, if it names a wheel or is itself a pinned list."""
    if stated := _PYTHON.search(text):
        return stated[1]
    return f"3.{tag[1]}" if (tag := _PYTHON_TAG.search(text)) else None


def _checked(python: str, versions: dict[str, str], origin: str) -> Pins:
    """Make a list, unless it lacks an essential library or its Python is too old."""
    if lacking := [name for name in ESSENTIAL if name not in versions]:
        raise PsetkitError(
            f"{origin} is not a list of Colab's libraries: it has no line such as {lacking[0]}==1.0. "
            "It should be the plain text that `pip freeze` prints."
        )
    if not (match := re.fullmatch(r"3\.(\d+)(\.\d+)?", python)) or (3, int(match[1])) < OLDEST_PYTHON:
        raise PsetkitError(f"{origin}: psetkit cannot run cells in Python {python}. Name 3.11 or a newer one.")
    return Pins(f"3.{match[1]}", versions)
