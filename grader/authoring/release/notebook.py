"""One assignment's source notebook: the lessons with their answers, and a check for each TODO."""

import re
from typing import Any

import jupytext
import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from grader.authoring.release.bundles import Bundles, render
from grader.course.config import Course, Todo
from grader.course.lessons import answers, solution, todo_comment
from grader.course.notebooks import cell_id, packed

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
COLLAPSED = {"jupyter": {"source_hidden": True}, "cellView": "form"}
TODO_COMMENT = re.compile(r"# TODO (\S+): replace the next line")


def source_notebook(bundles: Bundles) -> str:
    course = bundles.course
    intro = new_markdown_cell(render("intro.md", course=course).strip(), id="intro")
    code = render("setup.py", kit=packed(bundles.notebook_kit()), needs=bundles.requirements())
    setup = _marked(new_code_cell(code.strip(), metadata=COLLAPSED), "setup", locked=True)
    hidden = packed(bundles.hidden_checks())
    lessons = [(part, cell) for part in course.parts for cell in _lesson(course, part)]
    places = {todo.id: _last_cell_of(todo, lessons) for todo in course.todos}
    cells = [intro, setup]
    for index, (_, cell) in enumerate(lessons):
        cells += [
            cell,
            *(_check(todo, hidden) for todo in course.todos if places[todo.id] == index),
        ]
    return str(nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": KERNEL})))


def _lesson(course: Course, part: str) -> list[Any]:
    lines = solution(course, part).split("\n")
    # nbgrader has one stub for all answers, so the line with the TODO's number goes above it.
    for answer in reversed(answers(course, part)):
        indent = lines[answer.first - 1].partition("#")[0]
        lines.insert(answer.first - 1, indent + todo_comment(answer.todo))
    cells: list[Any] = jupytext.reads("\n".join(lines), "py:percent").cells
    seen: list[str] = []
    for number, cell in enumerate(cells, 1):
        cell.id, cell.metadata = f"{part[:56]}-{number}", {}
        if todos := TODO_COMMENT.findall(cell.source):
            seen.append(todos[0])
            repeat = f"-{seen.count(todos[0])}" if seen.count(todos[0]) > 1 else ""
            _marked(cell, cell_id("answer", todos[0]) + repeat, solution=True)
    return cells


def _last_cell_of(todo: Todo, lessons: list[tuple[str, Any]]) -> int:
    """A check follows the answers that it needs. One that joins TODOs also ends its part."""
    return max(
        index
        for index, (part, cell) in enumerate(lessons)
        if {todo.id, *todo.needs} & set(TODO_COMMENT.findall(cell.source))
        or (todo.needs and part == todo.part)
    )


def _check(todo: Todo, hidden: str) -> Any:
    lines = ["### BEGIN HIDDEN TESTS", f'drills.include_hidden("{hidden}")', "### END HIDDEN TESTS"]
    cell = new_code_cell("\n".join([*lines, f'drills.check("{todo.id}")']))
    return _marked(cell, cell_id("check", todo.id), grade=True, locked=True, points=todo.points)


def _marked(cell: Any, name: str, **role: Any) -> Any:
    plain = {"schema_version": 3, "grade": False, "solution": False, "locked": False, "task": False}
    cell.id, cell.metadata["nbgrader"] = name, plain | {"grade_id": name} | role
    return cell
