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
    """Make a folder that holds the Bayesian course, or just some of its assignments, or one small example."""
    folder = Path(into)
    if folder.exists() and any(path.name != ".git" and not (path / "pyvenv.cfg").exists() for path in folder.iterdir()):
        raise PsetkitError(f"{folder} is not empty. Name a new folder, so that nothing is overwritten.")
    shipped = shipped_course()
    content = shipped / "example" if blank else shipped
    parts = [(shipped, name) for name in _SHARED_FILES] + [(content, "course_config.py"), (content, "data")]
    parts += [
        (content, f"source/{path.name}") for path in (content / "source").glob("[!.]*") if path.name in only or not only
    ]
    for root, name in parts:
        for path in filter(Path.is_file, [root / name, *(root / name).rglob("*")]):
            if not {".ipynb_checkpoints", "__pycache__"}.intersection(path.relative_to(root).parts):
                (folder / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, folder / path.relative_to(root))
    # The course's own copy, so that a newer psetkit changes no version in mid-term.
    shutil.copyfile(pins.list_in_use(content), folder / pins.FILE_NAME)
