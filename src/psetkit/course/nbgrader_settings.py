"""nbgrader's configuration: what a psetkit course adds to it, and how a course's own is loaded."""

from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from traitlets.config.loader import Config, PyFileConfigLoader

from psetkit.course import settings
from psetkit.errors import PsetkitError

FILE_NAME = "nbgrader_config.py"

BEFORE_CLEARING = ["psetkit.notebooks.preprocessors.GuardMarkers", "psetkit.notebooks.preprocessors.PrepareMaster"]
ONLY_IN_STOCK = [
    "psetkit.stock.generate_assignment.WithholdSolutions",
    "psetkit.stock.generate_assignment.FillParameters",
]
AFTER_CLEARING = ["psetkit.notebooks.preprocessors.SealRelease"]


def _stock(*names: str) -> list[str]:
    return [f"nbgrader.preprocessors.{name}" for name in names]


def configure(config: Config, config_file: str) -> None:
    """Set nbgrader up from the course_config.py that lies beside `config_file`."""
    root = Path(config_file).resolve().parent
    try:
        course_settings = settings.read_settings(root / settings.FILE_NAME)
    except PsetkitError as error:
        # traitlets would log an ordinary exception and carry on without our safeguards.
        raise SystemExit(str(error)) from None
    config.CourseDirectory.root = config.Psetkit.home = str(root)
    if {"?", "%"} & set(str(root)):
        config.CourseDirectory.db_url = "sqlite:///gradebook.db"  # nbgrader would put the whole path in a URL.
    config.CourseDirectory.course_id = course_settings.course.id
    config.Execute.timeout = max(1, round(course_settings.limits.cell_seconds))
    # A stub that raises would stop "Run all" at the first question that a student skips.
    config.ClearSolutions.code_stub = {"python": "# YOUR CODE HERE\npass"}
    config.GenerateAssignment.preprocessors = [
        *ONLY_IN_STOCK,
        *_stock("IncludeHeaderFooter", "InstantiateTests"),
        *BEFORE_CLEARING,
        *_stock("LockCells", "ClearSolutions", "ClearOutput", "CheckCellMetadata", "ComputeChecksums"),
        *_stock("SaveCells", "ClearHiddenTests", "ClearMarkScheme", "ComputeChecksums", "CheckCellMetadata"),
        *AFTER_CLEARING,
    ]
    # One step of ours reconciles, runs, judges and stores. nbgrader's own steps cannot judge a check.
    config.Autograde.sanitize_preprocessors = []
    config.Autograde.autograde_preprocessors = ["psetkit.stock.autograde.GradeWithPsetkit"]
    config.Autograde.exporter_class = "psetkit.stock.autograde.CheckedExporter"
    config.GenerateFeedback.preprocessors = [
        "psetkit.stock.generate_feedback.KeepOnlyOwnWork",
        *_stock("GetGrades"),
        "psetkit.stock.generate_feedback.ExplainLostPoints",
        "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor",
    ]


def load_config(root: Path) -> Config:
    """The files that nbgrader would read in this folder, in its order, but stopping at an error."""
    config = Config()
    if (root / settings.FILE_NAME).exists():
        configure(config, str(root / FILE_NAME))
    for folder in (*reversed(jupyter_config_path()), str(root)):
        path = Path(folder, FILE_NAME)
        if path.exists():
            try:
                config.merge(PyFileConfigLoader(str(path)).load_config())
            except Exception as error:
                raise settings.config_file_error(path, error) from None
    return config
