"""Read LaTeX one token at a time."""

import re
from collections.abc import Iterable

_TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|.", re.DOTALL)


class UnreadableFormula(Exception):
    """The formula is malformed or past a limit, or might be shown as something that its writer did not mean."""


def tokenised(tex: str) -> list[str]:
    """Cut LaTeX into its commands and single characters."""
    return _TOKEN.findall(tex)


def as_tex(tokens: Iterable[str]) -> str:
    """Join tokens into LaTeX. A space follows each command word, or the next letter would become part of its name."""
    return "".join(f"{token} " if token.startswith("\\") and token[1:].isalpha() else token for token in tokens)


class TokenReader:
    """Tokens that are taken from the front. It is true while any are left."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self._reversed = list(tokens)[::-1]

    def __bool__(self) -> bool:
        return bool(self._reversed)

    def put_back(self, tokens: list[str]) -> None:
        self._reversed += tokens[::-1]

    def take(self) -> str:
        """Take the next token. A formula that has none left is unreadable."""
        if not self._reversed:
            raise UnreadableFormula
        return self._reversed.pop()

    def take_if(self, token: str) -> bool:
        """Take the next token that is not a space, if it is this one."""
        place = len(self._reversed) - 1
        while place > 0 and self._reversed[place].isspace():
            place -= 1
        if place < 0 or self._reversed[place] != token:
            return False
        del self._reversed[place:]
        return True

    def argument(self) -> list[str]:
        """What is in the next braces, or else one token."""
        while (token := self.take()).isspace():
            pass
        return self.up_to("}") if token == "{" else [token]

    def option(self) -> list[str] | None:
        """What is in square brackets, if they come next."""
        return self.up_to("]") if self.take_if("[") else None

    def up_to(self, closer: str) -> list[str]:
        """The tokens before the next `closer` that is outside braces. That is taken too."""
        tokens: list[str] = []
        depth = 0
        while (token := self.take()) != closer or depth:
            depth += (token == "{") - (token == "}")
            tokens.append(token)
        return tokens
