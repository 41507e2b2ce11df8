"""Find answers spelled out in text that students receive."""

import ast
import re
from collections.abc import Iterable, Iterator

from grader.course.config import Course
from grader.course.lessons import answers, solution

# Anything shorter, without its spaces, is too common to give an answer away.
MIN_LENGTH = 10


class AnswerFinder:
    """Knows each computation in the marked answers, however it is spaced or quoted."""

    def __init__(self, course: Course) -> None:
        self.patterns: dict[str, re.Pattern[str]] = {}
        for part in course.parts:
            source = solution(course, part)
            statements = [
                node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)
            ]
            for answer in answers(course, part):
                inside = [node for node in statements if answer.first < node.lineno < answer.last]
                spellings = [_pattern(code) for code in _computations(source, inside)]
                if answer.todo in self.patterns:
                    spellings.append(self.patterns[answer.todo].pattern)
                if spellings:
                    self.patterns[answer.todo] = re.compile("|".join(spellings))

    def find(self, text: str) -> Iterator[tuple[str, int, str]]:
        """The TODO, the line and the text of the first place where each answer is spelled."""
        for todo, pattern in self.patterns.items():
            if found := pattern.search(text):
                yield todo, text.count("\n", 0, found.start()) + 1, " ".join(found[0].split())


def _computations(source: str, statements: Iterable[ast.stmt]) -> Iterator[str]:
    """What each statement computes; or, where that is short, the whole statement."""
    for statement in statements:
        value = getattr(statement, "value", None)
        work = (ast.Call, ast.BinOp, ast.Compare, ast.Subscript)
        if value is None or not any(isinstance(node, work) for node in ast.walk(value)):
            continue
        for node in value, statement:
            code = ast.get_source_segment(source, node) or ""
            if len("".join(code.split())) >= MIN_LENGTH:
                yield code
                break


def _pattern(code: str) -> str:
    tokens = ["['\"]" if t in "'\"" else re.escape(t) for t in re.findall(r"\w+|\S", code)]
    return r"(?<!\w)" + r"\s*".join(tokens) + r"(?!\w)"
