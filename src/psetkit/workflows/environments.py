"""Show and build the environment that a course's code runs in, and refresh its list from Colab's."""

import sys
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from psetkit.course.file_text import decoded
from psetkit.course.folder import Course, write_atomically
from psetkit.errors import PsetkitError
from psetkit.sandbox.environments import pins
from psetkit.sandbox.environments.catalogue import EVERYDAY
from psetkit.sandbox.environments.pinned import PinnedEnvironment, Recipe, versions_installed
from psetkit.sandbox.start import named_python, pinned_environment

COLAB_FREEZE = "https://raw.githubusercontent.com/googlecolab/backend-info/main/pip-freeze.txt"
LARGEST_FREEZE_BYTES = 2**20
DOWNLOAD_SECONDS = 30
MOST_DROPPED_FROM_THE_END = 2
"""Colab may drop its last few libraries. A freeze is in alphabetical order, so one that lacks more was cut off."""


@dataclass(frozen=True)
class EnvironmentStatus:
    """The Python that runs a course's code, and what is installed for it."""

    interpreter: Path
    pinned_list: Path | None = None
    """None where the course has an environment of its own, of which psetkit knows no more."""
    python: str = ""
    colabs_python: str = ""
    everyday: dict[str, str] = field(default_factory=dict)
    added: list[str] = field(default_factory=list)
    departures: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Dependencies that could not be had at the listed version: that version, and the one installed."""


@dataclass(frozen=True)
class Refreshed:
    """The list of versions, before and after."""

    before: pins.Pins
    after: pins.Pins

    @property
    def changed(self) -> list[str]:
        """The libraries that came, went or have another version."""
        return sorted({name for name, _ in self.before.versions.items() ^ self.after.versions.items()})


def environment_status(course: Course) -> EnvironmentStatus:
    """Describe the course's environment, which is built first if need be."""
    if not (environment := pinned_environment(course)):
        return EnvironmentStatus(Path(named_python(course) or sys.executable))
    listed, added = environment.recipe.pins, sorted(environment.added.iterdir())
    return EnvironmentStatus(
        interpreter=environment.python,
        pinned_list=pins.list_in_use(course.root),
        python=environment.python_version,
        colabs_python=listed.python,
        everyday={name: version for name, version in sorted(environment.installed.items()) if name in EVERYDAY},
        added=sorted({environment.library_in(str(folder)) for folder in added}),
        departures={
            name: (listed.versions[name], version)
            for installed in (*map(versions_installed, added), environment.installed)
            for name, version in installed.items()
            if name in listed.versions and version.partition("+")[0] != listed.versions[name]
        },
    )


def refresh_versions(course: Course, source: str | Path | None = None, *, python: str | None = None) -> Refreshed:
    """Rewrite the course's list from a `pip freeze` of Colab, by file or URL, once its environment has been built."""
    if course.is_plain or course.settings.course.python:
        raise PsetkitError(
            "This course runs in an environment of its own, so a list would change nothing. "
            'For Colab\'s versions, it needs a course_config.py with no COURSE["python"].'
        )
    try:
        before = pins.read_pins(pins.list_in_use(course.root))
    except PsetkitError:  # Refreshing is the way to mend a damaged list.
        before = pins.read_pins(pins.SHIPPED)
    source = source or COLAB_FREEZE
    is_url = str(source).startswith(("https://", "http://"))
    text = decoded(_download(str(source)) if is_url else _read(Path(source)))
    after = pins.from_freeze(text, str(source), python or pins.python_of_freeze(text) or before.python)
    _require_whole(after, before, str(source))
    PinnedEnvironment(Recipe(after, course.settings.course.libraries))
    # The list is committed, and a query may hold a token.
    origin = str(source).partition("?")[0] if is_url else Path(source).name
    write_atomically(course.root / pins.FILE_NAME, after.as_text(origin).encode())
    return Refreshed(before, after)


def _require_whole(after: pins.Pins, before: pins.Pins, source: str) -> None:
    """Refuse a list of versions that seems to have been cut off."""
    dropped, last = before.versions.keys() - after.versions.keys(), max(after.versions)
    if sum(name > last for name in dropped) > MOST_DROPPED_FROM_THE_END:
        problem = f"it stops at {last}"
    elif everyday := sorted(dropped.intersection(EVERYDAY)):
        problem = f"it lacks {', '.join(everyday)}"
    else:
        return
    raise PsetkitError(
        f"{source} seems to be cut off: {problem}. Save all that `pip freeze` prints, and try again. "
        f"If it is whole, first delete what Colab has dropped from {pins.FILE_NAME}."
    )


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise PsetkitError(
            f"Could not read {path} ({error.strerror}). Name a copy of Colab's pip-freeze.txt."
        ) from None


def _download(url: str) -> bytes:
    try:
        with urlopen(url, timeout=DOWNLOAD_SECONDS) as response:
            content: bytes = response.read(LARGEST_FREEZE_BYTES)
            if response.length or response.read(1):
                raise ValueError("it was cut short, or is too large")
            return content
    except (OSError, ValueError, HTTPException) as error:
        raise PsetkitError(
            f"Could not read {url} ({error}). Save Colab's pip-freeze.txt by other means, and name that file."
        ) from None
