"""Read and validate course_config.py."""

import ast
import re
import traceback
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self, get_args, get_origin
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from psetkit.errors import PsetkitError, did_you_mean

FILE_NAME = "course_config.py"
MOST_SLIP_DAYS = 100
MOST_FORMS = 5000
END_OF_DAY = time(23, 59, 59)
LIKE_A_SETTING = 0.8
"""How alike a lower-case name and an absent setting must be, for the name to count as a slip of the pen."""
EACH: Final = "each"
"""In place of a number of forms: one for each student or team."""


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone; write one like 'America/Chicago'") from None
    return name


def _repository(name: str) -> str:
    if not (match := re.fullmatch(r"(?:https://github\.com/)?([\w-]+/[\w.-]+?)(?:\.git)?/?", name, re.ASCII)):
        raise ValueError(f"{name!r} is not a GitHub repository; write one like 'owner/name'")
    return match[1]


def _library(entry: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*(==\d[\w.!]*)?", entry, re.ASCII):
        raise ValueError(f"{entry!r} is not a library; write one like 'torch' or 'emcee==3.1.6'")
    return entry


def _form_count(value: object) -> object:
    if value != EACH and not (type(value) is int and 1 <= value <= MOST_FORMS):
        raise ValueError(f'write a number from 1 to {MOST_FORMS}, or "{EACH}" for one form for each student or team')
    return value


def _date_or_time(value: object, bare_day: time) -> object:
    """Read a time from text, and give a date alone the time of day `bare_day`."""
    if isinstance(value, str):
        text = value.strip()
        try:
            value = date.fromisoformat(text) if len(text) <= len("2027-02-19") else datetime.fromisoformat(text)
        except ValueError:
            raise ValueError(f"{text!r} is not a date; write one like '2027-02-19 23:59'") from None
    return datetime.combine(value, bare_day) if type(value) is date else value


def _opening(value: object) -> object:
    return _date_or_time(value, time.min)


def _due_date(value: object) -> object:
    moment = _date_or_time(value, END_OF_DAY)
    return as_deadline(moment, value) if isinstance(moment, datetime) else moment


def as_deadline(moment: datetime, typed: object = None) -> datetime:
    """Let a deadline such as 23:59 last to the end of its hour, as Canvas does, unless it was `typed` with seconds."""
    has_seconds = moment.second or (isinstance(typed, str) and re.search(r":\d\d:\d\d", typed))
    is_in_last_minute = moment.minute == END_OF_DAY.minute
    return moment.replace(second=END_OF_DAY.second) if is_in_last_minute and not has_seconds else moment


Sha256 = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$"), AfterValidator(str.lower)]
FileName = Annotated[str, Field(pattern=r"^[^/\\.][^/\\]*$")]
Opening = Annotated[datetime, BeforeValidator(_opening), Field(strict=True)]
DueDate = Annotated[datetime, BeforeValidator(_due_date), Field(strict=True)]
Percent = Annotated[float, Field(ge=0, le=100)]
DrawNumber = Annotated[int, Field(ge=0, strict=True)]
FormCount = Annotated[int | Literal["each"], BeforeValidator(_form_count)]
SlipDayCount = Annotated[int, Field(ge=0, le=MOST_SLIP_DAYS, strict=True)]


def section_key(name: str) -> str:
    """A section's name in a form that is equal for two spellings of it."""
    return " ".join(name.casefold().split())


class _SettingsGroup(BaseModel):
    """One dict of settings, in which an unknown name is an error. docs/settings.md describes each."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class CourseSettings(_SettingsGroup):
    """COURSE: what the course is called, its time zone and libraries, and where it publishes."""

    id: str = ""
    title: str = ""
    time_zone: Annotated[str, AfterValidator(_known_zone)] = "UTC"
    python: str | None = None
    libraries: tuple[Annotated[str, AfterValidator(_library)], ...] = ()
    data_url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    public_repository: Annotated[str, AfterValidator(_repository)] | None = None
    public_branch: Annotated[str, Field(min_length=1)] = "main"

    @model_validator(mode="after")
    def _one_environment(self) -> Self:
        if self.python and self.libraries:
            raise ValueError('psetkit adds no "libraries" to the environment that "python" names. Install them there')
        return self


class LatePolicy(_SettingsGroup):
    """What lateness costs on an assignment, and which attempt counts."""

    grace_minutes: NonNegativeFloat = 0
    percent_per_day: Percent = 0
    percent_per_hour: Percent = 0
    zero_after_days: NonNegativeFloat | None = None
    most_slip_days: SlipDayCount = MOST_SLIP_DAYS
    """How many a student may spend on one assignment."""
    attempt: Literal["latest", "best"] = "latest"

    @model_validator(mode="after")
    def _one_rate(self) -> Self:
        if self.percent_per_day and self.percent_per_hour:
            raise ValueError('give either "percent_per_day" or "percent_per_hour", not both')
        return self

    @property
    def has_penalty(self) -> bool:
        return bool(self.percent_per_day or self.percent_per_hour) or self.zero_after_days is not None


class CourseLatePolicy(LatePolicy):
    """LATE_POLICY: the policy of every assignment that sets no other, and the term's slip days."""

    slip_days: SlipDayCount = 0
    """How many each student has for the whole term."""


class Resubmission(_SettingsGroup):
    """A second round after the deadline, in which students regain a share of the points that they lost."""

    opens: Opening
    due: DueDate
    regain_percent: Annotated[float, Field(gt=0, le=100)]

    @model_validator(mode="after")
    def _is_a_percentage(self) -> Self:
        if self.regain_percent < 1:
            raise ValueError('"regain_percent" is out of 100: write 50 for half of the lost points')
        return self


class AssignmentSettings(_SettingsGroup):
    """One entry of ASSIGNMENTS."""

    points: NonNegativeFloat | None = None
    extra_credit: NonNegativeFloat = 0
    weight: NonNegativeFloat = 1
    release: Opening | None = None
    due: DueDate | None = None
    sections: dict[str, DueDate] = {}
    """The due dates of the sections that have their own."""
    late_policy: LatePolicy = LatePolicy()
    """Just what differs from the course's."""
    resubmission: Resubmission | None = None
    data: tuple[FileName, ...] = ()
    for_students: tuple[str, ...] = ()
    """Files that go out although they look like solutions."""
    numbers: DrawNumber | None = None
    """In place of the course's NUMBERS."""
    forms: FormCount = 1


class Limits(_SettingsGroup):
    """LIMITS: what a student's notebook may use while it is graded."""

    cell_seconds: PositiveFloat = 30
    memory_mb: PositiveInt = 2048
    disk_mb: PositiveInt = 256
    processes: Annotated[int, Field(ge=8)] = 64


class Term(_SettingsGroup):
    """TERM: how the assignments' grades add up to one for the term."""

    drop_lowest: NonNegativeInt = 0
    never_drop: tuple[str, ...] = ()
    bonus: dict[str, PositiveFloat] = {}
    """Assignments that are wholly extra credit, and the percentage points that full marks on each add."""
    highest_percent: Annotated[float, Field(ge=100)] | None = None


class Settings(_SettingsGroup):
    """All that course_config.py sets."""

    course: CourseSettings = Field(default=CourseSettings(), alias="COURSE")
    assignments: dict[str, AssignmentSettings] = Field(default={}, alias="ASSIGNMENTS")
    data: dict[FileName, Sha256] = Field(default={}, alias="DATA")
    limits: Limits = Field(default=Limits(), alias="LIMITS")
    late_policy: CourseLatePolicy = Field(default=CourseLatePolicy(), alias="LATE_POLICY")
    term: Term = Field(default=Term(), alias="TERM")
    numbers: DrawNumber = Field(default=0, alias="NUMBERS")
    """Which draw of the masters' parameters the term has. 0 is their own values."""

    @model_validator(mode="after")
    def _data_has_hashes(self) -> Self:
        for name, assignment in self.assignments.items():
            for file in assignment.data:
                if file not in self.data:
                    offer = did_you_mean(file, self.data)
                    raise ValueError(f'ASSIGNMENTS["{name}"]["data"] lists {file}, which has no hash in DATA.{offer}')
        return self

    @model_validator(mode="after")
    def _term_names_assignments(self) -> Self:
        for setting in ("never_drop", "bonus"):
            for name in getattr(self.term, setting):
                if name not in self.assignments:
                    offer = did_you_mean(name, self.assignments)
                    raise ValueError(f'TERM["{setting}"] lists {name}, which is not in ASSIGNMENTS.{offer}')
        weighted = [name for name, assignment in self.assignments.items() if "weight" in assignment.model_fields_set]
        unweighted = [name for name in self.assignments if name not in (*weighted, *self.term.bonus)]
        # Beside weights of 0.2 or 20, a forgotten one would silently count as 1.
        if unweighted and any(self.assignments[name].weight not in (0, 1) for name in weighted):
            raise ValueError(f'ASSIGNMENTS["{unweighted[0]}"] has no weight, but others do. Give it one.')
        return self

    @model_validator(mode="after")
    def _dates_fit_together(self) -> Self:
        for name, assignment in self.assignments.items():
            place, again = f'ASSIGNMENTS["{name}"]', assignment.resubmission
            if not assignment.due:
                if assignment.sections or again:
                    raise ValueError(f'{place} has "sections" or a "resubmission", so it needs a "due" date too.')
                continue
            keys = Counter(map(section_key, assignment.sections))
            if twice := [each for each in assignment.sections if keys[section_key(each)] > 1]:
                raise ValueError(f'{place}["sections"] has both {twice[0]!r} and {twice[-1]!r}. Keep one.')
            dates = self.due_dates(name)
            first_due = min(dates).replace(second=0)  # Resubmissions may open at the 23:59 at which work is due.
            if again and not (first_due <= self.zoned(again.opens) and max(dates) < self.zoned(again.due)):
                raise ValueError(f'{place}["resubmission"] must come after the assignment is due. Check its dates.')
            if again and self.zoned(again.due) <= self.zoned(again.opens):
                raise ValueError(f'{place}["resubmission"] is due before it opens. Check its dates.')
        return self

    @model_validator(mode="after")
    def _slip_days_buy_something(self) -> Self:
        policies = [self.late_policy, *map(self.late_policy_of, self.assignments)]
        if self.late_policy.slip_days and not any(each.has_penalty for each in policies):
            raise ValueError(
                'LATE_POLICY has "slip_days", but lateness costs nothing, so none would be spent. '
                'Add "percent_per_day", or "zero_after_days": 0.'
            )
        return self

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.course.time_zone)

    def of(self, assignment: str) -> AssignmentSettings:
        """An assignment's settings, or the defaults if it has no entry."""
        return self.assignments.get(assignment, AssignmentSettings())

    def numbers_of(self, assignment: str) -> int:
        """Which draw of its parameters an assignment has this term."""
        own = self.of(assignment).numbers
        return self.numbers if own is None else own

    def zoned(self, moment: datetime) -> datetime:
        """A time with its zone, which is the course's if it names none."""
        return moment if moment.tzinfo else moment.replace(tzinfo=self.zone)

    def local(self, moment: datetime) -> str:
        """A time as people in the course read it."""
        return f"{moment.astimezone(self.zone):%Y-%m-%d %H:%M %Z}"

    def days_after(self, moment: datetime, days: float) -> datetime:
        """A time so many days later by the course's clocks, so that the hour is kept when they change."""
        return (moment.astimezone(self.zone) + timedelta(days=days)).astimezone(UTC) if days else moment

    def late_policy_of(self, assignment: str) -> LatePolicy:
        """The course's late policy, with whatever the assignment sets otherwise."""
        own = self.of(assignment).late_policy.model_dump(exclude_unset=True)
        if "percent_per_day" in own or "percent_per_hour" in own:
            own = {"percent_per_day": 0, "percent_per_hour": 0} | own
        return LatePolicy(**self.late_policy.model_dump(exclude={"slip_days"}) | own)

    def compares_attempts(self, assignment: str) -> bool:
        """Whether a grade can depend on the points of more than one attempt."""
        return self.late_policy_of(assignment).attempt == "best" or bool(self.of(assignment).resubmission)

    def due_in_words(self, assignment: str) -> str:
        """The due date as students read it, with those of the sections that differ. Empty if there is none."""

        def words(moment: datetime) -> str:
            return f"{moment:%A} {moment.day} {moment:%B %Y, %H:%M %Z}"

        if not (due := self.due(assignment)):
            return ""
        others = [f"{name}: {words(own)}" for name, own in self.section_dates(assignment).items() if own != due]
        return f"{words(due)} ({'; '.join(others)})" if others else words(due)

    def section_dates(self, assignment: str) -> dict[str, datetime]:
        return {name: self.zoned(due) for name, due in self.of(assignment).sections.items()}

    def due_dates(self, assignment: str) -> list[datetime]:
        """The due date of the class, and then that of each section which has its own."""
        due = self.due(assignment)
        return [due, *self.section_dates(assignment).values()] if due else []

    def due(self, assignment: str) -> datetime | None:
        """When the class's work is due, if it ever is."""
        due = self.of(assignment).due
        return self.zoned(due) if due else None


def read_settings(path: Path, source: bytes | None = None) -> Settings:
    """Read and validate the settings in a file, or in `source` as if the file held that."""
    known = _setting_names(Settings)
    names = run_config_file(path, source)
    # Lower-case names are the author's own, unless one is close to a setting that is absent.
    absent = [name for name in known if name not in names]
    given = {
        name: value
        for name, value in names.items()
        if name.isupper()
        or (isinstance(value, dict) and get_close_matches(name.upper(), absent, cutoff=LIKE_A_SETTING))
    }
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        raise PsetkitError("\n".join(_explain(dict(problem)) for problem in error.errors())) from None


def run_config_file(path: Path, source: bytes | None = None) -> dict[str, object]:
    """Run a file of settings, and return the names that it sets. A key that one dict has twice is an error."""
    names: dict[str, object] = {"__file__": str(path)}
    try:
        tree = ast.parse(source or path.read_bytes(), str(path))
        exec(compile(tree, str(path), "exec"), names)
    except Exception as error:
        raise config_file_error(path, error) from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Dict):
            keys = Counter(key.value for key in node.keys if isinstance(key, ast.Constant))
            if repeated := [key for key, count in keys.items() if count > 1]:
                raise PsetkitError(f"{path.name}, line {node.lineno}: {repeated[0]!r} is set twice. Keep one.")
    return names


def config_file_error(path: Path, error: Exception) -> PsetkitError:
    """What to tell the user of an error that a file of settings raised, with its line in that file."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    if isinstance(error, SyntaxError):
        lines.append(error.lineno)
    return PsetkitError(f"{path.name}, line {lines[-1] if lines else '?'}: {type(error).__name__}: {error}")


def _explain(problem: dict[str, Any]) -> str:
    """One of pydantic's errors, in the terms of course_config.py."""
    place = problem["loc"]
    message = problem["msg"].removeprefix("Value error, ")
    if not place:
        return f"{FILE_NAME}: {message}"
    setting = place[0] + "".join(f'["{part}"]' for part in place[1:] if part != "[key]")
    if problem["type"] != "extra_forbidden":
        return f"{FILE_NAME}: {setting}: {message}."
    known = _setting_names(_group_that_holds(place))
    offer = did_you_mean(place[-1], known) or f" The settings here are {', '.join(known)}."
    return f"{FILE_NAME}: {setting} is not a setting.{offer}"


def _group_that_holds(place: tuple[str, ...]) -> type[_SettingsGroup]:
    """The group of settings that the last part of a place is in."""
    group: type[_SettingsGroup] = Settings
    parts = iter(place[:-1])
    for part in parts:
        annotation: Any = group.model_fields[part.lower()].annotation
        if get_origin(annotation) is dict:
            next(parts)  # The assignment's name.
        kinds = get_args(annotation) or (annotation,)
        group = next(each for each in kinds if isinstance(each, type) and issubclass(each, _SettingsGroup))
    return group


def _setting_names(group: type[_SettingsGroup]) -> list[str]:
    return [field.alias or name for name, field in group.model_fields.items()]
