"""From the outcomes of a TODO's checks to its points."""

import math
from collections.abc import Sequence

from grader.running.suite import Outcome

SHARE_WHILE_WRONG = 0.25
SHARE_FOR_BASICS = 0.5


def score(outcomes: Sequence[Outcome], points: float) -> float:
    """At most a quarter until every basic check passes. Then half, and the rest by the others."""
    basics = [outcome for outcome in outcomes if outcome.check.basic]
    details = [outcome for outcome in outcomes if not outcome.check.basic]
    if outcomes and all(outcome.passed for outcome in outcomes):
        return points
    if basics and all(outcome.passed for outcome in basics):
        share = SHARE_FOR_BASICS + (1 - SHARE_FOR_BASICS) * _passed_share(details)
    else:
        share = SHARE_WHILE_WRONG * _passed_share(basics)
    return math.floor(points * share * 100 + 1e-9) / 100  # down, so never up to full marks


def _passed_share(outcomes: Sequence[Outcome]) -> float:
    total = sum(outcome.check.weight for outcome in outcomes)
    return sum(outcome.check.weight for outcome in outcomes if outcome.passed) / (total or 1)
