"""The report's section on work that has much in common. No other page, file or command shows any of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from markupsafe import Markup

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.notebooks.own_work import Kind, own_names
from psetkit.records.book import ClassGrades
from psetkit.records.leads import Evidence, Pair, Work
from psetkit.records.ledger import Student
from psetkit.web.reports.lead_sides import marked_sides
from psetkit.web.reports.templating import render
from psetkit.workflows.leads import ClassLeads, class_leads

MOST_SHOWN = 200
"""How many pairs are shown side by side. Any more are only named, so that the page still opens."""
_NOT_TEXT = (Kind.WRONG_VALUE, Kind.FORM)


@dataclass(frozen=True)
class SharedAnswer:
    """A question in which a pair's answers are alike, with both answers as `marked_sides` gives them."""

    title: str
    evidence: list[Evidence]
    sides: list[list[tuple[Markup, bool]]]


def find_and_render(course: Course, grades: ClassGrades, earlier: Sequence[str | Path]) -> tuple[Markup, Sequence[str]]:
    """The section, and what it could not compare. No failure here costs the rest of the report, with its key alerts."""
    try:
        found = class_leads(course, grades, earlier)
        return leads_section(found, grades.circumstances.students), found.not_compared
    except Exception as error:
        cause = str(error) if isinstance(error, PsetkitError) else f"psetkit failed with {error!r}."
        not_compared = [f"No work was compared. {cause}"]
        return Markup(render("leads.html", leads=None, not_compared=not_compared)), not_compared


def leads_section(found: ClassLeads, students: Mapping[str, Student]) -> Markup:
    """The section's HTML, from the leads that were found."""

    def name(work: Work) -> str:
        if work.archive:
            return f"{' + '.join(work.students)} in {work.archive}"
        named = ((each, students[each].name if each in students else "") for each in work.students)
        return " + ".join(f"{full} ({each})" if full else each for each, full in named)

    leads = found.leads
    # Every lead's strongest pair comes before any lead's second.
    in_turn = (pair for rank in zip_longest(*(lead.pairs for lead in leads.ranked)) for pair in rank if pair)
    shown = {(pair.one, pair.other): list(_shared_answers(pair, found)) for pair in islice(in_turn, MOST_SHOWN)}
    archives = sorted({work.archive for work in leads.compared} - {""})
    values = {"shown": shown, "name": name, "archives": archives, "Kind": Kind}
    values["with_foreign_forms"] = [work for work in leads.compared if work.foreign_forms]
    return Markup(render("leads.html", leads=leads, not_compared=found.not_compared, **values))


def _shared_answers(pair: Pair, found: ClassLeads) -> Iterator[SharedAnswer]:
    works = (pair.one, pair.other)
    names = [own_names(work.passages, found.supplied.names) for work in works]
    for place in dict.fromkeys([*found.titles, *pair.one.answers]):
        if evidence := [each for each in pair.evidence if each.place == place and each.kind not in _NOT_TEXT]:
            sides = marked_sides([(work.answers[place], own) for work, own in zip(works, names, strict=True)])
            yield SharedAnswer(found.titles.get(place, place), evidence, sides)
