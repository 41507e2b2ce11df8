"""The public checks on a student's own work, read and run just as the instructor's grader will."""

from pathlib import Path

from grader.course.config import Course
from grader.errors import BadInput, Unreadable
from grader.files import shown
from grader.intake import read_program
from grader.protocol.program import Program
from grader.results import Scores
from grader.running.launcher import open_launcher


def find_tree(course: Course, tree: Path | None) -> Path:
    tree = tree or course.root / "exercises"
    if not tree.exists():
        raise BadInput(f"{shown(tree)}: no such file or folder")
    return tree


def read_tree(course: Course, tree: Path) -> Program:
    name = shown(tree)
    if name.startswith(("/", "..")) or ":" in name:
        name = tree.resolve().name
    return read_program({"" if name == "." else name: tree.resolve()}, course)


def check_tree(course: Course, tree: Path | None, todo: str | None = None) -> Scores:
    todos = course.pick(todo)
    tree = find_tree(course, tree)
    try:
        program = read_tree(course, tree)
    except Unreadable as error:
        raise BadInput(f"{shown(tree)}: {error}") from None
    with open_launcher(course) as launcher:
        # Imported only now, so that the nursery imports torch at the same time as we do.
        from grader.running.judge import with_judge
        from grader.running.workers import RemoteWorker, isolation_of

        worker = RemoteWorker(launcher, course.limits, program)
        result = with_judge(
            course,
            lambda judge: judge.grade(tree.resolve().name, worker, hidden=False, todos=todos),
        )
        isolation = worker.isolation or isolation_of(launcher, course.limits)
    return Scores(
        course=course.title, assignment=course.assignment, isolation=isolation, submissions=[result]
    )
