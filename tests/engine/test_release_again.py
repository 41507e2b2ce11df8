"""Releasing over an earlier release, and what stops a release."""

import shutil

import pytest
from click.testing import CliRunner
from kit import edit
from nbgrader.api import Gradebook

from grader.authoring.new_part import new_part
from grader.authoring.release.build import build_release
from grader.authoring.release.nbgrader_folder import NbgraderDraft
from grader.cli.release import release as release_command
from grader.course.config import load_course
from grader.errors import BadInput

pytestmark = pytest.mark.filterwarnings("ignore:::nbgrader")
LESSON, CHECKS = "solutions/part4_activations.py", "tests/public/test_part4_activations.py"


def release(folder):
    build_release(load_course(folder).select("forward"), folder / "out", None)


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and ".draft-" not in str(path)]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def gradebook(folder):
    return Gradebook(f"sqlite:///{folder}/out/nbgrader/gradebook.db")


@pytest.fixture
def course(released, tmp_path):
    """A released course, and an invented student with a grade given by hand."""
    folder = shutil.copytree(released, tmp_path / "course")
    for step in "submitted", "autograded", "feedback":
        (folder / f"out/nbgrader/{step}/ada/forward").mkdir(parents=True)
        (folder / f"out/nbgrader/{step}/ada/forward/ada.txt").write_text(step, encoding="utf-8")
    with gradebook(folder) as book:
        book.add_student("ada")
        book.add_submission("forward", "ada")
        book.find_grade("check-4_1", "forward", "forward", "ada").manual_score = 2
        book.db.commit()
    return folder


def test_new_todos_are_released_and_nothing_of_the_instructors_is_lost(course):
    edit(course / "out/nbgrader/nbgrader_config.py", "timeout = 60", "timeout = 99")
    (course / "out/nbgrader/source/forward/notes.txt").write_text("Read me.", encoding="utf-8")
    before = contents(course / "out")
    new_part(load_course(course), "part5_more", "forward", ["recentre"], ["why_recentre"])
    release(course)
    after = contents(course / "out")
    changed = {name for name in before if before[name] != after.get(name)}
    assert {name for name in changed if not name.startswith("student")} == {
        "gradescope/forward.zip",
        "nbgrader/gradebook.db",
        "nbgrader/source/forward/forward.ipynb",
        "nbgrader/release/forward/forward.ipynb",
    }
    stubs = {path.stem for path in (course / "out/student/exercises").iterdir()}
    assert stubs == {"part4_activations", "part5_more"}
    assert not (course / "out/student/tests/public/test_part1_layout.py").exists()
    where = "forward", "forward", "ada"
    with gradebook(course) as book:
        assert book.find_grade("check-4_1", *where).score == 2
        assert book.find_grade("check-5_1", *where).max_score == 5
        assert book.find_comment("answer-5_1", *where)
        assert book.find_grade("answer-5_2", *where).needs_manual_grade
        assert book.find_comment("answer-5_2", *where)


@pytest.mark.parametrize(
    "file, old, new, cause",
    [
        (LESSON, "### END SOLUTION", "", "markers must come in pairs"),
        (LESSON, "np.maximum", "np.minimum", "solution of TODO 4.1 fails"),
        (LESSON, "import numpy", "import yaml, numpy", r'py:7 imports yaml.* add "PyYAML" to `lib'),
        (LESSON, "def relu(", "def f():\n    import part1_layout\ndef relu(", "not in the assignm"),
        (CHECKS, "import torch", "import torch, tomlkit", "activations.py:3 imports tomlkit"),
        (CHECKS, "import torch", "import torch  # np.maximum(0.0, z)", "leak: .*activations.py"),
        ("course.toml", '"regex>=2024"', '"regex 2024"', "'regex 2024' is not a name for pip"),
        ("course.toml", '["data"]', '["absent.csv"]', "the data absent.csv, which is not in"),
        ("course.toml", '["data"]', '["../course"]', "data cannot be ../course"),
        ("out/nbgrader/nbgrader_config.py", "c = ", "c = = ", "config.py cannot be loaded"),
        ("out/.released", "student.zip", "", "student.zip is not from a release"),
    ],
)
def test_a_failed_release_names_the_cause_and_changes_nothing(course, file, old, new, cause):
    edit(course / file, old, new)
    before = contents(course / "out")
    with pytest.raises(BadInput, match=cause):
        release(course)
    assert contents(course / "out") == before


def test_more_data_than_a_notebook_can_carry_is_refused(course):
    (course / "data/large.bin").write_bytes(bytes(21 * 2**20))
    with pytest.raises(BadInput, match="over 20 MB"):
        release(course)


def test_a_todo_with_grades_is_not_dropped(course):
    settings = (course / "course.toml").read_text(encoding="utf-8")
    joining_item = next(entry for entry in settings.split("[[todo]]") if '"4.all"' in entry)
    edit(course / "course.toml", f"[[todo]]{joining_item}", "")
    with pytest.raises(BadInput, match="check-4_all has left forward, but .* holds grades for it"):
        release(course)


def test_a_grade_given_during_a_release_undoes_the_release(course, monkeypatch):
    generate = NbgraderDraft.generate
    before = {}

    def generate_while_marking(draft):
        generate(draft)
        with gradebook(course) as book:
            book.add_student("bo")
        before.update(contents(course / "out"))

    monkeypatch.setattr(NbgraderDraft, "generate", generate_while_marking)
    with pytest.raises(BadInput, match="changed during the release"):
        release(course)
    assert contents(course / "out") == before


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--assignment", "three"], "no assignment three"),
        (["--exchange", "."], "its own folder"),
        (["--course", "out/student"], "student handout"),
        (["--out", "course.toml"], "is a file"),
    ],
)
def test_bad_options_are_refused(released, monkeypatch, options, cause):
    monkeypatch.chdir(released)
    result = CliRunner().invoke(release_command, options)
    assert result.exit_code and cause in f"{result.exception} {result.output}"
