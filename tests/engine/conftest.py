"""Fixtures that several test files share."""

import signal

import pytest
from kit import copy_course, edit

from grader.authoring.release.build import build_release
from grader.course.config import load_course


@pytest.fixture(scope="session", autouse=True)
def interrupts_are_heard():
    """A shell starts a background job with Ctrl-C ignored, and its children inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The frozen course with a library and a data file of its own, released into its out/."""
    folder = copy_course(tmp_path_factory.mktemp("released") / "course")
    edit(
        folder / "course.toml", "[limits]", 'libraries = ["regex>=2024"]\ndata = ["data"]\n[limits]'
    )
    (folder / "data").mkdir()
    (folder / "data/unit.txt").write_text("1.0", encoding="utf-8")
    given = 'import regex\n\nUNIT = float(open("data/unit.txt").read())'
    edit(folder / "solutions/part7_scale.py", "import numpy as np", f"import numpy as np\n{given}")
    edit(folder / "solutions/part7_scale.py", "return x /", "return UNIT * x /")
    edit(folder / "exercises/part1_layout.py", "import einops", "typed by a student")
    build_release(load_course(folder), folder / "out", folder.parent / "exchange")
    return folder
