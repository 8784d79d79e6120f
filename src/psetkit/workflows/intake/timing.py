"""Give the times in a list to attempts."""

from dataclasses import dataclass, field
from datetime import datetime

from psetkit.lms.people import Person
from psetkit.records.attempts import Attempt, Attempts, latest
from psetkit.records.people import People


@dataclass
class Timed:
    """What became of a list of times."""

    taken: int = 0
    unused: list[Person] = field(default_factory=list)
    resubmitted: list[Attempt] = field(default_factory=list)
    """Attempts that keep their times, although Moodle's worksheet has later ones."""
    outdated: list[Attempt] = field(default_factory=list)
    """Attempts that are marked late, for which the list still has the time of an earlier one that was not."""


def give_times(
    history: Attempts, people: People, times: list[tuple[Person, datetime]], due: datetime | None, *, from_moodle: bool
) -> Timed:
    """Give each time to that student's latest hand-in, or to their team's if they made none."""
    done, attempts = Timed(), history.by_student()
    own: dict[int, datetime] = {}
    teammates: dict[int, datetime] = {}
    for person, moment in sorted(times, key=lambda pair: pair[1]):
        students = people.in_list(person)
        if len(students) != 1 or (student := min(students)) not in attempts:
            done.unused.append(person)
        elif sent := [each for each in attempts[student] if student in each.students or each.group_name]:
            own[latest(sent).id] = moment
        else:
            teammates[latest(attempts[student]).id] = moment
    for number, moment in (teammates | own).items():
        attempt = history.attempts[number]
        punctual = [
            each
            for each in attempts[history.owners(attempt)[0]]
            if attempt.marked_late and not each.marked_late and each.listed_at == moment
        ]
        if from_moodle and attempt.listed_at and attempt.listed_at < moment:
            done.resubmitted.append(attempt)
        elif punctual and not (due and moment > due):
            done.outdated.append(attempt)
        else:
            for earlier in punctual:  # The list was newer than the download that they came in.
                earlier.listed_at = None
            attempt.listed_at = moment
            done.taken += 1
    return done
