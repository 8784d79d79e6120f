"""Everything that psetkit asks of uv: find Pythons, make an environment, and choose and install wheels."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from psetkit.sandbox.environments.pins import OLDEST_PYTHON, as_requirements, versions_in

_LONGEST_REASON = 500


class InstallFailed(Exception):
    """uv could not do what it was asked."""

    @property
    def is_unsolvable(self) -> bool:
        """Whether uv found no wheels that fit, so that another Python may do better."""
        return "No solution found" in str(self)


@dataclass(frozen=True)
class Interpreter:
    """A Python 3 on this machine."""

    path: str
    minor: int

    @property
    def version(self) -> str:
        return f"3.{self.minor}"


def interpreters_near(version: str) -> list[Interpreter]:
    """One of each Python on this machine, the nearest first. Of two as near, the older has more wheels."""
    found = {sys.version_info.minor: Interpreter(sys.executable, sys.version_info.minor)}
    listed = _uv("python", "list", "--only-installed", "--output-format", "json", variables={"PATH": _search_path()})
    for each in json.loads(listed):
        parts = each["version_parts"]
        is_plain = (each["implementation"], each["variant"]) == ("cpython", "default")
        is_final = each["version"].replace(".", "").isdigit()
        if is_plain and is_final and (parts["major"], parts["minor"]) >= OLDEST_PYTHON:
            found.setdefault(parts["minor"], Interpreter(_behind_links(each["path"]), parts["minor"]))
    wanted = int(version.partition(".")[2])
    return sorted(found.values(), key=lambda each: (abs(each.minor - wanted), each.minor))


def _behind_links(path: str) -> str:
    """The interpreter itself, since a link may go, or be hidden in the sandbox. A shim must keep its name to work."""
    real = Path(path).resolve()
    return str(real) if real.name.startswith("python") else path


def _search_path() -> str:
    """PATH, with pyenv's Pythons in place of its shims, which start only the version that is selected."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    folders = [folder for folder in os.get_exec_path() if Path(folder) != pyenv / "shims"]
    return os.pathsep.join([*folders, *map(str, sorted(pyenv.glob("versions/3.*/bin")))])


def make_environment(folder: Path, interpreter: Interpreter) -> None:
    _uv("venv", "--no-project", "--relocatable", "--python", interpreter.path, folder)


def python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def resolve(
    python: Path, wanted: Collection[str], preferred: dict[str, str], fixed: dict[str, str], left_out: Collection[str]
) -> dict[str, str]:
    """The `wanted` requirements and all that they need: at the `fixed` versions, and the `preferred` where possible."""
    with tempfile.TemporaryDirectory(prefix="psetkit-") as scratch:
        Path(scratch, "wanted").write_text("\n".join(wanted))
        Path(scratch, "fixed").write_text(as_requirements(fixed))
        Path(scratch, "chosen").write_text(as_requirements(preferred))
        Path(scratch, "left-out").write_text("\n".join(left_out))
        # uv keeps what the output file already has, wherever that fits.
        options = ["--constraints", "fixed", "--excludes", "left-out", "--output-file", "chosen", "--no-annotate"]
        _uv("pip", "compile", "wanted", *options, *_wheels_for(python, preferred.keys() - left_out), cwd=scratch)
        return versions_in(Path(scratch, "chosen").read_text())


def install(python: Path, versions: dict[str, str], target: Path | None = None) -> None:
    """Install exactly these libraries, in the interpreter's environment or in a folder of their own."""
    # A link into uv's cache would lead nowhere inside the sandbox.
    options = ["--no-deps", "--link-mode", "hardlink", *(["--target", str(target)] if target else [])]
    _uv("pip", "install", *options, *_wheels_for(python, versions), *as_requirements(versions).split())


def _wheels_for(python: Path, names: Collection[str]) -> list[str]:
    """uv's options for taking only ready-made wheels that fit this Python."""
    # To build from source is to run the package's code, unconfined. PyTorch's usual wheel needs gigabytes of CUDA.
    return [
        "--python",
        str(python),
        "--only-binary",
        ":all:",
        *(["--torch-backend", "cpu"] if "torch" in names else []),
    ]


def compile_bytecode(python: Path, folder: Path, *, all_cores: bool) -> None:
    """Compile a folder now, since a sandbox cannot store bytecode. A file that does not compile fails on import."""
    options = ["-qq", "-j", "0" if all_cores else "1", "-x", r"[/\\]tests[/\\]"]
    # With -S, no .pth file of a library runs here.
    subprocess.run([python, "-I", "-S", "-m", "compileall", *options, "."], cwd=folder, capture_output=True)


def _uv(*arguments: str | Path, cwd: str | None = None, variables: dict[str, str] | None = None) -> str:
    """Run uv, and return what it printed."""
    from uv import find_uv_bin

    # In an empty folder, so that uv takes the user's settings and no project's.
    with tempfile.TemporaryDirectory(prefix="psetkit-") as empty:
        done = subprocess.run(
            [find_uv_bin(), "--color", "never", "--no-python-downloads", *arguments],
            cwd=cwd or empty,
            env=os.environ | (variables or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if done.returncode:
        lines = [line for line in done.stderr.split("\n") if not line.startswith(("Using ", "warning:"))]
        raise InstallFailed(
            " ".join(" ".join(lines).split())[:_LONGEST_REASON] or f"uv ended with status {done.returncode}"
        )
    return done.stdout
