"""What a course must have, as far as that can be seen without running any answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from grader.authoring.answer_search import AnswerSearch
from grader.course.bank import GENERAL_MISTAKES, KnownAnswer, bank_path
from grader.course.config import Course, Todo
from grader.course.lessons import solution_path, stub
from grader.files import read_text

if TYPE_CHECKING:
    from grader.running.caller import Check

MAX_JOINT_SHARE = 0.1


@dataclass(frozen=True)
class Flaw:
    path: Path
    rule: str
    fix: str
    line: int | None = None


def static_flaws(course: Course, bank: list[KnownAnswer], checks: list["Check"]) -> Iterator[Flaw]:
    ids = [todo.id for todo in course.todos]
    for todo in course.todos:
        yield from _lacks_checks(course, todo, [check for check in checks if check.todo == todo.id])
        if todo.names:
            yield from _lacks_teaching(
                course, todo, [each for each in bank if each.todo == todo.id]
            )
    for check in checks:
        if check.todo not in ids:
            file, _, name = check.name.partition("::")
            rule = f"{name} checks TODO {check.todo}, which course.toml does not list"
            yield Flaw(course.root / "tests" / file, rule, "correct the id, or add the TODO")
    for answer in bank:
        if answer.todo not in ids:
            rule = f"{answer.name} answers TODO {answer.todo}, which course.toml does not list"
            yield Flaw(answer.path, rule, "correct the id, or add the TODO", answer.line)
        elif not (answer.is_right or answer.advice or answer.name in GENERAL_MISTAKES):
            rule = f"the mistake {answer.name} has no advice"
            yield Flaw(answer.path, rule, "write it in a comment under the header", answer.line)
    if sum(todo.points for todo in course.todos if todo.needs) > MAX_JOINT_SHARE * course.points:
        rule = "items that join TODOs carry over a tenth of the points, so one mistake costs twice"
        yield Flaw(course.root / "course.toml", rule, "lower their points")
    yield from _spelled_answers(course, bank)


def _lacks_checks(course: Course, todo: Todo, checks: list["Check"]) -> Iterator[Flaw]:
    for folder, hidden in ("public", False), ("hidden", True):
        if not any(check.basic for check in checks if check.hidden == hidden):
            yield Flaw(
                course.root / "tests" / folder / f"test_{todo.part}.py",
                f"TODO {todo.id} has no {folder} check of its ordinary values",
                f'add a test marked @check("{todo.id}", basic=True)',
            )


def _lacks_teaching(course: Course, todo: Todo, known: list[KnownAnswer]) -> Iterator[Flaw]:
    if not todo.hints or not all(hint.strip() for hint in todo.hints):
        fix = "give it `hints`: the idea, the approach, nearly the code"
        yield Flaw(course.root / "course.toml", f"TODO {todo.id} has no hint, or an empty one", fix)
    for kind, is_right in ("right", True), ("mistake", False):
        if not any(answer.is_right == is_right for answer in known):
            rule = f"TODO {todo.id} has no known {'right answer' if is_right else 'mistake'}"
            fix = f"add a cell `# %% {todo.id} {kind} NAME`"
            yield Flaw(bank_path(course, todo.part), rule, fix)


def _spelled_answers(course: Course, bank: list[KnownAnswer]) -> Iterator[Flaw]:
    finder = AnswerSearch(course)
    files = [*(course.root / "tests" / "public").rglob("*.py"), *course.root.glob("demo/**/*.py")]
    # Each text with its file, and with the line that it starts on where that is known.
    texts: list[tuple[Path, str, int | None]] = [(path, read_text(path), 1) for path in files]
    texts += [(solution_path(course, part), stub(course, part), None) for part in course.parts]
    texts += [(course.root / "course.toml", " ".join(todo.hints), None) for todo in course.todos]
    texts += [(answer.path, answer.advice, answer.line) for answer in bank if not answer.is_right]
    for path, text, first in texts:
        for todo, line, spelled in finder.find(text):
            yield Flaw(
                path,
                f"students receive this text, and `{spelled}` spells the answer to TODO {todo}",
                "say it in words, index by index, or through another library",
                first and first + line - 1,
            )
