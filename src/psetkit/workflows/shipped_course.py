"""Make a new course folder from the one that ships with psetkit."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from psetkit.errors import PsetkitError
from psetkit.sandbox.environments import pins

_PACKAGE = Path(__file__).parents[1]
_SHARED_FILES = ("nbgrader_config.py", ".gitignore", ".gitattributes", "autograded/README.md")


def shipped_course() -> Path:
    """The checkout that psetkit runs from, or else the copy of it that the wheel carries."""
    checkout = _PACKAGE.parents[1]
    return (
        checkout
        if (checkout / "src" / "psetkit") == _PACKAGE and (checkout / "source").is_dir()
        else _PACKAGE / "_course"
    )


def new_course(into: str | Path, *, blank: bool = False, only: Sequence[str] = ()) -> None:
    """Make a folder that holds the Bayesian course, or just some of its assignments, or the small examples."""
    content = shipped_course() / "example" if blank else shipped_course()
    empty_course(Path(into), content)
    sources = [path.name for path in (content / "source").glob("[!.]*") if path.name in only or not only]
    _copy(content, ["course_config.py", "data", *(f"source/{name}" for name in sources)], Path(into))


def empty_course(folder: Path, versions_from: Path | None = None) -> None:
    """Make a folder with the files that every course has, but no settings or masters."""
    if folder.exists() and any(path.name != ".git" and not (path / "pyvenv.cfg").exists() for path in folder.iterdir()):
        raise PsetkitError(f"{folder} is not empty. Name a new folder, so that nothing is overwritten.")
    _copy(shipped_course(), _SHARED_FILES, folder)
    # The course's own copy, so that a newer psetkit changes no version in mid-term.
    shutil.copyfile(pins.list_in_use(versions_from or folder), folder / pins.FILE_NAME)


def _copy(root: Path, names: Sequence[str], folder: Path) -> None:
    for name in names:
        for path in filter(Path.is_file, [root / name, *(root / name).rglob("*")]):
            if not {".ipynb_checkpoints", "__pycache__"}.intersection(path.relative_to(root).parts):
                (folder / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, folder / path.relative_to(root))
