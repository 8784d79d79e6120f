"""Habits from Colab that make no sense in a sandbox, and must not cost points."""

import builtins
import functools
import getpass
import importlib
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from psetkit.sandbox import failed_lookups
from psetkit.sandbox.own_machine import FolderChanges, run_helpers_by_name, run_notebooks_plainly
from psetkit.sandbox.unshown_figures import UnshownFigures

_INSTALL = re.compile(r"\s*(sudo +)?(\S*python[\d.]* +-m +|uv +)?(pip[\d.]*|conda|apt|apt-get) .*\b(install|update)\b")
_DOWNLOAD = re.compile(r"\s*(wget|curl|gdown) ")
_NOTHING_INSTALLED = "Nothing is installed while grading. The libraries of the course are already here."


class InputNotAvailable(EOFError):
    """A cell called `input`."""


def install() -> None:
    """Make the running shell put up with Colab's habits, and with those from a student's own computer."""
    from IPython.core.getipython import get_ipython

    sys.path.append(str(Path(__file__).with_name("stand_ins")))
    builtins.input = getpass.getpass = _refuse_input
    shell = get_ipython()
    FolderChanges().install(shell)
    run_helpers_by_name(shell)
    run_notebooks_plainly(shell)
    UnshownFigures(shell).install()
    # Loaded only with Colab's versions. In a course's own environment, a notebook should take its local branch.
    if "psetkit_startup" in sys.modules:
        _pass_for_colab(shell)
    _ignore_idle_magics(shell)
    _skip_installers()
    failed_lookups.install()


def take_guessed_upload() -> bool:
    """Whether `files.upload()` has had several files to choose from, since this was last asked."""
    guessed = getattr(sys.modules.get("google.colab"), "guessed_uploads", [])
    any_guessed = bool(guessed)
    guessed.clear()
    return any_guessed


def _pass_for_colab(shell: Any) -> None:
    """Make the usual tests for Colab agree with `import google.colab`."""
    with suppress(ImportError):  # Another `google` package hides the stand-in.
        importlib.import_module("google.colab")
        shell.__class__.__repr__ = lambda _: "<google.colab._shell.Shell object>"


def _ignore_idle_magics(shell: Any) -> None:
    """Turn off the magics that serve only a person who edits files and restarts the kernel."""
    magics, extensions = ["autosave", "store"], ["storemagic"]
    # Colab's IPython cannot load autoreload on Python 3.12 or newer.
    if sys.modules["IPython"].version_info < (8,) and sys.version_info >= (3, 12):
        magics.append("autoreload")
        extensions.append("autoreload")
        shell.register_magic_function(functools.partial(_only_import, shell), "line", "aimport")

    def unless_idle(magic: Any) -> Any:
        return lambda line: None if line.strip().rpartition(".")[2] in extensions else magic(line)

    for name in magics:
        shell.register_magic_function(lambda line: None, "line", name)
    for name in ("load_ext", "reload_ext", "unload_ext"):
        shell.register_magic_function(unless_idle(shell.find_line_magic(name)), "line", name)


def _only_import(shell: Any, line: str) -> None:
    """Do the one part of `%aimport` that matters here."""
    for module in line.replace(",", " ").split():
        if not module.startswith("-"):
            shell.user_ns[module.partition(".")[0]] = __import__(module)


def _skip_installers() -> None:
    """Treat `subprocess.check_call([sys.executable, "-m", "pip", "install", ...])` like `!pip install`."""
    start = subprocess.Popen.__init__

    @functools.wraps(start)
    def start_unless_installer(self: Any, args: Any, *arguments: Any, **options: Any) -> None:
        if isinstance(args, list | tuple) and _INSTALL.match(" ".join(map(str, args))):
            args, options["shell"] = f"echo {_NOTHING_INSTALLED}", True
        start(self, args, *arguments, **options)

    subprocess.Popen.__init__ = start_unless_installer  # type: ignore[method-assign]


def _refuse_input(*_: object, **__: object) -> NoReturn:
    raise InputNotAvailable("nobody can type while a notebook is graded. Put the value in the code instead.")


def reply_to(command: str) -> str | None:
    """What to print in place of a shell command that needs the network."""
    if _INSTALL.match(command):
        return _NOTHING_INSTALLED
    if _DOWNLOAD.match(command):
        # Run for real, `wget -O file` would empty the supplied file and then fail.
        return "Nothing is downloaded while grading. The files of the course are already here."
    return None
