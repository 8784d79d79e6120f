"""Choose whose values to look at where most of a class fails a plain test. `plain_answers` then looks."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256

MOST_COMPARED = 24
"""How many of the students who fail one test are looked at."""
FEWEST_FAILURES = 3


@dataclass(frozen=True)
class PlainOutcomes:
    """The paths of the plain tests that one student has answered."""

    passed: frozenset[str]
    failed: frozenset[str]


def to_compare(outcomes: Mapping[str, PlainOutcomes]) -> dict[str, set[str]]:
    """By student, the paths of the tests at which to look again. A large class is sampled, always alike."""
    passes = Counter(path for own in outcomes.values() for path in own.passed)
    failures = defaultdict(list)
    for student in sorted(outcomes, key=lambda each: sha256(each.encode()).digest()):
        for path in outcomes[student].failed:
            failures[path].append(student)
    paths = defaultdict(set)
    for path, students in failures.items():
        if len(students) > passes[path] and len(students) >= FEWEST_FAILURES:
            for student in students[:MOST_COMPARED]:
                paths[student].add(path)
    return dict(paths)
