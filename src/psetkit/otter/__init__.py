"""Carry an assignment to otter and Gradescope.

`building` and `otter_master` run in the course folder. `cases`, `grading`, `plan` and `report` also run inside the
autograder, where neither psetkit nor nbgrader is installed.
"""
