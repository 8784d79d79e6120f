"""Run notebook cells and take evidence. Nothing in this package knows an answer.

`backend`, `choice`, `client`, `clock`, `cluster`, `control_step`, `kernels`, `results`, `runner` and `start` run in
the grader. The rest runs beside student code, perhaps in another Python environment, so it may import only IPython,
NumPy and `psetkit.checks`.
"""
