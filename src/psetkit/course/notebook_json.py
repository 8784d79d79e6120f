"""The type of a notebook as its file holds it."""

from typing import Any

NotebookJson = dict[str, Any]
"""A notebook, or a cell, an output or another part of one. nbformat defines the fields, but a file may lack any."""
