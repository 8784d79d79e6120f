"""psetkit's own tables, which live inside nbgrader's gradebook.db. Times are in UTC."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    DateTime,
    Dialect,
    Float,
    Integer,
    Interval,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
)

FORMAT_VERSION = 2


class Moment(TypeDecorator[datetime]):
    """A time that has a zone in Python, and is stored as nbgrader does it: in UTC, without one."""

    impl, cache_ok = DateTime, True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def insert(connection: Connection, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    """Insert any number of rows. Given none, SQLAlchemy would insert an empty one."""
    if rows:
        connection.execute(table.insert(), rows)


metadata = MetaData()

format_version = Table("psetkit_format", metadata, Column("version", Integer, primary_key=True))

# Results. Where a table has `fields`, they are those of the record of the same name.

question = Table(
    "psetkit_question",
    metadata,
    Column("id", String(32), primary_key=True),  # Rows are never removed, so marks outlast a question's absence.
    Column("assignment", String(128), nullable=False),
    Column("notebook", String(128), nullable=False),
    Column("name", String(128), nullable=False),
    Column("points", Float, nullable=False),
    Column("automatic", Boolean, nullable=False),
    Column("cell_id", String(64), nullable=False),  # In the notebook: how a renamed question is recognised.
    Column("title", Text, nullable=False),
    Column("problem", Text, nullable=False),
    Column("position", Integer),  # Null while it is not in the master.
)

result = Table(
    "psetkit_result",
    metadata,
    Column("id", Integer, primary_key=True),  # A student's highest is the one that autograded/ shows.
    Column("assignment", String(128), nullable=False, index=True),
    Column("student_id", String(128), nullable=False),
    Column("digest", String(64), nullable=False),
    Column("fields", JSON, nullable=False),
)

answer = Table(
    "psetkit_answer",
    metadata,
    Column("result_id", Integer, primary_key=True),
    Column("question_id", String(32), primary_key=True),
    Column("fields", Text, nullable=False),
)

# Marks

rubric_item = Table(
    "psetkit_rubric_item",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("cell_id", String(32), nullable=False, index=True, key="question_id"),
    Column("text", Text, nullable=False),
    Column("points", Float, nullable=False),
    Column("extra", Boolean, nullable=False),
    Column("removed", Boolean, nullable=False),  # Its ticks are kept, and count for nothing.
    Column("position", Integer),  # In the master's rubric; null if it is not there.
    Column("seed", JSON),  # What the master last said of it.
    Column("missed", Text, nullable=False, server_default=""),
    Column("note", Text, nullable=False, server_default=""),
)

mark = Table(
    "psetkit_mark",
    metadata,
    Column("question_id", String(32), primary_key=True),
    Column("student_id", String(128), primary_key=True),
    Column("digest", String(64), primary_key=True),  # Of the answer.
    Column("fields", JSON, nullable=False),
    Column("at", Moment, nullable=False),
)

history = Table(
    "psetkit_history",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("change", String(32), nullable=False, index=True),  # Shared by the rows of one action.
    Column("question_id", String(32), nullable=False, index=True),
    Column("student_id", String(128), index=True),  # Null for a change to a rubric item.
    Column("who", Text, nullable=False),
    Column("at", Moment, nullable=False),
    Column("summary", Text, nullable=False),
    Column("before", JSON, nullable=False),
    Column("after", JSON, nullable=False),
    Column("undoable", Boolean, nullable=False),
)

shares = Table(
    "psetkit_shares",
    metadata,
    Column("assignment", String(128), primary_key=True),
    Column("fields", JSON, nullable=False),
)

# What was last copied to nbgrader's tables. Anything else found there, nbgrader has changed.
mirrored = Table(
    "psetkit_mirrored",
    metadata,
    Column("grade_id", String(32), primary_key=True),
    Column("auto", Float),
    Column("manual", Float),
    Column("extra", Float),
    Column("comment", Text),
)

# The extension that was last copied there, and the one granted in nbgrader that it took the place of.
mirrored_extension = Table(
    "psetkit_mirrored_extension",
    metadata,
    Column("submission_id", String(32), primary_key=True),
    Column("written", Interval),
    Column("granted", Interval),
)

# Staff's decisions, and the grades given out. Rows are only added.

decision = Table(
    "psetkit_decision",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("assignment", String(128), nullable=False, index=True),
    Column("kind", String(32), nullable=False),
    Column("fields", JSON, nullable=False),
    Column("withdrawn", Boolean, nullable=False),
)

given_out = Table(
    "psetkit_given_out",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("assignment", String(128), nullable=False, index=True),
    Column("student_id", String(128), nullable=False),
    Column("accepted", Boolean, nullable=False),  # Staff accepted this lower grade, which has not gone out itself.
    Column("fields", JSON, nullable=False),
)

# Class lists and collected attempts

identity = Table(
    "psetkit_identity",
    metadata,
    Column("kind", String(16), primary_key=True),  # "canvas", "username", "email" and so on.
    Column("value", String(255), primary_key=True),
    Column("student_id", String(128), nullable=False),
    Column("name", Text, nullable=False),  # The name that came with this id.
)

enrolled = Table("psetkit_enrolled", metadata, Column("student_id", String(128), primary_key=True))

# Students who have left the class.
departed = Table("psetkit_departed", metadata, Column("student_id", String(128), primary_key=True))

sections = Table(
    "psetkit_sections",
    metadata,
    Column("student_id", String(128), primary_key=True),
    Column("names", JSON, nullable=False),
)

teams = Table(
    "psetkit_teams",
    metadata,
    Column("assignment", String(128), primary_key=True),  # Empty for the term's, which hold where there is no row.
    Column("members", JSON, nullable=False),  # By the team's name. With none, everyone works alone.
    Column("participants", JSON, nullable=False),  # Students by number, if the teams are from Moodle's worksheet.
    Column("apart", JSON, nullable=False),  # Students whom staff took out of their teams.
)

forms_given = Table(
    "psetkit_forms_given",
    metadata,
    Column("assignment", String(128), primary_key=True),
    Column("student_id", String(128), primary_key=True),  # Empty for everyone, if it went out without forms.
    Column("forms", JSON, nullable=False),  # All that they were sent to, with the present one last.
    Column("out_of", Integer, nullable=False),  # How many forms there were at the last publishing.
)

sheet = Table(
    "psetkit_sheet",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("lms", String(16), nullable=False),
    Column("content", JSON, nullable=False),  # An LMS's own export, which grade files are made from.
)

attempt = Table(
    "psetkit_attempt",
    metadata,
    Column("id", Integer, primary_key=True),  # Rows are never removed.
    Column("assignment", String(128), nullable=False, index=True),
    Column("folder", String(160), nullable=False, unique=True),  # In submitted/.attempts/.
    Column("source", String(16), nullable=False),
    Column("entry", Text, nullable=False),  # Its name in the download.
    Column("prefix", Text, nullable=False),  # What the download put before each file's own name.
    Column("submitters", JSON, nullable=False),  # Who the download says it is from.
    Column("students", JSON, nullable=False),  # Who that is in the gradebook; empty if not known.
    Column("ignored", Boolean, nullable=False),
    Column("submitted_at", Moment),  # From the download.
    Column("listed_at", Moment),  # From a list of times, which overrides it.
    Column("marked_late", Boolean, nullable=False),
    Column("serial", BigInteger),  # Orders attempts that have no times.
    Column("problem", Text),
    Column("stray", Boolean, nullable=False),  # Holds no notebook of this assignment.
    Column("blank", Boolean, nullable=False),
    Column("left_out", JSON, nullable=False),
    Column("group_name", Text, nullable=False, server_default=""),  # If the download names a group, not a student.
    Column("digest", String(64)),  # Of its files as they were graded: the key to its result.
)

choice = Table(
    "psetkit_choice",
    metadata,
    Column("assignment", String(128), primary_key=True),
    Column("student_id", String(128), primary_key=True),
    Column("attempt_id", Integer),  # Null once the student's only attempt has gone to someone else.
    Column("pinned", Integer),  # The attempt that a TA chose. Only a resubmission is put in its place.
    Column("chosen_after", Integer),  # The student's newest attempt when that choice was made.
    Column("placed", Boolean, nullable=False),  # Whether submitted/ holds it yet.
    Column("digest", String(64)),  # Of what was last placed there, to notice changes made by hand.
)
