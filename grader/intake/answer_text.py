"""Each answer as the student wrote it, for staff to read."""

import ast
import inspect
import re
import textwrap

from grader.course.lessons import WRITTEN_PROMPT
from grader.intake.definitions import Definition
from grader.intake.statements import Statement
from grader.protocol.program import AnswerKey

MAX_CHARACTERS = 20_000

_RETURNED_TEXT = re.compile(r'''(?s)return[\s(]*+[rRfF]?("""|\'\'\')((?:(?!\1).)*)\1[\s)]*+''')
# What nbgrader's stub and ours put in a function, apart from the lesson's own words.
_STUB_WORDS = f"# YOUR CODE HERE raise NotImplementedError replace next line with {WRITTEN_PROMPT}"


def answer_text(key: AnswerKey, definition: Definition, is_prose: bool) -> str | None:
    """An answer's source. With `is_prose`, the text that it returns instead."""
    statement = _statement_of(key, definition)
    if statement is None:
        return None
    text = _returned_text(statement) if is_prose else None
    if text is None:
        text = textwrap.dedent(statement.text)
    if len(text) > MAX_CHARACTERS:
        return f"{text[:MAX_CHARACTERS]}\n... and {len(text) - MAX_CHARACTERS:,} more characters"
    return text


def has_words_outside_quotes(definition: Definition, stub_text: str) -> bool:
    """Whether a written question is blank only because its answer is in a comment or docstring."""
    if definition.kind != "blank":
        return False
    words = set(re.findall(r"\w+", definition.statement.text.lower()))
    return len(words - set(re.findall(r"\w+", f"{stub_text} {_STUB_WORDS}".lower()))) >= 3


def _statement_of(key: AnswerKey, definition: Definition) -> Statement | None:
    whole, lost = definition.statement, definition.lost.get(key)
    if key != key.top_level:
        return lost or whole.member(key.name)
    # A class is shown whole, and not only its broken method.
    return lost if lost and not whole.surrounds(lost) else whole


def _returned_text(statement: Statement) -> str | None:
    match statement.node:
        case ast.FunctionDef(body=[*_, ast.Return(value=ast.Constant(value=str(value))) as last]):
            # Taken as typed where it can be, or Python would make a form feed of \frac.
            typed = _RETURNED_TEXT.fullmatch(statement._replace(node=last).text.strip())
            return inspect.cleandoc(typed[2] if typed else value).strip()
    return None
