"""nbgrader's submitted/<student>/<assignment>/ folders, with their timestamps."""

import os
import re
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from grader.classroom.work import Download, Work, printable, skip, strays
from grader.course.config import Course
from grader.errors import BadInput
from grader.results import Skip

Lister = Callable[[Path], tuple[list[Path], list[Skip]]]


def is_submitted(folder_name: str, students: list[Path], course: Course) -> bool:
    """By what most folders hold, so that no one student's files change how a class is read."""
    stamped = {each for each in students if any(each.glob("*/timestamp.txt"))}
    ours = {each for each in students for name in course.assignments if os.path.isdir(each / name)}
    fitting = stamped | ours if folder_name == "submitted" else stamped
    return len(stamped) == len(students) or (bool(ours) and 2 * len(fitting) >= len(students))


def read_submitted(folder: Path, course: Course, list_folder: Lister) -> Download:
    entries, skipped = list_folder(folder)
    inside = {entry: list_folder(entry) for entry in entries if entry.is_dir()}
    present = {path.name for paths, _ in inside.values() for path in paths if path.is_dir()}
    wanted = [name for name in course.assignments if name in present]
    if present and not wanted:
        raise BadInput(
            f"the nbgrader folder holds {', '.join(sorted(present))}, "
            f"but no submission of {' or '.join(course.assignments)}"
        )
    download = Download("nbgrader", assignment=wanted[0] if len(wanted) == 1 else None)
    download.skipped = skipped + strays([entry for entry in entries if entry not in inside])
    for student, (paths, left_out) in inside.items():
        work = Work(printable(student.name))
        for path in paths:
            if path.name in wanted:
                work.sources[path.name if len(wanted) > 1 else ""] = path
                work.entries.append(f"{work.student}/{path.name}")
                _read_timestamp(path / "timestamp.txt", work)
            else:
                left_out.append(
                    skip(path.name, f"not part of {' or '.join(wanted)}", routine=path.is_dir())
                )
        download.skipped += [
            skip(f"{work.student}/{s.entry}", s.reason, s.routine) for s in left_out
        ]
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
        text = path.read_text(encoding="utf-8-sig").strip()
        clock, zone = re.split(r"\s+(?=[A-Za-z])|$", text, maxsplit=1)
        time = datetime.fromisoformat(clock)
        time = time.replace(tzinfo=time.tzinfo or ZoneInfo(zone or "UTC")).astimezone(UTC)
        if not 1970 < time.year < 3000:
            raise ValueError(time)  # would overflow in another zone
    except (OSError, ValueError, KeyError, OverflowError):
        work.flags.append(f"{path.parent.name}/timestamp.txt holds no time that can be read.")
    else:
        work.submitted_at = max(time, work.submitted_at or time)
