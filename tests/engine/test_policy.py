"""Due dates, penalties, extensions, overrides, and what a regrade says."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from grader.classroom.policy import read_policy
from grader.classroom.regrade import changes
from grader.course.config import load_course
from grader.errors import BadInput
from grader.results import Item, Override, Scores, Submission

COURSE = load_course(Path(__file__).parents[2]).select("warmup")
DUE = """
assignment = "warmup"
time_zone = "America/New_York"
due = 2026-10-31 23:00:00
[late]
percent_per_day = 10
max_percent = 25
"""  # 03:00 UTC on 1 November, three hours before the clocks go back
OVERRIDE = '[[override]]\nstudent = "ada"\nreason = "Agreed."\n'


def graded(raw=30, **fields):
    items = [
        Item(id="1.1", title="", status="failed", score=1, max_score=5),
        Item(id="1.2", title="", status="failed", score=raw - 1, max_score=35),
    ]
    base = {"student": "ada", "status": "graded", "raw_score": raw, "score": raw, "max_score": 40}
    return Submission(**base | fields, items=items)


def november(day, hour, minute=0):
    return datetime(2026, 11, day, hour, minute, tzinfo=UTC)


@pytest.fixture
def apply(tmp_path):
    def apply(text, submission, layout="class"):
        (tmp_path / "policy.toml").write_text(text, encoding="utf-8")
        policy = read_policy(tmp_path / "policy.toml")
        policy.check_fits(COURSE)
        scores = Scores(isolation="sandbox", layout=layout, submissions=[submission])
        policy.apply(scores)
        return scores

    return apply


@pytest.mark.parametrize(
    ("extra", "time", "days", "penalty"),
    [
        ("", november(1, 3), 0, 0),
        ("", november(1, 3, 1), 1, 4),
        ("", november(2, 3), 1, 4),
        ("", november(2, 3, 30), 2, 8),
        ("", november(20, 3), 19, 10),
        ("grace_minutes = 5", november(1, 3, 5), 0, 0),
        ("[extensions]\nada = 2026-11-03", november(4, 4, 59), 0, 0),
        ("[extensions]\nADA = 2026-11-03T12:00:00Z", november(3, 13), 1, 4),
        ('[submitted]\nada = "2026-10-30 12:00"', november(9, 0), 0, 0),
    ],
)
def test_penalty(apply, extra, time, days, penalty):
    ada = graded(submitted_at=time)
    assert apply(DUE + extra, ada).flags == ada.flags == []
    assert (ada.late, ada.late_days) == (days > 0, days)
    assert (ada.raw_score, ada.penalty, ada.score) == (30, penalty, 30 - penalty)


def test_a_penalty_never_makes_a_score_negative(apply):
    apply(DUE, ada := graded(3, submitted_at=november(9, 0)))
    assert (ada.penalty, ada.score) == (3, 0)


@pytest.mark.parametrize(
    ("extra", "score", "said"),
    [("", 26, "one day late"), ("[extensions]\nada = 2026-11-03", 30, "within the extension")],
)
def test_late_with_no_time_gets_the_least_penalty_and_a_flag(apply, extra, score, said):
    apply(DUE + extra, ada := graded(late=True), "canvas")
    assert ada.score == score
    assert said in ada.flags[0]


def test_a_due_date_that_cannot_be_applied_is_flagged(apply):
    assert "1 of 1 submissions carry no time" in apply(DUE, graded()).flags[0]
    assert apply(DUE, graded(), "canvas").flags == []


def test_moodles_times_are_read_in_the_policys_zone_and_checked_against_its_mark(apply):
    ada = graded(submitted_at=datetime(2026, 10, 31, 22), late=True)
    assert "America/New_York" in apply(DUE, ada, "moodle").flags[0]
    assert (ada.submitted_at, ada.penalty) == (november(1, 2), 0)
    assert "The download says late" in ada.flags[0]


def test_an_override_of_a_todo_comes_before_the_penalty(apply):
    apply(DUE + OVERRIDE + 'todo = "1.1"\nscore = 5', ada := graded(submitted_at=november(1, 4)))
    assert (ada.items[0].score, ada.raw_score, ada.penalty, ada.score) == (1, 30, 4, 30)


def test_an_override_of_the_score_is_final_even_for_unreadable_work(apply):
    apply(DUE + OVERRIDE + "score = 0", ada := graded(submitted_at=november(1, 4)))
    assert (ada.raw_score, ada.score) == (30, 0)
    lost = Submission(student="ada", status="unreadable", max_score=40)
    apply(DUE + OVERRIDE + "score = 20\n" + OVERRIDE + 'todo = "1.1"\nscore = 5', lost)
    assert (lost.raw_score, lost.score, len(lost.overrides)) == (None, 20, 1)
    assert "needs graded work" in lost.flags[0]


def test_unknown_ids_are_flagged(apply):
    scores = apply(DUE + OVERRIDE + "score = 1", bob := graded(student="bob"), "canvas")
    assert "names ada" in scores.flags[0]
    assert bob.score == 30


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("due = 2026-10-03 12:00:00", "need a zone"),
        ('time_zone = "Mars/Olympus"', "time_zone"),
        ('due = "10/03/2026"', "like 2026-10-03"),
        ('time_zone = "Europe"', "time_zone"),
        ('time_zone = "../x"', "time_zone"),
        ("due = 9999-12-31", "like 2026-10-03"),
        ("due = 20261003", "like 2026-10-03"),
        ("[late]\npercent_per_day = 10", "needs a `due` date"),
        (DUE + "percent = 3", "no such setting"),
        (DUE + "[extensions]\nada = 2026-01-01", "before the due date"),
        (DUE + '[[override]]\nstudent = "ada"\nscore = 1', "reason"),
        (DUE + OVERRIDE + "score = -1", "score"),
        (DUE + OVERRIDE + "score = 1000", "1000 points"),
        (DUE + OVERRIDE + 'score = 1\ntodo = "4.1"', "no TODO 4.1"),
        (DUE + 2 * (OVERRIDE + "score = 1\n"), "two overrides"),
        ('assignment = "forward"', "is for forward, but this run grades warmup"),
        ("", "is for the whole course"),
    ],
)
def test_a_bad_policy_is_refused_with_the_cause(apply, text, cause):
    with pytest.raises(BadInput, match=cause):
        apply(text, graded())


AGREED = [Override(score=35, reason="Agreed.")]


@pytest.mark.parametrize(
    ("before", "after", "why"),
    [
        (graded(), graded(digest="new"), None),
        (graded(), graded(31, digest="new"), "work changed in 1.2"),
        (graded(), graded(31), "checks changed in 1.2"),
        (graded(), graded(penalty=4, score=26), "late penalty 0 -> 4"),
        (graded(), graded(score=35, overrides=AGREED), "override: Agreed."),
        (graded(score=35, overrides=AGREED), graded(), "override removed"),
        (
            graded(score=35, overrides=AGREED),
            graded(score=35, overrides=AGREED, digest="new"),
            "work changed, the override still applies",
        ),
    ],
)
def test_a_regrade_says_why(before, after, why):
    runs = [Scores(isolation="sandbox", submissions=[each]) for each in (before, after)]
    assert [change.why for change in changes(*runs)] == ([why] if why else [])


@pytest.mark.parametrize("status", ["graded", "unreadable"])
def test_with_a_roster_a_regrade_still_says_who_came_or_went(status):
    here = graded(status=status, digest="a", score=30 if status == "graded" else None)
    absent = Submission(student="ada", status="not_submitted", max_score=40)
    first, second = (Scores(isolation="sandbox", submissions=[each]) for each in (here, absent))
    assert [each.why for each in changes(first, second)] == ["no longer in the download"]
    assert [each.why for each in changes(second, first)] == ["new"]
