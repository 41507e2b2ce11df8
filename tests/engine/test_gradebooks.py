"""Rosters and gradebooks, read as spreadsheets save them and filled in without loss."""

import csv
import io
from datetime import datetime
from pathlib import Path

import pytest

from grader.classroom.gradebooks import read_gradebook
from grader.classroom.outputs import grades_csv
from grader.classroom.roster import read_roster
from grader.classroom.work import Download, Work
from grader.course.config import load_course
from grader.errors import BadInput
from grader.results import Item, Scores, Submission

COURSE = load_course(Path(__file__).parents[2]).select("warmup")
ROSTER = 'id,name\n00417,"Okafor, Adá"\n00418,Bo\n'
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Quiz (1),Warmup (2),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,10.00,(read only)
"Okafor, Ada",4101,00417,aokafor,ML,1.00,,20
"Lind, Bo",4102,00418,blind,ML,2.00,EX,40
"Chen, Mei",4103,00419,mchen,ML,3.00,7.00,60
"Student, Test",4999,,,ML,,,
"""
MOODLE = """Identifier,Full name,Status,Group,Grade,Maximum Grade,Grade can be changed,\
Last modified (submission),Last modified (grade),Feedback comments
Participant 7301,Ada,Submitted for grading - 2 hours late,Red,,10.00,Yes,\
"Saturday, 3 October 2026, 6:04 PM",-,"- one
- ""two"", "
Participant 7302,Bo,Draft (not submitted),Red,4.00,10.00,No,-,-,"Good, "
Participant 52,=1+1,No submission,Blue,,10.00,Yes,-,-,
"""


def scored(student, score=30, name=""):
    return Submission(student=student, name=name, status="graded", score=score, max_score=40)


def rows(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.fixture
def saved(tmp_path):
    def saved(content):
        path = tmp_path / "sheet.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return saved


@pytest.fixture
def fill(saved):
    def fill(content, *submissions, column=None):
        sheet = read_gradebook(saved(content), column, COURSE)
        sheet.fill(Scores(isolation="sandbox", submissions=list(submissions)))
        return rows(sheet.as_csv())

    return fill


@pytest.mark.parametrize(
    "content",
    [
        ROSTER,
        ROSTER.encode("utf-8-sig"),
        ROSTER.encode("utf-16"),
        ROSTER.encode("cp1252"),
        ROSTER.replace("\n", "\r\n"),
        ROSTER.replace("\n", "\r"),
        "sep=;\nID;Name\n00417;Okafor, Adá\n00418;Bo",
        "Student ID\tFull Name\n00417\tOkafor, Adá\n00418\tBo\n",
        "ML 101 roster,\n\n" + ROSTER.replace("\n", "\n,\n"),
        'id, name\n00417, "Okafor, Adá"\n00418, Bo\n',
        ROSTER.replace("00417", "417"),
        ROSTER.replace("00417", "417.0"),
        ROSTER.replace("00417", '="00417"'),
        'email,name,id,SIS User ID\na@x,"Okafor, Adá",1,00417\nb@x,Bo,2,00418\n',
    ],
)
def test_a_roster_however_it_was_saved(saved, content):
    members = read_roster(saved(content)).join({"00417": ""})
    assert [(each.name, each.student) for each in members] == [
        ("Okafor, Adá", "00417"),
        ("Bo", None),
    ]
    assert members[1].id == "00418"


def test_ids_that_differ_only_in_zeros_or_case_are_never_confused(saved):
    members = read_roster(saved("id\n7\n007\nADA\n")).join({"007": "", "ada": "", "Ada": ""})
    assert [each.student for each in members] == [None, "007", None]


def test_a_registrars_roster_joins_moodles_names_unless_two_share_one(saved):
    roster = read_roster(saved("id,first name,last name\n1,Ada,Okafor\n2,Li,Wei\n3,Li,Wei\n"))
    members = roster.join({"7301": "Ada Okafor", "7302": "Li Wei"})
    assert [each.student for each in members] == ["7301", None, None]


@pytest.mark.parametrize("listed", ["Ada N. Okafor", '"Okafor, Ada N."'])
@pytest.mark.parametrize("downloaded", ["Ada N. Okafor", "okaforadan", "Okafor, Ada N."])
def test_names_join_in_either_order(saved, listed, downloaded):
    (member,) = read_roster(saved(f"id,name\n00417,{listed}\n")).join({"4101": downloaded})
    assert member.student == "4101"


def test_namesakes_who_cannot_be_told_apart_are_not_simply_called_absent(saved):
    scores = Scores(isolation="sandbox", submissions=[scored("7302", name="Li Wei")])
    read_roster(saved("id,name\n1,Ada\n2,Li Wei\n3,Li Wei\n")).call_the_roll(scores, 40)
    assert [each.score for each in scores.submissions] == [None, None, None, 30]
    assert [len(each.flags) for each in scores.submissions] == [0, 1, 1, 1]


def test_a_canvas_gradebook_serves_as_a_roster(saved):
    assert [each.id for each in read_roster(saved(CANVAS)).join({})] == ["4101", "4102", "4103"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header row"),
        ("ada\nbob\n", "no header row"),
        ("id,name\n", "lists no student"),
        ("id,name\n1,Okafor, Ada\n", ":2: more cells"),
        ('id,name\n1,"Ada\n2,Bo\n', "never closed"),
        (b"PK\x03\x04...", "save it as CSV"),
    ],
)
def test_a_bad_roster_is_refused_with_the_cause(saved, content, cause):
    with pytest.raises(BadInput, match=cause):
        read_roster(saved(content))


@pytest.mark.parametrize("ids", [("4101", "4102", "4103"), ("aokafor", "blind", "mchen")])
def test_canvas_gets_one_column_and_keeps_what_we_did_not_grade(fill, ids):
    ada, bo, mei, zoe = scored(ids[0]), scored(ids[1]), scored(ids[2], None), scored("zoe")
    filled = fill(CANVAS, ada, bo, mei, zoe)
    assert [row[:5] for row in filled] == [row[:5] for row in rows(CANVAS)]
    column = ["Warmup (2)", "Manual Posting", "10.00", "7.50", "EX", "7.00", ""]
    assert [row[5:] for row in filled] == [[cell] for cell in column]
    assert (ada.flags, mei.flags) == ([], [])
    assert "EX, which was kept" in bo.flags[0]
    assert "no row" in zoe.flags[0]


def test_a_grade_that_is_replaced_is_flagged(fill):
    assert fill(CANVAS, mei := scored("4103", 0), column="quiz")[5][5] == "0.00"
    assert mei.flags == ["The gradebook had 3.00; it now has 0.00."]


def test_semicolons_and_decimal_commas(fill):
    sheet = "\ufeffstudent;id;section;HW (2)\nPoints Possible;;;1.000,00\nOkafor, Ada;4101;ML;\n"
    assert fill(sheet, scored("4101"))[2] == ["Okafor, Ada", "4101", "ML", "750,00"]


def test_moodle_keeps_every_other_cell(fill):
    expected = rows(MOODLE)
    expected[1][4], expected[3][1] = "7.50", "'=1+1"
    assert fill(MOODLE, scored("7301"), bo := scored("7302")) == expected
    assert "locked" in bo.flags[0]


def test_a_moodle_group_fills_its_members_and_not_the_participant_of_the_same_number(fill):
    filled = fill(MOODLE.replace(",No,", ",Yes,"), scored("52", name="Red"))
    assert [row[4] for row in filled[1:]] == ["7.50", "7.50", ""]


def test_a_translated_moodle_sheet(fill):
    sheet = 'ID,Vollständiger Name,Bewertung,Bestwertung\nTeilnehmer/in7301,Ada,,"20,00"\n'
    assert fill(sheet, scored("7301"), column="Bewertung")[1][2] == "15,00"


def test_the_worksheet_of_another_assignment_is_refused(saved):
    sheet = read_gradebook(saved(MOODLE), None, COURSE)
    sheet.describe(Download("class", [Work("Ada")]))
    sheet.describe(Download("moodle", [Work("9", "Red")]))
    with pytest.raises(BadInput, match="the same course and assignment"):
        sheet.describe(Download("moodle", [Work("8801", "Ada")]))


def test_moodle_tells_time_lateness_and_drafts(saved):
    ada, bo = Work("7301"), Work("7302")
    read_gradebook(saved(MOODLE), None, COURSE).describe(Download("moodle", [ada, bo]))
    assert (ada.late, ada.submitted_at) == (True, datetime(2026, 10, 3, 18, 4))
    assert (bo.late, bo.submitted_at) == (False, None)
    assert bo.flags == ["Moodle says: Draft (not submitted)."]


@pytest.mark.parametrize(
    ("content", "column", "cause"),
    [
        (CANVAS.replace("Warmup", "HW"), None, r"--column \(Quiz \(1\); HW \(2\)\)"),
        (CANVAS, "ID", "--column"),
        (MOODLE, "Mark", "no column Mark"),
        (MOODLE.replace("10.00", "Pass"), None, "maximum grade, and has Pass"),
        (CANVAS.replace("10.00", "#REF!"), None, "#REF!, are not a plain number"),
        (ROSTER, None, "no header row"),
        (CANVAS, None, "lists none of these students"),
    ],
)
def test_a_bad_gradebook_is_refused_with_the_cause(saved, content, column, cause):
    with pytest.raises(BadInput, match=cause):
        read_gradebook(saved(content), column, COURSE).describe(Download("class", [Work("1")]))


def test_the_plain_csv_keeps_text_as_text_and_no_score_as_no_score():
    item = Item(id="1.2", title="", status="passed", score=4, max_score=4)
    ada = scored("=cmd()", 4, name="@a,\nb").model_copy(update={"items": [item], "raw_score": 4})
    bob = Submission(student="bob", status="unreadable", reason="+x.py", max_score=40)
    text = grades_csv(Scores(isolation="sandbox", submissions=[ada, bob]), COURSE)
    first, second = csv.DictReader(io.StringIO(text.lstrip("\ufeff"), newline=""))
    assert (first["student"], first["name"], first["1.2"]) == ("'=cmd()", "'@a,\nb", "4")
    assert (second["score"], second["1.2"], second["note"]) == ("", "", "'+x.py")
