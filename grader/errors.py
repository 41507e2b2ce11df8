"""The kinds of error: the user's input, one student's files, the grader's own, the machine's."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class BadInput(Exception):
    """A command cannot run. The message is one line that names the cause; the exit status is 2."""

    @classmethod
    def from_validation(cls, path: Path, error: "ValidationError") -> "BadInput":
        first = error.errors()[0]
        key = ".".join(str(step) for step in first["loc"])
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            problem = "there is no such setting"
        return cls(f"{path}: {key}: {problem}" if key else f"{path}: {problem}")


class Unreadable(Exception):
    """One submission cannot be read. It gets this reason and no score; the batch goes on."""


class GraderError(Exception):
    """The grader itself has failed, which must never be scored as a wrong answer."""


class MachineError(GraderError):
    """A process was killed from outside, or a disk is full. The same work may succeed next time."""
