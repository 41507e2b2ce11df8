"""Hashes of all that a verdict depends on, by which stored results are known to be current."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from grader.course.config import Course
from grader.course.part import BANK, HIDDEN_CHECKS, PUBLIC_CHECKS, SOLUTIONS, TESTS
from grader.running.launcher import library_folders

ENGINE = Path(__file__).parents[1]
# The folders of the engine that have no say in a verdict.
_OUTSIDE_VERDICTS = {"_course", "authoring", "classroom", "cli", "reports", "student"}


def course_fingerprint(course: Course) -> str:
    return _hash(course.model_dump_json(exclude={"root"}), _course_files(course), course.root)


def course_stamp(course: Course) -> list[tuple[Path, int, int, int]]:
    """Differs once any of the course's files is saved. It is much quicker than a fingerprint."""
    stamps = []
    for path in _course_files(course):
        with suppress(FileNotFoundError):  # an editor's temporary file
            status = path.stat()
            stamps.append((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return stamps


def part_fingerprint(course: Course, name: str, *, public_only: bool = False) -> str:
    """Leaves out the files of other parts, unless this part needs or imports them."""
    whole = course.whole
    todos = [todo for todo in whole.todos if todo.part == name]
    ids = {todo.id for todo in todos}
    related = [whole.todo(need) for todo in todos for need in todo.needs]
    related += [base for todo in todos for base in whole.bases(todo)]
    if not public_only:
        related += [todo for todo in whole.todos if ids & set(todo.needs)]
    parts = {name, *(todo.part for todo in related)}
    files = _course_files(whole)
    if public_only:
        files = [path for path in files if not path.is_relative_to(whole.root / HIDDEN_CHECKS)]
    owners = {path: path.stem.removeprefix("test_") for path in files}
    while True:
        chosen = [p for p in files if owners[p] in parts or owners[p] not in whole.parts]
        code = b"".join(path.read_bytes() for path in chosen if owners[path] in parts)
        imports = b" ".join(re.findall(rb"(?m)^\s*(?:from|import) .*", code))
        imported = {part for part in whole.parts if part.encode() in imports}
        if imported <= parts:
            break
        parts |= imported
    settings = [whole.limits, whole.libraries, [t for t in whole.todos if t.part in parts]]
    return _hash(f"{settings} {None if public_only else course.seed}", chosen, whole.root)


def _course_files(course: Course) -> list[Path]:
    """The lessons, the checks, the bank, the data, and whatever a check could import."""
    root = course.root
    checks = [root / folder for folder in (PUBLIC_CHECKS, HIDDEN_CHECKS, BANK)]
    files = [path for name in (SOLUTIONS, *course.data) for path in _files_in(root / name)]
    for path in _files_in(root / TESTS):
        is_other_test = path.name.startswith("test_") and not any(map(path.is_relative_to, checks))
        if not is_other_test:
            files.append(path)
    return sorted({*files, *root.glob("*.py")})


def _files_in(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for folder, subfolders, names in os.walk(path):
        # A folder with a course.toml is another course, such as the one for the engine's tests.
        subfolders[:] = [
            name
            for name in subfolders
            if not name.startswith((".", "__pycache__"))
            and not os.path.exists(os.path.join(folder, name, "course.toml"))
        ]
        yield from (Path(folder, name) for name in names if not name.startswith("."))


def _hash(settings: str, files: Iterable[Path], root: Path) -> str:
    state = hashlib.sha256(f"{settings} {_engine_fingerprint()}".encode())
    for path in files:
        state.update(f"\0{path.relative_to(root).as_posix()}\0".encode())
        state.update(hashlib.sha256(path.read_bytes()).digest())
    return state.hexdigest()


@cache
def _engine_fingerprint() -> str:
    """Our own code, Python, and every installed library: an answer may import any of them."""
    installed = [path.name for f in library_folders() for path in Path(f).glob("*.dist-info")]
    state = hashlib.sha256(f"{sys.version} {sorted(installed)}".encode())
    for path in sorted(ENGINE.rglob("*.py")):
        if path.relative_to(ENGINE).parts[0] not in _OUTSIDE_VERDICTS:
            state.update(path.read_bytes())
    return state.hexdigest()
