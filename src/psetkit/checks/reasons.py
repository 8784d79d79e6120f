"""The only words in which students are told what came back from a sandbox.

Their code sees hidden inputs, and can put them in any name, shape or message, or forge the evidence outright. So
nothing that comes back is ever quoted: it only selects one of the phrases here.
"""

ERRORS = frozenset(
    {
        "AssertionError",
        "AttributeError",
        "FileNotFoundError",
        "ImportError",
        "IndentationError",
        "IndexError",
        "KeyError",
        "LinAlgError",
        "ModuleNotFoundError",
        "NameError",
        "NotImplementedError",
        "OSError",
        "OverflowError",
        "PermissionError",
        "RecursionError",
        "RuntimeError",
        "SyntaxError",
        "TypeError",
        "UnboundLocalError",
        "ValueError",
        "ZeroDivisionError",
    }
)

_LIMITS = {
    "time limit": "ran past the time limit",
    "memory limit": "went over the memory limit",
    "disk limit": "went over the disk limit",
    "processes": "went over the limit of processes and threads",
}

FAULTS_OF_FORM = frozenset(
    {
        # Of any value, and of a sample.
        "is nested too deeply",
        "has far more values than the question asks for",
        "has rows of different lengths",
        "has the wrong number of draws, or is not a flat array",
        "has the wrong number of rows or columns",
        "holds an object that is not ordinary data",
        "is NaN",
        "contains NaN",
        *(
            f"{verb} {kind}, not a number"
            for verb in ("is", "contains")
            for kind in (
                *("None", "text", "a complex number", "a function", "a distribution", "some other object"),
                *("a set", "a date", "a duration", "a huge integer"),
            )
        ),
        # Of a function.
        "should be a function",
        "changes its arguments, which it must not",
        "prints far too much",
        # Of a formula.
        "should be a formula in quotes",
        "is too long",
        "is empty",
        "has a word that can be read in two ways: put * between symbols",
        "uses a name that is not one of its symbols",
        "contains a sign that cannot be part of a formula",
        "has an unclosed bracket",
        "closes a bracket that it never opened",
        "has nothing between two numbers",
        "holds a number that is too large",
        "is not a complete formula: look for a stray or missing sign or bracket",
        "has a stray or missing comma",
    }
)
"""Every reason that a probe's reader can give."""


def error_name(name: str) -> str:
    """The name of an error's class if it is a well-known one, or else "an error"."""
    return name if name in ERRORS else "an error"


def limit_met(description: str) -> str:
    """Which limit the sandbox's description speaks of, as the rest of a sentence."""
    return next((phrase for word, phrase in _LIMITS.items() if word in description), "crashed or ended Python")


def fault_of_form(reason: str) -> str:
    """A reader's reason if it is one of ours, or else a phrase that says nothing."""
    return reason if reason in FAULTS_OF_FORM else "could not be read"
