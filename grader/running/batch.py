"""Grade many submissions, keeping each result as it comes so that none is computed twice."""

import hashlib
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from grader.course.config import Course
from grader.course.lessons import stub_forms
from grader.errors import BadInput, Unreadable
from grader.files import write_atomically
from grader.intake import digest, read_program
from grader.results import Isolation, Submission
from grader.running.launcher import Launcher, open_launcher

if TYPE_CHECKING:
    from grader.running.judge import Judge


@dataclass(frozen=True)
class Job:
    student: str
    sources: Mapping[str, Path]  # each file or folder, under the name to show for it


@dataclass(frozen=True)
class Batch:
    isolation: Isolation
    submissions: list[Submission]
    reused: int


def grade_all(
    course: Course,
    jobs: Sequence[Job],
    *,
    processes: int | None = None,
    store: Path | None = None,
    secrets: Sequence[Path] = (),
    require_sandbox: bool = False,
    on_result: Callable[[Submission], None] = lambda submission: None,
) -> Batch:
    """Results are in the order of `jobs`. No worker can read `secrets`, even inside a library."""
    stub_forms(course)  # a broken lesson is reported before anything slow starts
    with open_launcher(course, secrets) as launcher:
        # Imported only now, so that the nursery imports torch at the same time as we do.
        from grader.running.pool import Failure, run_tasks
        from grader.running.workers import isolation_of

        isolation = isolation_of(launcher, course.limits)
        if require_sandbox and isolation != "sandbox":
            raise BadInput("the sandbox needs Linux with Landlock and seccomp; nothing was graded")
        kept = _Store(store, f"{_fingerprint(course)} {isolation}")
        keys = [kept.key(job) for job in jobs]
        results = {i: found for i, job in enumerate(jobs) if (found := kept.read(keys[i], job))}
        for result in results.values():
            on_result(result)
        fresh = [index for index in range(len(jobs)) if index not in results]
        tasks = [jobs[index] for index in fresh]
        with closing(run_tasks(course, launcher, _grade, tasks, processes)) as finished:
            for position, outcome in finished:
                index = fresh[position]
                if isinstance(outcome, Failure):
                    outcome = _ungraded(course, jobs[index], "grader_error", outcome.reason)
                kept.write(keys[index], outcome)
                results[index] = outcome
                on_result(outcome)
    kept.drop_all_but(keys)
    return Batch(isolation, [results[index] for index in range(len(jobs))], len(jobs) - len(fresh))


def _grade(judge: "Judge", launcher: Launcher, job: Job) -> Submission:
    from grader.running.workers import RemoteWorker

    course = judge.course
    try:
        program = read_program(job.sources, course)
    except Unreadable as error:
        return _ungraded(course, job, "unreadable", str(error))
    return judge.grade(job.student, RemoteWorker(launcher, course.limits, program), hidden=True)


def _ungraded(course: Course, job: Job, status: str, reason: str) -> Submission:
    fields = {"student": job.student, "status": status, "reason": reason}
    return Submission.model_validate(fields | {"max_score": course.points})


def _fingerprint(course: Course) -> str:
    """A hash of everything besides the work itself that a result depends on."""
    versions = [sys.version, *map(version, ("torch", "numpy", "einops"))]
    state = hashlib.sha256(f"{course.model_dump_json(exclude={'root'})} {versions}".encode())
    folders = [course.root / "tests" / name for name in ("public", "hidden", "bank")]
    for folder in [*folders, course.root / "solutions", Path(__file__).parents[1]]:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                state.update(f"{path.relative_to(folder)}\0".encode() + path.read_bytes())
    return state.hexdigest()


@dataclass(frozen=True)
class _Store:
    """Results on disk, each under a hash of all that produced it."""

    folder: Path | None
    conditions: str

    def key(self, job: Job) -> str:
        return hashlib.sha256(f"{self.conditions} {digest(job.sources)}".encode()).hexdigest()

    def read(self, key: str, job: Job) -> Submission | None:
        if self.folder is None:
            return None
        try:
            found = Submission.model_validate_json((self.folder / f"{key}.json").read_bytes())
        except (OSError, ValidationError):
            return None
        return found.model_copy(update={"student": job.student})

    def write(self, key: str, result: Submission) -> None:
        if self.folder and result.status == "graded":  # anything else is worth another try
            write_atomically(
                self.folder / f"{key}.json", result.model_dump_json(exclude_defaults=True)
            )

    def drop_all_but(self, keys: Sequence[str]) -> None:
        wanted = {f"{key}.json" for key in keys}
        for path in self.folder.glob("*.json*") if self.folder else ():
            if path.name not in wanted:
                path.unlink()
