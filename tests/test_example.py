"""The data-analysis homework that `psetkit init --blank` holds, and the table that opens docs/checks.md."""

import re

import pytest
from building import PROJECT, Scratch, scores

from psetkit import workflows
from psetkit.checks.verbs import Verbs
from psetkit.notebooks.masters import Role

OTHER_RIGHT_WAYS = {
    "means_code": "mean_minutes = rides.dropna().pivot_table('minutes', 'station').minutes.round(2).to_dict()",
    "summary_code": """
totals = {name: (group.km.sum(), len(group)) for name, group in rides.groupby("station", sort=False)}
summary = pd.DataFrame.from_dict(totals, orient="index", columns=["total_km", "trips"])""",
    "lookups_code": "import datetime\nbusiest_day = datetime.date(2026, 5, 4)\n"
    "faulty_stations = {'Park', 'Museum', 'Harbour'}",
    "speeds_code": """
def with_speed(table):
    table = table[table.minutes.notna()].reset_index(drop=True)
    table.insert(0, "kmh", table.km / (table.minutes / 60))
    return table""",
    "fares_code": """
def fare(minutes):
    if not minutes >= 0:
        raise ValueError(minutes)
    return 100 if minutes <= 30 else 100 - 15 * ((30 - minutes) // 1)""",
    "docks_code": """
class Dock:
    def __init__(self, capacity):
        self.room, self.bikes = range(capacity + 1), 0
    def move(self, change):
        allowed = self.bikes + change in self.room
        self.bikes += change * allowed
        return allowed
    def park(self):
        return self.move(1)
    def take(self):
        return self.move(-1)""",
    "receipts_code": """
def receipt(station, cents):
    print("From:", station, "\\nFare: $%d.%02d" % divmod(cents, 100))""",
    "median_code": """
def middle(values):  # Not np.median.
    return np.sort(values)[(len(values) - 1) // 2 : len(values) // 2 + 1].mean()""",
    "scatter_code": "import seaborn as sns\nsns.scatterplot(rides, x='km', y='minutes', hue='electric')",
    "boxes_code": "sns.boxplot(rides, x='km', y='station')",
    "round_trip_code": "average_speed = '1/(1/(2u) + 1/(2v))'",
    "prediction_code": """
class Lines:
    def predict(self, table):
        fits = {kind: np.polyfit(group.km, group.minutes, 1) for kind, group in rides.dropna().groupby("electric")}
        return [np.polyval(fits[kind], km) for km, kind in zip(table.km, table.electric)]
model = Lines()""",
}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The course, and what verifying the homework found."""
    root = tmp_path_factory.mktemp("example")
    workflows.new_course(root, blank=True)
    course = Scratch(root, assignment="rides")
    [verified] = workflows.release(course.course, "rides")
    return course, verified


def test_the_homework_is_sound_with_no_notes(released):
    _, verified = released
    assert (verified.assignment.points(Role.TEST), verified.assignment.points()) == (28, 30)
    assert (verified.findings.slips, verified.findings.notes) == (12, [])


def test_answers_unlike_the_masters_earn_every_automatic_point(released):
    course, _ = released
    course.submit("s", course.filled(**OTHER_RIGHT_WAYS, bias="Too low, since the long rides are left out."))
    grade = course.grade()["s"]
    assert scores(grade) == {score.question.name: score.question.points for score in grade.scores} | {"bias": None}
    assert not grade.doubts


def test_the_reference_opens_with_every_verb():
    opening = (PROJECT / "docs/checks.md").read_text().partition("\n## ")[0]
    assert set(re.findall(r"`check\.(\w+)\(", opening)) == {
        name for name in vars(Verbs) if name.islower() and name[0] != "_"
    }
