"""From the results of a TODO's checks to its points."""

import math
from collections.abc import Sequence

from grader.results import CheckResult

SHARE_WHILE_WRONG = 0.25
SHARE_FOR_BASICS = 0.5


def score(checks: Sequence[CheckResult], points: float) -> float:
    """At most a quarter until every basic check passes. Then half, and the rest by the others."""
    basics = [check for check in checks if check.basic]
    details = [check for check in checks if not check.basic]
    if checks and all(check.status == "passed" for check in checks):
        return points
    if basics and all(check.status == "passed" for check in basics):
        share = SHARE_FOR_BASICS + (1 - SHARE_FOR_BASICS) * _passed_share(details)
    else:
        share = SHARE_WHILE_WRONG * _passed_share(basics)
    return math.floor(points * share * 100 + 1e-9) / 100  # down, so never up to full marks


def _passed_share(checks: Sequence[CheckResult]) -> float:
    total = sum(check.weight for check in checks)
    return sum(check.weight for check in checks if check.status == "passed") / (total or 1)
