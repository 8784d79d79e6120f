"""Write the student version of an assignment."""

import os
from pathlib import Path

import nbformat

from psetkit.course.data import support_files
from psetkit.course.folder import Course
from psetkit.course.gradebook import Gradebook
from psetkit.course.gradebook_sync import sync_assignment
from psetkit.notebooks.masters import Assignment
from psetkit.notebooks.releases import keep_history


def release_files(course: Course, assignment: Assignment) -> dict[str, bytes]:
    """The same masters and settings always give the same bytes."""
    files = {name: assignment.files[name] for name in support_files(course, assignment.name)}
    return files | {
        f"{master.name}.ipynb": f"{nbformat.writes(master.release)}\n".encode() for master in assignment.masters
    }


def write_release(course: Course, assignment: Assignment) -> tuple[Path, list[str]]:
    """Only for an assignment that has passed `verify`. Returns the folder, and what the user should be told."""
    folder = course.folder("release", assignment.name)
    with course.lock(assignment.name), Gradebook(course) as gradebook:
        notes = sync_assignment(gradebook, assignment)
        notes += [
            f"Students who started from the last release are judged by it. Commit {os.path.relpath(path.parent)}."
            for path in keep_history(course, assignment)[:1]
        ]
        if beside := support_files(course, assignment.name):
            notes.append(f"Released along with the notebooks: {', '.join(beside)}")
        course.replace_files(folder, release_files(course, assignment))
    return folder, notes
