"""Tell one Python environment from another, so that stored evidence is never used across a change."""

import hashlib
import os
import platform
import sys
from pathlib import Path


def environment_digest() -> str:
    """A digest of the interpreter, every installed library, and our own code that runs beside a student's."""
    digest = hashlib.sha256(repr((sys.version_info, platform.machine())).encode())
    for folder in filter(os.path.isdir, sys.path):
        digest.update(repr(sorted(name for name in os.listdir(folder) if name.endswith("-info"))).encode())
    package = Path(__file__).parents[1]
    for source in sorted([*package.glob("sandbox/**/*.py"), *package.glob("checks/**/*.py")]):
        digest.update(source.read_bytes())
    return digest.hexdigest()
