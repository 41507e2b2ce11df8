"""`grader grade` as an instructor runs it, from the download to the files to upload.

Every student here is invented.
"""

import csv
import json
import shutil
import zipfile

import jsonschema
import pytest
from click.testing import CliRunner
from kit import BARE_RESHAPE, COURSE, FROZEN, ROOT, grader, part1, said

from grader.classroom.grading import flag_untouched_assignments
from grader.classroom.results_folder import occupy
from grader.cli.grade import grade as grade_command
from grader.errors import BadInput
from grader.results import Item, Scores, Submission

EXAMPLES = ROOT / "examples"
RIGHT, WRONG = part1(), part1(BARE_RESHAPE)
LATE_POLICY = (
    'assignment = "warmup"\ntime_zone = "UTC"\ndue = 2026-10-02\nlate.percent_per_day = 10\n'
)


def grade(source, out, *options):
    """In this process, which spares an import of torch. Returns what the command said."""
    arguments = ["--course", FROZEN, "--assignment", "warmup", source, "--out", out, *options]
    run = CliRunner().invoke(grade_command, list(map(str, arguments)), catch_exceptions=False)
    assert run.exit_code == 0, run.output
    return " ".join(run.output.split())


def results(out):
    scores = json.loads((out / "scores.json").read_text(encoding="utf-8"))
    return {submission["student"]: submission for submission in scores["submissions"]}


def column(path, title):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return [row[title] for row in csv.DictReader(stream)]


def write_zip(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def test_the_sample_class_from_a_canvas_zip_to_the_gradebook(tmp_path):
    download = shutil.make_archive(tmp_path / "submissions", "zip", EXAMPLES / "class")
    out = tmp_path / "out"
    run = grader(
        "grade", download, "--out", out, "--assignment", "warmup",
        "--roster", EXAMPLES / "roster.csv", "--policy", EXAMPLES / "policy.toml",
        "--gradebook", EXAMPLES / "gradebook.csv", cwd=ROOT,
    )  # fmt: skip
    assert run.returncode == 0, run.stderr
    assert all(len(line) <= 80 for line in run.stdout.splitlines() if str(out) not in line)
    assert "\x1b" not in run.stdout
    schema = json.loads((ROOT / "docs" / "scores.schema.json").read_text(encoding="utf-8"))
    jsonschema.validate(json.loads((out / "scores.json").read_bytes()), schema)

    ada, bo, mei, blank, late, extended, overridden, lost, hung, absent = results(out).values()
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
        "" if result["score"] is None else f"{100 * result['score'] / result['max_score']:.2f}"
        for result in results(out).values()
    ]
    # Canvas hands these over under the names of the uploads, so each must open as one.
    with zipfile.ZipFile(out / "feedback.zip") as replies:
        assert sorted(replies.namelist()) == sorted(p.name for p in (EXAMPLES / "class").iterdir())
        assert "Mei Chen" in str(json.loads(replies.read(mei["entries"][0]))["cells"])
        assert zipfile.is_zipfile(replies.open(lost["entries"][0]))
        script = replies.read(ada["entries"][0]).decode()
        assert "Ada Okafor" in script and all(line[0] == "#" for line in script.splitlines())
    assert not (out / ".download").exists()


def test_moodle_teams_reach_the_worksheet_and_one_stray_file_destroys_nothing(tmp_path):
    teams = {"Team 1_2": RIGHT, "Team 2_1": WRONG}
    files = {f"{team}_assignsubmission_file/hw.py": code for team, code in teams.items()}
    sheet = write(
        tmp_path / "sheet.csv",
        "Identifier,Full name,Group,Grade,Maximum Grade,Last modified (submission)\n"
        'Participant 1,Ada,Team_1,,10.00,"Saturday, 3 October 2026, 6:04 PM"\n'
        'Participant 2,Bo,Team_2,,10.00,"Thursday, 1 October 2026, 9:00 AM"\n'
        "Participant 4,Di,Team_3,6.00,10.00,-\n",
    )
    out, policy = tmp_path / "out", write(tmp_path / "policy.toml", LATE_POLICY)
    options = "--gradebook", sheet, "--roster", sheet, "--policy", policy
    grade(write_zip(tmp_path / "ML.zip", files), out, *options)
    second_team = f"{results(out)['1']['score'] / 9 * 10:.2f}"
    assert column(out / "moodle-upload.csv", "Grade") == ["9.00", second_team, "6.00"]
    with zipfile.ZipFile(out / "feedback.zip") as replies:
        assert b"Ada" in replies.read("Team 1_2_assignsubmission_file_feedback.html")

    before = {name: (out / name).read_bytes() for name in (out / ".written").read_text().split()}
    output = grade(write(tmp_path / "cy.py", RIGHT), out)
    [earlier] = (out / "earlier").iterdir()
    assert f"set aside in {earlier}" in output
    assert {name: (earlier / name).read_bytes() for name in before} == before
    assert list(results(out)) == ["cy"] and not (out / "moodle-upload.csv").exists()


def test_a_blackboard_download_reaches_its_sheet(tmp_path):
    files = {
        "HW_1_4101_attempt_2026-10-01-09-00-00_hw.py": WRONG,
        "HW_1_4101_attempt_2026-10-03-18-04-11_hw.py": RIGHT,
        "HW_1_4101_attempt_2026-10-03-18-04-11.txt": "Name: Ada Okafor (4101)\n",
        "HW_1_4102_attempt_2026-10-02-23-00-00_hw.py": RIGHT,
        "HW_1_4103_attempt_2026-10-02-23-00-00.txt": "Name: Mei Chen (4103)\n",
    }
    title = "HW_1 [Total Pts: 20 Score] |574260"
    rows = "Okafor,Ada,4101,Needs Grading\nLind,Bo,4102,\nChen,Mei,4103,\n"
    sheet = write(tmp_path / "gc.csv", f"Last Name,First Name,Username,{title}\n{rows}")
    out, policy = tmp_path / "out", write(tmp_path / "policy.toml", LATE_POLICY)
    download = write_zip(tmp_path / "gradebook.zip", files)
    output = grade(download, out, "--gradebook", sheet, "--policy", policy)
    assert "from a Blackboard download: 3 submissions" in output
    assert column(out / "blackboard-upload.csv", title) == ["18.00", "20.00", ""]
    assert (out / "blackboard-upload.csv").read_text().startswith('"Last Name","First Name"')


def test_a_brightspace_download_reaches_its_sheet(tmp_path):
    latest = "71-55 - Ada Okafor - Oct 3, 2026 105 PM"
    files = {
        "71-55 - Ada Okafor - Oct 2, 2026 900 AM/hw.py": WRONG,
        f"{latest}/hw.py": RIGHT,
        "72-55 - Li Wei - Oct 2, 2026 900 AM/hw.py": RIGHT,
        "index.html": "",
    }
    title = "HW Points Grade <Numeric MaxPoints:20>"
    rows = "#1,Okafor,Ada,,#\n#72,Wei,Li,,#\n#3,Wei,Li,,#\n"
    header = f"OrgDefinedId,Last Name,First Name,{title},End-of-Line Indicator"
    sheet = write(tmp_path / "export.csv", f"{header}\n{rows}")
    out, policy = tmp_path / "out", write(tmp_path / "policy.toml", LATE_POLICY)
    download = write_zip(tmp_path / "HW Download Oct 5, 2026 900 AM.zip", files)
    output = grade(download, out, "--gradebook", sheet, "--policy", policy)
    assert column(out / "brightspace-upload.csv", title) == ["18.00", "", ""]
    assert "Li Wei (72): Cannot be told from a namesake" in output
    with zipfile.ZipFile(out / "feedback.zip") as replies:
        assert b"Ada Okafor" in replies.read(f"{latest}/feedback.html")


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
        ("class", "out", ["--marks", "out/to-mark.csv"], "would be overwritten"),
        ("class", "out", ["--policy", "nowhere.toml"], "No such file"),
        ("class", "out", ["--student", "ada"], "grade the class first"),
        ("class", "out", ["--course", "handout"], "student handout"),
    ],
)
def test_bad_input_is_refused_with_the_cause(tmp_path, monkeypatch, source, out, options, cause):
    monkeypatch.chdir(tmp_path)
    for name in "empty", "class/ada", "mine", "handout/.course":
        (tmp_path / name).mkdir(parents=True)
    shutil.copy(FROZEN / "course.toml", tmp_path / "handout")
    for name in "broken.zip", "mine/grades.csv":
        write(tmp_path / name, "id\nada\n")
    with pytest.raises(BadInput, match=cause):
        grade(source, out, *options)


def test_a_second_run_into_the_same_folder_is_refused_and_disturbs_nothing(tmp_path):
    (tmp_path / ".download" / "left by a kill").mkdir(parents=True)
    with occupy(tmp_path) as scratch:
        scratch.mkdir()  # fails unless the leftovers were cleared
        run = grader("grade", EXAMPLES / "class", "--out", tmp_path)
        assert scratch.exists()
    assert (run.returncode, run.stdout, len(run.stderr.splitlines())) == (2, "", 1)
    assert "another run" in said(run)


@pytest.mark.parametrize(("started", "flags"), [([], 0), (["1.1"], 1), (["1.1", "4.1"], 0)])
def test_a_forgotten_assignment_is_pointed_out(started, flags):
    items = [Item(id=todo, title="", status="failed", score=0, max_score=1) for todo in started]
    ada = Submission(student="ada", status="graded", max_score=100, items=items)
    scores = Scores(isolation="sandbox", submissions=[ada])
    flag_untouched_assignments(scores, COURSE.select(None))
    assert len(scores.flags) == flags
