"""One student's percentage for the term."""

from collections.abc import Collection, Mapping
from fractions import Fraction

from psetkit.course.settings import Settings


def term_percent(shares: Mapping[str, Fraction], settings: Settings) -> tuple[float | None, list[str]]:
    """A student's percentage and their dropped assignments, from their share of full marks on each that counts."""
    term = settings.term
    weights = {name: exact(settings.of(name).weight) for name in shares if name not in term.bonus}
    if not weights:
        return None, []

    def mean(dropped: Collection[str]) -> Fraction:
        kept = {name: weight for name, weight in weights.items() if name not in dropped}
        return sum((weight * shares[name] for name, weight in kept.items()), Fraction()) / sum(kept.values())

    # With unequal weights, the lowest share is not always the one to drop. Dinkelbach's method finds the best choice:
    # drop what pulls hardest below the best mean so far, until that no longer raises it.
    dropped: list[str] = []
    while True:
        best = mean(dropped)
        pulls = sorted((weights[name] * (shares[name] - best), name) for name in weights if name not in term.never_drop)
        choice = [name for pull, name in pulls[: term.drop_lowest] if pull < 0]
        if mean(choice) <= best:
            break
        dropped = choice
    percent = 100 * best + sum(exact(points) * shares.get(name, 0) for name, points in term.bonus.items())
    return min(float(round(percent, 4)), term.highest_percent or float("inf")), sorted(dropped)


def exact(number: float) -> Fraction:
    """A number as it was written, so that ties are ties."""
    return Fraction(str(number))
