"""Open the gradebook, making or upgrading it if need be. Only making a new one imports nbgrader."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import sqlalchemy as sql
from sqlalchemy import Connection as Connection  # Workflows pass one from one function here to another.

from psetkit.course.folder import BACKUPS, Course
from psetkit.errors import PsetkitError
from psetkit.records import schema
from psetkit.records.attempt_files import attempts_folder
from psetkit.records.backups import BUSY_SECONDS, back_up, backups, revision_of
from psetkit.records.stock import nbgrader_tables

BACKUP_EVERY_SECONDS = 600
"""For a command that runs long, as `mark` does. Every command that writes also ends with a backup."""


def database_file(course: Course) -> Path | None:
    """The gradebook's file, if it is in SQLite."""
    url = sql.make_url(course.db_url)
    return course.root / url.database if url.get_backend_name() == "sqlite" and url.database else None


class Gradebook:
    """An open gradebook, which gives out transactions and keeps its own backups."""

    def __init__(self, course: Course) -> None:
        self.course, self._file = course, database_file(course)
        self._backed_up_at, self._has_changed = time.monotonic(), False
        if self._file:
            # The path is never written into a URL, where `?` and `%` mean something.
            url = sql.make_url(course.db_url).set(database=str(self._file))
            self._engine = sql.create_engine(url, connect_args={"timeout": BUSY_SECONDS})
        else:
            try:
                self._engine = sql.create_engine(course.db_url, isolation_level="REPEATABLE READ")
            except (ImportError, sql.exc.ArgumentError) as error:
                raise PsetkitError(f"The gradebook's db_url needs a driver that is not installed: {error}.") from None
        sql.event.listen(self._engine, "begin", _begin)
        if self._file and not self._file.exists():
            self._refuse_if_lost(set(), has_students=False)
        copies = backups(course)  # Before the gradebook is read, since another command may be changing it.
        with self.reading() as connection:
            tables = set(sql.inspect(connection).get_table_names())
            self._refuse_if_lost(tables, has_students="student" in tables and _has_students(connection))
            if self._file and (newer := [each for each in copies if revision_of(each) > _revision(connection)]):
                raise PsetkitError(
                    f"The gradebook is older than its backups, so it lacks recent work. {self._how_to_restore()} "
                    f"If you went back on purpose, move away {' and '.join(map(str, newer))}."
                )
            version, self._stamp = _version(connection), _change_stamp(connection)
        if version != schema.FORMAT_VERSION:
            self._bring_up_to_date()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_changed:
            self._back_up()
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One transaction, which sees the gradebook as it was at one moment."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except sql.exc.IntegrityError:
            raise
        except sql.exc.DatabaseError as error:
            is_damaged = type(error.orig) is sqlite3.DatabaseError
            advice = self._how_to_restore() if is_damaged else "What it held is unchanged."
            raise PsetkitError(f"The gradebook could not be used: {error.orig}. {advice}") from error

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction, which holds the write lock from its start."""
        with self.reading() as connection, connection.execution_options(writing=True).begin():
            yield connection
            if self._file:
                connection.exec_driver_sql(f"PRAGMA user_version = {_revision(connection) + 1}")
        self._has_changed = True
        if time.monotonic() - self._backed_up_at > BACKUP_EVERY_SECONDS:
            self._back_up()

    @contextmanager
    def rehearsing(self) -> Iterator[Connection]:
        """A transaction as for writing, which is always taken back."""
        with self.reading() as connection, connection.execution_options(writing=True).begin() as transaction:
            yield connection
            transaction.rollback()

    def others_may_have_written(self, connection: Connection) -> bool:
        """Whether another command, or nbgrader, may have changed the gradebook since it was opened here."""
        return self._stamp is None or _change_stamp(connection) != self._stamp

    def _back_up(self) -> None:
        self._backed_up_at, self._has_changed = time.monotonic(), False
        try:
            with self.reading() as connection:
                has_students = _has_students(connection)
            if self._file and has_students:
                back_up(self.course, self._file)
        except (OSError, sqlite3.Error, PsetkitError) as error:
            logging.getLogger(__name__).warning("The gradebook could not be backed up: %s", error)

    def _refuse_if_lost(self, tables: set[str], *, has_students: bool) -> None:
        """Stop if the gradebook is new but the course has records, whose times, marks and decisions it would lack."""
        course, signs = self.course, []
        has_our_tables = schema.format_version.name in tables
        if not (has_students and has_our_tables) and backups(course):
            signs.append(course.root / BACKUPS)
        if not has_our_tables and any(attempts_folder(course).glob("[!.]*")):
            signs.append(attempts_folder(course))
        if not has_students and not has_our_tables and any(course.step("autograded").rglob("*.ipynb")):
            signs.append(course.step("autograded"))
        if signs:
            raise PsetkitError(
                f"The gradebook is missing or empty, but this course has records. {self._how_to_restore()} "
                f"To start again without its marks, times and extensions, move away {' and '.join(map(str, signs))}."
            )

    def _how_to_restore(self) -> str:
        if self._file and (copies := backups(self.course)):
            return f"Copy the newest backup, {copies[-1]}, to {self._file}."
        return "Restore it from an archive or your own backup."

    def _bring_up_to_date(self) -> None:
        """Make our tables, or migrate them from an earlier format."""
        # With no lock on other databases: there the tables may not exist yet.
        with self.reading() as connection, connection.execution_options(writing=bool(self._file)).begin():
            version = _version(connection)
            if version > schema.FORMAT_VERSION:
                raise PsetkitError("This gradebook was written by a newer psetkit. Upgrade psetkit to open it.")
            if version == 0:
                _create_tables(connection)
            if version == 1:
                from psetkit.records.migration import migrate

                if self._file:
                    back_up(self.course, self._file, "gradebook-format-1.db")
                migrate(connection, self.course)
                self._has_changed = True
            connection.execute(schema.format_version.delete())
            connection.execute(schema.format_version.insert().values(version=schema.FORMAT_VERSION))


def _version(connection: Connection) -> int:
    if not sql.inspect(connection).has_table(schema.format_version.name):
        return 0
    return connection.scalar(sql.select(sql.func.max(schema.format_version.c.version))) or 0


def _revision(connection: Connection) -> int:
    """How many changes an SQLite gradebook has had."""
    return int(connection.exec_driver_sql("PRAGMA user_version").scalar_one())


def _change_stamp(connection: Connection) -> tuple[object, int] | None:
    """A value that changes when another connection writes. Only SQLite has one, and each connection counts its own."""
    if connection.dialect.name != "sqlite":
        return None
    return connection.connection.dbapi_connection, connection.exec_driver_sql("PRAGMA data_version").scalar_one()


def _has_students(connection: Connection) -> bool:
    return connection.execute(nbgrader_tables.student.select().limit(1)).first() is not None


def _begin(connection: Connection) -> None:
    # A driver would take the lock only at the first write, after the reads that the write depends on.
    writing = connection.get_execution_options().get("writing")
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
    elif connection.dialect.name == "postgresql" and writing:
        connection.exec_driver_sql(f"LOCK TABLE {schema.format_version.name} IN EXCLUSIVE MODE")


def _create_tables(connection: Connection) -> None:
    if not sql.inspect(connection).has_table("assignment"):
        # nbgrader's own Gradebook would do this in several steps, one of which needs `alembic` on PATH.
        from alembic.migration import MigrationContext
        from alembic.script import ScriptDirectory
        from nbgrader import api, dbutil

        api.Base.metadata.create_all(connection)
        MigrationContext.configure(connection).stamp(ScriptDirectory(dbutil.ALEMBIC_DIR), "head")
    schema.metadata.create_all(connection)
    # Without these, nbgrader's queries and ours grow with the square of the class.
    for table, column in (
        ("grade", "notebook_id"),
        ("comment", "notebook_id"),
        ("submitted_notebook", "assignment_id"),
    ):
        connection.exec_driver_sql(f"CREATE INDEX IF NOT EXISTS psetkit_{table}_{column} ON {table} ({column})")
