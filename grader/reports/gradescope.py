"""Gradescope's results.json. Public checks show at once; points once grades are published."""

from typing import Any

from grader.reports.feedback import item_feedback
from grader.reports.plain_text import as_text, item_blocks
from grader.reports.words import DONE, todo_list
from grader.results import Isolation, Item, Submission


def gradescope_results(submission: Submission, isolation: Isolation) -> dict[str, Any]:
    items = [] if submission.score is None else submission.items
    public_tests = [_public_test(submission, item) for item in items]
    scored_tests = [_scored_test(submission, item) for item in items]
    return {
        "score": submission.score or 0,
        "output": "\n".join(_overall_lines(submission)),
        "output_format": "text",
        "test_output_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": {
            "isolation": isolation,
            "status": submission.status,
            "reason": submission.reason,
            "flags": submission.flags,
        },
        "tests": public_tests + scored_tests,
    }


def item_text(submission: Submission, item: Item, *, with_points: bool = True) -> str:
    """What the student's page says of an item, as plain text."""
    feedback = item_feedback(submission, item)
    explanation = as_text(item_blocks(feedback, with_points=with_points))
    return f"{feedback.verdict}.\n\n{explanation}".strip()


def _overall_lines(submission: Submission) -> list[str]:
    if submission.status == "unreadable":
        return [f"Your submission could not be read: {submission.reason}. Please submit it again."]
    if submission.score is None:
        return ["The autograder failed, so this 0 is not your grade. Tell your instructor."]
    lines = ["Points, and hidden checks, appear when grades are published."]
    if written := [item.id for item in submission.items if item.status == "written"]:
        lines.append(f"Staff mark {todo_list(written)} by hand. This score leaves that out.")
    return lines + submission.warnings


def _public_test(submission: Submission, item: Item) -> dict[str, Any]:
    item = _without_hidden_checks(submission, item)
    return {
        "name": f"{item.id} {item.title}: public checks",
        "score": 0,
        "max_score": 0,
        "status": "passed" if item.status in DONE else "failed",
        "output": item_text(submission, item, with_points=False),
        "visibility": "visible",
    }


def _scored_test(submission: Submission, item: Item) -> dict[str, Any]:
    return {
        "name": f"{item.id} {item.title}: all checks",
        "score": submission.points(item),
        "max_score": item.max_score,
        "status": "passed" if item.status in DONE else "failed",
        "output": item_text(submission, item),
        "visibility": "after_published",
    }


def _without_hidden_checks(submission: Submission, item: Item) -> Item:
    """The item as it would be if no hidden check had run."""
    failing = {other.id for other in submission.items if not _passes_public_checks(other)}
    public = [check for check in item.tests if not check.hidden]
    view = item.model_copy(update={"tests": public})
    # Naming a TODO that fails only a hidden check would give that result away.
    view.blocked_by = [todo for todo in item.blocked_by if todo in failing]
    view.assumed_right = [todo for todo in item.assumed_right if todo in failing]
    if _passes_public_checks(item):
        view.status = "passed"
    elif failed := next((check for check in public if check.status == "failed"), None):
        view.status = "failed"
        view.place = failed.place or item.place
        if item.fault and not item.assumed_right:  # the fault may have come in a hidden check
            view.message = failed.message
    return view


def _passes_public_checks(item: Item) -> bool:
    public = [check for check in item.tests if not check.hidden]
    return bool(public) and all(check.status == "passed" for check in public)
