"""Find the names that changed between two releases, so that today's checks can be put in yesterday's words."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

_WORD = re.compile(r"[^\W\d]\w*")
# Not an attribute, and not a keyword argument.
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*\b(?!=[^=])")
_HINT = re.compile(r"\s*# (slip:|right:|  )")


def renames(pairs: Iterable[tuple[str, str]], renameable: set[str]) -> dict[str, str]:
    """New names with their old ones, from pairs of new and old code. An old name must have gone out of use."""
    words = [(_WORD.findall(new), _WORD.findall(old)) for new, old in pairs]
    in_new = {word for new, _ in words for word in new}
    in_old = {word for _, old in words for word in old}
    found: dict[str, str] = {}
    for new, old in words:
        for kind, start, end, old_start, old_end in SequenceMatcher(None, new, old, autojunk=False).get_opcodes():
            if kind == "replace" and end - start == old_end - old_start:
                for name, earlier in zip(new[start:end], old[old_start:old_end], strict=True):
                    if name in renameable and name not in in_old and earlier not in in_new:
                        found.setdefault(name, earlier)
    return found


def renamed(source: str, names: dict[str, str]) -> str:
    """The source with each of these names replaced, except in its variants' hints."""
    return "\n".join(
        line if _HINT.match(line) else _NAME.sub(lambda match: names.get(match[0], match[0]), line)
        for line in source.split("\n")
    )


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text))
