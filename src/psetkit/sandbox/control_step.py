"""End a student's job with a test that must fail, to learn from outside whether a failure would have been reported."""

import secrets
from collections.abc import Callable
from dataclasses import replace

from psetkit.sandbox.protocol import Job, Step
from psetkit.sandbox.results import Run

_LARGEST_TERM = 10**9


def run_with_control(run: Callable[[Job], Run], job: Job) -> Run:
    """Run the job. Unless the added test fails just as it should, every step is marked as in doubt."""
    first, second = secrets.randbelow(_LARGEST_TERM), secrets.randbelow(_LARGEST_TERM)
    must_fail = Step(f"assert {first} < 0, {first} + {second}", wants_traceback=False)
    *steps, control = run(replace(job, steps=(*job.steps, must_fail))).steps
    error = control.error if control else None
    if error and (error.name, error.message) == ("AssertionError", str(first + second)):
        return Run(steps=steps)
    mark = "unconfirmed" if control is None or control.limit else "tampered"
    return Run(steps=[step and step.model_copy(update={mark: True}) for step in steps])
