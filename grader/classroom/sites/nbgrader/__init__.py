"""nbgrader. Work is in submitted/<student>/<assignment>/.

Its gradebook and feedback are in `course_folder`, apart because nbgrader is slow to import.
"""

import os
import re
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from grader.classroom.download import CODE, Download, ListFolder, Work, printable, skip, stray
from grader.classroom.site import Site
from grader.course.config import Course
from grader.course.notebooks import NBGRADER_CONFIG
from grader.errors import BadInput
from grader.files import read_text


class Nbgrader(Site):
    name = "nbgrader"
    description = "nbgrader's submitted folder"

    def read_tree(self, folder: Path, course: Course, list_folder: ListFolder) -> Download | None:
        if (folder / NBGRADER_CONFIG).is_file() and (folder / "submitted").is_dir():
            return _read_submitted(folder / "submitted", course, list_folder)
        if _is_submitted(folder, course, list_folder):
            return _read_submitted(folder, course, list_folder)
        return None


SITE = Nbgrader()


def _is_submitted(folder: Path, course: Course, list_folder: ListFolder) -> bool:
    """By what most folders hold, so that no one student's files change how a class is read."""
    entries = list_folder(folder)[0]
    students = [entry for entry in entries if entry.is_dir() or entry.suffix in CODE]
    stamped = {student for student in students if any(student.glob("*/timestamp.txt"))}
    names = course.whole.assignments
    ours = {student for student in students for name in names if os.path.isdir(student / name)}
    fitting = stamped | ours if folder.name == "submitted" else stamped
    if ours:
        return 2 * len(fitting) >= len(students)
    return len(stamped) == len(students) > 0


def _read_submitted(folder: Path, course: Course, list_folder: ListFolder) -> Download:
    entries, skipped = list_folder(folder)
    inside = {entry: list_folder(entry) for entry in entries if entry.is_dir()}
    present = {path.name for paths, _ in inside.values() for path in paths if path.is_dir()}
    wanted = [name for name in course.assignments if name in present]
    if present and not wanted:
        raise BadInput(
            f"the nbgrader folder holds {', '.join(sorted(present))}, but no submission of "
            f"{' or '.join(course.assignments)}; choose with --assignment"
        )
    download = Download(SITE.name, assignment=wanted[0] if len(wanted) == 1 else None)
    download.skipped = skipped + [stray(entry) for entry in entries if entry not in inside]
    for student, (paths, left_out) in inside.items():
        work = Work(printable(student.name))
        for path in paths:
            if path.name in wanted:
                work.sources[path.name if len(wanted) > 1 else ""] = path
                work.entries.append(f"{work.student}/{path.name}")
                _read_timestamp(path / "timestamp.txt", work)
            else:
                # Another assignment is expected only when the instructor has named this one.
                is_forgotten = course.assignment is None and path.name in course.whole.assignments
                reason = f"not part of {' or '.join(wanted)}"
                left_out.append(skip(path.name, reason, path.is_dir() and not is_forgotten))
        for entry in left_out:
            download.skipped.append(
                skip(f"{work.student}/{entry.entry}", entry.reason, entry.routine)
            )
        if work.sources:
            download.works.append(work)
        elif not left_out:
            download.skipped.append(skip(work.student, "an empty folder"))
    return download


def _read_timestamp(path: Path, work: Work) -> None:
    """Of several assignments, the latest counts. No zone means UTC, as it does to nbgrader."""
    if os.path.islink(path) or not os.path.isfile(path):
        return
    try:
        clock, zone = re.split(r"\s+(?=[A-Za-z])|$", read_text(path).strip(), maxsplit=1)
        time = datetime.fromisoformat(clock)
        time = time.replace(tzinfo=time.tzinfo or ZoneInfo(zone or "UTC")).astimezone(UTC)
        if not 1970 < time.year < 3000:
            raise ValueError(time)  # would overflow in another zone
    except (BadInput, OSError, ValueError, KeyError, OverflowError):
        work.flags.append(f"{path.parent.name}/timestamp.txt holds no time that can be read.")
    else:
        work.submitted_at = max(time, work.submitted_at or time)
