"""Read a course's files and folders into memory, to copy them elsewhere."""

from pathlib import Path, PurePath

from grader.course.config import Course
from grader.course.notebooks import Files
from grader.errors import BadInput


def read_files(root: Path, *names: str) -> Files:
    """These files and whole folders, by their path from `root`. Absent ones are left out."""
    files: Files = {}
    for name in names:
        top = root / name
        for path in [top, *sorted(top.rglob("*"))]:
            if path.is_file() and not _is_clutter(path.relative_to(top)):
                files[path.relative_to(root).as_posix()] = path.read_bytes()
    return files


def data_files(course: Course) -> Files:
    """The files that `data` in course.toml names."""
    for name in course.data:
        setting = f"{course.root / 'course.toml'}: data: {name}"
        path = PurePath(name)
        if path.anchor or ".." in path.parts or not path.parts:
            raise BadInput(f"{setting} must be a path to something inside the course's folder")
        if not (course.root / path).exists():
            raise BadInput(f"{setting} does not exist")
    return read_files(course.root, *course.data)


def _is_clutter(path: PurePath) -> bool:
    """What Python, editors and file managers leave behind."""
    return any(
        part == "__pycache__" or part.startswith(".") or part.endswith("~") for part in path.parts
    )
