from .reports.class_page import write_report as write_report
from .reports.feedback import write_feedback as write_feedback
