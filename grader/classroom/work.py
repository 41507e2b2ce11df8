"""Each student's work, gathered from the entries that bear their name."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial
from pathlib import Path

from grader.classroom.labels import Label, without_repeat_mark
from grader.course.config import Course
from grader.intake import started_answers
from grader.results import Skip

Layout = str


@dataclass
class Work:
    student: str
    name: str = ""
    sources: dict[str, Path] = field(default_factory=dict)
    """Files and folders, under the names to show for them."""
    problem: str = ""
    """Why there are no sources."""
    entries: list[str] = field(default_factory=list)
    late: bool = False
    submitted_at: datetime | None = None
    reply: str = ""
    """The file name under which Canvas takes feedback on this work."""
    flags: list[str] = field(default_factory=list)


@dataclass
class Download:
    layout: Layout
    works: list[Work] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    assignment: str | None = None
    """The one assignment that an nbgrader folder turned out to hold."""


def printable(name: str) -> str:
    """A file name as text that can be written down, even if its bytes are not UTF-8."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def skip(name: str, reason: str, routine: bool = False) -> Skip:
    return Skip(entry=printable(name), reason=reason, routine=routine)


def strays(entries: list[Path]) -> list[Skip]:
    reason = "not a folder, .py, .ipynb or .zip named after a student"
    return [skip(entry.name, reason) for entry in entries]


def group_by_student(layout: Layout, labels: dict[Path, Label], course: Course) -> Download:
    """One Work for each student, with their entries in the order of upload."""
    owned: dict[str, dict[Path, Label]] = defaultdict(dict)
    for entry, label in sorted(labels.items(), key=lambda pair: pair[1].upload):
        owned[label.student][entry] = label
    download = Download(layout)
    started = cache(partial(started_answers, course=course))
    for own in owned.values():
        reasons = {entry: _why_left_out(entry, own, started) for entry in own}
        download.skipped += [skip(entry.name, why) for entry, why in reasons.items() if why]
        work = _work({entry: label for entry, label in own.items() if not reasons[entry]})
        if any(why and not own[entry].typed for entry, why in reasons.items()):
            work.flags.append("A file was uploaded more than once; the latest was graded.")
        if layout == "class" and len(own) > 1:
            work.flags.append(f"{' and '.join(work.entries)} were graded together.")
        download.works.append(work)
    return download


def _why_left_out(entry: Path, own: dict[Path, Label], started: Callable[[Path], set[str]]) -> str:
    label = own[entry]
    if label.typed and not all(other.typed for other in own.values()):
        return "text typed into the site; the student's files were graded"
    # Two downloads in one folder hold two attempts. But hw-1.py and hw-2.py may be halves of one,
    # or the work and a blank copy.
    is_replaced = any(
        other.upload > label.upload > 0
        and without_repeat_mark(other.original) == without_repeat_mark(label.original)
        and started(entry) <= started(path)
        for path, other in own.items()
    )
    return "an earlier upload of a file that was handed in again" if is_replaced else ""


def _work(own: dict[Path, Label]) -> Work:
    *_, latest = own.values()
    work = Work(printable(latest.student), printable(latest.name), reply=printable(latest.reply))
    work.late = any(label.late for label in own.values())
    bases = Counter(without_repeat_mark(label.original) for label in own.values())
    for entry, label in own.items():
        work.entries.append(printable(entry.name))
        name = label.original
        if label.upload and bases[without_repeat_mark(name)] == 1:
            name = without_repeat_mark(name)  # so that `import helpers` finds helpers-1.py
        if label.typed:
            work.problem = "text or a link was typed into the site, and no file handed in"
        else:
            work.sources[printable(entry.name if name in work.sources else name)] = entry
    return work
