"""The warning about where the gradebook is kept."""

from psetkit.course.folder import Course
from psetkit.records.gradebook import database_file
from psetkit.records.unsafe_folders import unsafe_folder


def storage_warnings(course: Course) -> list[str]:
    """A line if the gradebook is in a folder in which marks can be lost."""
    file = database_file(course)
    if not (file and (folder := unsafe_folder(file))):
        return []
    return [f"The gradebook is in {folder}. Marks can be lost if two machines use it. Move the course to a local disk."]
