"""Start a backend of a given kind, whichever this machine would choose."""

import sys
from contextlib import nullcontext

from psetkit.course.settings import Limits
from psetkit.sandbox.client import Forks
from psetkit.sandbox.kernels import Kernels
from psetkit.sandbox.protocol import Job, Step, Tier


def backend_of(kind, python=sys.executable, readable=(), private=(), **limits):
    class OneTier(Forks):
        def _tiers(self):
            return [Tier(kind)]

    if kind == "kernels":
        return nullcontext(Kernels(Limits(**limits), python))
    return OneTier(Limits(**limits), private, python=python, readable=readable)


def cells(*sources, **fields):
    return Job(tuple(map(Step, sources)), **fields)
