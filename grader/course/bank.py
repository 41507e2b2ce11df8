"""The bank of known answers in tests/bank/: right ones, and named mistakes with their advice.

A part's file is a list of cells. Each cell's code is run after the part's solution, so it only
has to redefine what differs:

    # %% 1.1 mistake bare-reshape
    # The advice, in a sentence or two.
    def flatten_native(x): ...

A cell can instead give an edit of an earlier right answer, so that its mistake stands out:

    # %% 7.1 mistake sum-for-mean from plain
    # The advice.
    # - centre = x.mean()
    # + centre = x.sum()
"""

import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from grader.course.config import Course
from grader.course.lessons import solutions
from grader.errors import BadInput
from grader.files import read_text
from grader.protocol.program import Cell, Module, Program

# Recognised for every TODO by the comparisons themselves. A cell that uses one needs no advice.
GENERAL_MISTAKES = {
    "broken-rule": "A shortcut that this TODO rules out. Its docstring says what to do without; "
    "importing it under another name, or calling it through a helper, is still using it.",
    "cast": "A change of dtype. Look for a conversion, or for a new tensor or array that was made "
    "with the default dtype and not with the input's.",
    "changed-argument": "An argument changed in place. `*=`, `out=`, assigning to an index or key, "
    "`pop` and methods that end in `_` all write into the caller's data, and a copy of a dict or "
    "a list still shares its arrays. Build new values instead.",
    "constant-factor": "Every value is off by the same factor. Look for a missing or extra "
    "constant, a flipped sign, or a mean where there should be a sum.",
    "cut-gradient": "A cut gradient path. `.data`, `.detach()`, `no_grad`, a trip through NumPy or "
    "a list, and wrapping values in a new tensor all keep the numbers but lose their history.",
    "extra-axis": "The right values with an extra axis of size 1. Look for a kept dimension, or "
    "for an axis that you added and did not take away again.",
    "no-return": "Nothing is returned. A function that ends without `return` gives None.",
    "raise-left-in": "The stub's `raise` line is still there, and Python stops at it. Delete it "
    "once your code is in.",
    "squeezed-axis": "An axis of size 1 has gone. A bare `squeeze()`, flattening, and a sum that "
    "does not keep its dimension all drop such axes, even when they mean something.",
    "transposed": "The right values with the last two axes swapped. Compare the order of the axes "
    "in your result with the docstring's.",
}

_HEADER = re.compile(r"# %% (\S+) (right|mistake) ([a-z0-9-]+)(?: from ([a-z0-9-]+))?")
_EDIT = re.compile(r"((?:^# - .*\n)+)((?:^# \+ .*\n)*)", re.MULTILINE)


@dataclass(frozen=True)
class KnownAnswer:
    todo: str
    name: str
    is_right: bool
    advice: str
    code: str
    path: Path
    line: int

    def program(self, course: Course) -> Program:
        """The solutions, with this answer in place of the reference one."""
        extra = Cell(f"tests/bank/{self.path.name}", "\n" * self.line + self.code)
        return course_program(course, solutions(course), {course.todo(self.todo).part: extra})


def course_program(course: Course, sources: dict[str, str], extra: dict[str, Cell]) -> Program:
    """A program made of one source for each part, some with a further cell to run after it."""
    modules = {
        part: Module(part, (Cell(f"{part}.py", source), *([extra[part]] if part in extra else [])))
        for part, source in sources.items()
    }
    homes = {key.top_level: key.part for todo in course.todos for key in todo.answers}
    return Program(modules, homes, {part: part for part in sources})


def bank_path(course: Course, part: str) -> Path:
    return course.root / "tests" / "bank" / f"{part}.py"


def load_bank(course: Course) -> list[KnownAnswer]:
    paths = [bank_path(course, part) for part in course.parts]
    return [answer for path in paths if path.exists() for answer in _read(path)]


def _read(path: Path) -> list[KnownAnswer]:
    lines = read_text(path).split("\n")
    starts = [index for index, line in enumerate(lines) if line.startswith("# %%")]
    answers: list[KnownAnswer] = []
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        if not (header := _HEADER.fullmatch(lines[start].rstrip())):
            form = "`# %% TODO right NAME` or `# %% TODO mistake NAME`"
            raise BadInput(f"{path}:{start + 1}: a known answer needs a header; write {form}")
        todo, verdict, name, base = header.groups()
        earlier = {each.name: each for each in reversed(answers) if each.todo == todo}
        body = lines[start + 1 : end]
        comment = takewhile(lambda line: line.startswith("#") and line[:4] != "# - ", body)
        advice = " ".join(line[1:].strip() for line in comment)
        if not advice and name in earlier:  # another spelling of a mistake shares its advice
            advice = earlier[name].advice
        code = "\n".join(body)
        if base:
            code = _edited(earlier.get(base), code + "\n", f"{path}:{start + 1}")
        answers.append(KnownAnswer(todo, name, verdict == "right", advice, code, path, start + 1))
    return answers


def _edited(base: KnownAnswer | None, edits: str, where: str) -> str:
    """Each run of `# -` lines is replaced by the `# +` lines after it, at the same indentation."""
    if base is None or not _EDIT.search(edits):
        raise BadInput(f"{where}: `from` needs an earlier answer to edit; name one, and add `# - `")
    code = base.code.split("\n")
    for removed, added in _EDIT.findall(edits):
        old = [line[4:].strip() for line in removed.splitlines()]
        stripped = [line.strip() for line in code]
        found = [i for i in range(len(code)) if stripped[i : i + len(old)] == old]
        if len(found) != 1:
            raise BadInput(f"{where}: `{old[0]}` must be in {base.name} exactly once; correct it")
        margin = code[found[0]].removesuffix(code[found[0]].lstrip())
        code[found[0] : found[0] + len(old)] = [margin + line[4:] for line in added.splitlines()]
    return "\n".join(code)
