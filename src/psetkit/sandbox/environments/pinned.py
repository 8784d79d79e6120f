"""An environment with a pinned list's versions, and the libraries that are added beside it on demand."""

import json
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from psetkit.course.folder import write_atomically
from psetkit.errors import PsetkitError, did_you_mean
from psetkit.sandbox.environments import installer
from psetkit.sandbox.environments.catalogue import (
    COMPANIONS,
    EVERYDAY,
    FOR_EDITORS,
    FOR_OTHER_SYSTEMS,
    TOOLS,
    VERY_LARGE,
    provider_of,
)
from psetkit.sandbox.environments.installer import InstallFailed, Interpreter, python_in
from psetkit.sandbox.environments.pins import FILE_NAME, Pins, canonical
from psetkit.sandbox.environments.store import VARIABLE, build_once, progress, short_digest, store_folder

LAYOUT = 1
"""The version of the way in which environments are built. Raise it when that changes, to leave older ones alone."""

_ADDED = "added"
_CHOSEN = "chosen"
_STARTUP = Path(__file__).with_name("startup.py")


@dataclass(frozen=True)
class Recipe:
    """All that another machine needs to build the same environment."""

    pins: Pins
    asked: tuple[str, ...] = ()
    """The course's own libraries: very large ones by name, and ones that Colab lacks as name==version."""
    python: str | None = None
    """The only Python that will do. Otherwise, the nearest to Colab's."""


class PinnedEnvironment:
    """A Python environment with the list's versions. It is built on first use; added libraries get folders in it."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.allowed = _allowed(recipe.pins, recipe.asked)
        """The version of each library that may be installed."""
        self.folder = _find_or_build(recipe)
        self.python = python_in(self.folder)
        self.python_version = self.folder.name.rpartition("-")[2]
        self.added = self.folder / _ADDED
        self._locks: dict[str, threading.Lock] = {}
        self._unavailable: set[str] = set()

    @cached_property
    def installed(self) -> dict[str, str]:
        """The version of each library in the environment itself."""
        return versions_installed(_site_packages(self.folder))

    def provider_of(self, module: str) -> str | None:
        """The library that has a module. Those that the course adds to Colab's are installed to see what they have."""
        name, listed = provider_of(module), self.recipe.pins.versions
        if name is None or name in listed or name in self.allowed:
            return name
        for asked in sorted(self.allowed.keys() - listed.keys()):
            if (folder := self.add(asked)) and module in _modules_of(asked, folder):
                return asked
        return None

    def add(self, name: str) -> Path | None:
        """Install a library and what it needs, and return their folder. None if it is not needed, or cannot be had."""
        if name in self.installed or name not in self.allowed.keys() | self.recipe.pins.versions.keys():
            return None
        with self._locks.setdefault(name, threading.Lock()):
            if name in self._unavailable:
                return None
            if name not in self.allowed:
                problem = f'it is very large. To allow it, add "{name}" to COURSE["libraries"]'
            else:
                try:
                    versions = self._choose(name)
                    folder = self.added / f"{name}-{short_digest(versions)}"
                    build_once(folder, Path.exists, partial(self._install, name, versions))
                    return folder
                except (InstallFailed, OSError) as error:
                    problem = str(error).rstrip(".")
            # Once for each command, so that all who import it are treated alike.
            self._unavailable.add(name)
            progress.warning(f"{name} was not installed: {problem}.")
            return None

    @staticmethod
    def library_in(folder: str) -> str:
        """The name that `add` was given, from the folder that it returned."""
        return Path(folder).name.rpartition("-")[0]

    def _choose(self, name: str) -> dict[str, str]:
        """What a library's folder holds. The answer is kept, since working it out needs the network."""
        kept = self.folder / _CHOSEN / f"{name}-{short_digest(self.allowed, COMPANIONS.get(name))}.json"
        with suppress(OSError, ValueError):
            return dict(json.loads(kept.read_bytes()))
        wanted = _exactly(self.allowed, (name, *COMPANIONS.get(name, ())))
        left_out = (VERY_LARGE - self.allowed.keys()) | (FOR_EDITORS - {name})
        needed = installer.resolve(self.python, wanted, self.allowed, self.installed, left_out)
        new = {each: needed[each] for each in (needed.keys() & self.allowed.keys()) - self.installed.keys()}
        write_atomically(kept, json.dumps(new).encode())
        return new

    def _install(self, name: str, versions: dict[str, str], folder: Path) -> None:
        progress.warning(f"Installing {name} {self.allowed[name]} for the code that imports it.")
        installer.install(self.python, versions, folder)
        installer.compile_bytecode(self.python, folder, all_cores=False)  # Other students' jobs are running.


def versions_installed(folder: Path) -> dict[str, str]:
    """The version of each library in a folder."""
    names = (path.stem.partition("-") for path in folder.glob("*.dist-info"))
    return {canonical(name): version for name, _, version in names}


def _modules_of(name: str, folder: Path) -> set[str]:
    """The top-level modules among the files that a library installed in a folder."""
    records = (path for path in folder.glob("*.dist-info/RECORD") if canonical(path.parent.name.split("-")[0]) == name)
    lines = (line for record in records for line in record.read_text("utf-8", "replace").splitlines())
    return {re.split(r"[/.,]", line)[0] for line in lines}


def _exactly(versions: dict[str, str], names: Sequence[str]) -> list[str]:
    """Requirements for those of the names that have a version."""
    return [f"{name}=={versions[name]}" for name in names if name in versions]


def _site_packages(environment: Path) -> Path:
    return next(path for pattern in ("lib/*/site-packages", "Lib/site-packages") for path in environment.glob(pattern))


def _allowed(pins: Pins, asked: Sequence[str]) -> dict[str, str]:
    """The version of each library that may be installed: the list's but for the very large, and the course's own."""
    allowed = {name: version for name, version in pins.versions.items() if name not in VERY_LARGE}
    for entry in asked:
        written, _, version = entry.partition("==")
        name, setting = canonical(written), f'course_config.py: COURSE["libraries"] has {entry}'
        listed = pins.versions.get(name)
        if not (version or listed):
            offer = did_you_mean(name, pins.versions) or f" Give its version, as in {written}==1.0."
            raise PsetkitError(f"{setting}, which is not in {FILE_NAME}.{offer}")
        if version and listed and version != listed:
            raise PsetkitError(f"{setting}, but {FILE_NAME} has {listed}. Leave out the version, or change it there.")
        allowed[name] = listed or version
        allowed |= {each: pins.versions[each] for each in COMPANIONS.get(name, ()) if each in pins.versions}
    return allowed


def _find_or_build(recipe: Recipe) -> Path:
    """The folder of the recipe's environment, built if need be with the nearest Python that has the wheels."""
    pins, wanted = recipe.pins, recipe.python or recipe.pins.python
    stem = store_folder() / short_digest(LAYOUT, pins.versions, EVERYDAY, _STARTUP.read_text())
    if _is_whole(best := Path(f"{stem}-{wanted}")):
        return best
    failures: list[Exception] = []
    try:
        for interpreter in installer.interpreters_near(wanted):
            folder = Path(f"{stem}-{interpreter.version}")
            may_build = all(isinstance(each, InstallFailed) and each.is_unsolvable for each in failures)
            if recipe.python not in (None, interpreter.version) or not (may_build or _is_whole(folder)):
                continue
            try:
                build_once(folder, _is_whole, partial(_build, pins, interpreter))
            except (InstallFailed, OSError) as error:
                failures.append(error)
                continue
            if failures:
                progress.warning(f"Using Python {interpreter.version}, since a nearer one failed: {failures[0]}")
            return folder
    except InstallFailed as error:
        failures.append(error)
    raise PsetkitError(_advice(failures, wanted))


def _is_whole(folder: Path) -> bool:
    """Whether an environment was finished, and the Python that it links to is still there."""
    return python_in(folder).exists() and (folder / _ADDED).is_dir()


def _build(pins: Pins, interpreter: Interpreter, folder: Path) -> None:
    """Make an environment with the everyday libraries."""
    installer.make_environment(folder, interpreter)
    python = python_in(folder)
    wanted = _exactly(pins.versions, EVERYDAY) + [name for name in TOOLS if name in pins.versions]
    needed = installer.resolve(python, wanted, pins.versions, {}, FOR_EDITORS | VERY_LARGE)
    needed = {name: version for name, version in needed.items() if name in pins.versions or name in FOR_OTHER_SYSTEMS}
    which = "as on Colab" if interpreter.version == pins.python else f"the nearest here to Colab's {pins.python}"
    progress.warning(f"Building an environment with Colab's versions, on Python {interpreter.version}, {which}.")
    progress.warning(f"  This is done once, for all your courses, in {store_folder()}")
    progress.warning(f"  Downloading and installing {len(needed)} libraries")
    installer.install(python, needed)
    (_site_packages(folder) / "psetkit_startup.py").write_bytes(_STARTUP.read_bytes())
    (_site_packages(folder) / "psetkit_startup.pth").write_text("import psetkit_startup\n")
    progress.warning("  Compiling them")
    installer.compile_bytecode(python, _site_packages(folder), all_cores=True)
    (folder / _ADDED).mkdir()


def _advice(failures: list[Exception], python: str) -> str:
    """Say why no environment could be built, and what to do."""
    if not failures:
        return f"This machine has no Python {python}. Install it, for instance with `uv python install {python}`."
    if isinstance(failures[0], OSError):
        remedy = f"Make room in {store_folder()}, or set {VARIABLE} to a folder that you can write to."
    else:
        remedy = (
            "It needs the network once, to download them. Connect, and run `psetkit environment`. "
            f"If you are connected, check the versions in {FILE_NAME}, and that Python {python} is installed."
        )
    return (
        f"psetkit could not build the environment with Colab's libraries, so nothing was run. {remedy}\n"
        'To use an environment that you already have, name its interpreter as COURSE["python"] in course_config.py.\n'
        f"The cause: {failures[0]}"
    )
