"""Let a caller see grades before they go out, without working them out a second time."""

from psetkit.records.book import ClassGrades


class GradePreview:
    """Is shown the grades that are about to go out. This one does nothing with them."""

    def show(self, grades: ClassGrades) -> None:
        """Take one assignment's grades, as soon as they are worked out."""

    def approve(self) -> None:
        """Let all that were shown go out, or raise to stop them. It is not called if unfinished grades do that."""


NO_PREVIEW = GradePreview()
