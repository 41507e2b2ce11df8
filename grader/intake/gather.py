"""Finding the files of one submission that may hold code, in its folders and its archives."""

import hashlib
import io
import os
import re
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from grader.errors import Unreadable
from grader.intake import archives
from grader.intake.archives import DAMAGE, MB, Entry, is_clutter
from grader.intake.text import tidy

MAX_FILE_BYTES = 100 * MB
MAX_TOTAL_BYTES = 200 * MB
MAX_FILES = 2_000
MAX_NESTING = 4

# The course's own folders, which come along when a student hands in the whole checkout.
KIT_FOLDERS = {"solutions", "tests", "grader", "demo", "build", "examples", "benchmarks"}

_CODE = re.compile(r"\.(pyw?|ipynb)\b[^/]*$", re.IGNORECASE)
_ARCHIVE = re.compile(r"\.(zip|tar|tar(-\d+)?\.gz|tgz)$", re.IGNORECASE)
_MAYBE_CODE = re.compile(r"(\.txt|\.json|(^|/)[^./]*)$", re.IGNORECASE)
_OTHER_ARCHIVE = re.compile(r"\.(rar|7z|tar\.(xz|bz2|zst))$", re.IGNORECASE)
_NOT_TEXT = re.compile(r"\.(pdf|html?|docx?|png|jpe?g|csv)$", re.IGNORECASE)


def is_named_as_code(path: str) -> bool:
    return bool(_CODE.search(path)) and not _NOT_TEXT.search(path)


@dataclass
class Gathered:
    files: dict[str, bytes] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)  # path -> why
    others: list[str] = field(default_factory=list)  # files that are not code, such as a PDF
    _bytes: int = 0
    _opened: int = 0
    _listed: int = 0

    def add_all(self, found: Iterable[Entry], nesting: int) -> None:
        # Code goes first, so that large or data files cannot use up its allowance.
        for entry in sorted(
            found, key=lambda e: (not is_named_as_code(e.name), e.size > MB, e.name)
        ):
            is_expected = is_named_as_code(entry.name) or _ARCHIVE.search(entry.name)
            try:
                if entry.problem:
                    self.unread[entry.name] = entry.problem
                elif archives.is_too_long(entry.name):
                    raise Unreadable(archives.TOO_LONG)
                elif _OTHER_ARCHIVE.search(entry.name):
                    self.unread[entry.name] = "only zip, tar and tar.gz archives can be opened"
                elif is_expected or _MAYBE_CODE.search(entry.name):
                    self._add(entry, nesting)
                else:
                    self.others.append(entry.name)
            except (Unreadable, *DAMAGE) as error:
                if is_expected:
                    self.unread[entry.name] = archives.why_unread(error)
                else:
                    self.others.append(entry.name)

    def _add(self, entry: Entry, nesting: int) -> None:
        self._opened += 1
        if self._opened > MAX_FILES:
            raise Unreadable(f"the submission has more than {MAX_FILES:,} files")
        with entry.open() as stream:
            if nesting == 0 and _ARCHIVE.search(entry.name):
                # Read in place, so that a bulky virtual environment inside it costs nothing.
                self._add_archive(entry.name, stream, nesting)
                return
            if entry.size > MAX_FILE_BYTES:
                raise Unreadable(f"it is larger than {MAX_FILE_BYTES // MB} MB")
            self._spend(entry.size)
            content = b"".join(stream.read(MB) for _ in range(entry.size // MB + 1))
        if _ARCHIVE.search(entry.name) or archives.is_archive(content):
            self._add_archive(entry.name, io.BytesIO(content), nesting)
            return
        path = PurePosixPath(entry.name)
        name, copy = entry.name, 1
        while self.files.setdefault(name, content) != content:  # an archive can repeat a name
            copy += 1
            name = str(path.with_name(f"{path.stem} ({copy}){path.suffix}"))

    def _add_archive(self, name: str, stream: IO[bytes], nesting: int) -> None:
        if nesting >= MAX_NESTING:
            raise Unreadable(f"archives are nested more than {MAX_NESTING} deep")
        # Both raise if a limit has been passed already, so that no more archives are opened.
        self.count(0)
        self._spend(0)
        found = archives.entries(stream, self._spend)
        self.count(len(found))
        wanted = _wanted([entry.name for entry in found])
        inside = [
            Entry(f"{name}/{entry.name}", entry.size, entry.open, entry.problem)
            for entry in found
            if entry.name in wanted and not entry.name.endswith("/")
        ]
        self.add_all(inside, nesting + 1)

    def _spend(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MAX_TOTAL_BYTES:
            raise Unreadable(f"the submission is larger than {MAX_TOTAL_BYTES // MB} MB")

    def count(self, listed: int) -> None:
        self._listed += listed
        if self._listed > archives.MAX_ENTRIES:
            raise Unreadable(f"the submission has more than {archives.MAX_ENTRIES:,} entries")


def gather(sources: Mapping[str, Path]) -> Gathered:
    gathered, found = Gathered(), []
    pending = list(sources.items())
    while pending:
        name, path = pending.pop()
        shown = tidy(name or path.name)
        try:
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                children = os.listdir(path)
                gathered.count(len(children))
                prefix = f"{name}/" if name else ""
                pending += [(prefix + child, path / child) for child in _wanted(children)]
            else:
                problem = archives.LINK if stat.S_ISLNK(status.st_mode) else archives.SPECIAL
                problem = "" if stat.S_ISREG(status.st_mode) else problem
                found.append(Entry(shown, status.st_size, partial(path.open, "rb"), problem))
        except (OSError, ValueError) as error:
            gathered.unread[shown] = archives.why_unread(error)
    gathered.add_all(found, nesting=0)
    return gathered


def _wanted(names: list[str]) -> set[str]:
    """Without clutter, virtual environments of any name, and the course's own folders."""
    unwanted = set()
    for name in names:
        folder, slash, base = name.rpartition("/")
        if base == "pyvenv.cfg":
            own = "bin", "Scripts", "lib", "Lib", "lib64", "include", "share", "etc"
            unwanted |= {folder + slash + each for each in own}
        elif base == "course.toml":
            unwanted |= {folder + slash + each for each in KIT_FOLDERS}
    return {
        name
        for name in names
        if not is_clutter(name)
        and not any(name[: end.start()] in unwanted for end in re.finditer("/|$", name))
    }


def digest(sources: Mapping[str, Path]) -> str:
    """A hash of all that `read_program` would read."""
    try:
        gathered = gather(sources)
    except Unreadable as error:
        return hashlib.sha256(str(error).encode()).hexdigest()
    hashes = {name: hashlib.sha256(raw).hexdigest() for name, raw in gathered.files.items()}
    listing = sorted(hashes.items()), sorted(gathered.unread.items()), sorted(gathered.others)
    return hashlib.sha256(ascii(listing).encode()).hexdigest()
