"""Move NUMBERS in course_config.py on to a new term's, and change nothing else in it."""

import ast
import codecs

from psetkit.course import settings
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.notebooks.parameters.declarations import Declarations
from psetkit.workflows.term.dates import entries_of


def has_numbers_to_move(course: Course) -> bool:
    if course.is_plain:
        return False
    return "numbers" in course.settings.model_fields_set or any(
        Declarations(course, name).sources for name in course.assignments()
    )


def with_new_numbers(course: Course, source: bytes) -> bytes:
    """The text of a settings file in which no assignment has a number that any had. One that is set to 0 stays so."""
    path = course.root / settings.FILE_NAME
    before = settings.read_settings(path, source)
    own = {name: each.numbers for name, each in before.assignments.items() if each.numbers}
    step = max([before.numbers, *own.values()]) - min([before.numbers, *own.values()]) + 1
    mark = codecs.BOM_UTF8 if source.startswith(codecs.BOM_UTF8) else b""
    lines, tree = source.removeprefix(mark).splitlines(keepends=True), ast.parse(source)
    of_the_term = [node.value for node in tree.body if _sets_numbers(node)]  # type: ignore[attr-defined]
    of_one = [value for node in ast.walk(tree) for key, value in entries_of(node) if key == "numbers"]
    literals = [each for each in (*of_the_term, *of_one) if isinstance(each, ast.Constant)]
    for each in sorted(literals, key=lambda each: each.col_offset, reverse=True):
        if isinstance(each.value, int) and (each.value or each in of_the_term):
            line = lines[each.lineno - 1]
            lines[each.lineno - 1] = b"%s%d%s" % (
                line[: each.col_offset],
                each.value + step,
                line[each.end_col_offset :],
            )
    text = mark + b"".join(lines)
    if not of_the_term:
        added = b"\n\n# Which draw of the masters' parameters this term has.\nNUMBERS = %d\n" % step
        text = text.rstrip(b"\r\n") + (added.replace(b"\n", b"\r\n") if b"\r\n" in text else added)

    wanted = before.model_dump()
    wanted["numbers"] += step
    for name, number in own.items():
        wanted["assignments"][name]["numbers"] = number + step
    if settings.read_settings(path, text).model_dump() != wanted:
        raise PsetkitError(
            f'{settings.FILE_NAME}: NUMBERS or an assignment\'s "numbers" is computed, or other settings are computed '
            "from it, so it cannot be moved on. Nothing was changed. Write it out, like NUMBERS = 3."
        )
    return text


def _sets_numbers(node: ast.stmt) -> bool:
    targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
    return any(isinstance(each, ast.Name) and each.id == "NUMBERS" for each in targets)
