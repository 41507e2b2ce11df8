"""The other ways to grade the same notebooks: stock nbgrader, and plain pytest."""

import csv
import shutil
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.timing import BIN, Command, seconds
from grader.course.config import Course


def autograde(
    course: Course, nbgrader: Path, students: list[Path], results: Any, copies: int
) -> float:
    """Seconds for each notebook. nbgrader has no parallel mode, so each copy gets a share."""
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(index)) for index in range(copies)]
        for index, folder in enumerate(folders):
            shutil.copytree(nbgrader, folder)
            for student in students[index::copies]:
                shutil.copytree(student, folder / "submitted" / student.name)
        command: Command = [BIN / "nbgrader", "autograde", str(course.assignment)]
        total = seconds(*((command, folder) for folder in folders))
        _expect_our_scores(course, folders[0], results)
    return total / len(students)


def cold_pytest(course: Course, students: list[Path]) -> float:
    parts = [course.part(name) for name in course.parts]
    files = [path for part in parts for path in (part.public_checks_path, part.hidden_checks_path)]
    runs: list[Command] = [[BIN / "pytest", *files, f"--tree={student}"] for student in students]
    return sum(seconds((run, course.root), statuses=(0, 1)) for run in runs) / len(students)


def _expect_our_scores(course: Course, nbgrader: Path, results: Any) -> None:
    """A peer that failed early would be quick, and no peer."""
    seconds(([BIN / "nbgrader", "export"], nbgrader))
    with (nbgrader / "grades.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["assignment"] == course.assignment]
    ours = {result["student"]: result for result in results}
    for row in rows:
        result, theirs = ours[row["student_id"]], round(float(row["score"]), 2)
        # nbgrader cannot grade a TODO as if those that it builds on were right.
        assumed = sum(item["max_score"] for item in result["items"] if item["assumed_right"])
        if abs(theirs - result["score"]) > assumed:
            raise SystemExit(f"nbgrader gives {row['student_id']} {theirs}, not {result['score']}")
    if not rows:
        raise SystemExit("nbgrader graded nobody")
