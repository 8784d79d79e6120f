"""Which of the things in a figure a label in its legend means."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from .label_words import in_words, is_number, main_part, numbers_in_label, same_number, spelled_out, words_in

Words = tuple[str, ...]
Phrases = list[tuple[str, Words]]
"""Each with the name that it stands for."""

GENERAL = frozenset(
    {"curve", "density", "distribution", "function", "pdf", "probability", "scaled", "rescaled", "relative"}
    | {"normalised", "normalized", "from", "with", "under", "for", "in"}
)
"""Words that do not tell one thing from another, unless two names differ in nothing else."""
SYNONYMS = {
    "prior": ["priori"],
    "posterior": ["post", "posteriori", "prior likelihood", "likelihood prior", "updated prior"],
    "likelihood": ["lik", "lh", "lkhd"],
}
HINTS = {
    "prior": ["prior", "before", "pre", "initial", "old", "without data"],
    "posterior": ["posterior", "after", "updated", "new", "with data", "prior likelihood", "likelihood prior"],
    "likelihood": ["likelihood", "l", "like", "data only", "data alone"],
}
"""Words, and what notation stands for, that count only in a label which names nothing outright."""
KINDRED = [
    {"data", "observed", "observations", "measured", "measurements", "actual"},
    {"fit", "fitted", "regression", "ols", "squares", "predicted", "prediction", "model", "trend"},
    {"draws", "samples", "simulated", "simulation", "simulations", "histogram", "empirical", "carlo"},
    {"exact", "true", "theory", "theoretical", "analytic", "analytical"},
    {"male", "males", "men"},
    {"female", "females", "women"},
]
"""Words that stand for each other in a legend. They can earn a label its pass, but never fail it."""
MISSPELT = 0.8
"""How alike a long word and its misspelling are."""


@dataclass(frozen=True)
class Meaning:
    """What a label is understood to mean."""

    name: str | None = None
    """What the label most likely stands for."""
    mentioned: frozenset[str] = frozenset()
    """Every name that it speaks of."""
    plain: bool = False
    """It has no word that could make it mean something else."""
    guessed: bool = False
    """It holds only one word of a longer name, or a kindred word."""


@dataclass(frozen=True)
class _Mention:
    """A run of a label's words that stands for a name."""

    name: str
    start: int
    stop: int

    def is_part_of(self, other: "_Mention") -> bool:
        is_within = other.start <= self.start and self.stop <= other.stop
        return is_within and (self.start, self.stop) != (other.start, other.stop)


class Vocabulary:
    """The phrases for each name: its own words, the author's, and the usual ones of Bayesian statistics."""

    def __init__(self, phrases: Mapping[str, Sequence[str]]) -> None:
        self._names: Phrases = []
        self._hints: Phrases = []
        self._parts: Phrases = []
        self._kindred: Phrases = []
        self._numbers: Phrases = []
        self._in_full = _unshared([(name, words_in(spelled_out(name))) for name in phrases])
        for name, own in _telling_words(list(phrases)).items():
            given = [spelled_out(phrase) for phrase in phrases[name]]
            known = " ".join(own)
            worded = [phrase for phrase in given if len(numbers_in_label(phrase)) < 2] + SYNONYMS.get(known, [])
            self._names += [(name, words) for words in (own, *map(words_in, worded))]
            self._hints += [(name, words_in(phrase)) for phrase in HINTS.get(known, [])]
            self._parts += [(name, (word,)) for word in own]
            self._kindred += [(name, (word,)) for group in KINDRED if not group.isdisjoint(own) for word in group]
            self._numbers += [(name, numbers) for numbers in map(numbers_in_label, given) if len(numbers) > 1]
        self._names, self._parts = _unshared(self._names), _unshared(self._parts)
        self._numbers, self._kindred = _unshared(self._numbers), _unshared(self._kindred)

    def meaning(self, label: str) -> Meaning:
        """Read a label by the surest sign that it has: a whole name, then a phrase, a short form, numbers or a hint."""
        text = spelled_out(label)
        main, whole = words_in(main_part(text)), words_in(text)
        for name, words in self._in_full:
            if words == whole:
                return Meaning(name, frozenset({name}), plain=True)
        named, hinted, by_numbers = self._named(whole), self._hinted(whole), self._by_numbers(text)
        abbreviated = list(_mentions(self._names, whole, _abbreviates))
        everything = [*named, *abbreviated, *hinted]
        mentioned = frozenset(each.name for each in everything)
        understood = {place for each in everything for place in range(each.start, each.stop)}
        plain = all(place in understood or word in GENERAL for place, word in enumerate(whole))
        # In "flat-prior posterior" the last word says what it is; in an aside, the first does.
        for found in (self._named(main), list(_mentions(self._names, main, _abbreviates)), self._hinted(main)):
            if found:
                return Meaning(_longest(found)[-1].name, mentioned, plain)
        mentioned |= {each.name for each in by_numbers}
        for found in (named, abbreviated, by_numbers, hinted):
            if found:
                return Meaning(_longest(found)[0].name, mentioned, plain)
        guesses = {each.name for each in _mentions(self._parts, whole, _abbreviates)}
        guesses = guesses or {each.name for each in _mentions(self._kindred, whole, _spells)}
        return Meaning(guesses.pop(), guessed=True) if len(guesses) == 1 else Meaning()

    def _named(self, words: Words) -> list[_Mention]:
        return list(_mentions(self._names, words, _spells))

    def _hinted(self, words: Words) -> list[_Mention]:
        return list(_mentions(self._hints, tuple(map(in_words, words)), _spells))

    def _by_numbers(self, text: str) -> list[_Mention]:
        # A rate may be given as a scale: Gamma(19, scale=1/134).
        readings = {numbers_in_label(text), numbers_in_label(text.replace("1/", ""))}
        return [each for numbers in sorted(readings) for each in _mentions(self._numbers, numbers, _spells)]


def _telling_words(names: list[str]) -> dict[str, Words]:
    """The words that tell each name from the others."""
    words = {name: words_in(spelled_out(name)) for name in names}
    short = {name: tuple(word for word in own if word not in GENERAL) for name, own in words.items()}
    if all(short.values()) and len(set(short.values())) == len(names):
        words = short
    shared = {word for word in words[names[0]] if all(word in own for own in words.values())}
    rest = {name: tuple(word for word in own if word not in shared) for name, own in words.items()}
    return rest if all(rest.values()) else words


def _unshared(phrases: Phrases) -> Phrases:
    """The phrases, without those that stand for two names."""
    return [(name, words) for name, words in phrases if words and all(n == name for n, w in phrases if w == words)]


def _mentions(phrases: Phrases, words: Words, stands_for: Callable[[str, str], bool]) -> Iterator[_Mention]:
    """Each place where the words hold one of the phrases. `stands_for` compares a written word with a phrase's."""
    for name, phrase in phrases:
        for start, word in enumerate(words):
            run = words[start : start + len(phrase)]
            if len(run) == len(phrase) and all(map(stands_for, run, phrase)):
                yield _Mention(name, start, start + len(phrase))
            elif len(phrase) == 2 and _runs_together(word, *phrase):
                yield _Mention(name, start, start + 1)


def _longest(mentions: list[_Mention]) -> list[_Mention]:
    """The mentions in order, without those that are part of a longer one."""
    kept = [each for each in mentions if not any(each.is_part_of(other) for other in mentions)]
    return sorted(kept, key=lambda each: each.start)


def _spells(written: str, word: str) -> bool:
    """Whether a word is written as it is or in the plural, or a number is written rounded."""
    return written in (word, f"{word}s") or same_number(written, word)


def _abbreviates(written: str, word: str) -> bool:
    """Whether a word is written in full, cut short, inflected or misspelt."""
    if is_number(written) or not word.isalpha() or min(len(written), len(word)) < 3:
        return _spells(written, word)
    if word.startswith(written) or (len(word) > 3 and written.startswith(word)) or _spells(written, word):
        return True
    return len(word) > 4 and written[0] == word[0] and SequenceMatcher(None, written, word).ratio() >= MISSPELT


def _runs_together(written: str, first: str, second: str) -> bool:
    """Whether a word is the starts of two others, as "maxent" is of "maximum entropy"."""
    cuts = range(3, len(written) - 2)
    return any(first.startswith(written[:cut]) and second.startswith(written[cut:]) for cut in cuts)
