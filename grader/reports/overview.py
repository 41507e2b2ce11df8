"""What a class's scores add up to: who needs attention, the distribution, the common mistakes."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from grader.results import Item, Scores, Skip, Submission

# The most pressing first.
FAILED, UNREADABLE, DOUBT, STOPPED, MISSING, ZERO, ABSENT = _HEADINGS = (
    "The grader failed",
    "Could not be read",
    "For you to settle",
    "Hung or crashed",
    "Answers not found",
    "Earned nothing",
    "Not submitted",
)


@dataclass(frozen=True)
class Mistake:
    item: Item
    """One of the items that show it."""
    students: int


def attention(scores: Scores) -> dict[str, list[tuple[Submission, str]]]:
    """Under each heading that applies, the students and what is the matter."""
    groups: dict[str, list[tuple[Submission, str]]] = {heading: [] for heading in _HEADINGS}
    for each in scores.submissions:
        for heading, matter in _matters(each):
            groups[heading].append((each, matter))
    return {heading: group for heading, group in groups.items() if group}


def _matters(each: Submission) -> Iterator[tuple[str, str]]:
    def ids(*statuses: str) -> str:
        return ", ".join(item.id for item in each.items if item.status in statuses)

    if each.flags:
        yield DOUBT, " ".join(each.flags)
    if each.status == "grader_error":
        yield FAILED, each.reason
    elif any(override.todo is None for override in each.overrides):
        return  # the instructor has dealt with it
    elif each.status == "unreadable":
        yield UNREADABLE, each.reason
    elif each.status == "not_submitted":
        yield ABSENT, ""
    else:
        # How the work was read is often why it earned so little.
        cause = f". First warning: {each.warnings[0]}" if each.warnings else ""
        if stopped := ids("timeout", "crashed"):
            yield STOPPED, f"TODO {stopped}"
        if missing := ids("missing"):
            yield MISSING, f"TODO {missing}{cause}"
        if each.raw_score == 0 and not stopped and not missing:
            yield ZERO, ("no answer is right" if ids("failed") else "nothing was started") + cause


def doubtful_skips(scores: Scores) -> list[Skip]:
    """The skipped entries that might be somebody's work."""
    return [skip for skip in scores.skipped if not skip.routine]


def final_scores(scores: Scores) -> list[float]:
    return [each.score for each in scores.submissions if each.score is not None]


def median(scores: Scores) -> float | None:
    finals = final_scores(scores)
    return statistics.median(finals) if finals else None


def distribution(scores: Scores) -> list[int]:
    """How many final scores lie in each tenth of the maximum; full marks count in the last."""
    tenths = Counter(
        min(9, int(round(10 * each.score / each.max_score, 6)))
        for each in scores.submissions
        if each.score is not None
    )
    return [tenths[tenth] for tenth in range(10)]


def items_by_todo(scores: Scores) -> dict[str, list[Item]]:
    items = defaultdict(list)
    for each in scores.submissions:
        for item in each.items if each.status == "graded" else []:
            items[item.id].append(item)
    return items


def mistakes(scores: Scores) -> list[Mistake]:
    """The named mistakes, commonest first."""
    alike = defaultdict(list)
    for items in items_by_todo(scores).values():
        for item in items:
            if item.mistake:
                alike[item.id, item.mistake].append(item)
    found = [Mistake(items[0], len(items)) for items in alike.values()]
    return sorted(found, key=lambda mistake: -mistake.students)
