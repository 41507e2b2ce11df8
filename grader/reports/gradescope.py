"""Gradescope's results.json. Public checks show at once; points once grades are published."""

import io
from contextlib import redirect_stdout
from typing import Any

from grader.reports.terminal import show_item
from grader.results import Isolation, Item, Submission


def gradescope_results(result: Submission, isolation: Isolation) -> dict[str, Any]:
    notes = ["Points, and hidden checks, appear when grades are published.", *result.warnings]
    if result.status == "unreadable":
        notes = [f"Your submission could not be read: {result.reason}. Please submit it again."]
    elif result.score is None:
        notes = ["The autograder failed, so this 0 is not your grade. Tell your instructor."]
    items = [] if result.score is None else result.items
    return {
        "score": result.score or 0,
        "output": "\n".join(notes),
        "output_format": "text",
        "test_output_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": {"isolation": isolation, "status": result.status, "reason": result.reason},
        "tests": [_test(_public_view(item), "public checks", "visible") for item in items]
        + [_test(item, "all checks", "after_published") for item in items],
    }


def item_text(item: Item) -> str:
    """An item as the terminal shows it, which is never with anything that a hidden check saw."""
    with redirect_stdout(io.StringIO()) as text:
        show_item(item)
    return text.getvalue()


def _public_view(item: Item) -> Item:
    """The item, worth no points, as it would be if no hidden check had run."""
    public = [test for test in item.tests if not test.hidden]
    view = item.model_copy(update={"tests": public, "score": 0, "max_score": 0})
    if failed := next((test for test in public if test.status == "failed"), None):
        view.status, view.place = "failed", failed.place or item.place
        view.message = failed.message if item.fault else item.message
    elif public and all(test.status == "passed" for test in public):
        view.status = "passed"
    return view


def _test(item: Item, checks: str, visibility: str) -> dict[str, Any]:
    return {
        "name": f"{item.id} {item.title}: {checks}",
        "score": item.score,
        "max_score": item.max_score,
        "status": "passed" if item.status == "passed" else "failed",
        "output": item_text(item),
        "visibility": visibility,
    }
