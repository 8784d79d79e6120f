"""The error that a user can mend, and the phrases that messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class PsetkitError(Exception):
    """A problem that the user can fix. The message says what happened, where, and what to do next."""


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or nothing."""
    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(typed.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[close[0]]}?" if close else ""


def listed(names: Iterable[str]) -> str:
    """Names as a sentence has them: "a, b and c"."""
    *most, last = [*names] or [""]
    return f"{', '.join(most)} and {last}" if most else last


def first_few(names: Sequence[str], most: int = 5) -> str:
    """At most so many of the names, and how many more there are: "a, b and 7 more"."""
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest} more" if rest > 0 else "")


def quantity(number: float, noun: str) -> str:
    """A number with its noun, as in "1 day" or "2 days"."""
    return f"{number:g} {noun}{'' if number == 1 else 's'}"
