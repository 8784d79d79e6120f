"""Habits from Colab that make no sense in a sandbox, and must not cost points."""

import builtins
import getpass
import re
import sys
from pathlib import Path
from typing import NoReturn

from psetkit.sandbox.own_machine import FolderChanges, run_helpers_by_name, run_notebooks_plainly
from psetkit.sandbox.unshown_figures import UnshownFigures

_INSTALL = re.compile(r"\s*(sudo +)?(\S*python[\d.]* +-m +|uv +)?(pip[\d.]*|conda|apt|apt-get) .*\b(install|update)\b")
_DOWNLOAD = re.compile(r"\s*(wget|curl|gdown) ")


class InputNotAvailable(EOFError):
    pass


def install() -> None:
    from IPython.core.getipython import get_ipython

    sys.path.append(str(Path(__file__).with_name("stand_ins")))
    builtins.input = getpass.getpass = _refuse_input
    shell = get_ipython()
    FolderChanges().install(shell)
    run_helpers_by_name(shell)
    run_notebooks_plainly(shell)
    UnshownFigures(shell).install()


def _refuse_input(*_: object, **__: object) -> NoReturn:
    raise InputNotAvailable("nobody can type while a notebook is graded. Put the value in the code instead.")


def reply_to(command: str) -> str | None:
    """What to print in place of a shell command that needs the network."""
    if _INSTALL.match(command):
        return "Nothing is installed while grading. The libraries of the course are already here."
    if _DOWNLOAD.match(command):
        # Run for real, `wget -O file` would empty the supplied file and then fail.
        return "Nothing is downloaded while grading. The files of the course are already here."
    return None
