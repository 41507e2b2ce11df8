"""The two self-contained HTML pages: a student's feedback, and the class report."""

from datetime import datetime
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from grader.reports import overview
from grader.results import CheckResult, Scores, Submission

STATUS_WORDS = {
    "passed": "Passed",
    "failed": "Not right",
    "not_started": "Not started",
    "missing": "Not found",
    "timeout": "Ran too long",
    "crashed": "Crashed",
    "grader_error": "Grader failed",
    "graded": "Graded",
    "unreadable": "Unreadable",
    "not_submitted": "Not submitted",
}


def feedback_page(submission: Submission, scores: Scores) -> str:
    template = _templates().get_template("feedback.html")
    return template.render(each=submission, scores=scores)


def class_report(scores: Scores) -> str:
    template = _templates().get_template("report.html")
    return template.render(
        scores=scores,
        finals=overview.final_scores(scores),
        median=overview.median(scores),
        attention=overview.attention(scores),
        doubtful_skips=overview.doubtful_skips(scores),
        distribution=overview.distribution(scores),
        todos=overview.items_by_todo(scores),
        mistakes=overview.mistakes(scores),
    )


def points(value: float | None) -> str:
    return "-" if value is None else f"{round(value, 2):g}"


def _worth_listing(failed: list[CheckResult]) -> list[CheckResult]:
    """While ordinary values are wrong, the other checks fail for that reason and only confuse."""
    first_to_mend = [check for check in failed if check.basic] or failed
    distinct = {(c.title, c.hidden or c.message): c for c in first_to_mend}
    return list(distinct.values())


def _moment(value: datetime) -> str:
    return f"{value.day} {value:%b %Y, %H:%M %Z}".strip()


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("grader.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(points=points, moment=_moment, words=STATUS_WORDS.__getitem__)
    environment.filters.update(worth_listing=_worth_listing)
    return environment
