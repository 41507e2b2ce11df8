"""The lessons in solutions/, and the stubs that are left when their answers are taken out."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from grader.course.config import Course
from grader.course.part import HANDOUT_DATA
from grader.errors import BadInput
from grader.files import read_text
from grader.protocol.program import body_form

BEGIN, END = "### BEGIN SOLUTION", "### END SOLUTION"


@dataclass(frozen=True)
class Answer:
    """The lines from one BEGIN marker to its END marker, both included, counted from 1."""

    todo: str
    first: int
    last: int


def solution_path(course: Course, part: str) -> Path:
    return course.root / "solutions" / f"{part}.py"


def solution(course: Course, part: str) -> str:
    return read_text(solution_path(course, part))


def solutions(course: Course) -> dict[str, str]:
    return {part: solution(course, part) for part in course.parts}


def functions(source: str) -> dict[str, ast.FunctionDef]:
    """Top-level functions and methods, under the names that course.toml uses."""
    found: dict[str, ast.FunctionDef] = {}
    for node in ast.parse(source).body:
        prefix, members = (
            (f"{node.name}.", node.body) if isinstance(node, ast.ClassDef) else ("", [node])
        )
        found |= {prefix + each.name: each for each in members if isinstance(each, ast.FunctionDef)}
    return found


def answers(course: Course, part: str) -> list[Answer]:
    path = solution_path(course, part)
    source = read_text(path)
    try:
        defined = functions(source)
    except SyntaxError as error:
        raise BadInput(
            f"{path}:{error.lineno}: a solution must be valid Python: {error.msg}"
        ) from None
    owners = {name: todo.id for todo in course.todos if todo.part == part for name in todo.names}
    found, answered = [], set()
    for first, last in _marked_regions(path, source):
        inside = [
            name for name, node in defined.items() if node.lineno < first <= (node.end_lineno or 0)
        ]
        if not inside or inside[0] not in owners:
            raise BadInput(
                f"{path}:{first}: an answer must be inside a TODO's function; "
                "add the function to `names` in course.toml, or remove the markers"
            )
        answered.add(inside[0])
        found.append(Answer(owners[inside[0]], first, last))
    if unmarked := [name for name in owners if name not in answered]:
        raise BadInput(
            f"{path}: TODO {owners[unmarked[0]]} needs a marked answer; "
            f"define {unmarked[0]}, with its answer between {BEGIN} and {END}"
        )
    return found


def _marked_regions(path: Path, source: str) -> Iterator[tuple[int, int]]:
    def unbalanced(line: int, fix: str) -> BadInput:
        return BadInput(f"{path}:{line}: solution markers must come in pairs; {fix}")

    opened = None
    for number, line in enumerate(source.split("\n"), 1):
        if line.strip() == BEGIN:
            if opened:
                break
            opened = number
        elif line.strip() == END:
            if not opened:
                raise unbalanced(number, f"add {BEGIN} above this answer")
            yield opened, number
            opened = None
    if opened:
        raise unbalanced(opened, f"add {END} below this answer")


def todo_comment(todo: str) -> str:
    return f"# TODO {todo}: replace the next line with your code."


def stub(course: Course, part: str) -> str:
    """The file that a student starts from."""
    if course.is_handout:
        return read_text(course.root / HANDOUT_DATA / "stubs" / f"{part}.py")
    lines = solution(course, part).split("\n")
    for answer in reversed(answers(course, part)):
        indent = lines[answer.first - 1].partition("#")[0]
        lines[answer.first - 1 : answer.last] = [
            indent + todo_comment(answer.todo),
            f'{indent}raise NotImplementedError("TODO {answer.todo}")',
        ]
    return "\n".join(lines)


def stub_forms(course: Course) -> dict[str, str]:
    """For each answer's name, the form by which `is_blank` knows its untouched stub."""
    forms: dict[str, str] = {}
    for part in course.parts:
        forms |= _forms(stub(course, part))
    return {name: forms[name] for name in course.names}


@cache
def _forms(source: str) -> dict[str, str]:
    return {name: body_form(node) for name, node in functions(source).items()}
