"""grader grade"""

from pathlib import Path

import click

from grader.cli.options import course_option


@click.command()
@click.argument("source", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), default="build/grades")
@click.option("--assignment", metavar="NAME")
@click.option("--jobs", type=click.IntRange(min=1))
@click.option("--require-sandbox", is_flag=True)
@course_option
def grade(
    source: Path,
    out: Path,
    assignment: str | None,
    jobs: int | None,
    require_sandbox: bool,
    course_folder: Path | None,
) -> None:
    """Grade one submission or a whole class, with public and hidden checks."""
    from grader.classroom.grading import grade_class
    from grader.course.config import load_course
    from grader.reports.console import say

    course = load_course(course_folder).select(assignment)
    scores = grade_class(
        course,
        source,
        out,
        processes=jobs,
        require_sandbox=require_sandbox,
        on_progress=lambda done, total: None,
    )
    say(f"Graded {len(scores.submissions)}; see {out / 'scores.json'}")
    if any(each.status == "grader_error" for each in scores.submissions):
        raise SystemExit(1)
