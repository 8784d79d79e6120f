"""Stands in for `google.colab` while grading, where there is no browser, no account and no network.

A call whose result or effect a notebook may rely on is imitated. Any other name is a function that does nothing.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

__version__ = "0.0.1a2"
guessed_uploads: list[list[str]] = []
"""The files of each upload that had several, until the grader takes note."""

_NO_MODEL = "No model can be reached while a notebook is graded."


def _nothing(*_: Any, **__: Any) -> None:
    pass


def _in_place(*_: Any, **__: Any) -> nullcontext[None]:
    """For `with` blocks that send their output elsewhere on the page."""
    return nullcontext()


class _Idle(ModuleType):
    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("__"):
            raise AttributeError(name)
        return _nothing


def _idle(*names: str) -> dict[str, Callable[..., None]]:
    """Names that do nothing, listed so that `import *` brings them."""
    return dict.fromkeys(names, _nothing)


def _mount(mountpoint: str = "/content/drive", *_: Any, **__: Any) -> None:
    if mountpoint.startswith("/content"):
        Path(mountpoint, "MyDrive").mkdir(parents=True, exist_ok=True)
    print(f"Mounted at {mountpoint}")


def _upload(target_dir: str = "") -> dict[str, bytes]:
    """As if the student had picked the files that came with the assignment."""
    given = sorted(path for path in (*Path().glob("*"), *Path().glob("data/*")) if path.is_file())
    files = {str(Path(target_dir, path.name)): path.read_bytes() for path in given}
    if len(files) > 1:
        guessed_uploads.append(list(files))
    Path(target_dir).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        if not Path(name).exists():
            Path(name).write_bytes(content)
    return files


def _generate_text(prompt: str, model_name: str = "", stream: bool = False) -> str | Iterator[str]:
    return iter([_NO_MODEL]) if stream else _NO_MODEL


def _show_image(pixels: Any) -> None:
    """Show one of OpenCV's arrays, whose colours run blue, green, red."""
    from IPython.display import display
    from PIL import Image

    pixels = pixels.clip(0, 255).astype("uint8")
    display(Image.fromarray(pixels[..., [2, 1, 0]] if pixels.ndim == 3 else pixels))


class Error(Exception):
    pass


def _errors(*names: str) -> dict[str, type]:
    return {name: type(name, (Error,), {}) for name in names}


class DataTable:
    max_columns, max_rows, num_rows_per_page = 20, 20_000, 25

    def __init__(self, dataframe: Any, *_: Any, **__: Any) -> None:
        self._table = dataframe

    def __repr__(self) -> str:
        return repr(self._table)


class InteractiveSheet:
    def __init__(self, *, df: Any = None, **_: Any) -> None:
        self._table = df

    def update(self, df: Any, **_: Any) -> None:
        self._table = df

    def as_df(self, *_: Any, **__: Any) -> Any:
        if self._table is None:
            raise Error("Google Sheets cannot be reached while a notebook is graded.")
        return self._table.copy()

    display = _nothing


class _Widget:
    def __init__(self, places: Iterable[Any]) -> None:
        self._places = list(places)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._places)

    output_to = _in_place
    clear_tab = clear_cell = remove = _nothing


class TabBar(_Widget):
    def __init__(self, tab_names: Iterable[str], *_: Any, **__: Any) -> None:
        self.tab_names = list(tab_names)
        super().__init__(range(len(self.tab_names)))


class Grid(_Widget):
    def __init__(self, rows: int, columns: int, *_: Any, **__: Any) -> None:
        self.rows, self.columns = rows, columns
        super().__init__((row, column) for row in range(rows) for column in range(columns))


_AREAS = ("redirect_to_element", "temporary", "to_default_area", "to_footer_area", "to_header_area", "use_tags")
_OUTPUT_CALLS = (
    *("clear", "disable_custom_widget_manager", "enable_custom_widget_manager", "eval_js", "no_vertical_scroll"),
    *("register_callback", "serve_kernel_port_as_iframe", "serve_kernel_port_as_window"),
)
_MODULES: dict[str, dict[str, Any]] = {
    "_message": {},
    "_shell": {},
    "ai": {"generate_text": _generate_text, "list_models": list},
    "auth": _idle("authenticate_service_account", "authenticate_user"),
    "autoviz": {},
    "data_table": {"DataTable": DataTable, **_idle("disable_dataframe_formatter", "enable_dataframe_formatter")},
    "drive": {"mount": _mount, **_idle("flush_and_unmount")},
    "errors": {"Error": Error, **_errors("AuthorizationError", "RuntimeManagementError", "WidgetException")},
    "files": {"upload": _upload, **_idle("download", "upload_file", "view")},
    "html": {},
    "output": dict.fromkeys(_AREAS, _in_place) | _idle(*_OUTPUT_CALLS),
    "patches": {"cv2_imshow": _show_image, "cv_imshow": _show_image},
    "runtime": _idle("unassign"),
    "sheets": {"InteractiveSheet": InteractiveSheet},
    "snippets": {},
    "syntax": dict.fromkeys(("css", "html", "javascript", "python", "sql"), str),
    "userdata": {"get": lambda key: "", **_errors("NotebookAccessError", "SecretNotFoundError", "TimeoutException")},
    "widgets": {"Grid": Grid, "TabBar": TabBar},
}

__all__ = [name for name in _MODULES if not name.startswith("_")]
load_ipython_extension = _nothing

for _name, _contents in _MODULES.items():
    _module = _Idle(f"{__name__}.{_name}")
    vars(_module).update(
        _contents, __all__=list(_contents), __file__=__file__, __spec__=ModuleSpec(_module.__name__, None)
    )
    globals()[_name] = sys.modules[_module.__name__] = _module
