"""Declare a check of a function, and judge one piece of source against another in-process."""

import json

from psetkit.checks.probing import take_evidence
from psetkit.checks.verbs import Verbs, with_points


def declare(verb, expression="f", **options):
    checks = []
    getattr(Verbs(checks.append), verb)(expression, **options)
    return with_points(checks, 6)[0]


def evidence(probes, source):
    namespace = {"__name__": "__main__"}
    exec(f"import numpy as np\nfrom scipy import stats\n{source}", namespace)
    return json.loads(json.dumps([take_evidence(probe, namespace) for probe in probes]))


def faults(check, right, answer):
    """The reason for each part; empty where it passes."""
    return [each.reason for each in check.judge(evidence(check.probes(), answer), evidence(check.all_probes(), right))]
