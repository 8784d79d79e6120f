"""Spare IPython two readings of each cell, where the text shows that they would find nothing.

It splits every cell into tokens to look for its own syntax, and compiles it an extra time to look for `await`.
"""

import re
from typing import Any

from IPython.core import interactiveshell

_SIGN_OF_IPYTHON_SYNTAX = re.compile(r"^\s*+[!?%,;/]|=\s*+[!%]|\?[\s\\]*+$")
"""Some line has this in any cell with a magic, a shell command, a request for help or an automatic call."""


def install(shell: Any) -> None:
    """Add both shortcuts. A transformer that is added to the shell later still sees every cell."""
    transformers = shell.input_transformer_manager
    transform, known = transformers.do_token_transforms, list(transformers.token_transformers)
    # The name is private. In an IPython that has dropped it, nothing calls our replacement.
    compiles_to_coroutine: Any = vars(interactiveshell).get("_should_be_async")

    def transform_unless_plain(lines: list[str]) -> Any:
        is_plain = transformers.token_transformers == known and not any(map(_SIGN_OF_IPYTHON_SYNTAX.search, lines))
        return lines if is_plain else transform(lines)

    def should_be_async(cell: str) -> bool:
        return ("await" in cell or "async" in cell) and bool(compiles_to_coroutine(cell))

    transformers.do_token_transforms = transform_unless_plain
    vars(interactiveshell)["_should_be_async"] = should_be_async
