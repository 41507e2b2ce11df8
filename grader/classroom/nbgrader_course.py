"""Write scores and feedback into an nbgrader course, as its autograde and feedback would."""

import json
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from nbgrader.api import Gradebook, MissingEntry

from grader.classroom.work import Download
from grader.course.config import Course
from grader.course.nbgrader_layout import NBGRADER_CONFIG, nbgrader_layout, step_folder
from grader.course.notebooks import cell_id
from grader.errors import BadInput
from grader.files import decode, read_text, tidy, write_atomically
from grader.reports.gradescope import item_text
from grader.reports.pages import feedback_page
from grader.results import Override, Scores, Submission

RECEIPTS = "timestamp.txt", "submission_secret.txt"  # release_feedback finds the student by these
ABSENT = "# This cell is not in the student's notebook. Their files are in submitted/."


class NbgraderCourse:
    def __init__(self, folder: Path, course: Course, download: Download) -> None:
        """Refuses whatever would not fit, before anything is graded."""
        if not (folder / NBGRADER_CONFIG).is_file():
            raise BadInput(f"{folder} is not an nbgrader course: it has no {NBGRADER_CONFIG}")
        if course.assignment is None:
            raise BadInput("nbgrader takes one assignment at a time; choose it with --assignment")
        self.layout, self.name = nbgrader_layout(folder), course.assignment
        self.students = {work.student for work in download.works}
        for work in download.works:
            if list(work.sources.values()) != [self._folder("submitted", work.student).resolve()]:
                raise BadInput(f"--to-nbgrader needs the submitted/ folder of {folder} as SOURCE")
        points = {}
        with self._gradebook() as gradebook, suppress(MissingEntry):
            cells = gradebook.find_notebook(self.name, self.name).grade_cells
            points = {cell.name: cell.max_score for cell in cells}
        if points != {cell_id("check", todo.id): todo.points for todo in course.todos}:
            raise BadInput(f"{folder} does not have {self.name} as course.toml does; release it")
        self.released = read_text(self._folder("release", ".") / f"{self.name}.ipynb")

    def write(self, scores: Scores) -> None:
        with self._gradebook() as gradebook, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="nbgrader")  # about its own use of SQLAlchemy
            for result in scores.submissions:
                gradebook.update_or_create_student(result.student)
                if result.student in self.students:
                    page = feedback_page(self._record(gradebook, result), scores)
                    self._put("autograded", result.student, "ipynb", self._notebook(result))
                    self._put("feedback", result.student, "html", page)

    def _record(self, gradebook: Any, result: Submission) -> Submission:
        """Returns the result as the gradebook now has it, with any grades given by hand."""
        submission = gradebook.update_or_create_submission(
            self.name, result.student, timestamp=result.submitted_at
        )
        notebook = next(each for each in submission.notebooks if each.name == self.name)
        grades = {grade.name: grade for grade in notebook.grades}
        items = result.items if result.raw_score is not None else []
        points = {cell_id("check", item.id): result.points(item) for item in items}
        for name, grade in grades.items():
            grade.auto_score = points.get(name)
            grade.needs_manual_grade = name not in points and grade.manual_score is None
        # Only the penalty stands between nbgrader's sum and its score, so it holds overrides too.
        penalty = round(sum(points.values()) - (result.score or 0), 2)
        notebook.late_submission_penalty = penalty
        gradebook.db.commit()
        by_hand = [
            Override(todo=item.id, score=grade.score, reason="Graded by hand.")
            for item in items
            if (grade := grades[cell_id("check", item.id)]).score != result.points(item)
        ]
        changed = {each.todo for each in by_hand}
        overrides = by_hand + [each for each in result.overrides if each.todo not in changed]
        update = {"overrides": overrides, "score": max(notebook.score - penalty, 0)}
        return result.model_copy(update=update if by_hand else {})

    def _notebook(self, result: Submission) -> str:
        """For formgrader: the student's cells, with only our metadata and our verdicts."""
        notebook = json.loads(self.released)
        roles = {cell["id"]: cell for cell in notebook["cells"] if "nbgrader" in cell["metadata"]}
        for item in result.items:
            verdict = new_output("stream", text=item_text(item))
            roles[cell_id("check", item.id)]["outputs"] = [verdict]
        roles["setup"]["source"] = "# Set-up"
        cells = []
        for name, is_code, source in self._cells_of(result.student):
            cell = roles.pop(name, None) or (new_code_cell() if is_code else new_markdown_cell())
            is_locked = cell["metadata"].get("nbgrader", {}).get("locked")
            cells.append(cell if is_locked else cell | {"source": source})
        for cell in roles.values():
            is_locked = cell["metadata"]["nbgrader"]["locked"]
            cells.append(cell if is_locked else cell | {"source": ABSENT})
        return json.dumps(notebook | {"cells": cells}, indent=1)

    def _cells_of(self, student: str) -> list[tuple[str, bool, str]]:
        """Each cell's nbgrader id, whether it is code, and its source."""
        paths = self._folder("submitted", student).glob("*.ipynb")
        for path in sorted(paths, key=lambda path: (path.stem != self.name, path)):
            with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                return [
                    (
                        str(cell.get("metadata", {}).get("nbgrader", {}).get("grade_id")),
                        cell["cell_type"] == "code",
                        tidy("".join(cell["source"])),
                    )
                    for cell in json.loads(decode(_read(path)) or "")["cells"]
                ]
        return []

    def _put(self, step: str, student: str, suffix: str, text: str) -> None:
        write_atomically(self._folder(step, student) / f"{self.name}.{suffix}", text)
        for name in RECEIPTS:
            if receipt := _read(self._folder("submitted", student) / name):
                write_atomically(self._folder(step, student) / name, receipt)

    def _folder(self, step: str, student: str) -> Path:
        return step_folder(self.layout, step, self.name, student)

    def _gradebook(self) -> Any:
        return Gradebook(self.layout.db_url, self.layout.course_id)


def _read(path: Path) -> bytes:
    """A student's file; nothing if it is a link, which could lead anywhere, or is huge."""
    is_plain = path.is_file() and not path.is_symlink() and path.stat().st_size < 50 * 2**20
    return path.read_bytes() if is_plain else b""
