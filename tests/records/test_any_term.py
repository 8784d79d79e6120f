"""Whatever staff do, in whatever order, every grade that goes out is sound."""

import csv
import random
import re

import pytest
from bs4 import BeautifulSoup
from building import write
from records.conftest import RUBRIC, SETTINGS, STUDENTS

from psetkit import web, workflows
from psetkit.errors import PsetkitError
from psetkit.records.gradebook import Gradebook
from psetkit.sandbox.start import course_runner
from psetkit.workflows.class_grading.batch import grade_class

STEPS = 70
EXTRA_CREDIT = 2


class Staff:
    """Simulated staff, who act at random and keep their own note of what they have given out and decided."""

    def __init__(self, term, runner, rng):
        self.term, self.runner, self.rng = term, runner, rng
        self.given = {}
        self.may_fall = set()
        self.needs_library = set()
        self.attempts = {}
        self.compared = 0

    def student(self):
        return self.rng.choice(STUDENTS)

    def collect(self):
        rng, student = self.rng, self.student()
        x = rng.choice(["1.5", "1.5", "0.5", "7", "__import__('absent').x"])
        document = self.term.work(x=x, y=rng.choice([2.5, 0]), **rng.choice([{}, {"why": "One."}, {"why": "Another."}]))
        attempt = self.term.hand_in(student, document, days_late=rng.choice([-2, -2, 0, 1, 6]) + rng.random())
        self.attempts[attempt.id] = x
        if rng.random() < 0.2:
            workflows.collect(self.term.course, "ps", assign={attempt.id: [student, self.student()]})

    def choose(self):
        workflows.collect(self.term.course, "ps", choose=[self.rng.choice(sorted(self.attempts))])

    def grade(self):
        with Gradebook(course := self.term.course) as gradebook:
            grade_class(gradebook, "ps", course.students_who_submitted("ps"), self.runner, lambda done, total: None)

    def mark(self):
        grades = workflows.status(self.term.course, "ps")
        for grade in grades:
            if grade.scores and (grade.scores[2].needs_mark or self.rng.random() < 0.2):
                self.term.mark(grade.student.id, self.rng.sample(range(3), self.rng.randrange(4)))
                self.may_fall.update(grades.ledger.team(grade.student.id))

    def correct(self):
        rubric = self.rng.choice([RUBRIC, RUBRIC.replace("(4)", "(1)").replace("(2) S", "(5) S")])
        points = self.rng.choice([(10, 5), (10, 5), (5, 10), (6, 5)])
        self.term.correct(points=points, key=self.rng.choice([1.5, 0.5]), rubric=rubric)

    def change_policy(self):
        write(self.term.root / "course_config.py", SETTINGS.replace(": 10", f": {self.rng.choice([5, 10, 30])}"))

    def remedy(self):
        question, action = (
            self.rng.choice(["first", "second", "why"]),
            self.rng.choice(["accept", "full marks", "drop", "undo", "undo"]),
        )
        try:
            workflows.remedy(self.term.course, "ps", question, action, student=self.student())
        except PsetkitError as error:
            assert re.search("no remedy to undo|no wrong value|no graded submission", str(error))
        else:
            self.may_fall.update(STUDENTS if action == "drop" else ())

    def extend(self):
        student, how = (
            self.student(),
            self.rng.choice([{"days": 2, "shorten": True}, {"days": 9}, {"waive": True}, {"clear": True}]),
        )
        workflows.extend(self.term.course, "ps", student, **how)
        self.may_fall.update([student] if how.keys() & {"shorten", "clear"} else [])

    def settle(self):
        if groups := workflows.status(self.term.course, "ps").doubt_groups():
            group = workflows.settle(self.term.course, "ps", self.rng.choice(groups).name)
            self.may_fall.update(group.students if group.kind.is_fall else ())
            self.needs_library.update(self.chosen(each) for each in group.students if group.kind == "missing-library")

    def chosen(self, student):
        return workflows.status(self.term.course, "ps").circumstances.attempts.chosen(student).id

    def export(self):
        term, course = self.term, self.term.course
        scores, grades = term.export(partial=True), term.grades()
        assert scores == {student: grade.score for student, grade in grades.items()}
        final = {student: score for student, score in scores.items() if score is not None}
        possible = grades["sone"].possible
        self.require_agreement(course, final, grades, possible)
        for student, score in final.items():
            grade = grades[student]
            assert 0 <= score <= possible + EXTRA_CREDIT
            assert all(doubt.kind.is_fall and score > grade.earned for doubt in grade.doubts)
            if grade.handed_in and "absent" in self.attempts[attempt := self.chosen(student)]:
                assert attempt in self.needs_library or grade.scores[0].remedy or grade.lateness.days > 3
            if student in self.given and student not in self.may_fall:
                self.compared += 1
                before, out_of = self.given[student]
                assert score > before - 1e-5 and score * out_of > before * possible - 1e-4, student
            self.given[student] = score, possible
            self.may_fall.discard(student)

    def require_agreement(self, course, final, grades, possible):
        for kind, column in (("canvas", 2), ("brightspace", 0), ("blackboard", 0)):
            with workflows.export(course, "ps", kind, partial=True).path.open() as file:
                rows = [row[:-1] if kind == "brightspace" else row for row in csv.reader(file)]
            found = {row[column]: float(row[-1]) for row in rows if row[column] in STUDENTS and row[-1]}
            assert found == pytest.approx(final, abs=0.0051), kind
        if possible:
            totals = {each.student.id: each.percent for each in workflows.export_term(course, partial=True).totals}
            percent = {student: 100 * score / possible for student, score in final.items()}
            assert {student: each for student, each in totals.items() if each is not None} == pytest.approx(
                percent, abs=1e-3
            )
        if handed_in := {student: score for student, score in final.items() if grades[student].handed_in}:
            web.write_feedback(course, "ps", partial=True)
            pages = {
                path.parts[-3]: BeautifulSoup(path.read_bytes(), "html.parser")
                for path in course.root.glob("feedback/*/ps/ps.html")
            }
            shown = {student: float(page.select_one("#total strong").text) for student, page in pages.items()}
            assert shown == pytest.approx(handed_in, abs=0.0051)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_any_run_of_a_homework_gives_out_sound_grades(term, seed):
    rng = random.Random(seed)
    with course_runner(term.course, ["ps"]) as runner:
        staff = Staff(term, runner, rng)
        actions = {
            staff.collect: 4,
            staff.choose: 1,
            staff.grade: 5,
            staff.mark: 2,
            staff.correct: 2,
            staff.change_policy: 1,
            staff.remedy: 2,
            staff.extend: 1,
            staff.settle: 1,
            staff.export: 5,
        }
        for action in (
            staff.collect,
            staff.collect,
            staff.grade,
            *rng.choices(list(actions), actions.values(), k=STEPS),
        ):
            action()
    assert staff.compared
