"""Make a sentence of a part's label and what is said about it."""

import re

_PHRASE = re.compile(r"(?:a|[a-z]{2,})(?:-[a-z]+)*(?:'s)? ")
_AFTER_THE_SUBJECT = re.compile(r"[,:]| \(| (?:of|in|on|at|by|to|for|from|with|under|over|among|after|per|that|which) ")
_PLURAL = re.compile(r"(?:^| )(?!series$|species$)[A-Za-z][a-z-]*[a-hj-rtv-z]s$")
_CLAUSE = re.compile(r"(?:how|what|whether|which|where|when|why) ", re.IGNORECASE)


def sentence(label: str, rest: str) -> str:
    """A sentence about a part. `rest` starts with a verb in the singular: "is too long"."""
    return f"{_subject(label)} {rest}."


def _subject(label: str) -> str:
    """A label as the singular subject of a sentence."""
    if _may_be_plural(label):
        # This reads well whether or not it is, so "the bias" comes to no harm.
        return f"Your answer for {re.sub(r'^(The|Your) ', lambda word: word[0].lower(), label)}"
    # A label of several words gets a capital, which a name or a symbol must not.
    return label[0].upper() + label[1:] if _PHRASE.match(label) else label


def _may_be_plural(label: str) -> bool:
    """Whether the main noun ends as plurals do: "the totals of a catalog", but not "the array of counts"."""
    main_words = _AFTER_THE_SUBJECT.split(label, maxsplit=1)[0]
    return bool(_PLURAL.search(main_words)) and not _CLAUSE.match(label)
