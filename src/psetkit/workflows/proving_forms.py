"""Find and prove the further forms of an assignment whose first form has been verified."""

from psetkit.course import settings
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.notebooks.masters import Assignment
from psetkit.notebooks.parameters.declarations import Declarations
from psetkit.notebooks.parameters.draws import form_label, recorded_draw
from psetkit.records.class_forms import wanted_count
from psetkit.sandbox.runner import Runner
from psetkit.workflows.draw_trials import try_draw
from psetkit.workflows.proving_draws import load_drawn, wrong_for
from psetkit.workflows.verifying import Findings

MOST_CANDIDATES = 200


def further_forms(course: Course, first: Assignment, runner: Runner, findings: Findings) -> list[Assignment]:
    """Forms 2 and up."""
    name, forms = first.name, [first]
    if course.settings.of(name).forms == 1:
        return []
    if not first.numbers:
        raise PsetkitError(
            f'ASSIGNMENTS["{name}"] has "forms" in {settings.FILE_NAME}, but no master of it declares parameters, so '
            'they would all be the same. Declare some (see docs/parameters.md), or take "forms" out.'
        )
    declarations = Declarations(course, name)
    for number in range(2, wanted_count(course, name) + 1):
        label = form_label(first.numbers.draw.label, number)
        recorded = recorded_draw(course, name, label)
        for candidate in range(MOST_CANDIDATES):
            draw = recorded or declarations.new_draw(label, candidate, number)
            taken = [(each.numbers.draw.values, each.numbers.draw.files) for each in forms if each.numbers]
            if not recorded and (draw.values, draw.files) in taken:
                continue
            form = load_drawn(course, name, draw)
            trial = try_draw(form, first, runner)
            if trial.faults:
                raise PsetkitError("\n".join(wrong_for(draw, trial.faults)))
            if recorded or not trial.coincidences:
                forms.append(form)
                break
        else:
            raise PsetkitError(f"Its ranges give only {len(forms)} forms. Widen them, or ask for fewer.")
    return forms[1:]
