"""`grader init`: a private copy of the course, for an instructor to grade with and to edit."""

import secrets
from pathlib import Path

import tomlkit

from grader.authoring.course_files import data_files, read_files
from grader.authoring.exercises import generate
from grader.course.config import Course, load_course, packaged_course
from grader.course.part import BANK, HIDDEN_CHECKS, PUBLIC_CHECKS, SOLUTIONS, TESTS
from grader.errors import BadInput
from grader.files import read_text, write_atomically

COURSE_FILES = (
    "course.toml",
    "constraints.txt",
    "demo",
    "examples",
    SOLUTIONS,
    f"{TESTS}/conftest.py",
    PUBLIC_CHECKS,
    HIDDEN_CHECKS,
    BANK,
)
# Grades and students' work do not belong in a repository.
GITIGNORE = ".venv/\nbuild/\nsubmissions/\nexercises/.backups/\n__pycache__/\n.*_cache/\n"


def init_course(folder: Path) -> Course:
    """Copy our course into `folder`, with a seed of its own."""
    if folder.exists() and not _is_empty_folder(folder):
        raise BadInput(f"{folder} exists and is not an empty folder; nothing was copied")
    ours = load_course(packaged_course())
    settings = tomlkit.parse(read_text(ours.root / "course.toml"))
    settings["seed"] = 10**17 + secrets.randbelow(9 * 10**17)
    files = read_files(ours.root, *COURSE_FILES) | data_files(ours)
    files["course.toml"] = tomlkit.dumps(settings).encode()
    files[".gitignore"] = GITIGNORE.encode()
    for name, content in files.items():
        write_atomically(folder / name, content)
    course = load_course(folder)
    generate(course)
    return course


def _is_empty_folder(folder: Path) -> bool:
    """A new git repository counts as empty."""
    return folder.is_dir() and all(path.name == ".git" for path in folder.iterdir())
