"""Remember how many hints a student has asked for."""

from contextlib import suppress

from grader.course.config import Course, Todo
from grader.files import write_atomically


def next_step(course: Course, todo: Todo) -> int:
    record = course.root / "build" / "hints" / todo.id
    try:
        step = min(max(int(record.read_bytes()), 0) + 1, len(todo.hints))
    except (OSError, ValueError):
        step = 1
    with suppress(OSError):  # a read-only course still has --step
        write_atomically(record, str(step))
    return step
