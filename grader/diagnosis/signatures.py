"""How each of the bank's mistakes fails the public checks, stored without any of its code."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from grader.checks.mismatch import Clue
from grader.course.config import Course
from grader.course.part import HANDOUT_DATA, SIGNATURES
from grader.files import write_atomically

RELEASED_FILE = f"{HANDOUT_DATA}/mistakes.json"

Clues = dict[str, Clue]  # by the name of each check that failed, in the order that they ran


@dataclass(frozen=True)
class Signature:
    mistake: str
    advice: str
    clues: Clues


_BY_KEY = TypeAdapter(dict[str, list[Signature]])


def as_released(by_todo: dict[str, list[Signature]]) -> bytes:
    """The contents of a handout's RELEASED_FILE."""
    return _BY_KEY.dump_json(by_todo)


def read_released(course: Course, todo: str) -> list[Signature]:
    return _BY_KEY.validate_json((course.root / RELEASED_FILE).read_bytes()).get(todo, [])


def read_current(course: Course, todo: str, fingerprint: str) -> list[Signature] | None:
    """None unless they were stored under this fingerprint of the TODO's part."""
    try:
        return _BY_KEY.validate_json(_path(course, todo).read_bytes()).get(fingerprint)
    except (OSError, ValidationError):
        return None


def write(course: Course, todo: str, fingerprint: str, signatures: list[Signature]) -> None:
    with suppress(OSError):  # a course that cannot be written to only takes longer
        write_atomically(_path(course, todo), _BY_KEY.dump_json({fingerprint: signatures}) + b"\n")


def _path(course: Course, todo: str) -> Path:
    return course.root / SIGNATURES / f"{todo}.json"
