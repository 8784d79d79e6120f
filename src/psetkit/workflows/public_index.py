"""The list of published assignments, for a git host and for a web server."""

import re
from urllib.parse import quote

from markdown_it import MarkdownIt

from psetkit.course.settings import CourseSettings
from psetkit.workflows.public_folder import PublishedAssignment

_PAGE = """\
<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>:root {{ color-scheme: light dark; font: 1rem/1.5 system-ui; max-width: 46rem; margin: auto; padding: 1rem }}
</style></head>
<body>
{body}</body></html>
"""


def index_files(course: CourseSettings, entries: dict[str, PublishedAssignment]) -> dict[str, bytes]:
    title = _text(course.title or "Homework")
    lines = [f"# {title}", ""]
    if not entries:
        lines += ["Nothing is out yet.", ""]
    elif course.public_repository:
        lines += ["Open a notebook in Colab, and choose **File > Save a copy in Drive** to keep your work.", ""]
    else:
        colab = "[Colab](https://colab.research.google.com/)"
        lines += [f"Download a notebook, open {colab}, and choose **File > Upload notebook**.", ""]
    for name, entry in entries.items():
        lines += [f"## {_text(name)}", "", *([f"Due {_text(entry.due)}", ""] if entry.due else [])]
        notebooks = [path for path in entry.release if path.endswith(".ipynb")]
        lines += [f"- {_link(path)}{_colab(course, path)}" for path in notebooks]
        beside = [path for path in entry.release if path not in notebooks]
        for heading, paths in (("Put these beside the notebook", beside), ("Data", entry.data)):
            lines += [f"- {heading}: {', '.join(map(_link, paths))}"] if paths else []
        lines += [*(f"- Solutions: {_link(path)}{_colab(course, path)}" for path in entry.solutions), ""]
    readme, markdown = "\n".join(lines), MarkdownIt("commonmark", {"html": False})
    # Without this, a browser shows a notebook as text.
    body = re.sub(r'<a href="(?!https://)', '<a download href="', markdown.render(readme))
    page = _PAGE.format(title=markdown.renderInline(title), body=body)
    return {"README.md": readme.encode(), "index.html": page.encode()}


def _link(path: str) -> str:
    return f"[{_text(path.partition('/')[2])}]({quote(path)})"


def _colab(course: CourseSettings, path: str) -> str:
    if not course.public_repository:
        return ""
    place = quote(f"{course.public_repository}/blob/{course.public_branch}/{path}")
    return f" · [Open in Colab](https://colab.research.google.com/github/{place})"


def _text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#|~$!]", r"\\\g<0>", " ".join(text.split()))
