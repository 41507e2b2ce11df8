"""A draft of the nbgrader course, made by the real nbgrader beside the one that is in use."""

import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import nbformat
from nbgrader.api import Comment, Grade, Gradebook, MissingEntry
from nbgrader.utils import compute_checksum

from grader.authoring.course_files import read_files
from grader.authoring.rendering import render
from grader.course.config import Course
from grader.course.nbgrader_layout import nbgrader_layout, step_folder
from grader.course.notebooks import NBGRADER_CONFIG
from grader.errors import BadInput
from grader.files import write_atomically

GRADEBOOK = "gradebook.db"


class NbgraderDraft:
    def __init__(self, course: Course, live: Path, draft: Path, exchange: Path | None) -> None:
        self.live, self.draft, self.exchange = live, draft, exchange
        course_id = re.sub(r"[^a-z0-9]+", "-", course.title.lower()).strip("-") or "course"
        config = render(f"release/{NBGRADER_CONFIG}", course_id=course_id).encode()
        in_use = read_files(live, NBGRADER_CONFIG).get(NBGRADER_CONFIG, config)
        self.owns_config = in_use == config  # else the instructor edited it, or it has an exchange
        if self.owns_config and exchange:
            in_use += f"\nc.Exchange.root = {str(exchange)!r}\n".encode()
        write_atomically(draft / NBGRADER_CONFIG, in_use)
        self.layout = nbgrader_layout(draft)
        self.gradebook_before = read_files(live, GRADEBOOK)
        if self.gradebook_before:
            _copy_database(live / GRADEBOOK, draft / GRADEBOOK)

    def folder(self, step: str, assignment: str) -> Path:
        return step_folder(self.layout, step, assignment)

    def add(self, assignment: str, notebook: str) -> None:
        source = self.folder("source", assignment)
        # Files that the instructor put beside our notebook stay.
        in_use = self.live / source.relative_to(self.draft)
        for name, content in read_files(in_use, ".").items():
            write_atomically(source / name, content)
        write_atomically(source / f"{assignment}.ipynb", notebook)
        with Gradebook(self.layout.db_url, self.layout.course_id) as gradebook:
            _add_new_cells(gradebook, assignment, nbformat.reads(notebook, 4).cells)

    def generate(self) -> None:
        self._run("generate_assignment", "*")

    def released_notebook(self, assignment: str) -> Path:
        return self.folder("release", assignment) / f"{assignment}.ipynb"

    def replace_stubs(self, assignment: str, stubs: dict[str, str]) -> None:
        """Give these cells of the released notebook another stub than nbgrader's only one."""
        if not stubs:
            return
        notebook = nbformat.read(self.released_notebook(assignment), 4)
        with Gradebook(self.layout.db_url, self.layout.course_id) as gradebook:
            for cell in notebook.cells:
                if cell.id in stubs:
                    cell.source = stubs[cell.id]
                    # By the checksum, nbgrader knows a question that was left unanswered.
                    cell.metadata.nbgrader.checksum = compute_checksum(cell)
                    stored = gradebook.find_source_cell(cell.id, assignment, assignment)
                    stored.source, stored.checksum = cell.source, cell.metadata.nbgrader.checksum
            gradebook.db.commit()
        nbformat.write(notebook, self.released_notebook(assignment))

    def publish(self, assignment: str) -> None:
        self._run("release_assignment", assignment, f"--Exchange.root={self.exchange}")

    def save_gradebook(self) -> None:
        if read_files(self.live, GRADEBOOK) != self.gradebook_before:
            raise BadInput(f"{self.live / GRADEBOOK} changed during the release; run it again")
        if (self.draft / GRADEBOOK).exists():
            _copy_database(self.draft / GRADEBOOK, self.live / GRADEBOOK)

    def _run(self, *arguments: str) -> None:
        command = [sys.executable, "-P", "-m", "nbgrader", *arguments, "--force"]
        command.append(f"--CourseDirectory.root={self.draft}")
        done = subprocess.run(command, cwd=self.draft, capture_output=True)
        if done.returncode:
            log = done.stderr.decode(errors="replace").strip()
            causes = re.findall(r"(?m)^\s*([\w.]+Error: .*)", log) or log.splitlines() or [""]
            raise BadInput(f"nbgrader {arguments[0]} failed: {causes[-1]}")


def _copy_database(source: Path, target: Path) -> None:
    """Through SQLite, so that a formgrader which has the file open is not left behind."""
    try:
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
            old.backup(new)
    except sqlite3.Error as error:
        raise BadInput(f"{GRADEBOOK} cannot be used: {error}") from None


def _add_new_cells(gradebook: Any, assignment: str, cells: list[Any]) -> None:
    """Once there are submissions, nbgrader takes only cells that its gradebook already knows."""
    try:
        notebook = gradebook.find_notebook(assignment, assignment)
    except MissingEntry:
        return
    if not notebook.submissions:
        return
    roles = {cell.id: cell.metadata.nbgrader for cell in cells if "nbgrader" in cell.metadata}
    known = {cell.name for cell in notebook.source_cells}
    if gone := sorted(known - roles.keys()):
        raise BadInput(
            f"the cell {gone[0]} has left {assignment}, but {GRADEBOOK} holds grades for it; "
            "put its TODO back, or release to another --out"
        )
    new = [name for name in roles if name not in known]
    # Checks first: nbgrader puts a check that a submission lacks after the cell recorded before it.
    for name in sorted(new, key=lambda name: roles[name].solution):
        where = name, assignment, assignment
        gradebook.add_source_cell(*where, cell_type="code")
        if roles[name].grade:
            cell = gradebook.add_grade_cell(*where, max_score=roles[name].points, cell_type="code")
            for submission in notebook.submissions:
                gradebook.db.add(Grade(cell_id=cell.id, notebook=submission))
        if roles[name].solution:
            cell = gradebook.add_solution_cell(*where)
            for submission in notebook.submissions:
                gradebook.db.add(Comment(cell_id=cell.id, notebook=submission))
        gradebook.db.commit()
