"""The results folder: who may use it, and the files that go into it."""

import hashlib
import io
import os
import re
import shutil
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from grader.classroom.tables import as_csv, as_text
from grader.course.config import Course
from grader.errors import BadInput
from grader.files import write_atomically
from grader.reports.pages import class_report, feedback_page
from grader.results import Scores, Submission

SCORES, GRADES, REPORT, FEEDBACK_ZIP = "scores.json", "grades.csv", "report.html", "feedback.zip"
SHEETS = {"canvas": "canvas-upload.csv", "moodle": "moodle-upload.csv"}
_FILES = (SCORES, GRADES, REPORT, FEEDBACK_ZIP, *SHEETS.values())
WRITTEN = ".written"  # lists our files, so that we remove no others
_SCRATCH = ".download"


def check_folder(out: Path, source: Path, inputs: list[Path]) -> None:
    """Refuse a results folder in which something of the instructor's would be lost."""
    if out == source.resolve():
        raise BadInput(f"{source} holds the submissions; give --out another folder")
    for path in source, *inputs:
        if any(path.resolve().is_relative_to(out / name) for name in (*_FILES, _SCRATCH)):
            raise BadInput(f"{path} would be overwritten by the results; move it out of {out}")
    if not os.path.exists(out / WRITTEN) and not os.path.exists(out / SCORES):
        for name in _FILES:
            if os.path.exists(out / name):
                raise BadInput(f"{out / name} is not the grader's; move it, or give another --out")


@contextmanager
def occupy(out: Path) -> Iterator[Path]:
    """Keep other runs out of the folder, and yield a scratch folder inside it."""
    lock = FileLock(out / ".lock", timeout=2)
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise BadInput(f"another run is writing to {out}; wait, or give another --out") from None
    except OSError as error:
        raise BadInput(f"cannot write to {out}: {error.strerror}") from None
    shutil.rmtree(out / _SCRATCH, ignore_errors=True)  # what a killed run left
    try:
        yield out / _SCRATCH
    finally:
        shutil.rmtree(out / _SCRATCH, ignore_errors=True)
        lock.release()


def name_pages(submissions: list[Submission]) -> None:
    """Give each student a file name that is readable, unique and legal on every system."""
    stems = [re.sub(r"[^\w.-]+", "_", each.student).strip("._")[:40] for each in submissions]
    uses = Counter(stem.casefold() for stem in stems)
    for each, stem in zip(submissions, stems, strict=True):
        if re.match(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", stem, re.IGNORECASE):
            stem = f"_{stem}"
        if not stem or stem != each.student or uses[stem.casefold()] > 1:
            stem += "~" + hashlib.sha256(each.student.encode()).hexdigest()[:8]
        each.feedback = f"feedback/{stem}.html"


def write_results(
    out: Path, scores: Scores, course: Course, extras: dict[str, str], replies: dict[str, str]
) -> list[str]:
    """Write everything, with `extras` (name -> text), and remove what an earlier run wrote besides.

    `replies` maps the names under which a site takes feedback back to the students they are for.
    Returns the names of the files, apart from the students' pages.
    """
    files = [REPORT, GRADES, *extras, *([FEEDBACK_ZIP] if replies else []), SCORES]
    pages = {each.student: each.feedback for each in scores.submissions}
    current = [*files, *pages.values()]
    _remove_all_but(out, set(current))
    write_atomically(out / WRITTEN, "\n".join(current))
    for each in scores.submissions:
        write_atomically(out / each.feedback, feedback_page(each, scores))
    if replies:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for name, student in replies.items():
                archive.write(out / pages[student], name)
        write_atomically(out / FEEDBACK_ZIP, buffer.getvalue())
    texts = {REPORT: class_report(scores), GRADES: grades_csv(scores, course), **extras}
    for name, text in texts.items():
        write_atomically(out / name, text)
    write_atomically(out / SCORES, scores_json(scores))
    return files


def _remove_all_but(out: Path, current: set[str]) -> None:
    if (out / WRITTEN).is_file():
        listed = (out / WRITTEN).read_text(encoding="utf-8", errors="replace").splitlines()
        for name in set(listed) - current:
            if name in _FILES or re.fullmatch(r"feedback/[\w.~-]+\.html", name):
                (out / name).unlink(missing_ok=True)


def scores_json(scores: Scores) -> str:
    """A line for each submission: compact, yet easy to search and to compare."""
    head = scores.model_dump_json(exclude={"submissions"}).removesuffix("}")
    lines = ",\n".join(each.model_dump_json() for each in scores.submissions)
    return f'{head},"submissions":[\n{lines}\n]}}\n'


def grades_csv(scores: Scores, course: Course) -> str:
    def number(value: float | None) -> str:
        return "" if value is None else f"{value:g}"

    todos = [todo.id for todo in course.todos]
    totals = ["raw_score", "penalty", "score", "max_score"]
    rows = [["student", "name", "status", *todos, *totals, "late_days", "note"]]
    for each in scores.submissions:
        points = {item.id: item.score for item in each.items if each.raw_score is not None}
        notes = [
            f"Override of {o.todo or 'score'}, {o.score:g}: {o.reason}" for o in each.overrides
        ]
        rows.append(
            [as_text(each.student), as_text(each.name), each.status]
            + [number(points.get(todo)) for todo in todos]
            + [number(getattr(each, total)) for total in totals]
            + [str(each.late_days), as_text(" ".join([each.reason, *notes]).strip())]
        )
    return "\ufeff" + as_csv(rows)  # without the mark, Excel garbles names that are not ASCII
