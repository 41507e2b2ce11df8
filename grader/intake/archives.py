"""Zip and tar archives, whose names, sizes and contents are all taken on no trust."""

import gzip
import io
import math
import re
import shutil
import stat
import struct
import tarfile
import time
import unicodedata
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from grader.errors import Unreadable
from grader.intake.text import decode_unmarked

MB = 2**20
MAX_ENTRIES = 200_000
MAX_INDEX_BYTES = 40 * MB
MAX_TAR_BYTES = 100 * MB
MAX_TAR_HEADER_BYTES = 16_384
MAX_LISTING_SECONDS = 5
MAX_PATH_LENGTH = 500
MAX_PATH_DEPTH = 30
MAX_CLASS_ENTRY_BYTES = 500 * MB
MAX_CLASS_BYTES = 20_000 * MB

LINK = "it is a link, and links are never followed"
TOO_LONG = "its path is too long"
SPECIAL = "it is not an ordinary file"
# All that the standard library raises on a damaged archive.
DAMAGE = (
    OSError, EOFError, ValueError, RuntimeError, OverflowError, LookupError, MemoryError,
    struct.error, zlib.error, zipfile.BadZipFile, tarfile.TarError,
)  # fmt: skip

_CLUTTER = re.compile(
    r"\.[^.].*|__MACOSX|__pycache__|venv|(site|dist)-packages|node_modules|\$RECYCLE\.BIN"
    r"|Thumbs\.db|desktop\.ini|Icon\r|conftest\.py|~\$.*|#.*#|.*~|.*-checkpoint\.(py|ipynb)"
    r"|.*\.(bak|orig|swp|swo|tmp|pyc|egg-info)|.*:Zone\.Identifier",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Entry:
    name: str  # with forward slashes; a folder's ends in one
    size: int
    open: Callable[[], Any]
    problem: str = ""  # why it must not be opened


def is_clutter(relative_path: str) -> bool:
    """Whether a system, an editor or a tool made this file, or a folder that it is in."""
    return any(_CLUTTER.fullmatch(step) for step in re.split(r"[/\\]", relative_path))


def is_too_long(path: str) -> bool:
    return len(path) > MAX_PATH_LENGTH or path.count("/") > MAX_PATH_DEPTH


def is_archive(start: bytes) -> bool:
    return start.startswith((b"PK\3\4", b"PK\5\6", b"\x1f\x8b")) or start[257:262] == b"ustar"


def entries(stream: IO[bytes], spend: Callable[[int], None] = lambda size: None) -> list[Entry]:
    """What an archive holds. `spend` is told the size of a tar, which is inflated to be listed."""
    try:
        start = stream.read(512)
        stream.seek(0)
        if is_archive(start) and not start.startswith(b"PK"):
            found = _tar_entries(
                gzip.GzipFile(fileobj=stream) if start[0] == 0x1F else stream, spend
            )
        else:
            found = _zip_entries(stream)
    except DAMAGE:
        raise Unreadable("the archive is damaged, or is not a zip or a tar") from None
    if len(found) > MAX_ENTRIES:
        raise Unreadable(f"the archive has more than {MAX_ENTRIES:,} entries")
    return found


def _zip_entries(stream: IO[bytes]) -> list[Entry]:
    archive = zipfile.ZipFile(_Rationed(stream, MAX_INDEX_BYTES))
    found = []
    for info in archive.infolist():
        name, problem = info.orig_filename, ""
        if not info.flag_bits & 0x800:  # not marked as UTF-8, so zipfile read it as cp437
            name = decode_unmarked(name.encode("cp437"), western="cp850")
        if stat.S_ISLNK(info.external_attr >> 16):
            problem = LINK
        elif info.flag_bits & 1:
            problem = "it is encrypted"
        elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile inflates the other methods without a bound.
            problem = "it is compressed in an unusual way; make an ordinary zip"
        size = max(info.file_size, info.compress_size)
        found.append(_entry(name, size, partial(archive.open, info), problem))
    return found


class _Rationed:
    """A stream that limits its reader: zipfile and tarfile parse an index of any size."""

    def __init__(self, stream: IO[bytes], most: int, seconds: float = math.inf) -> None:
        self._stream, self._most, self._deadline = stream, most, time.thread_time() + seconds
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable

    def read(self, size: int = -1) -> bytes:
        if size > self._most or time.thread_time() > self._deadline:
            raise Unreadable("the archive's list of entries is too long")
        return self._stream.read(size)


def _tar_entries(stream: IO[bytes] | gzip.GzipFile, spend: Callable[[int], None]) -> list[Entry]:
    content = stream.read(MAX_TAR_BYTES + 1)
    spend(len(content))
    if len(content) > MAX_TAR_BYTES:
        raise Unreadable(f"the archive unpacks to more than {MAX_TAR_BYTES // MB} MB")
    headers: Any = _Rationed(io.BytesIO(content), MAX_TAR_HEADER_BYTES, MAX_LISTING_SECONDS)
    found = []
    for info in tarfile.TarFile(fileobj=headers, encoding="utf-8"):
        name = decode_unmarked(info.name.encode("utf-8", "surrogateescape"), western="cp1252")
        problem = "" if info.isdir() or (info.isfile() and not info.issparse()) else SPECIAL
        problem = LINK if info.issym() or info.islnk() else problem
        data = memoryview(content)[info.offset_data : info.offset_data + max(info.size, 0)]
        name += "/" if info.isdir() else ""
        found.append(_entry(name, len(data), partial(io.BytesIO, data), problem))
    return found


def _entry(name: str, size: int, opener: Callable[[], Any], problem: str) -> Entry:
    name = name.replace("\\", "/")
    if is_too_long(name):
        return Entry(name[:100], size, opener, TOO_LONG)
    name = unicodedata.normalize("NFC", name)
    steps = [step for step in name.split("/") if step not in ("", ".")]
    if re.match(r"/.|[A-Za-z]:", name) or ".." in steps:
        return Entry(name, size, opener, "its path leads outside the archive")
    return Entry("/".join(steps) + ("/" if name.endswith("/") else ""), size, opener, problem)


def unpack(archive: Path, folder: Path) -> list[tuple[str, str]]:
    """Write a class's archive under `folder`. Returns (entry, reason) for each one not written."""
    try:
        if not archive.is_file():
            raise Unreadable("there is no such file")
        with archive.open("rb") as stream:
            found = entries(stream)
            if sum(e.size for e in found if e.size <= MAX_CLASS_ENTRY_BYTES) > MAX_CLASS_BYTES:
                raise Unreadable(f"the archive unpacks to more than {MAX_CLASS_BYTES // MB:,} MB")
            folder.mkdir(parents=True, exist_ok=True)
            last = {entry.name: entry for entry in found if not entry.problem}
            reasons = [(e.name, _write(e, folder.resolve(), last.get(e.name) is e)) for e in found]
    except OSError as error:
        raise Unreadable(error.strerror) from None
    return [(name, reason) for name, reason in reasons if reason]


def _write(entry: Entry, folder: Path, is_last: bool) -> str:
    """Write one entry, or say why not."""
    if entry.problem:
        return entry.problem
    if entry.size > MAX_CLASS_ENTRY_BYTES:
        return f"it is larger than {MAX_CLASS_ENTRY_BYTES // MB} MB"
    if not is_last and not entry.name.endswith("/"):
        return "a later entry has the same name"
    try:
        target = (folder / entry.name.lstrip("/")).resolve()
        if not target.is_relative_to(folder):
            return "its path leads outside the archive"
        if entry.name.endswith("/"):
            target.mkdir(parents=True, exist_ok=True)
            return ""
        target.parent.mkdir(parents=True, exist_ok=True)
        output = target.open("xb")
    except (OSError, ValueError, RuntimeError):
        return "its name is taken, or cannot be used on this computer"
    try:
        with output, entry.open() as source:
            shutil.copyfileobj(source, output)
    except DAMAGE as error:
        with suppress(OSError):
            target.unlink()
        return why_unread(error)
    return ""


def why_unread(error: Exception) -> str:
    if isinstance(error, Unreadable):
        return str(error)
    return getattr(error, "strerror", None) or "it is damaged"
