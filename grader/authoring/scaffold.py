"""Start a new part, or a whole course of one's own."""

import keyword
import re
import secrets
import shutil
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import jinja2
import tomlkit

from grader.authoring.exercises import generate
from grader.course.bank import bank_path
from grader.course.config import Course, load_course, packaged_course
from grader.course.lessons import solution_path
from grader.errors import BadInput
from grader.files import read_text, write_atomically

COURSE_FILES = (
    "course.toml", "constraints.txt", "solutions", "demo", "examples",
    "tests/conftest.py", "tests/public", "tests/hidden", "tests/bank",
)  # fmt: skip
SAMPLE_POINTS = 5
SAMPLE_HINTS = [
    "The idea: one number sums up the whole array, and each value is compared with it.",
    "The approach: NumPy combines an array with a single number element by element.",
    "Nearly the code: return x - ____",
]


def new_part(course: Course, part: str, assignment: str | None, names: Sequence[str]) -> list[Path]:
    """A working sample for each function, in every file that a part has. Returns those files."""
    assignment = assignment or list(course.assignments)[-1]
    names = names or [f"{part}_sample"]
    paths = {
        "solution": solution_path(course, part),
        "public": course.root / "tests" / "public" / f"test_{part}.py",
        "hidden": course.root / "tests" / "hidden" / f"test_{part}.py",
        "bank": bank_path(course, part),
    }
    _refuse_clashes(course, part, assignment, names, list(paths.values()))
    number = _part_number(course, part)
    todos = [{"id": f"{number}.{index}", "name": name} for index, name in enumerate(names, 1)]
    topic = re.sub(r"^part\d*_?", "", part).replace("_", " ") or "a new topic"
    for kind, path in paths.items():
        source = read_text(Path(__file__).parent / "templates" / "part" / f"{kind}.py.jinja")
        template = jinja2.Template(source, keep_trailing_newline=True)
        write_atomically(path, template.render(todos=todos, title=f"Part {number}: {topic}"))
    _add_to_settings(course.root / "course.toml", part, assignment, todos)
    written, _ = generate(load_course(course.root))
    return [*paths.values(), course.root / "course.toml", *written]


def _refuse_clashes(
    course: Course, part: str, assignment: str, names: Sequence[str], paths: list[Path]
) -> None:
    for name in part, *names:
        if not (name.isidentifier() and name.isascii()) or keyword.iskeyword(name):
            raise BadInput(f"{name!r} is not a Python name; use letters, digits and _")
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", assignment, re.ASCII):
        raise BadInput(f"{assignment!r} cannot name an assignment; use letters, digits, - and _")
    if taken := [name for name in names if [*course.names, *names].count(name) > 1]:
        raise BadInput(f"the function {taken[0]} would be in the course twice")
    if existing := [path for path in paths if path.exists()]:
        raise BadInput(f"{existing[0]} exists already; add a TODO to that part by editing it")


def _part_number(course: Course, part: str) -> int:
    """The number in the part's name if no TODO has it yet, and else the next free one."""
    taken = {todo.id.partition(".")[0] for todo in course.todos}
    wishes = [int(digits) for digits in re.findall(r"\d+", part)[:1] if digits not in taken]
    return wishes[0] if wishes else next(n for n in count(len(taken) + 1) if str(n) not in taken)


def _add_to_settings(path: Path, part: str, assignment: str, todos: list[dict[str, str]]) -> None:
    settings: Any = tomlkit.parse(read_text(path))  # tomlkit keeps the author's comments
    if assignment in settings["assignments"]:
        settings["assignments"][assignment]["parts"].append(part)
    else:
        settings["assignments"][assignment] = {"title": assignment.capitalize(), "parts": [part]}
        settings["assignments"][assignment].add(tomlkit.nl())
    for todo in todos:
        hints = tomlkit.item(SAMPLE_HINTS).multiline(True)
        entry = {"id": todo["id"], "part": part, "names": [todo["name"]], "points": SAMPLE_POINTS}
        table = tomlkit.item(entry | {"hints": hints})
        table.trivia.indent = "\n"
        settings["todo"].append(table)
    write_atomically(path, tomlkit.dumps(settings))


def init_course(folder: Path) -> None:
    """Copy our course into `folder`, with a seed of its own."""
    if folder.exists() and (not folder.is_dir() or {p.name for p in folder.iterdir()} - {".git"}):
        raise BadInput(f"{folder} exists and is not an empty folder; nothing was copied")
    for name in COURSE_FILES:
        source, target = packaged_course() / name, folder / name
        if source.is_dir():
            shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            write_atomically(target, source.read_bytes())
    settings = tomlkit.parse(read_text(folder / "course.toml"))
    settings["seed"] = 10**17 + secrets.randbelow(9 * 10**17)
    write_atomically(folder / "course.toml", tomlkit.dumps(settings))
    generate(load_course(folder))
