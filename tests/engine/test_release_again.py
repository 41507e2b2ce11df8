"""Releasing over an earlier release, on a course small enough to do so several times."""

import shutil

import pytest
from kit import ROOT, edit, grader, said
from nbgrader.api import Gradebook

from grader.authoring.release import nbgrader_folder
from grader.authoring.release.build import build_release
from grader.authoring.scaffold import new_part
from grader.course.config import load_course
from grader.errors import BadInput

pytestmark = pytest.mark.filterwarnings("ignore:::nbgrader")

SETTINGS = """\
title = "Small"
seed = 7
[assignments.one]
title = "One"
parts = ["part0"]
[[todo]]
id = "0.1"
part = "part0"
names = ["nothing"]
points = 1
"""


def release(folder, assignment=None):
    build_release(load_course(folder), assignment, folder / "out", None)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def gradebook(folder):
    return Gradebook(f"sqlite:///{folder}/out/nbgrader/gradebook.db")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Two assignments, released, and an invented student with a grade given by hand."""
    folder = tmp_path_factory.mktemp("small")
    shutil.copy(ROOT / "constraints.txt", folder)
    (folder / "course.toml").write_text(SETTINGS, encoding="utf-8")
    # A course cannot be empty, so part0 stands in until there is a real part.
    (folder / "solutions").mkdir()
    lesson = "def nothing():\n    ### BEGIN SOLUTION\n    pass\n    ### END SOLUTION\n"
    (folder / "solutions/part0.py").write_text(lesson, encoding="utf-8")
    new_part(load_course(folder), "part1", "one", ["centre"])
    edit(folder / "course.toml", SETTINGS[SETTINGS.index("[[todo]]") :], "")
    edit(folder / "course.toml", '"part0", ', "")
    new_part(load_course(folder), "part2", "two", ["middle"])
    for name in "public", "hidden":
        (folder / "tests" / name / "__init__.py").touch()
    release(folder)
    for step in "submitted", "autograded", "feedback":
        (folder / f"out/nbgrader/{step}/ada/one").mkdir(parents=True)
        (folder / f"out/nbgrader/{step}/ada/one/one.txt").write_text(step, encoding="utf-8")
    with gradebook(folder) as book:
        book.add_student("ada")
        book.add_submission("one", "ada")
        book.find_grade("check-1_1", "one", "one", "ada").manual_score = 3
        book.db.commit()
    return folder


@pytest.fixture
def course(released, tmp_path):
    return shutil.copytree(released, tmp_path / "course")


def test_a_new_todo_is_released_and_nothing_of_the_instructors_is_lost(course):
    edit(course / "out/nbgrader/nbgrader_config.py", "timeout = 60", "timeout = 99")
    (course / "out/nbgrader/source/one/notes.txt").write_text("Read me.", encoding="utf-8")
    before = contents(course / "out")
    new_part(load_course(course), "part3", "one", ["recentre"])
    release(course, "one")
    after = contents(course / "out")
    changed = {path.as_posix() for path in before if before[path] != after.get(path)}
    assert {name for name in changed if not name.startswith("student")} == {
        "gradescope/one.zip",
        "nbgrader/gradebook.db",
        "nbgrader/source/one/one.ipynb",
        "nbgrader/release/one/one.ipynb",
    }
    assert {p.stem for p in (course / "out/student/exercises").iterdir()} == {"part1", "part3"}
    assert not (course / "out/student/tests/public/test_part2.py").exists()
    with gradebook(course) as book:
        assert book.find_grade("check-1_1", "one", "one", "ada").score == 3
        assert book.find_grade("check-3_1", "one", "one", "ada").max_score == 5
        assert book.find_comment("answer-3_1", "one", "one", "ada")


@pytest.mark.parametrize(
    "file, old, new, cause",
    [
        ("solutions/part1.py", "### END SOLUTION", "", "markers must come in pairs"),
        ("solutions/part1.py", "np.mean", "np.median", "solution of TODO 1.1 fails"),
        ("tests/public/test_part1.py", "import", "# x - np.mean(x)\nimport", "leak: .*part1.py"),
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


def test_a_todo_with_grades_is_not_dropped(course):
    new_part(load_course(course), "part3", "one", ["recentre"])
    edit(course / "course.toml", '"part1", "part3"', '"part3"')
    edit(course / "course.toml", '["part2"]', '["part1", "part2"]')
    with pytest.raises(BadInput, match="holds grades for it"):
        release(course)


def test_a_grade_given_during_a_release_undoes_the_release(course, monkeypatch):
    generate = nbgrader_folder.NbgraderDraft.generate

    def generate_while_marking(draft):
        generate(draft)
        with gradebook(course) as book:
            book.add_student("bo")
        before.update(contents(course / "out"))

    before = {}
    monkeypatch.setattr(nbgrader_folder.NbgraderDraft, "generate", generate_while_marking)
    edit(course / "solutions/part1.py", "Say what", "Now say what")
    with pytest.raises(BadInput, match="changed during the release"):
        release(course)
    assert contents(course / "out") == {p: b for p, b in before.items() if ".draft" not in str(p)}


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--assignment", "three"], "no assignment three"),
        (["--exchange", "."], "its own folder"),
        (["--course", "out/student"], "student handout"),
        (["--out", "course.toml"], "is a file"),
    ],
)
def test_bad_input_gets_one_line(course, options, cause):
    run = grader("release", *options, cwd=course)
    assert run.returncode == 2 and cause in said(run) and run.stderr.count("\n") == 1
