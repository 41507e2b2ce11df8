"""Find the class in what the instructor downloaded, and account for every entry."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from grader.classroom import single
from grader.classroom.labels import Label, is_archive, is_upload, recognise
from grader.classroom.outputs import WRITTEN
from grader.classroom.submitted import is_submitted, read_submitted
from grader.classroom.work import Download, Work, group_by_student, printable, skip, strays
from grader.course.config import Course
from grader.errors import BadInput, Unreadable
from grader.intake.archives import LINK, is_clutter, unpack
from grader.results import Skip

MAX_WRAPPERS = 4


@dataclass
class DownloadReader:
    """Archives are unpacked into `scratch`; `known` holds the ids on the roster."""

    course: Course
    scratch: Path
    out: Path
    known: set[str] = field(default_factory=set)

    def read(self, source: Path) -> Download:
        path = source.resolve()
        if path == self.course.root and not (path / "submitted").is_dir():
            raise BadInput(f"{source} is the course itself; name a submission or a class")
        try:
            download = self._class_in(path, depth=0) or self._one(path)
        except Unreadable as error:
            raise BadInput(f"{source}: {error}") from None
        except OSError as error:
            raise BadInput(f"{error.filename or source}: {error.strerror}") from None
        if not download.works:
            raise BadInput(f"{source} holds no submission: no folder, .py, .ipynb or .zip")
        download.works.sort(key=lambda work: work.student)
        return download

    def _one(self, path: Path) -> Download:
        if path.is_dir():
            name = printable(path.name)
            return Download("single", [Work(name, sources={"": path}, entries=[name])])
        layout, labels = recognise([path], self.known)
        labels = labels or {path: Label(path.stem, original=path.name)}
        return group_by_student("single" if layout == "class" else layout, labels, self.course)

    def _class_in(self, path: Path, depth: int) -> Download | None:
        """The class in a folder or an archive; None if this is one student's work."""
        if path.is_dir():
            return self._folder(path, path.name, depth, may_be_split=depth > 0)
        if not is_archive(path):
            return None
        folder = self.scratch / str(depth)
        left_out = unpack(path, folder)
        lost = _stand_ins(folder, left_out)
        if download := self._folder(folder, path.stem, depth, may_be_split=True):
            download.skipped += [skip(entry, reason) for entry, reason in left_out]
            _tell_owners(download.works, lost)
        return download

    def _folder(self, folder: Path, name: str, depth: int, may_be_split: bool) -> Download | None:
        if (folder / "submitted").is_dir() and (folder / "nbgrader_config.py").is_file():
            return read_submitted(folder / "submitted", self.course, self._list)
        entries, skipped = self._list(folder)
        layout, labels = recognise(entries, self.known)
        found = list(labels)
        if layout == "class" and found:
            if is_submitted(name, found, self.course):
                return read_submitted(folder, self.course, self._list)
            if len(found) == 1 and (inner := self._unwrapped(found[0], name, depth)):
                inner.skipped += skipped + strays([e for e in entries if e not in labels])
                return inner
            is_listed = any(label.student in self.known for label in labels.values())
            if not is_listed and single.is_one_submission(found, self.course, may_be_split):
                return None
        for entry in single.course_files(found, self.course):
            del labels[entry]
        download = group_by_student(layout, labels, self.course)
        download.skipped += skipped + strays([e for e in entries if e not in labels])
        return download

    def _list(self, folder: Path) -> tuple[list[Path], list[Skip]]:
        entries, skipped = [], []
        for entry in sorted(folder.iterdir()):
            is_results = self.out.is_relative_to(entry) or os.path.isfile(entry / WRITTEN)
            if entry.is_symlink():
                skipped.append(skip(entry.name, LINK))
            elif is_clutter(entry.name) and not is_upload(entry):
                skipped.append(skip(entry.name, "system or editor clutter", routine=True))
            elif is_results and not single.answered(entry, self.course):
                skipped.append(skip(entry.name, "the grader's own results", routine=True))
            else:
                entries.append(entry)
        return entries, skipped

    def _unwrapped(self, lone: Path, outer_name: str, depth: int) -> Download | None:
        """The class inside a lone folder or archive, unless that is a class's only student."""
        if depth == MAX_WRAPPERS or lone.stem in self.known:
            return None
        try:
            inner = self._class_in(lone, depth + 1)
        except Unreadable:
            return None
        if inner is None or not inner.works:
            return None
        if inner.layout != "class" or lone.stem == outer_name:
            return inner
        paths = [path for work in inner.works for path in work.sources.values()]
        is_class = len(inner.works) > 1 and single.several_hold_answers(paths, self.course)
        return inner if is_class or single.names_nobody(lone.stem, self.course) else None


def _stand_ins(folder: Path, left_out: list[tuple[str, str]]) -> dict[Path, str]:
    """Put an empty file where work could not be unpacked, so that its owner is still found."""
    lost = {}
    for entry, reason in left_out:
        with suppress(OSError, ValueError):
            path = (folder / entry).resolve()
            if path.is_relative_to(folder) and reason != LINK and not is_clutter(entry):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(exist_ok=False)
                lost[path] = reason
    return lost


def _tell_owners(works: list[Work], lost: dict[Path, str]) -> None:
    owners = {path: (work, name) for work in works for name, path in work.sources.items()}
    for path, reason in lost.items():
        path.unlink()
        problem = f"{printable(path.name)} could not be unpacked: {reason}"
        for place in owners.keys() & {path, *path.parents}:
            work, name = owners[place]
            if place == path:
                del work.sources[name]
                work.problem = problem
            if work.sources:
                work.flags.append(f"{problem}.")
