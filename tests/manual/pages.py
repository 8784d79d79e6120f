"""Read the commands and code that the manual's pages show."""

import re
import shlex
from dataclasses import dataclass, field

from building import PROJECT

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (PROJECT / "docs").glob("*.md"))]
PATHS = ["docs/first-hour.md", "docs/ta-guide.md"]
"""The pages that a reader follows from top to bottom."""


@dataclass
class Command:
    words: list[str]
    shown: list[str] = field(default_factory=list)
    """The lines that the page says it prints."""

    def __str__(self):
        return shlex.join(self.words)


def text_of(page):
    return (PROJECT / page).read_text("utf-8")


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)
    return [body for kind, body in found if kind in language]


def commands(block):
    """A block's commands. Where they follow a `$`, the other lines are what they print."""
    found, has_prompts = [], block.startswith("$ ")
    for line in filter(str.strip, block.splitlines()):
        if has_prompts and not line.startswith("$ "):
            found[-1].shown.append(line)
        else:
            found += [Command(shlex.split(each, comments=True)) for each in line.removeprefix("$ ").split(" && ")]
    return found


def command_blocks(page):
    """The blocks that have a psetkit command, each as its commands."""
    shells = blocks(page, ("", "console"))
    return [commands(block) for block in shells if re.search(r"^(\$ )?(psetkit|nbgrader) ", block, re.MULTILINE)]
