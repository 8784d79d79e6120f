"""Give one job the libraries that were installed for it alone."""

import importlib
import os
import sys
from collections.abc import Sequence


def add_library_folders(folders: Sequence[str]) -> None:
    """Let this process, and any Python that it starts, import from the folders. Here they come last."""
    if folders:
        sys.path.extend(folders)
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), *folders]))
        importlib.invalidate_caches()
