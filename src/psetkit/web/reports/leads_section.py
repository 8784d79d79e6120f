"""The report's section on work that has much in common. No other page, file or command shows any of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, zip_longest

from markupsafe import Markup

from psetkit.notebooks.own_work import Kind, own_names
from psetkit.records.leads import Evidence, Pair, Work
from psetkit.records.ledger import Student
from psetkit.web.reports.lead_sides import marked_sides
from psetkit.web.reports.templating import render
from psetkit.workflows.leads import ClassLeads

MOST_SHOWN = 200
"""How many pairs are shown side by side. Any more are only named, so that the page still opens."""


@dataclass(frozen=True)
class SharedAnswer:
    title: str
    evidence: list[Evidence]
    sides: list[list[tuple[Markup, bool]]]


def leads_section(found: ClassLeads, students: Mapping[str, Student]) -> Markup:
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
    return Markup(render("leads.html", leads=leads, shown=shown, name=name, archives=archives, Kind=Kind))


def _shared_answers(pair: Pair, found: ClassLeads) -> Iterator[SharedAnswer]:
    works = (pair.one, pair.other)
    names = [own_names(work.passages, found.supplied.names) for work in works]
    for place in dict.fromkeys([*found.titles, *pair.one.answers]):
        if evidence := [each for each in pair.evidence if each.place == place and each.kind is not Kind.WRONG_VALUE]:
            sides = marked_sides([(work.answers[place], own) for work, own in zip(works, names, strict=True)])
            yield SharedAnswer(found.titles.get(place, place), evidence, sides)
