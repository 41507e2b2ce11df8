"""Put one TODO's stub back, and leave the rest of the student's file as it is."""

import ast
import re
from itertools import count
from pathlib import Path

from grader.course.config import Course, Todo
from grader.course.lessons import stub
from grader.errors import BadInput
from grader.files import write_atomically
from grader.intake.text import decode, tidy


def reset_todo(course: Course, todo: Todo) -> tuple[Path, Path | None]:
    """Returns the file, and its backup if anything in it changed."""
    if not todo.names:
        raise BadInput(f"{todo.id} has no code of its own; it joins {', '.join(todo.needs)}")
    path, original = course.root / "exercises" / f"{todo.part}.py", stub(course, todo.part)
    if not path.exists():
        write_atomically(path, original)
        return path, None
    raw = path.read_bytes()
    before = text = tidy(decode(raw))
    for name in todo.names:
        text = "\n".join(_restored(text.split("\n"), original.split("\n"), name))
    if text == before:
        return path, None
    backups = (path.parent / ".backups" / f"{todo.part}.{number}.py" for number in count(1))
    backup = next(each for each in backups if not each.exists())
    write_atomically(backup, raw)
    write_atomically(path, text)
    return path, backup


def _restored(lines: list[str], original: list[str], name: str) -> list[str]:
    if not (theirs := _span(lines, name)):
        name = name.partition(".")[0]  # a method that is gone comes back with its class
        theirs = _span(lines, name)
    fresh = original[_span(original, name) or slice(0)]
    if not theirs:
        return [*lines, "", *fresh, ""]
    if "." in name:  # a method must match the indentation of the class around it
        old, new = _margin(fresh[0]), _margin(lines[theirs.start])
        fresh = [line and new + line.removeprefix(old) for line in fresh]
    return [*lines[: theirs.start], *fresh, *lines[theirs.stop :]]


def _span(lines: list[str], name: str) -> slice | None:
    """The lines of the last definition of `name`, found even in a file that does not parse."""
    owner, _, function = name.rpartition(".")
    within = _span(lines, owner) if owner else slice(0, len(lines))
    header = re.compile(("[ \t]+" if owner else "") + rf"(def|class)\s+{function}\b")
    starts = (
        [i for i in range(within.start, within.stop) if header.match(lines[i])] if within else []
    )
    if not starts:
        return None
    start = starts[-1]
    try:
        nodes = ast.walk(ast.parse("\n".join(lines)))
        ends = [
            n.end_lineno or 0 for n in nodes if isinstance(n, ast.stmt) and n.lineno == start + 1
        ]
    except (SyntaxError, ValueError):
        ends = []
    return slice(start, max(ends) if ends else _end_by_indentation(lines, start))


def _end_by_indentation(lines: list[str], start: int) -> int:
    end = start + 1
    for index in range(start + 1, len(lines)):
        line = lines[index]
        if len(_margin(line)) > len(_margin(lines[start])) or line.lstrip().startswith(")"):
            end = index + 1 if line.strip() else end
        elif line.strip() and not line.lstrip().startswith("#"):
            break
    return end


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
