"""Filling in the instructor's own Canvas gradebook or Moodle worksheet."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from grader.classroom.roster import FIRST_NAME, LAST_NAME, NAME_TITLES, Roster
from grader.classroom.tables import Table, as_csv, as_text, read_table, simplified
from grader.classroom.work import Download, Work
from grader.course.config import Course
from grader.errors import BadInput
from grader.results import Scores, Submission

_CANVAS_IDENTITY = (
    "Student", "LastName", "FirstName", "ID", "SIS User ID", "SIS Login ID", "Integration ID",
    "Root Account", "Section",
)  # fmt: skip
_CANVAS_ASSIGNMENT_ID = re.compile(r"\s*\(\d+\)\s*$")
_MOODLE_TIMES = [
    f"%A, {day} %Y, {clock}" for day in ("%d %B", "%B %d,") for clock in ("%I:%M %p", "%H:%M")
]


@dataclass
class Gradebook:
    site: Literal["canvas", "moodle"]
    table: Table
    roster: Roster
    column: int
    maximum: str
    """The points that the sheet allows, as it writes them. Empty if it does not say."""

    def describe(self, download: Download) -> None:
        """Add to each work what the sheet knows of it."""
        by_student = {work.student: work for work in download.works}
        members = self.roster.join({work.student: work.name for work in download.works})
        if not any(member.student for member in members) or self._is_another_worksheet(download):
            raise BadInput(
                f"{self.table.path} lists none of these students, such as {min(by_student)}; "
                "download it from the same course and assignment as the submissions"
            )
        for member in members:
            if work := by_student.get(member.student or ""):
                if self.site == "moodle":
                    self._read_status(member.row, work)
                elif member.name:
                    work.name = member.name

    def _is_another_worksheet(self, download: Download) -> bool:
        """Moodle's sheet for another assignment has the same names, but other numbers and times."""
        ids, groups = self.roster.ids, {self.table.cell(row, "Group") for row in self.table.rows}
        is_listed = any(work.student in ids or work.name in groups for work in download.works)
        return self.site == download.layout == "moodle" and not is_listed

    def _read_status(self, row: list[str], work: Work) -> None:
        status = self.table.cell(row, "Status")
        work.late |= bool(re.search(r"\blate\b", status))
        if note := re.search(r"Draft \(not submitted\)|Extension granted[^-]*", status):
            work.flags.append(f"Moodle says: {note[0].strip()}.")
        modified = self.table.cell(row, "Last modified (submission)")
        for form in _MOODLE_TIMES:
            with suppress(ValueError):
                work.submitted_at = work.submitted_at or datetime.strptime(modified, form)

    def fill(self, scores: Scores) -> None:
        """Enter the scores, and flag those that could not be entered."""
        scores.flags += self.table.flags
        by_student = {each.student: each for each in scores.submissions}
        members = self.roster.join({each.student: each.name for each in scores.submissions})
        for member in members:
            if submission := by_student.get(member.student or ""):
                self._enter(member.row, submission)
        listed = {member.student for member in members}
        for each in scores.submissions:
            if each.score is not None and each.student not in listed:
                each.flags.append(f"Has no row in {self.table.path.name}; enter the score by hand.")

    def replies(self, scores: Scores) -> dict[str, str]:
        """The names under which Moodle takes feedback, each with the student whose page it is.

        Moodle goes by the participant's number, which for a group only the worksheet gives.
        """
        found = {}
        for member in self.roster.join({each.student: each.name for each in scores.submissions}):
            number = self.roster.id(member.row, self.roster.id_columns[0])
            if self.site == "moodle" and member.student and number.isdigit():
                found[f"Participant_{number}_assignsubmission_file_feedback.html"] = member.student
        return found

    def _enter(self, row: list[str], submission: Submission) -> None:
        if submission.score is None:
            return
        before = row[self.column].strip()
        maximum = _number(self.maximum) or submission.max_score
        grade = f"{submission.score / submission.max_score * maximum:.2f}"
        if before.upper() in ("EX", "N/A"):
            submission.flags.append(f"The gradebook says {before}, which was kept.")
        elif self.table.cell(row, "Grade can be changed").casefold() == "no":
            submission.flags.append("The grade is locked in Moodle, and was kept.")
        elif _number(before) != float(grade):
            row[self.column] = grade.replace(".", ",") if "," in self.maximum[-3:] else grade
            if before not in ("", "-"):
                submission.flags.append(f"The gradebook had {before}; it now has {grade}.")

    def as_csv(self) -> str:
        """Canvas gets this assignment alone, so that an upload cannot undo newer work on others."""
        table = self.table
        kept: list[int] = list(range(len(table.header)))
        if self.site == "canvas":
            identity = (table.column(title) for title in _CANVAS_IDENTITY)
            kept = [*(each for each in identity if each is not None), self.column]
        titles = (*NAME_TITLES, *FIRST_NAME, *LAST_NAME, "Group", "Online text")
        typed = {table.column(title) for title in titles}
        rows = [table.header, *table.rows]
        return as_csv([as_text(row[i]) if i in typed else row[i] for i in kept] for row in rows)


def read_gradebook(path: Path, title: str | None, course: Course) -> Gradebook:
    def is_canvas(cells: set[str]) -> bool:
        return "id" in cells and bool(cells & {"student", "lastname"})

    def is_header(cells: set[str]) -> bool:
        is_named = title is not None and simplified(title) in cells and len(cells) > 2
        return is_canvas(cells) or "identifier" in cells or is_named

    needs = "Student and ID (Canvas) or Identifier (Moodle; if it is translated, give --column)"
    table = read_table(path, is_header, needs)
    if is_canvas(set(map(simplified, table.header))):
        return _canvas(table, title, course)
    return _moodle(table, title)


def _canvas(table: Table, title: str | None, course: Course) -> Gradebook:
    column = _canvas_column(table, title, course)
    # The points row has no ID, and unlike the row of posting policies it has a label.
    labelled = (row for row in table.rows if row[0].strip() and not table.cell(row, "ID"))
    maximum = next((row[column].strip() for row in labelled), "")
    if maximum and _number(maximum) is None:
        raise BadInput(f"{table.path}: the points possible, {maximum}, are not a plain number")
    if not _number(maximum):
        table.flags.append(f"{table.path.name} gives no points possible, so scores are not scaled.")
    return Gradebook("canvas", table, Roster.of(table), column, maximum)


def _canvas_column(table: Table, title: str | None, course: Course) -> int:
    exact = table.column(title) if title else None
    if exact is not None and exact not in map(table.column, _CANVAS_IDENTITY):
        return exact
    offered = {
        column: simplified(_CANVAS_ASSIGNMENT_ID.sub("", text))
        for column, text in enumerate(table.header)
        if _CANVAS_ASSIGNMENT_ID.search(text)
    }
    if title:
        fitting = [column for column, text in offered.items() if text == simplified(title)]
    elif course.assignment and len(offered) > 1:
        ours = (
            simplified(course.assignment),
            simplified(course.assignments[course.assignment].title),
        )
        fitting = [column for column, text in offered.items() if text in ours]
    else:
        fitting = list(offered)
    if len(fitting) != 1:
        choices = "; ".join(table.header[column] for column in offered) or "it has no assignment"
        raise BadInput(f"{table.path}: name the column to fill with --column ({choices})")
    return fitting[0]


def _moodle(table: Table, title: str | None) -> Gradebook:
    column = table.column(title or "Grade")
    if column is None:
        raise BadInput(f"{table.path} has no column {title or 'Grade'}; name it with --column")
    # In every language the identifier comes first, and the maximum follows the grade.
    roster = Roster.of(table)
    roster.participants = table.column("Identifier") or 0
    roster.id_columns.insert(0, roster.participants)
    at = table.column("Maximum grade") or column + 1
    rows = (row for row in table.rows if roster.id(row, roster.participants).isdigit())
    maxima = sorted({cell.strip() for row in rows for cell in row[at : at + 1]} - {""})
    if len(set(map(_number, maxima))) != 1 or not _number(maxima[0]):
        raise BadInput(
            f"{table.path} must give one number as the maximum grade, and has "
            f"{' and '.join(maxima[:2]) or 'none'}; Moodle's grade type must be Point"
        )
    return Gradebook("moodle", table, roster, column, maxima[0])


def _number(cell: str) -> float | None:
    """As Canvas reads it: the last point or comma is the decimal mark."""
    match = re.fullmatch(r"([\d.,]+?)(?:[.,](\d*))?", re.sub(r"\s", "", cell))
    return float(f"0{re.sub('[.,]', '', match[1])}.{match[2] or 0}") if match else None
