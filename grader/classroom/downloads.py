"""Sort what the instructor downloaded into each student's work, and list what is left over."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from grader.classroom import names, single
from grader.course.config import Course
from grader.errors import BadInput, Unreadable
from grader.intake.archives import is_clutter, unpack
from grader.results import Layout, Skip


@dataclass
class Work:
    """What one student handed in. `sources` maps the names to show to files and folders."""

    student: str
    name: str = ""
    sources: dict[str, Path] = field(default_factory=dict)
    entries: list[str] = field(default_factory=list)
    late: bool = False
    submitted_at: datetime | None = None
    flags: list[str] = field(default_factory=list)


@dataclass
class Download:
    layout: Layout
    works: list[Work] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    assignment: str | None = None
    """The one assignment that an nbgrader folder turned out to hold."""


@dataclass
class Reader:
    """Reads a source. Zips are unpacked into `scratch`; `known` holds the ids on the roster."""

    course: Course
    scratch: Path
    out: Path
    known: set[str] = field(default_factory=set)

    def read(self, source: Path) -> Download:
        if not source.exists():
            raise BadInput(f"{source}: there is no such file or folder")
        path = source.resolve()
        if path == self.course.root and not (path / "submitted").is_dir():
            raise BadInput(f"{source} is the course itself; name a submission or a class")
        name = Path(os.path.abspath(source)).name
        try:
            download = self._opened(path) if path.is_dir() or _is_zip(path) else None
        except Unreadable as error:
            raise BadInput(f"{source}: {error}") from None
        except OSError as error:
            raise BadInput(f"{error.filename or source}: {error.strerror}") from None
        if download is None and path.is_dir():
            return Download("single", [Work(name, sources={"": path}, entries=[name])])
        if download is None:
            layout, labels = names.recognise([path], self.known)
            label = labels[path] or names.Label(path.stem, original=name)
            download = self._gather("single" if layout == "class" else layout, {path: label})
        if not download.works:
            raise BadInput(
                f"{source} holds no submission: no student's folder, .py, .ipynb or .zip"
            )
        download.works.sort(key=lambda work: work.student)
        return download

    def _opened(self, path: Path, depth: int = 0) -> Download | None:
        """The class in a folder or zip; None if it holds one student's work."""
        if path.is_dir():
            return self._folder(path, path.name, depth, may_be_split=depth > 0)
        folder = self.scratch / str(depth)
        folder.mkdir(parents=True)
        left_out = unpack(path, folder)
        if download := self._folder(folder, path.stem, depth, may_be_split=True):
            download.skipped += [Skip(entry=entry, reason=reason) for entry, reason in left_out]
        return download

    def _folder(self, folder: Path, name: str, depth: int, may_be_split: bool) -> Download | None:
        if (folder / "submitted").is_dir() and (folder / "nbgrader_config.py").is_file():
            return self._nbgrader(*self._entries(folder / "submitted"))
        entries, skipped = self._entries(folder)
        layout, labels = names.recognise(entries, self.known)
        found = [entry for entry, label in labels.items() if label]
        if layout == "class" and found:
            if self._is_nbgrader(name, found):
                return self._nbgrader(entries, skipped)
            if inner := self._unwrapped(found, name, depth):
                rest = self._gather(layout, {e: None for e in entries if e not in found}).skipped
                inner.skipped += skipped + rest
                return inner
            is_listed = any(label and label.student in self.known for label in labels.values())
            if not (is_listed and len(found) > 1 and not may_be_split) and single.is_one_submission(
                found, self.course, may_be_split=may_be_split
            ):
                return None
        labels |= dict.fromkeys(e for e in single.course_files(found, self.course))
        download = self._gather(layout, labels)
        download.skipped += skipped
        return download

    def _entries(self, folder: Path) -> tuple[list[Path], list[Skip]]:
        entries, skipped = [], []
        for entry in sorted(folder.iterdir()):
            if entry.is_symlink():
                reason = "a symbolic link, which is not followed"
            elif is_clutter(Path(entry.name)):
                reason = "system or editor clutter"
            elif self._holds_results(entry):
                reason = "the grader's own results"
            else:
                entries.append(entry)
                continue
            skipped.append(Skip(entry=printable(entry.name), reason=reason))
        return entries, skipped

    def _holds_results(self, entry: Path) -> bool:
        is_ours = self.out.is_relative_to(entry) or os.path.isdir(entry / ".results")
        return is_ours and not single.answered(entry, self.course)

    def _unwrapped(self, found: list[Path], outer_name: str, depth: int) -> Download | None:
        """The class inside a lone folder or zip, unless that is one student's work."""
        lone = found[0]
        if len(found) > 1 or depth > 3 or not (lone.is_dir() or _is_zip(lone)):
            return None
        try:
            inner = self._opened(lone, depth + 1)
        except Unreadable:
            return None
        if inner is None or not inner.works or lone.stem in self.known:
            return None
        is_nobody = (
            lone.stem == outer_name
            or single.names_class(lone.stem)
            or single.names_work(lone.stem, self.course)
        )
        holders = (
            path
            for work in inner.works
            for path in work.sources.values()
            if _is_zip(path) or single.answered(path, self.course)
        )
        is_class = len(inner.works) > 1 and next(holders, None) and next(holders, None)
        return inner if inner.layout != "class" or is_nobody or is_class else None

    def _gather(self, layout: Layout, labels: dict[Path, names.Label | None]) -> Download:
        download = Download(layout)
        owned: dict[str, dict[Path, names.Label]] = defaultdict(dict)
        for entry, label in labels.items():
            if label is None and entry.stem in self.known:
                label = names.Label(entry.stem, original=entry.name)
            if label:
                owned[label.student][entry] = label
            else:
                reason = "not a folder, .py, .ipynb or .zip named after a student"
                download.skipped.append(Skip(entry=printable(entry.name), reason=reason))
        for student, own in owned.items():
            work = Work(printable(student), printable(next(iter(own.values())).name))
            for entry, label in self._latest(own, work, download.skipped).items():
                work.entries.append(printable(entry.name))
                work.late |= label.late
                if not label.typed:
                    work.sources[_shown_name(entry, own, work)] = entry
            if layout == "class" and len(own) > 1:
                work.flags.append(f"{' and '.join(work.entries)} were graded together.")
            download.works.append(work)
        return download

    def _latest(
        self, own: dict[Path, names.Label], work: Work, skipped: list[Skip]
    ) -> dict[Path, names.Label]:
        """Leave out earlier uploads of a file, as when two downloads share a folder."""
        kept = {}
        for entry, label in sorted(own.items(), key=lambda pair: pair[1].upload):
            base = names.without_repeat_mark(label.original)
            if label.typed and not all(other.typed for other in own.values()):
                reason = "text typed into the site; the student's files were graded"
            elif any(
                other.upload > label.upload > 0
                and names.without_repeat_mark(other.original) == base
                # hw-1.py and hw-2.py may be two halves of one attempt.
                and single.answered(entry, self.course) <= single.answered(path, self.course)
                for path, other in own.items()
            ):
                reason = "an earlier upload of a file that was handed in again"
                work.flags.append(f"{printable(label.original)} gave way to a later upload.")
            else:
                kept[entry] = label
                continue
            skipped.append(Skip(entry=printable(entry.name), reason=reason))
        return kept

    def _is_nbgrader(self, name: str, found: list[Path]) -> bool:
        def fits(student: Path) -> bool:
            if name == "submitted" and any(
                os.path.isdir(student / each) for each in self.course.assignments
            ):
                return True
            return any(student.glob("*/timestamp.txt"))

        return 2 * sum(map(fits, found)) >= len(found)

    def _nbgrader(self, entries: list[Path], skipped: list[Skip]) -> Download:
        """Read submitted/<student>/<assignment>/."""
        inside = {entry: self._entries(entry) for entry in entries if entry.is_dir()}
        present = {path.name for paths, _ in inside.values() for path in paths if path.is_dir()}
        wanted = [name for name in self.course.assignments if name in present]
        if present and not wanted:
            raise BadInput(
                f"the nbgrader folder holds {', '.join(sorted(present))}, "
                f"but no submission of {' or '.join(self.course.assignments)}"
            )
        download = self._gather("nbgrader", {e: None for e in entries if e not in inside})
        download.skipped += skipped
        download.assignment = wanted[0] if len(wanted) == 1 else None
        for student, (paths, passed_over) in inside.items():
            work = Work(printable(student.name))
            for path in paths:
                if path.name in wanted:
                    work.sources[path.name if len(wanted) > 1 else ""] = path
                    work.entries.append(f"{work.student}/{path.name}")
                    _read_timestamp(path / "timestamp.txt", work)
                else:
                    reason = f"not part of {' or '.join(wanted)}"
                    passed_over.append(Skip(entry=printable(path.name), reason=reason))
            for skip in passed_over:
                skip.entry = f"{work.student}/{skip.entry}"
            if work.sources:
                download.works.append(work)
            download.skipped += passed_over
            if not work.sources and not passed_over:
                download.skipped.append(Skip(entry=work.student, reason="an empty folder"))
        return download


def printable(name: str) -> str:
    """A file name as text that can be written down, even if its bytes are not UTF-8."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _shown_name(entry: Path, own: dict[Path, names.Label], work: Work) -> str:
    """The student's own name for a file, so that their `import helpers` finds helpers-1.py."""
    label = own[entry]
    name = label.original
    bases = Counter(names.without_repeat_mark(other.original) for other in own.values())
    if label.upload and bases[names.without_repeat_mark(name)] == 1:
        name = names.without_repeat_mark(name)
    return printable(entry.name if name in work.sources else name)


def _read_timestamp(path: Path, work: Work) -> None:
    """Of several assignments, the latest counts."""
    if path.is_symlink() or not os.path.isfile(path):
        return
    try:
        text = path.read_text(encoding="utf-8-sig").strip()
        clock, zone = re.split(r"\s+(?=[A-Za-z])|$", text, maxsplit=1)
        time = datetime.fromisoformat(clock)
        time = time.replace(tzinfo=time.tzinfo or ZoneInfo(zone or "UTC")).astimezone(UTC)
    except (OSError, ValueError, KeyError, OverflowError):
        work.flags.append(f"{path.parent.name}/timestamp.txt holds no time that can be read.")
    else:
        work.submitted_at = max(time, work.submitted_at or time)
