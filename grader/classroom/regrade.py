"""Whose scores differ from the last run's, and why."""

import json
from dataclasses import dataclass
from pathlib import Path

from grader.results import Scores, Submission

_NEW, _GONE = "new", "no longer in the download"


@dataclass(frozen=True)
class Change:
    before: Submission | None
    after: Submission | None
    why: str


def read_previous(path: Path) -> Scores | None:
    try:
        # The single checks are most of a large file, and are not compared.
        data = json.loads(path.read_bytes(), object_hook=lambda record: record | {"tests": []})
        return Scores.model_validate(data)
    except (OSError, ValueError):
        return None


def changes(before: Scores | None, after: Scores) -> list[Change] | None:
    """None if the last run was not of this assignment and any of these students."""
    old = {each.student: each for each in before.submissions} if before else {}
    new = {each.student: each for each in after.submissions}
    if not before or before.assignment != after.assignment or not old.keys() & new.keys():
        return None
    found = []
    for student in new | old:
        was, now = old.get(student), new.get(student)
        if was is None or now is None:
            found.append(Change(was, now, _NEW if now else _GONE))
        elif _differs(was, now):
            found.append(Change(was, now, ", ".join(_reasons(was, now))))
    return found


def _differs(was: Submission, now: Submission) -> bool:
    is_masked = bool(now.overrides) and was.digest != now.digest  # new work under an old override
    return (was.score, was.status) != (now.score, now.status) or is_masked


def _reasons(was: Submission, now: Submission) -> list[str]:
    reasons = []
    old_points = {item.id: item.score for item in was.items}
    moved = [item.id for item in now.items if old_points.get(item.id, item.score) != item.score]
    where = f" in {', '.join(moved)}" if 0 < len(moved) <= 4 else ""
    if (was.status == "not_submitted") != (now.status == "not_submitted"):
        reasons.append(_GONE if now.status == "not_submitted" else _NEW)
    elif was.digest != now.digest:
        reasons.append(f"work changed{where}")
    elif was.status == "grader_error" or now.status == "grader_error":
        reasons.append("the grader failed in one of the runs")
    elif (was.raw_score, was.max_score) != (now.raw_score, now.max_score) or moved:
        reasons.append(f"checks changed{where}")
    if was.penalty != now.penalty:
        reasons.append(f"late penalty {was.penalty:g} -> {now.penalty:g}")
    if was.overrides != now.overrides:
        fresh = "; ".join(each.reason for each in now.overrides if each not in was.overrides)
        reasons.append(f"override: {fresh}" if fresh else "override removed")
    elif now.overrides and was.digest != now.digest:
        reasons.append("the override still applies")
    return reasons
