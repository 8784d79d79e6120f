"""What has left the masters, but still has marks."""

from dataclasses import dataclass, field

from psetkit.records.marks import Item
from psetkit.records.questions import Question


@dataclass
class Leftovers:
    questions: list[Question] = field(default_factory=list)
    items: list[tuple[Question, Item]] = field(default_factory=list)
