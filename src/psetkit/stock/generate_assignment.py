"""The steps that only stock `nbgrader generate_assignment` needs, since `psetkit release` does their work itself."""

from nbformat import NotebookNode
from nbgrader.preprocessors import NbGraderPreprocessor

from psetkit.course.data import support_files
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.grading.solution_files import SolutionFinder
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.parameters.declarations import Declarations
from psetkit.notebooks.parameters.draws import Draw, record_draw, recorded_draw, wanted_label
from psetkit.notebooks.parameters.filling import fill_in
from psetkit.notebooks.preprocessors import Resources, course_of
from psetkit.notebooks.regions import Markers
from psetkit.notebooks.releases import keep_new_snapshots
from psetkit.sandbox.start import Confinement, course_runner
from psetkit.workflows.authoring.proving_draws import prove


class FillParameters(NbGraderPreprocessor):  # type: ignore[misc]
    """Fill in a master's parameters, and record their values: nothing else would tell which numbers a student had."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        course, name = course_of(self.config, resources), resources["nbgrader"]["assignment"]
        if Declarations(course, name).sources:
            assignment = load_assignment(course, name, guarded=True, draw=_wanted_draw(course, name))
            assert assignment.numbers
            keep_new_snapshots(course, [assignment])
            record_draw(course, name, assignment.numbers.draw)
            if course.settings.of(name).forms != 1:
                self.log.warning(
                    "%s has forms, but nbgrader makes and hands out only form 1, to everyone. "
                    "For the others, use `psetkit release` and `psetkit publish`.",
                    name,
                )
            fill_in(nb, resources, assignment.numbers, Markers.of(self.config))
        return nb, resources


def _wanted_draw(course: Course, name: str) -> Draw:
    """A term's numbers are verified before their first release, whichever command makes it."""
    if not (label := wanted_label(course, name)):
        return Draw()
    if recorded := recorded_draw(course, name, label):
        return recorded
    with course_runner(course, [name], confinement=Confinement.IF_POSSIBLE) as runner:
        assignment, findings = prove(course, name, runner, draws=0)
    if findings.problems or not assignment.numbers:
        raise PsetkitError(
            "\n".join([f"No numbers can be drawn for {name} until these are fixed.", *findings.problems])
        )
    return assignment.numbers.draw


class WithholdSolutions(NbGraderPreprocessor):  # type: ignore[misc]
    """Keep solutions out of the release's other files. nbgrader has copied them before any step, so take them back."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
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
