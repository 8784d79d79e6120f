import random
from collections import Counter
from dataclasses import replace

import pytest

from psetkit.records.ledger import Student
from psetkit.records.shares import Shares


@pytest.mark.parametrize("seed", range(20))
def test_dealing_is_even_leaves_nobody_out_and_moves_as_few_as_it_can(seed):
    generator, shares = random.Random(seed), Shares()
    everyone = [Student(f"student-{number}") for number in range(60)]
    for _ in range(5):
        markers = generator.sample("ABCDEF", generator.randint(1, 5))
        present = generator.sample(everyone, generator.randint(0, 50))
        before = Counter(shares.by_student.get(student.id) for student in present)
        old, shares = shares, replace(shares, markers=markers).dealt(present)
        sizes = Counter(shares.marker_of("q", student) for student in present)
        assert max(sizes[each] for each in markers) - min(sizes[each] for each in markers) <= 1
        kept = sum(old.by_student.get(student) == marker for student, marker in shares.by_student.items())
        assert kept == sum(min(before[each], sizes[each]) for each in markers)
        assert all(shares.marker_of("q", student) in markers for student in everyone)


def test_a_question_comes_before_a_section_and_a_section_before_the_deal():
    students = [Student(f"student-{number}", sections=(f"Lab {number % 3}",)) for number in range(30)]
    shares = Shares(["A", "B", "C"], {"first": "C"}, {"lab 0": "A"}).dealt(students)
    late = Student("late", sections=("Lab 0",))
    assert {shares.marker_of("first", student) for student in [*students, late]} == {"C"}
    assert {shares.marker_of("second", student) for student in [*students[::3], late]} == {"A"}
    assert len(shares.by_student) == 20
    assert Shares().dealt(students).marker_of("first", late) is None
