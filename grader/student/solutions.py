"""The reference answer to a TODO, and the bank's other right answers, for a student to read."""

import ast
import re
import textwrap
from itertools import dropwhile

from grader.course.bank import load_bank
from grader.course.config import Course, Todo
from grader.course.lessons import BEGIN, END, definitions, solution
from grader.reports.console import say, show_code
from grader.syntax import first_line


def show_solutions(course: Course, todo: Todo) -> None:
    say(f"The reference answer to {todo.id} {todo.title}\n", "bold")
    source = solution(course, todo.part)
    show_code("\n\n".join(_bare_definition(source, name) for name in todo.names), indent=4)
    for answer in load_bank(course):
        if answer.todo == todo.id and answer.is_right:
            say(f"\nAlso right: {answer.name.replace('-', ' ')}", "bold")
            if answer.advice:
                say(answer.advice, "cyan")
            say()
            # The comment at the top of its code is the advice, which has just been shown.
            lines = _without_given_code(answer.code, source, todo)
            code = "\n".join(dropwhile(lambda line: line.startswith("#"), lines))
            show_code(re.sub(r"\n{3,}", "\n\n", code).strip("\n"), indent=4)


def _without_given_code(code: str, lesson: str, todo: Todo) -> list[str]:
    """The lines of `code`. An answer to one method repeats its class's others, which go."""
    given = {
        name: ast.dump(definition)
        for name, definition in definitions(lesson).items()
        if name not in todo.names and name.partition(".")[0] not in todo.names
    }
    repeated: set[int] = set()
    for name, definition in definitions(code).items():
        if "." in name and ast.dump(definition) == given.get(name):
            repeated.update(range(first_line(definition), (definition.end_lineno or 0) + 1))
    return [line for number, line in enumerate(code.split("\n"), 1) if number not in repeated]


def _bare_definition(source: str, name: str) -> str:
    """A definition without its docstrings, which the student has read, and without markers."""
    definition = definitions(source)[name]
    docstring_lines: set[int] = set()
    for node in ast.walk(definition):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            docstring = node.body[0]
            docstring_lines.update(range(docstring.lineno, (docstring.end_lineno or 0) + 1))
    numbered = list(enumerate(source.split("\n"), 1))[definition.lineno - 1 : definition.end_lineno]
    kept = [
        line
        for number, line in numbered
        if number not in docstring_lines and line.strip() not in (BEGIN, END)
    ]
    return textwrap.dedent("\n".join(kept))
