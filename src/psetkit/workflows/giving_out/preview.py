"""Let a caller see grades before they go out, without working them out a second time."""

from psetkit.records.book import ClassGrades


class GradePreview:
    """A look at the grades that are about to go out. This base class ignores them, and lets them go."""

    def show(self, grades: ClassGrades) -> None:
        """Take one assignment's grades, as soon as they are worked out."""

    def approve(self) -> None:
        """Let the grades go out, or raise to stop them. It is not called if they are refused as unfinished."""


NO_PREVIEW = GradePreview()
