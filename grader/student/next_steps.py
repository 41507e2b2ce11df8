"""What to tell a student to do next, with commands in the form that they can type."""

import os
import re
import shutil
import sys
from pathlib import Path

from grader.course.config import Course
from grader.files import shown
from grader.reports.words import BLANK, DONE, is_waiting
from grader.results import Item
from grader.student.scope import next_assignment


def command(name: str, todo: str = "", *, hidden: bool = False) -> str:
    """How to run `grader NAME` here: through make only for someone who has just used make."""
    if "MAKELEVEL" in os.environ and Path("Makefile").exists():
        words = ["make", "test-student" if name == "check" else name]
        if todo:
            words.append(f"TODO={todo}")
        if hidden:
            words.append("HIDDEN=1")
    else:
        words = [_program(), name]
        if todo:
            words.append(f"--todo {todo}" if name == "check" else todo)
        if hidden:
            words.append("--hidden")
    return " ".join(words)


def _program() -> str:
    started_as = Path(sys.argv[0])
    if shutil.which("grader"):
        return "grader"
    if started_as.stem == "grader":
        return _typed(started_as)
    return f"{_typed(Path(sys.executable))} -m grader"


def _typed(program: Path) -> str:
    """A program's path as this system's shell takes it. Its last link is not followed."""
    path = str(Path(shown(program.parent), program.name))
    return f'"{path}"' if " " in path else path


def next_item(items: list[Item]) -> Item | None:
    """What is begun and wrong comes first, or the TODO that it waits for; then what is blank."""
    pending = {item.id: item for item in items if item.status not in DONE}
    if not pending:
        return None
    begun = [item for item in pending.values() if item.status not in BLANK]
    item = (begun or list(pending.values()))[0]
    while item.blocked_by and item.blocked_by[0] in pending:
        item = pending[item.blocked_by[0]]
    return item


def step_towards(item: Item) -> str:
    """One line on what to do about an item that does not pass."""
    if is_waiting(item):
        return f"Next: work on TODO {item.blocked_by[0]}, which {item.id} depends on"
    verb = "write" if item.status in BLANK else "work on"
    where = f" at {item.place}" if item.place else ""
    return f"Next: {verb} TODO {item.id}{where}"


def next_steps(scope: Course, items: list[Item], *, hidden: bool = False) -> str:
    """The last lines of `grader check`. `hidden` says whether the hidden checks were run."""
    lines = [
        f"A check runs past breakpoints. To stop at yours: {command('debug', item.id)}"
        for item in items
        if has_breakpoint(item)
    ]
    return "\n".join([*lines, _next_step(scope, items, hidden)])


def has_breakpoint(item: Item) -> bool:
    is_called = re.search(r"(?m)^[^#\n]*\b(breakpoint|set_trace)\(", item.code)
    return bool(is_called and item.tests)


def _next_step(scope: Course, items: list[Item], hidden: bool) -> str:
    item = next_item(items)
    if item is None:
        return _after_passing(scope, items, hidden)
    if is_waiting(item):
        return f"{step_towards(item)}\nCheck it: {command('check', item.blocked_by[0])}"
    lines = [step_towards(item), f"Stuck? {command('hint', item.id)}"]
    fails_in_public = any(test.status == "failed" and not test.hidden for test in item.tests)
    if fails_in_public and not has_breakpoint(item):
        lines.insert(1, f"Look inside: {command('debug', item.id)}")
    return "\n".join(lines)


def _after_passing(scope: Course, items: list[Item], hidden: bool) -> str:
    is_whole_scope = len(items) == len(scope.todos)
    lines = ["All these checks pass, the hidden ones too."]
    if not hidden:
        lines = ["All these public checks pass. Grading adds hidden ones, with other inputs."]
    if not scope.is_handout:
        if is_whole_scope and not hidden:
            lines.append(f"Run the hidden ones too: {command('check', hidden=True)}")
        if own_code := [item.id for item in items if scope.todo(item.id).names]:
            lines.append(f"See other right answers: {command('solution', own_code[0])}")
    if not is_whole_scope:
        lines.append(f"Next: find your next TODO with {command('check')}")
    elif name := next_assignment(scope):
        assignment = scope.whole.assignments[name]
        lesson = shown(scope.part(assignment.parts[0]).exercise_path)
        lines.append(f'Next: the assignment "{assignment.title}" starts in {lesson}')
    elif scope.is_handout:
        lines.append(f"Next: pack your work to hand in, with {command('submit')}")
    else:
        lines.append("That was the last assignment. Well done!")
    return "\n".join(lines)
