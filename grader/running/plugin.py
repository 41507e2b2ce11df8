"""The pytest plugin behind every check: its fixtures, and failures without a traceback."""

import hashlib
import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Final

import numpy as np
import pytest

from grader.checks.mismatch import Mismatch
from grader.running.caller import Caller, Check
from grader.running.proxy import Student

# The judge puts each submission's caller here. Plain pytest makes one for --tree instead.
CALLER = pytest.StashKey[Caller]()
_CHECK = pytest.StashKey[Check]()


def check_of(item: pytest.Item) -> Check | None:
    if _CHECK not in item.stash:
        marker = item.get_closest_marker("todo")
        if marker is None or not isinstance(item, pytest.Function):
            return None
        title, _, advice = (inspect.getdoc(item.function) or item.name).partition("\n")
        item.stash[_CHECK] = Check(
            name=f"{item.path.parent.name}/{item.path.name}::{item.name}",
            todo=marker.args[0],
            title=title,
            advice=" ".join(advice.split()),
            hidden=item.path.parent.name != "public",
            **marker.kwargs,
        )
    return item.stash[_CHECK]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--tree", type=Path, help="the work to check (default: exercises)")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "todo(id, basic, weight): see grader.checks.check")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> pytest.TestReport | None:
    # A traceback would lead through our code and not the student's, and pytest's reports are slow.
    error = call.excinfo and call.excinfo.value
    if call.when == "collect" or not (CALLER in item.config.stash or isinstance(error, Mismatch)):
        return None
    text = f"{getattr(error, 'place', '')}\n{error}".strip() if call.excinfo else None
    outcome: Final = "failed" if call.excinfo else "passed"
    return pytest.TestReport(item.nodeid, item.location, {}, outcome, text, call.when)


@pytest.fixture(scope="session")
def _tree_caller(request: pytest.FixtureRequest) -> Iterator[Caller]:
    from grader.course.config import load_course
    from grader.intake import read_program
    from grader.running.launcher import open_launcher
    from grader.running.workers import RemoteWorker

    course = load_course(request.config.rootpath)
    tree = request.config.option.tree or course.root / "exercises"
    program = read_program({tree.name: tree}, course)
    with open_launcher(course, [tree]) as launcher:
        worker = RemoteWorker(launcher, course.limits, program)
        yield Caller(course, worker)
        worker.reset()


@pytest.fixture
def student(request: pytest.FixtureRequest) -> Student:
    if CALLER in request.config.stash:
        return Student(request.config.stash[CALLER])
    caller = request.getfixturevalue("_tree_caller")
    check = check_of(request.node)
    if check is None:
        raise LookupError("a test that takes `student` needs the mark @check(...)")
    caller.begin(check)
    return Student(caller)


@pytest.fixture
def rng(student: Student) -> np.random.Generator:
    """Fixed for a public check. For a hidden one it follows the course's seed."""
    check, course = student._caller.check, student._caller.course
    # Hashed, so that inputs seen in one check say nothing of the seed or of another check.
    digest = hashlib.sha256(f"{course.seed if check.hidden else ''} {check.name}".encode())
    return np.random.default_rng(int.from_bytes(digest.digest()))
