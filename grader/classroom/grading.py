"""`grader grade` in steps: read the download, grade it, apply the policy, write the results."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from grader import __version__
from grader.classroom import outputs, regrade, results_folder
from grader.classroom.detect_layout import DownloadReader
from grader.classroom.download import Download, Work
from grader.classroom.gradebook import Gradebook
from grader.classroom.marks import read_marks
from grader.classroom.policy import Policy, read_policy
from grader.classroom.roster import Roster, find_absent, read_roster, take_names
from grader.classroom.sites import read_gradebook, site_named
from grader.course.config import Course
from grader.errors import BadInput
from grader.intake import digest
from grader.results import CheckResult, Scores, Submission

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Request:
    """The arguments of `grader grade`."""

    source: Path
    out: Path
    jobs: int | None = None
    require_sandbox: bool = False
    roster: Path | None = None
    policy: Path | None = None
    gradebook: Path | None = None
    column: str | None = None
    to_nbgrader: Path | None = None
    marks: Path | None = None
    student: str | None = None
    layout: str | None = None

    @property
    def inputs(self) -> list[Path]:
        return [path for path in (self.roster, self.policy, self.gradebook, self.marks) if path]


@dataclass(frozen=True)
class Outcome:
    scores: Scores
    reused: int
    """How many results were already stored."""
    changes: list[regrade.Change] | None
    """None if there is no earlier run to compare with."""
    files: list[str]
    set_aside: Path | None = None
    """Where the earlier results went, if this run does not replace all of them."""
    regraded: str = ""
    """The id of the one student who was graded again."""


def grade_class(course: Course, request: Request, on_progress: Progress) -> Outcome:
    if course.is_handout:
        raise BadInput("this is a student handout, which has no hidden checks; use `grader check`")
    if not os.path.exists(request.source):
        raise BadInput(f"{request.source}: there is no such file or folder")
    out = request.out.resolve()
    results_folder.check_folder(out, request.source, request.inputs)
    with results_folder.occupy(out) as scratch:
        return _grade_into(out, scratch, course.select(None), request, on_progress)


def _grade_into(
    out: Path, scratch: Path, course: Course, request: Request, on_progress: Progress
) -> Outcome:
    # Read and check every input before anything slow starts.
    roster = read_roster(request.roster) if request.roster else None
    policy = read_policy(request.policy) if request.policy else Policy()
    sheet = read_gradebook(request.gradebook, request.column, course) if request.gradebook else None
    known_ids = (roster.ids if roster else set()) | (sheet.roster.ids if sheet else set())
    download = DownloadReader(course, scratch, out, known_ids, request.layout).read(request.source)
    course = course.select(download.assignment)
    marks = read_marks(request.marks, course) if request.marks else []
    if request.policy:
        policy.check_assignment(course)
    policy.check_points(course, marks)
    previous = regrade.read_previous(out / results_folder.SCORES, with_checks=bool(request.student))
    only = None
    if request.student:
        only = regrade.OneStudent(request.student, download, previous, course)
    nbgrader = None
    if request.to_nbgrader:
        from grader.classroom.sites.nbgrader.course_folder import NbgraderCourse  # slow to import

        nbgrader = NbgraderCourse(
            request.to_nbgrader, course, [only.work] if only else download.works
        )
        marks += nbgrader.marks
    if only:
        download = only.whole_class(download)
    students = {work.student for work in download.works}
    would_lose = previous is None or regrade.would_lose(previous, course, students)

    # Find out whose work is what, grade it, and settle the scores.
    identify_students(download, roster, sheet)
    scores, reused = _run_checks(course, download, request, on_progress, would_lose or bool(only))
    policy.apply(scores, course, marks, nbgrader.penalties if nbgrader else {})
    if only:
        only.restore_others(scores, has_roster=roster is not None)
    flag_untouched_assignments(scores, course)
    if roster:
        scores.flags += roster.table.flags
    if sheet:
        sheet.fill(scores)
    _drop_repeated_flags(scores)

    # Write the results.
    outputs.name_pages(scores.submissions)
    files = outputs.class_files(scores, course, sheet)
    label = (previous and previous.assignment) or "results"
    everything = chain(files.items(), outputs.student_pages(scores))
    set_aside = results_folder.replace_results(out, everything, label, keep_old=would_lose)
    if nbgrader:
        nbgrader.write(scores)
    changes = None
    if previous and regrade.is_same_assignment(previous, course):
        changes = regrade.find_changes(previous, scores)
    return Outcome(
        scores, reused, changes, list(files), set_aside, only.work.student if only else ""
    )


def identify_students(download: Download, roster: Roster | None, sheet: Gradebook | None) -> None:
    """Join the work to the roster and the sheet, give it their names, and add who is absent."""
    match, works = site_named(download.layout).match, download.works
    # Both joins come first, since they go by the names in the download.
    members = match(roster, works) if roster else []
    absent = find_absent(members, works) if roster else []
    if sheet:
        sheet.join(works, match)
        sheet.join_absent(absent, match)
        take_names(sheet.members, works)
    take_names(members, works)
    download.works = sorted(works + absent, key=lambda work: work.student)


def _run_checks(
    course: Course, download: Download, request: Request, on_progress: Progress, keep_others: bool
) -> tuple[Scores, int]:
    """Also returns how many results were already stored."""
    from grader.running.batch import Job, grade_all  # imports torch, so only once all else is sound

    jobs = [Job(work.student, work.sources) for work in download.works if work.sources]
    finished: list[str] = []
    shared: dict[tuple[object, ...], CheckResult] = {}

    def on_result(result: Submission) -> None:
        # A class repeats the same few hundred check results, so keep one copy of each.
        for item in result.items:
            item.tests = [shared.setdefault(tuple(vars(c).values()), c) for c in item.tests]
        finished.append(result.student)
        on_progress(len(finished), len(jobs))

    on_progress(0, len(jobs))
    batch = grade_all(
        course,
        jobs,
        processes=request.jobs,
        store=request.out.resolve() / results_folder.STORE,
        secrets=[path.resolve() for path in (request.source, request.out, *request.inputs)],
        require_sandbox=request.require_sandbox,
        on_result=on_result,
    )
    results = {result.student: result for result in batch.submissions}
    scores = Scores(
        version=__version__,
        course=course.title,
        assignment=course.assignment,
        assignments=list(course.assignments),
        isolation=batch.isolation,
        layout=download.layout,
        skipped=download.skipped,
        submissions=[
            _describe(results.get(work.student) or _ungraded(work, course), work)
            for work in download.works
        ],
    )
    return scores, batch.reused


def _ungraded(work: Work, course: Course) -> Submission:
    return Submission(
        student=work.student,
        status="not_submitted" if work.is_absent else "unreadable",
        reason=work.reason,
        max_score=course.points,
    )


def _describe(result: Submission, work: Work) -> Submission:
    """The result, with what the download says about the work."""
    fields = "name", "entries", "late", "submitted_at", "reply"
    update = {field: getattr(work, field) for field in fields}
    update["digest"] = digest(work.sources) if work.sources else ""
    return result.model_copy(update=update | {"flags": result.flags + work.flags})


def _drop_repeated_flags(scores: Scores) -> None:
    """Results kept from the last run already have the flags that this run finds again."""
    scores.flags = list(dict.fromkeys(scores.flags))
    for submission in scores.submissions:
        submission.flags = list(dict.fromkeys(submission.flags))


def flag_untouched_assignments(scores: Scores, course: Course) -> None:
    """A forgotten --assignment would put work that was never set into everyone's maximum."""
    started = {
        item.id
        for submission in scores.submissions
        for item in submission.items
        if item.status not in ("not_started", "missing")
    }
    parts = {todo.part for todo in course.todos if todo.id in started}
    untouched = [
        name for name, found in course.assignments.items() if parts.isdisjoint(found.parts)
    ]
    if started and untouched:
        scores.flags.append(
            f"Nobody has started {' or '.join(untouched)}, yet its points are in the maximum. "
            "To grade one assignment, give --assignment."
        )
