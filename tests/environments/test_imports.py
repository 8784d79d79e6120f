import json

import pytest
from building import code, notebook, text

from psetkit.sandbox.environments.imports import imported_by, imported_by_files


@pytest.mark.parametrize(
    ("source", "modules"),
    [
        ("import os, a.b as c, d  # import e", "a d"),
        ("def f():\n\tfrom a.b import (\n c)", "a"),
        ("%%time\ntry: import a\nexcept ImportError: x = (; import b", "a b"),
        ("import a, \\\r\n  b", "a b"),
        ("%time import a\n%load_ext b.magic", "a b"),
        ("exec('import a\\nimport b')\nimportlib.import_module('c.d')\n__import__(\"e\")", "a b c e"),
        ("# Note: import a\nfrom . import b\nfrom .c import d\nimportant = 1", ""),
    ],
)
def test_an_import_is_found_wherever_it_is(source, modules):
    assert imported_by(source) == set(modules.split())


def test_scripts_and_notebooks_are_searched_and_other_files_are_not():
    helper = json.dumps(notebook([code(["x = 1\n", "import b"]), text("import no")])).encode()
    files = {"in/a.py": b"\xef\xbb\xbfimport a", "b.ipynb": helper, "bad.ipynb": b"[1]", "notes.txt": b"import no"}
    assert imported_by_files(files) == {"a", "b"}
