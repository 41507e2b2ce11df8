"""`grader grade` in steps: read the download, grade it, apply the policy, write the results."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from grader.classroom import outputs, regrade
from grader.classroom.downloads import DownloadReader
from grader.classroom.gradebooks import read_gradebook
from grader.classroom.policy import Policy, read_policy
from grader.classroom.roster import read_roster
from grader.classroom.work import Download, Work
from grader.course.config import Course
from grader.errors import BadInput
from grader.intake import digest
from grader.results import CheckResult, Scores, Submission

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Request:
    source: Path
    out: Path
    jobs: int | None = None
    require_sandbox: bool = False
    roster: Path | None = None
    policy: Path | None = None
    gradebook: Path | None = None
    column: str | None = None
    to_nbgrader: Path | None = None

    @property
    def inputs(self) -> list[Path]:
        return [path for path in (self.roster, self.policy, self.gradebook) if path]


@dataclass(frozen=True)
class Outcome:
    scores: Scores
    reused: int
    changes: list[regrade.Change] | None
    files: list[str]


def grade_class(course: Course, request: Request, on_progress: Progress) -> Outcome:
    if course.is_handout:
        raise BadInput("this is a student handout, which has no hidden checks; use `grader check`")
    if not os.path.exists(request.source):
        raise BadInput(f"{request.source}: there is no such file or folder")
    roster = read_roster(request.roster) if request.roster else None
    policy = read_policy(request.policy) if request.policy else None
    sheet = read_gradebook(request.gradebook, request.column, course) if request.gradebook else None
    known = (roster.ids if roster else set()) | (sheet.roster.ids if sheet else set())
    out = request.out.resolve()
    outputs.check_folder(out, request.source, request.inputs)
    with outputs.occupy(out) as scratch:
        download = DownloadReader(course, scratch, out, known).read(request.source)
        course = course.select(download.assignment)
        if policy:
            policy.check_fits(course)
        if sheet:
            sheet.describe(download)
        if request.to_nbgrader:
            from grader.classroom.nbgrader_course import NbgraderCourse  # slow to import

            nbgrader = NbgraderCourse(request.to_nbgrader, course, download)
        scores, reused = _grade(course, download, request, on_progress)
        flag_untouched_assignments(scores, course)
        if roster:
            roster.call_the_roll(scores, course.points)
        (policy or Policy()).apply(scores)
        outputs.name_pages(scores.submissions)
        replies = {work.reply: work.student for work in download.works if work.reply}
        extras = {}
        if sheet:
            sheet.fill(scores)
            replies |= sheet.replies(scores)
            extras[outputs.SHEETS[sheet.site]] = sheet.as_csv()
        changes = regrade.changes(regrade.read_previous(out / outputs.SCORES), scores)
        try:
            files = outputs.write_results(out, scores, course, extras, replies)
        except OSError as error:  # a full disk, or grades.csv open in Excel
            raise BadInput(f"cannot write {error.filename2 or out}: {error.strerror}") from None
        if request.to_nbgrader:
            nbgrader.write(scores)
    return Outcome(scores, reused, changes, files)


def _grade(
    course: Course, download: Download, request: Request, on_progress: Progress
) -> tuple[Scores, int]:
    from grader.running.batch import Job, grade_all  # imports torch, so only once all else is sound

    jobs = [Job(work.student, work.sources) for work in download.works if work.sources]
    done: list[str] = []
    shared: dict[tuple[object, ...], CheckResult] = {}

    def on_result(result: Submission) -> None:
        # A class repeats the same few hundred check results, so keep one copy of each.
        for item in result.items:
            item.tests = [shared.setdefault(tuple(vars(t).values()), t) for t in item.tests]
        done.append(result.student)
        on_progress(len(done), len(jobs))

    on_progress(0, len(jobs))
    batch = grade_all(
        course,
        jobs,
        processes=request.jobs,
        store=request.out.resolve() / ".results",
        secrets=[path.resolve() for path in (request.source, request.out, *request.inputs)],
        require_sandbox=request.require_sandbox,
        on_result=on_result,
    )
    results = iter(batch.submissions)
    scores = Scores(
        course=course.title,
        assignment=course.assignment,
        isolation=batch.isolation,
        layout=download.layout,
        skipped=download.skipped,
        submissions=[
            _described(next(results) if work.sources else _unreadable(work, course), work)
            for work in download.works
        ],
    )
    return scores, batch.reused


def _unreadable(work: Work, course: Course) -> Submission:
    return Submission(
        student=work.student, status="unreadable", reason=work.problem, max_score=course.points
    )


def _described(result: Submission, work: Work) -> Submission:
    fields = "name", "entries", "late", "submitted_at", "flags"
    update = {name: getattr(work, name) for name in fields}
    return result.model_copy(update=update | {"digest": digest(work.sources)})


def flag_untouched_assignments(scores: Scores, course: Course) -> None:
    """A forgotten --assignment would put work that was never set into everyone's maximum."""
    tried = {
        course.todo(item.id).part
        for each in scores.submissions
        for item in each.items
        if item.status not in ("not_started", "missing")
    }
    untouched = [name for name, each in course.assignments.items() if not tried & {*each.parts}]
    if tried and untouched:
        scores.flags.append(
            f"Nobody has started {' or '.join(untouched)}, yet the scores are out of the whole "
            "course. To grade one assignment, give --assignment."
        )
