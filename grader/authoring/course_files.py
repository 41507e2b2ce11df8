"""Read a course's files and folders into memory, to copy them elsewhere."""

from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from grader.course.config import Course
from grader.errors import BadInput
from grader.files import Files

# Every notebook carries the course's data, also the ones that students hand in.
MAX_DATA_MB = 20


def read_files(root: Path, *names: str) -> Files:
    """These files and whole folders, by their path from `root`. Absent ones are left out."""
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in _paths(root, names)}


def data_files(course: Course) -> Files:
    """The files that `data` in course.toml names."""
    return read_files(course.root, *course.data)


def refuse_unfit_data(course: Course) -> None:
    setting = f"{course.root / 'course.toml'}: data"
    if sum(path.stat().st_size for path in _paths(course.root, course.data)) > MAX_DATA_MB * 2**20:
        raise BadInput(f"{setting}: it is over {MAX_DATA_MB} MB, too much for a notebook to carry")


def _paths(root: Path, names: Iterable[str]) -> Iterator[Path]:
    for name in names:
        top = root / name
        for path in [top, *sorted(top.rglob("*"))]:
            if path.is_file() and not _is_clutter(path.relative_to(top)):
                yield path


def _is_clutter(path: PurePath) -> bool:
    """What Python, editors and file managers leave behind."""
    return any(
        part == "__pycache__" or part.startswith(".") or part.endswith("~") for part in path.parts
    )
