"""Keep `lines = !command` working with Colab's IPython 7, which misses the `!` in Python 3.12's tokens."""

from itertools import pairwise
from tokenize import TokenInfo
from typing import Any

from IPython.core.inputtransformer2 import SystemAssign


class _ShellAssignment(SystemAssign):
    """Finds `= !` outside brackets, however the `!` was tokenised."""

    @classmethod
    def find(cls, tokens_by_line: list[list[TokenInfo]]) -> "_ShellAssignment | None":
        for line in tokens_by_line:
            depth = 0
            for token, following in pairwise(line):
                depth += (token.string in ("(", "[", "{")) - (token.string in (")", "]", "}"))
                # Within brackets, as in f"{x=!r}", the two mean something else.
                if depth == 0 and token is not line[0] and (token.string, following.string) == ("=", "!"):
                    return cls(following.start)
        return None


def install(shell: Any) -> None:
    shell.input_transformer_manager.token_transformers.append(_ShellAssignment)
