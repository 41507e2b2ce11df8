"""The feedback page and the class report, as text and in a real browser."""

import json
import os
import shutil
from pathlib import Path

import jsonschema
import pytest
from playwright.sync_api import sync_playwright

from grader.classroom.outputs import name_pages, scores_json, write_results
from grader.course.config import load_course
from grader.reports import overview
from grader.reports.pages import class_report, feedback_page
from grader.results import CheckResult, Item, Override, Scores, Skip, Submission

ROOT = Path(__file__).parents[2]
COURSE = load_course(ROOT).select("warmup")
HOSTILE = '"><img src=x onerror="document.title=`run`"><script>document.title="run"</script>'


def student(name, score=10, **item):
    fields = {"id": "1.1", "title": "flatten", "status": "passed" if score == 10 else "failed"}
    items = [Item(**fields | item, score=score, max_score=10)]
    return Submission(
        student=name, status="graded", raw_score=score, score=score, max_score=10, items=items
    )


def class_of(*submissions):
    name_pages(list(submissions))
    return Scores(isolation="sandbox", layout="class", submissions=list(submissions))


def check(kind):
    texts = {key: f"{kind}-{key}" for key in ("name", "title", "advice", "message", "printed")}
    return CheckResult(**texts, place=f"{kind}-place", hidden=kind == "secret", status="failed")


def test_feedback_gives_only_the_title_and_advice_of_a_hidden_check():
    ada = student("ada", 2, tests=[check("open"), check("secret")])
    ada.flags = ["staff-only"]
    page = feedback_page(ada, class_of(ada, student("classmate")))
    for shown in "open-title", "open-message", "open-printed", "secret-title", "secret-advice":
        assert shown in page
    for kept in "name", "message", "printed", "place":
        assert f"secret-{kept}" not in page
    assert "staff-only" not in page
    assert "classmate" not in page


def test_feedback_does_not_quote_the_graders_own_error():
    ada = Submission(student="ada", status="grader_error", reason="expected 42", max_score=10)
    page = feedback_page(ada, class_of(ada))
    assert "No score" in page
    assert "expected 42" not in page


def test_page_names_are_readable_safe_and_unique():
    ids = ["ada", "李明", "Bob", "bob", "../x", "a/b", "a:b", "CON", "nul.x", "", "x" * 999, "a."]
    pages = [each.feedback for each in class_of(*map(student, ids)).submissions]
    assert pages[:2] == ["feedback/ada.html", "feedback/李明.html"]
    assert len({page.casefold() for page in pages}) == len(ids)
    for page in pages:
        name = page.removeprefix("feedback/")
        assert len(name) < 60 and not set(name) & set('/\\:*?"<>|')
        assert name.split(".")[0].upper() not in ("", "CON", "NUL")


def test_only_our_own_stale_files_are_removed(tmp_path):
    sheet = {"canvas-upload.csv": "old scores"}
    write_results(tmp_path, class_of(student("ada"), student("bob")), COURSE, sheet, {})
    (tmp_path / "feedback" / "mine.html").touch()
    write_results(tmp_path, class_of(student("ada")), COURSE, {}, {})
    assert sorted(os.listdir(tmp_path / "feedback")) == ["ada.html", "mine.html"]
    assert not (tmp_path / "canvas-upload.csv").exists()


def test_who_needs_attention():
    lost = Submission(student="lost", status="unreadable", reason="not a zip", max_score=10)
    settled = lost.model_copy(update={"overrides": [Override(score=5, reason="Sent by mail.")]})
    hung, blank = student("hung", 0, status="timeout"), student("blank", 0, status="not_started")
    groups = overview.attention(class_of(student("fine", 4), hung, blank, lost, settled))
    assert [(heading, *(matter for _, matter in group)) for heading, group in groups.items()] == [
        ("Could not be read", "not a zip"),
        ("Hung or crashed", "TODO 1.1"),
        ("Earned nothing", "nothing was started"),
    ]


def test_a_zero_comes_with_the_warning_that_may_explain_it():
    ada = student("ada", 0, status="not_started")
    ada.warnings = ["relu is only in a markdown cell."]
    ((_, matter),) = overview.attention(class_of(ada))["Earned nothing"]
    assert matter == "nothing was started. First warning: relu is only in a markdown cell."


def test_distribution_and_mistakes():
    named = [student("a", 0, mistake="rare"), *(student(n, 3, mistake="usual") for n in "bc")]
    scores = class_of(*named, student("d", 9.9), student("e"))
    assert overview.distribution(scores) == [1, 0, 0, 2, 0, 0, 0, 0, 0, 2]
    counts = [(each.item.mistake, each.students) for each in overview.mistakes(scores)]
    assert counts == [("usual", 2), ("rare", 1)]


def test_a_report_without_any_score():
    lost = Submission(student="lost", status="unreadable", reason="not a zip", max_score=10)
    assert "not a zip" in class_report(class_of(lost))


def test_the_published_schema_is_current_and_fits_what_is_written():
    published = json.loads((ROOT / "docs" / "scores.schema.json").read_text(encoding="utf-8"))
    assert published == Scores.model_json_schema(), "regenerate it as docs/scores.md says"
    scores = class_of(student("ada", 2, tests=[check("open")]), student("bob"))
    jsonschema.validate(json.loads(scores_json(scores)), published)
    assert Scores.model_validate_json(scores_json(scores)) == scores


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if not (path := next(found, None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium or Chrome is on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def open_report(browser, tmp_path):
    page, trouble = browser.new_page(), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request))

    def open_report(scores):
        write_results(tmp_path, scores, COURSE, {}, {})
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert trouble == []


def names(page):
    return page.locator("#students tbody tr:visible th").all_text_contents()


def test_sorting_finding_and_links_in_a_browser(open_report):
    lost = Submission(student="s1", status="unreadable", reason="not a zip", max_score=10)
    page = open_report(class_of(lost, student("s10", 9.5), student("s2"), student("李 #?%", 2)))
    assert page.locator("h2").first.inner_text() == "Needs your attention"
    page.get_by_role("button", name="Score").click()
    assert names(page) == ["李 #?%", "s10", "s2", "s1"]
    page.keyboard.press("Enter")
    assert names(page) == ["s2", "s10", "李 #?%", "s1"]
    page.get_by_role("button", name="Student").click()
    assert names(page)[:3] == ["s1", "s2", "s10"]
    page.get_by_label("Find").fill("李")
    assert names(page) == ["李 #?%"]
    page.locator("#students a:visible").click()
    assert page.locator("h1").inner_text() == "李 #?%"
    assert page.locator(".big").inner_text() == "2 / 10"


def test_students_text_stays_text_in_a_browser(open_report):
    eve = student(HOSTILE, 0, message=HOSTILE, place=HOSTILE, mistake=HOSTILE)
    eve.warnings = eve.flags = [HOSTILE]
    scores = class_of(eve)
    scores.skipped = [Skip(entry=HOSTILE, reason="odd")]
    page = open_report(scores)
    assert (names(page), page.locator("img").count()) == ([HOSTILE], 0)
    page.locator("#students a").click()
    assert page.locator("pre").inner_text() == HOSTILE
    assert page.locator("img, script").count() == 0


def test_a_thousand_students_in_a_browser(open_report):
    page = open_report(class_of(*(student(f"s{n}", n * 7 % 1000 / 100) for n in range(1000))))
    page.get_by_role("button", name="Score").click()
    shown = page.locator("#students td b").all_text_contents()
    assert list(map(float, shown)) == [n / 100 for n in range(1000)]
