"""Prove a course sound, by running the checks on every answer whose verdict is known."""

import hashlib
from contextlib import closing, suppress
from pathlib import Path

from grader.authoring.rules import Problem, problems_in_files
from grader.authoring.trials import try_todo
from grader.course.bank import KnownAnswer, load_bank
from grader.course.config import Course, Todo
from grader.course.lessons import stub_forms
from grader.course.part import CACHE
from grader.errors import GraderError
from grader.files import write_atomically
from grader.running.check import Check
from grader.running.fingerprint import part_fingerprint
from grader.running.judge import Judge
from grader.running.launcher import Launcher, open_launcher
from grader.running.pool import TaskFailed, run_tasks


def verify(course: Course, parts: list[str]) -> tuple[list[Problem], list[KnownAnswer]]:
    """The problems, and the known answers of these parts. A part found sound before is skipped."""
    stub_forms(course)  # raises for a marker out of place
    bank = load_bank(course)
    fingerprints = {part: _fingerprint(course, part) for part in parts}
    changed = [part for part in parts if not _was_sound(course, part, fingerprints[part])]
    todos = [todo for todo in course.todos if todo.part in changed]
    with open_launcher(course) as launcher:
        [(_, checks)] = run_tasks(course, launcher, _list_checks, [None])
        if isinstance(checks, TaskFailed):
            raise GraderError(checks.reason)
        problems = list(problems_in_files(course, bank, checks))
        if not problems:
            by_todo = _try_todos(course, launcher, todos)
            problems = [problem for todo in todos for problem in by_todo[todo.id]]
            for part in changed:
                if not any(by_todo[todo.id] for todo in todos if todo.part == part):
                    _record_as_sound(course, part, fingerprints[part])
    ids = {todo.id for todo in course.todos if todo.part in parts}
    return problems, [answer for answer in bank if answer.todo in ids]


def _list_checks(judge: Judge, launcher: Launcher, task: None) -> list[Check]:
    return list(judge.suite.items)


def _try_todos(course: Course, launcher: Launcher, todos: list[Todo]) -> dict[str, list[Problem]]:
    found = {}
    with closing(run_tasks(course, launcher, try_todo, todos)) as finished:
        for index, result in finished:
            todo = todos[index]
            if isinstance(result, TaskFailed):
                rule = f"an answer to {todo.id} stops the grader ({result.reason})"
                result = [Problem(course.part(todo.part).bank_path, rule, "mend it")]
            found[todo.id] = result
    return found


def _fingerprint(course: Course, part: str) -> str:
    trials = Path(__file__).with_name("trials.py").read_bytes()
    return hashlib.sha256(part_fingerprint(course, part).encode() + trials).hexdigest()


def _record_path(course: Course, part: str) -> Path:
    return course.root / CACHE / "verified" / part


def _was_sound(course: Course, part: str, fingerprint: str) -> bool:
    path = _record_path(course, part)
    return path.is_file() and path.read_bytes() == fingerprint.encode()


def _record_as_sound(course: Course, part: str, fingerprint: str) -> None:
    if _fingerprint(course, part) == fingerprint:  # no file was saved meanwhile
        with suppress(OSError):
            write_atomically(_record_path(course, part), fingerprint)
