"""The command line. Each module here is one command, which parses, calls a workflow and prints."""

import atexit
import gc
import importlib
import os
import pkgutil
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from psetkit.errors import PsetkitError

if TYPE_CHECKING:
    from psetkit.course.folder import Course


class Commands(click.Group):
    """Finds each command in the module of its name, and imports only the one that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = [module.name for module in pkgutil.iter_modules(__path__)]
        return [name.replace("_", "-") for name in modules if not name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{name}"), name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (PsetkitError, OSError) as error:
            raise click.ClickException(_printable(str(error).split("\n"))) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="psetkit")
def psetkit() -> None:
    """Release and grade Jupyter homework. Run these commands in a course folder."""


def open_course() -> "Course":
    """The course in the current folder, or in the one that the demo names."""
    from psetkit.course.folder import Course

    return Course.open(click.get_current_context().obj or ".")


def say(*lines: str) -> None:
    """Print lines, without any control codes."""
    click.echo(_printable(lines))


def _printable(lines: Iterable[str]) -> str:
    """Join lines. They quote students' text, which must not reach the terminal as control codes."""
    return "\n".join("".join(each if each.isprintable() else " " for each in line) for line in lines)


def main() -> None:
    """Run the command line, with the process set up for speed."""
    # jsonschema spends over half a second compiling this optional grammar, which no notebook schema uses.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # The grader's arrays are small, and idle threads would spin on the sandboxes' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Notebooks and evidence make millions of small objects, and hardly any cycles.
    gc.set_threshold(50_000, 20, 100)
    # Or Python would search them all for cycles as it ends, which is a tenth of a short command's time.
    atexit.register(gc.freeze)
    psetkit()
