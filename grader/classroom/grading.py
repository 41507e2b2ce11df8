"""`grader grade`, step by step."""

import shutil
from collections.abc import Callable
from pathlib import Path

from grader.classroom.downloads import Reader
from grader.course.config import Course
from grader.files import write_atomically
from grader.results import Scores


def grade_class(
    course: Course,
    source: Path,
    out: Path,
    *,
    processes: int | None,
    require_sandbox: bool,
    on_progress: Callable[[int, int], None],
) -> Scores:
    out = out.resolve()
    scratch = out / ".download"
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        download = Reader(course, scratch, out).read(source)
        course = course.select(download.assignment)
        from grader.running.batch import Job, grade_all

        batch = grade_all(
            course,
            [Job(work.student, work.sources) for work in download.works],
            processes=processes,
            store=out / ".results",
            secrets=[source.resolve(), out],
            require_sandbox=require_sandbox,
            on_result=lambda result: on_progress(1, len(download.works)),
        )
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    scores = Scores(
        course=course.title,
        assignment=course.assignment,
        isolation=batch.isolation,
        layout=download.layout,
        skipped=download.skipped,
        submissions=list(batch.submissions),
    )
    write_atomically(out / "scores.json", scores.model_dump_json())
    return scores
