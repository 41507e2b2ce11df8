"""Remember how many hints a student has asked for."""

from contextlib import suppress

from grader.course.config import Course, Todo
from grader.files import write_atomically


def count_request(course: Course, todo: Todo) -> int:
    """Record one more request for a hint, and return how many hints to show."""
    record = course.root / "build" / "hints" / todo.id
    try:
        shown_before = max(int(record.read_bytes()), 0)
    except (OSError, ValueError):
        shown_before = 0
    count = min(shown_before + 1, len(todo.hints))
    with suppress(OSError):  # a read-only course still has --step
        write_atomically(record, str(count))
    return count
