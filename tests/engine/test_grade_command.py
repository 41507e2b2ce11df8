"""`grader grade` as an instructor runs it, from the download to the files to upload."""

import csv
import json
import shutil
import zipfile

import jsonschema
import pytest
from kit import COURSE, ROOT, grader, said

from grader.classroom.grading import flag_untouched_assignments
from grader.classroom.outputs import occupy
from grader.results import Item, Scores, Submission

EXAMPLES = ROOT / "examples"
RIGHT = (EXAMPLES / "class" / "okaforada_4101_88001_warmup.py").read_text(encoding="utf-8")
WRONG = RIGHT.replace("x.flatten(2).transpose(1, 2)", "x.reshape(len(x), -1, x.shape[1])")


def grade(source, out, *options):
    return grader("grade", source, "--out", out, *options, "--assignment", "warmup")


def results(out):
    scores = json.loads((out / "scores.json").read_text(encoding="utf-8"))
    return {each["student"]: each for each in scores["submissions"]}


def column(path, title):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return [row[title] for row in csv.DictReader(stream)]


def write_zip(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)


def test_the_sample_class_from_a_canvas_zip_to_the_gradebook(tmp_path):
    download = shutil.make_archive(tmp_path / "submissions", "zip", EXAMPLES / "class")
    out = tmp_path / "out"
    run = grade(
        download, out, "--roster", EXAMPLES / "roster.csv", "--policy", EXAMPLES / "policy.toml",
        "--gradebook", EXAMPLES / "gradebook.csv",
    )  # fmt: skip
    assert run.returncode == 0, run.stderr
    assert all(len(line) <= 80 for line in run.stdout.splitlines() if str(out) not in line)
    assert "\x1b" not in run.stdout
    schema = json.loads((ROOT / "docs" / "scores.schema.json").read_text(encoding="utf-8"))
    jsonschema.validate(json.loads((out / "scores.json").read_bytes()), schema)

    ada, bo, _, blank, late, extended, overridden, lost, hung, absent = results(out).values()
    assert (ada["name"], ada["score"], blank["score"]) == ("Ada Okafor", ada["max_score"], 0)
    assert bo["items"][0]["mistake"] is not None
    assert (late["late_days"], late["penalty"]) == (2, pytest.approx(0.2 * late["max_score"]))
    assert (extended["late"], extended["score"]) == (False, ada["score"])
    assert overridden["score"] != overridden["raw_score"]
    assert (lost["status"], lost["score"]) == ("unreadable", None)
    assert (absent["status"], absent["score"]) == ("not_submitted", None)
    assert [item["status"] for item in hung["items"]][:2] == ["timeout", "passed"]
    for name in "Hiro Sato", "Irina Petrova", "Joao Silva":
        assert name in said(run)

    assert column(out / "canvas-upload.csv", "PyTorch warm-up (5501)")[1:] == [
        "" if each["score"] is None else f"{100 * each['score'] / each['max_score']:.2f}"
        for each in results(out).values()
    ]
    with zipfile.ZipFile(out / "feedback.zip") as replies:
        assert b"Ada Okafor" in replies.read("okaforada_4101_88001_feedback.html")
    assert not (out / ".download").exists()


def test_a_moodle_zip_to_the_worksheet_and_a_regrade(tmp_path):
    download, sheet, policy, out = (tmp_path / n for n in ("ML.zip", "sheet.csv", "p.toml", "out"))
    ada, bo, cy = (f"{who}_assignsubmission_file/hw.py" for who in ("Ada_1", "Bo_2", "Cy_3"))
    write_zip(download, {ada: RIGHT, bo: WRONG, cy: RIGHT})
    sheet.write_text(
        "Identifier,Full name,Grade,Maximum Grade,Last modified (submission)\n"
        'Participant 1,Ada,,10.00,"Saturday, 3 October 2026, 6:04 PM"\n'
        'Participant 2,Bo,,10.00,"Thursday, 1 October 2026, 9:00 AM"\n'
        "Participant 4,Di,6.00,10.00,-\n",
        encoding="utf-8",
    )
    rules = (
        'assignment = "warmup"\ntime_zone = "UTC"\ndue = 2026-10-02\nlate.percent_per_day = 10\n'
    )
    policy.write_text(rules, encoding="utf-8")
    first = grade(download, out, "--gradebook", sheet, "--policy", policy)
    assert first.returncode == 0, first.stderr
    assert column(out / "moodle-upload.csv", "Grade")[::2] == ["9.00", "6.00"]
    assert "Cy (3): Has no row in sheet.csv" in said(first)

    write_zip(download, {ada: RIGHT, bo: RIGHT})
    policy.write_text(rules + "extensions.1 = 2026-10-04\n", encoding="utf-8")
    second = said(grade(download, out, "--gradebook", sheet, "--policy", policy))
    assert column(out / "moodle-upload.csv", "Grade") == ["10.00", "10.00", "6.00"]
    for why in "(late penalty", "(work changed in 1.1)", "(no longer in the download)":
        assert why in second
    assert sorted(page.name for page in (out / "feedback").iterdir()) == ["1.html", "2.html"]
    with zipfile.ZipFile(out / "feedback.zip") as replies:
        assert b"Bo</h1>" in replies.read("Participant_2_assignsubmission_file_feedback.html")


@pytest.mark.parametrize(
    ("source", "out", "options", "cause"),
    [
        ("nowhere", "out", [], "no such file or folder"),
        ("empty", "out", [], "holds no submission"),
        ("broken.zip", "out", [], "damaged"),
        ("class", "class", [], "give --out another folder"),
        ("class", "broken.zip", [], "cannot write to"),
        ("class", "mine", [], "grades.csv is not the grader's"),
        ("class", "mine", ["--roster", "mine/grades.csv"], "would be overwritten"),
        ("class", "out", ["--policy", "nowhere.toml"], "No such file"),
        ("class", "out", ["--course", "handout"], "student handout"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, source, out, options, cause):
    for name in "empty", "class/ada", "mine", "handout/.course":
        (tmp_path / name).mkdir(parents=True)
    shutil.copy(ROOT / "course.toml", tmp_path / "handout")
    for name in "broken.zip", "mine/grades.csv":
        (tmp_path / name).write_text("id\nada\n", encoding="utf-8")
    options = [each if each.startswith("--") else tmp_path / each for each in options]
    run = grade(tmp_path / source, tmp_path / out, *options)
    assert (run.returncode, run.stdout, len(run.stderr.splitlines())) == (2, "", 1)
    assert cause in said(run)


def test_a_second_run_into_the_same_folder_is_refused_and_disturbs_nothing(tmp_path):
    (tmp_path / ".download" / "left by a kill").mkdir(parents=True)
    with occupy(tmp_path) as scratch:
        scratch.mkdir()  # fails unless the leftovers were cleared
        run = grade(EXAMPLES / "class", tmp_path)
        assert scratch.exists()
    assert run.returncode == 2
    assert "another run" in said(run)


@pytest.mark.parametrize(("started", "flags"), [([], 0), (["1.1"], 1), (["1.1", "4.1", "6.1"], 0)])
def test_a_forgotten_assignment_is_pointed_out(started, flags):
    three = {name: COURSE.assignments[name] for name in ("warmup", "forward", "backward")}
    course = COURSE.model_copy(update={"assignments": three})
    items = [Item(id=todo, title="", status="failed", score=0, max_score=1) for todo in started]
    ada = Submission(student="ada", status="graded", max_score=100, items=items)
    scores = Scores(isolation="sandbox", submissions=[ada])
    flag_untouched_assignments(scores, course)
    assert len(scores.flags) == flags
