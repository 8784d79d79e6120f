"""The steps that stock nbgrader's commands run in a psetkit course. `course/nbgrader_settings.py` names them."""
