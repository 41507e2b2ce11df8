"""The three cut-down copies of a course: for a handout, for a notebook and for Gradescope."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import tomlkit

from grader.course.config import Course
from grader.course.lessons import stub
from grader.course.notebooks import SEED_FILE, Files
from grader.course.part import HANDOUT_DATA
from grader.files import read_text

ENGINE = Path(__file__).parents[2]
# What each copy takes of the engine, and the libraries that this needs.
JUDGE_CODE = (
    "*.py", "checks/*.py", "course/*.py", "running/*.py", "worker/*.py", "protocol/*.py",
    "reports/__init__.py", "reports/console.py", "reports/terminal.py",
)  # fmt: skip
NOTEBOOK_CODE = (*JUDGE_CODE, "student/__init__.py", "student/notebook.py")
HANDOUT_CODE = (
    *JUDGE_CODE, "intake/*.py", "student/*.py",
    "cli/__init__.py", "cli/options.py", "cli/student.py",
)  # fmt: skip
GRADESCOPE_CODE = (*JUDGE_CODE, "intake/*.py", "classroom/__init__.py", "*/gradescope.py")
LIBRARIES = [
    "einops", "matplotlib", "numpy", "psutil", "pydantic", "pytest", "pytest-json-report", "torch",
]  # fmt: skip
HANDOUT_LIBRARIES = [*LIBRARIES, "click", "rich", "watchfiles"]


@dataclass(frozen=True)
class Bundles:
    course: Course
    mistakes: dict[str, Any]  # by TODO: how each named mistake behaves
    check_files: dict[str, set[str]]  # by TODO: the files that hold its checks

    def select(self, assignment: str) -> "Bundles":
        return Bundles(self.course.select(assignment), self.mistakes, self.check_files)

    def handout(self, notebooks: Files) -> Files:
        course = self.course
        files = self._public_course() | _engine(HANDOUT_CODE)
        files |= read_files(course.root, ["constraints.txt", "tests/conftest.py", "demo/**/*"])
        files |= {f"exercises/{part}.py": stub(course, part).encode() for part in course.parts}
        files |= {f"notebooks/{name}": content for name, content in notebooks.items()}
        values = {"course": course, "libraries": HANDOUT_LIBRARIES}
        names = "README.md", "Makefile", "pyproject.toml"
        return files | {name: render(name, **values).encode() for name in names}

    def notebook_kit(self) -> Files:
        course = self._public_course()
        files = course | _engine(NOTEBOOK_CODE) | read_files(self.course.root, ["demo/**/*"])
        entries = {"grader/student/notebook.py", "demo/pictures.py"} & files.keys()
        return _with_what_they_use({*course, *entries}, files)

    def hidden_checks(self) -> Files:
        return self._checks("hidden") | {SEED_FILE: str(self.course.seed).encode()}

    def gradescope(self) -> Files:
        files = self._public_course() | self._checks("hidden") | _engine(GRADESCOPE_CODE)
        files |= read_files(self.course.root, ["constraints.txt"])
        files["course.toml"] = _settings(self.course, with_seed=True)
        values = {"course": self.course, "libraries": LIBRARIES}
        names = "setup.sh", "run_autograder"
        return files | {name: render(name, **values).encode() for name in names}

    def requirements(self) -> dict[str, str]:
        """For each library's module, what to ask pip for."""
        lines = read_text(self.course.root / "constraints.txt").split("\n")
        pins = {line.partition("==")[0].lower(): line for line in lines}
        modules = {"pytest-json-report": "pytest_jsonreport"}
        return {modules.get(name, name): pins.get(name, name) for name in LIBRARIES}

    def _public_course(self) -> Files:
        course = self.course
        mistakes = {todo.id: self.mistakes[todo.id] for todo in course.todos}
        texts = {f"{HANDOUT_DATA}/stubs/{part}.py": stub(course, part) for part in course.parts}
        texts[f"{HANDOUT_DATA}/mistakes.json"] = json.dumps(mistakes, separators=(",", ":"))
        files = {name: text.encode() for name, text in texts.items()}
        return files | self._checks("public") | {"course.toml": _settings(course, with_seed=False)}

    def _checks(self, folder: str) -> Files:
        every = read_files(self.course.root, ["tests/public/**/*", "tests/hidden/**/*"])
        own = {name for todo in self.course.todos for name in self.check_files[todo.id]}
        needed = _with_what_they_use(own, every)
        return {name: needed[name] for name in needed if name.startswith(f"tests/{folder}/")}


def render(template: str, **values: Any) -> str:
    source = read_text(Path(__file__).parent / "templates" / f"{template}.jinja")
    environment = jinja2.Environment(keep_trailing_newline=True, trim_blocks=True)
    return environment.from_string(source).render(values)


def read_files(root: Path, patterns: Iterable[str]) -> Files:
    paths = [path for pattern in patterns for path in root.glob(pattern) if path.is_file()]
    names = [path.relative_to(root).as_posix() for path in paths]
    clutter = re.compile(r"/(\.|__pycache__)|~$")
    return {name: (root / name).read_bytes() for name in names if not clutter.search(name)}


def _engine(patterns: Iterable[str]) -> Files:
    files = read_files(ENGINE, patterns)
    return {f"grader/{name}": files[name] for name in files if "nbgrader" not in name}


def _with_what_they_use(names: set[str], files: Files) -> Files:
    """These files, any that is no module, and each module that one of them imports."""
    chosen = names | {name for name in files if not re.search(r"(?<!__init__)\.py$", name)}
    text = b"\n".join(files[name] for name in chosen).decode(errors="replace")
    imports = re.findall(r"(?m)^\s*(?:from \S+ )?import (?:\([^)]*|.*)", text)
    words = set(re.findall(r"\w+", " ".join(imports)))
    chosen |= {name for name in files if Path(name).stem in words}
    return {n: files[n] for n in chosen} if chosen == names else _with_what_they_use(chosen, files)


def _settings(course: Course, with_seed: bool) -> bytes:
    """Written afresh, so that none of the instructor's comments goes along."""
    left_out = {"root", "assignment"} | (set() if with_seed else {"seed"})
    settings = course.model_dump(mode="json", by_alias=True, exclude=left_out)
    return tomlkit.dumps(settings).encode()
