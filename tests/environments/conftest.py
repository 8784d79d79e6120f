import zipfile

import pytest
from building import write

from psetkit.sandbox.environments.store import VARIABLE


class Index:
    """A folder of tiny wheels, which is all that uv can see."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def publish(self, name, version="1.0", needs=(), code="", python=">=3", module=None):
        info = f"{name}-{version}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nRequires-Python: {python}\n"
        with zipfile.ZipFile(self.folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{module or name}/__init__.py", f"__version__ = {version!r}\n{code}")
            wheel.writestr(f"{info}/METADATA", metadata + "".join(f"Requires-Dist: {each}\n" for each in needs))
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", f"{module or name}/__init__.py,,\n")


@pytest.fixture
def index(tmp_path, monkeypatch):
    made = Index(tmp_path / "index")
    settings = f"no-index = true\nfind-links = ['{made.folder}']\n"
    monkeypatch.setenv("UV_CONFIG_FILE", str(write(tmp_path / "uv.toml", settings)))
    return made


@pytest.fixture
def store(index, tmp_path, monkeypatch):
    """An empty folder for environments, and an index with stand-ins for the libraries that each must have."""
    for name in ("ipykernel", "ipython", "numpy"):
        index.publish(name)
    monkeypatch.setenv(VARIABLE, str(tmp_path / "store"))
    return tmp_path / "store"
