"""The step that keeps solutions out of the files that stock `nbgrader generate_assignment` copies to a release."""

from typing import Any

from nbgrader.preprocessors import NbGraderPreprocessor

from psetkit.course.data import support_files
from psetkit.errors import PsetkitError
from psetkit.grading.solution_files import SolutionFinder
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.preprocessors import course_of


class WithholdSolutions(NbGraderPreprocessor):  # type: ignore[misc]
    """nbgrader has copied the files by the time that its first step runs, so this one takes them back."""

    def preprocess(self, nb: Any, resources: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        course, name = course_of(self.config, resources), resources["nbgrader"]["assignment"]
        source, release = course.folder("source", name), course.folder("release", name)
        copied = {path for path in course.files_in(source, follow_links=True) if not path.endswith(".ipynb")}
        for path in copied - support_files(course, name).keys():  # Paired copies, and such as hw1.ipynb.bak.
            (release / path).unlink(missing_ok=True)
        try:
            assignment = load_assignment(course, name)
        except PsetkitError as error:
            # It may be in another language. If it is faulty, the next steps will say so.
            self.log.warning("The files beside the master were not scanned for solutions: %s", error)
            return nb, resources
        finder = SolutionFinder(course, assignment, references=())
        if problems := finder.problems():
            for path in finder.suspects(assignment.files):
                (release / path).unlink(missing_ok=True)
            raise PsetkitError("\n".join(problems))
        return nb, resources
