from .reports.class_page import write_report as write_report
from .reports.dry_run import write_dry_run as write_dry_run
from .reports.feedback import write_feedback as write_feedback
