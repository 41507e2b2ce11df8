"""Hashes of all that a stored result depends on, by which it is known to be current."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from grader.course.config import Course, Todo
from grader.course.part import BANK, HIDDEN_CHECKS, PUBLIC_CHECKS, SIGNATURES, SOLUTIONS, TESTS
from grader.running.launcher import library_folders

ENGINE = Path(__file__).parents[1]
# The folders of the engine that have no say in a verdict.
_OUTSIDE_VERDICTS = {"_course", "authoring", "classroom", "cli", "reports", "student"}
_MAKERS_OF_CLUES = (
    "checks/**/*.py", "diagnosis/slips/*.py", "running/failures.py", "worker/scene.py",
    "worker/inspection.py",
)  # fmt: skip


def course_fingerprint(course: Course) -> str:
    """For a student's result."""
    settings = f"{course.model_dump_json(exclude={'root'})} {_machine_fingerprint()}"
    return _hash(settings, _course_files(course), course.root)


def course_stamp(course: Course) -> list[tuple[Path, int, int, int]]:
    """Differs once any of the course's files is saved. It is much quicker than a fingerprint."""
    stamps = []
    for path in _course_files(course):
        with suppress(FileNotFoundError):  # an editor's temporary file
            status = path.stat()
            stamps.append((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return stamps


def part_fingerprint(course: Course, part: str) -> str:
    """For the proof that a part is sound, which also runs the items that use its TODOs."""
    whole = course.whole
    own = [todo for todo in whole.todos if todo.part == part]
    users = [todo for todo in whole.todos if any(used in own for used in _used_by(whole, todo))]
    todos = [*own, *users]
    todos += [used for todo in todos for used in _used_by(whole, todo)]
    settings = f"{whole.limits} {course.seed} {todos} {_machine_fingerprint()}"
    return _hash(settings, _files_of(whole, {todo.part for todo in todos}), whole.root)


def signature_fingerprint(course: Course, part: str) -> str:
    """For the clues that a part's mistakes leave. It is the same on every machine."""
    whole = course.whole
    bases = [base for todo in whole.todos if todo.part == part for base in whole.bases(todo)]
    files = _files_of(whole, {part, *(base.part for base in bases)})
    hidden = whole.root / HIDDEN_CHECKS
    public = [
        path for path in files if path.parent != whole.root and not path.is_relative_to(hidden)
    ]
    makers_of_clues = [
        path for name in _MAKERS_OF_CLUES for path in sorted(ENGINE.glob(name), key=Path.as_posix)
    ]
    return _hash(_hash("", makers_of_clues, ENGINE), public, whole.root)[:16]


def _used_by(course: Course, todo: Todo) -> list[Todo]:
    return [*map(course.todo, todo.needs), *course.bases(todo)]


def _files_of(course: Course, parts: set[str]) -> list[Path]:
    """The files of these parts, of the parts that they import, and those that belong to no part."""
    part_of = {path: path.stem.removeprefix("test_") for path in _course_files(course)}
    code = b"\n".join(path.read_bytes() for path, part in part_of.items() if part in parts)
    imports = b" ".join(re.findall(rb"(?m)^ *(?:from|import) .*", code))
    imported = {part for part in course.parts if part.encode() in imports}
    if not imported <= parts:
        return _files_of(course, parts | imported)
    return [path for path, part in part_of.items() if part in parts or part not in course.parts]


def _course_files(course: Course) -> list[Path]:
    """The lessons, the checks, the bank, the data, and whatever a check could import."""
    root = course.root
    files = [*root.glob("*.py")]
    for name in SOLUTIONS, TESTS, *course.data:
        if (root / name).is_dir():
            files += _files_in(root / name, root)
        elif (root / name).is_file():
            files.append(root / name)
    return sorted(set(files), key=Path.as_posix)


def _files_in(folder: Path, root: Path) -> Iterator[Path]:
    for entry in list(os.scandir(folder)):
        if entry.name.startswith((".", "__pycache__")):
            continue
        path = folder / entry.name
        if entry.is_file():
            yield path
        elif entry.is_dir() and not _is_excluded(path, root):
            yield from _files_in(path, root)


def _is_excluded(path: Path, root: Path) -> bool:
    """True for the stored signatures, and for a folder of tests that are no checks."""
    if path == root / SIGNATURES:
        return True
    is_known = path in (root / PUBLIC_CHECKS, root / HIDDEN_CHECKS, root / BANK)
    return path.parent == root / TESTS and not is_known and any(path.glob("test_*.py"))


def _hash(settings: str, files: Iterable[Path], root: Path) -> str:
    state = hashlib.sha256(settings.encode())
    for path in files:
        state.update(f"\0{path.relative_to(root).as_posix()}\0".encode())
        state.update(hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).digest())
    return state.hexdigest()


@cache
def _machine_fingerprint() -> str:
    """Our own code, Python, and every installed library: an answer may import any of them."""
    installed = [path.name for f in library_folders() for path in Path(f).glob("*.dist-info")]
    code = [
        p for p in ENGINE.rglob("*.py") if p.relative_to(ENGINE).parts[0] not in _OUTSIDE_VERDICTS
    ]
    return _hash(f"{sys.version} {sorted(installed)}", sorted(code), ENGINE)
