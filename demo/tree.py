"""A folder of answers: importing it, and saying in one line where it failed."""

import errno
import io
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch  # noqa: F401  (slow to import, so it must not count towards the time limit)

from grader.student.time_limit import OutOfTime, time_limit

from .answers import Answers, Unfinished, needs


@contextmanager
def unattended() -> Iterator[None]:
    """Run the student's code with a time limit, no keyboard, and its prints thrown away."""
    with (
        open(os.devnull, "w", encoding="utf-8") as nowhere,
        redirect_stdout(nowhere),
        patch.object(sys, "stdin", io.StringIO()),
        time_limit(),
    ):
        yield


def load(tree: Path, parts: list[str]) -> Answers:
    """All that these parts define, in one mapping, as a notebook would hold it."""
    if not tree.is_dir():
        raise FileNotFoundError(errno.ENOENT, "it is not a folder", tree)
    sys.path.insert(0, str(tree.resolve()))
    answers: dict[str, Any] = {}
    for part in parts:
        path = tree / f"{part}.py"
        if not path.is_file():
            raise FileNotFoundError(errno.ENOENT, f"it has no {path.name}", tree)
        with needs(f"{path.name} to load"), unattended():
            # An earlier part keeps its names, whatever trial code a later one holds.
            answers = vars(import_module(part)) | answers
    return answers


def explain(unfinished: Unfinished, tree: Path) -> str:
    error = unfinished.__cause__ or unfinished
    place = _place(error, tree)
    text = " ".join(str(error.msg if isinstance(error, SyntaxError) else error).split())
    if not place:
        return f"The demo needs {unfinished}: {text}"
    if unfinished.is_blank:
        return f"The demo needs {text}: write it at {place}"
    if not isinstance(error, OutOfTime):
        text = f"{type(error).__name__}: {text}".removesuffix(": ")
    return f"The demo needs {unfinished}: {place}: {text}"


def _place(error: BaseException, tree: Path) -> str | None:
    """The last line of the student's own that the error came through."""
    lines = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        lines.append((error.filename, error.lineno))
    for filename, line in reversed(lines):
        if Path(filename).parent == tree.resolve():
            return f"{tree / Path(filename).name}:{line}"
    return None
