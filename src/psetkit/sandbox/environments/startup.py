"""Copied into each environment, where it runs whenever Python starts. psetkit itself never imports it."""

import os
import sys

# Last, so that no other NumPy stands in for the pinned one.
_python_path = {os.path.abspath(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder}
sys.path.sort(key=lambda folder: folder in _python_path)

# A notebook that calls pip for a library that is here must not fail for a dependency that was left out.
os.environ.setdefault("PIP_NO_DEPS", "1")
# PyMC would compile C, and a sandbox has no headers. Its slower Python gives the same on every machine.
os.environ.setdefault("PYTENSOR_FLAGS", "cxx=")
# pyarrow would start a thread as it loads, and the warm parent must have none when it forks.
os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")
