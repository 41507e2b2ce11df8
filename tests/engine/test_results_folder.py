"""The results folder: names, the schema, and that earlier results are never destroyed."""

import errno
import json
import os

import jsonschema
import pytest
from kit import ROOT

from grader.classroom import results_folder
from grader.classroom.outputs import name_pages, scores_json
from grader.classroom.results_folder import occupy, replace_results
from grader.errors import BadInput
from grader.results import Scores, Submission

NAMES = ["report.html", "feedback/ada.html", "staff/ada.html", "scores.json"]


def write(out, text, names=NAMES, keep_old=False):
    return replace_results(out, [(name, text) for name in names], "warmup", keep_old)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_complete_regrade_replaces_our_files_and_leaves_the_instructors(tmp_path):
    write(tmp_path, "old")
    (tmp_path / "feedback/mine.html").write_text("mine")
    assert write(tmp_path, "new") is None
    found = contents(tmp_path)
    assert found.pop("feedback/mine.html") == "mine"
    assert found.pop(".written") and found == dict.fromkeys(NAMES, "new")


def test_files_that_a_run_does_not_replace_are_set_aside_and_never_overwritten(tmp_path):
    everything = [*NAMES, "canvas-upload.csv", "feedback/bo.html"]
    write(tmp_path, "first", everything)
    first = write(tmp_path, "second")
    second = write(tmp_path, "third", keep_old=True)
    assert contents(first) == dict.fromkeys(everything, "first")
    assert contents(second) == dict.fromkeys(NAMES, "second")
    assert not (tmp_path / "canvas-upload.csv").exists()


def test_a_file_that_was_edited_in_place_is_set_aside(tmp_path):
    write(tmp_path, "old", ["to-mark.csv"])
    (tmp_path / "to-mark.csv").write_text("an evening's marks")
    later = (tmp_path / ".written").stat().st_mtime + 60
    os.utime(tmp_path / "to-mark.csv", (later, later))
    assert contents(write(tmp_path, "new", ["to-mark.csv"])) == {
        "to-mark.csv": "an evening's marks"
    }


@pytest.mark.parametrize("failing_move", range(2 * len(NAMES) + 2))
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_failure_at_any_step_leaves_all_the_old_files(
    tmp_path, monkeypatch, failing_move, is_killed
):
    write(tmp_path, "old")
    before, moves, replace = contents(tmp_path), iter(range(100)), os.replace

    def fail_once(source, target):
        if next(moves) == failing_move:
            raise PermissionError(errno.EACCES, "in use", source)
        replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(BadInput, match="were not changed"):
        patch.setattr(os, "replace", fail_once)
        if is_killed:  # and so unable to clear up
            patch.setattr(results_folder, "_undo_replacement", lambda out: None)
        write(tmp_path, "new", [*NAMES, "feedback/bo.html"])
    if is_killed:
        with occupy(tmp_path):
            pass
    assert contents(tmp_path) == before


def test_a_disk_that_fills_while_writing_leaves_all_the_old_files(tmp_path):
    def files():
        yield "report.html", "new"
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write(tmp_path, "old")
    before = contents(tmp_path)
    with pytest.raises(BadInput, match="No space left"):
        replace_results(tmp_path, files(), "warmup", keep_old=False)
    assert contents(tmp_path) == before


def test_page_names_are_readable_safe_and_unique():
    ids = ["ada", "李明", "Bob", "bob", "../x", "a/b", "a:b", "CON", "nul.x", "", "x" * 999, "a."]
    submissions = [Submission(student=id_, status="unreadable", max_score=1) for id_ in ids]
    name_pages(submissions)
    pages = [submission.feedback for submission in submissions]
    assert pages[:2] == ["feedback/ada.html", "feedback/李明.html"]
    assert len({page.casefold() for page in pages}) == len(ids)
    for page in pages:
        name = page.removeprefix("feedback/")
        assert len(name) < 60 and not set(name) & set('/\\:*?"<>|')
        assert name.split(".")[0].upper() not in ("", "CON", "NUL")


def test_the_published_schema_is_current_and_fits_what_is_written():
    published = json.loads((ROOT / "docs" / "scores.schema.json").read_text(encoding="utf-8"))
    assert published == Scores.model_json_schema(), "regenerate it as docs/scores.md says"
    ada = Submission(student="ada", status="unreadable", max_score=1)
    scores = Scores(isolation="sandbox", submissions=[ada, ada])
    jsonschema.validate(json.loads(scores_json(scores)), published)
    assert Scores.model_validate_json(scores_json(scores)) == scores
