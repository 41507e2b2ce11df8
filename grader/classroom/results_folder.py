"""The results folder. Its files are replaced all together or not at all, and none is destroyed.

A run writes into .new/, moves the last run's files to .old/, and moves its own into place. The
list of its files goes last. Until that has moved, everything can be moved back.
"""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from grader.errors import BadInput

SCORES = "scores.json"
GRADES = "grades.csv"
REPORT = "report.html"
FEEDBACK_ZIP = "feedback.zip"
TO_MARK = "to-mark.csv"
UPLOAD = "{site}-upload.csv"
STORE = ".results"
EARLIER = "earlier"
WRITTEN = ".written"  # lists our files, so that we move no others
_SCRATCH, _NEW, _OLD = ".download", ".new", ".old"
_OUR_FILES = (SCORES, GRADES, REPORT, FEEDBACK_ZIP, TO_MARK)
_OUR_PATTERNS = re.compile(r"[a-z]+-upload\.csv|(feedback|staff)/[\w.~-]+\.html")


def check_folder(out: Path, source: Path, inputs: list[Path]) -> None:
    """Refuse a results folder in which something of the instructor's would be lost."""
    if out == source.resolve():
        raise BadInput(f"{source} holds the submissions; give --out another folder")
    for path in source, *inputs:
        if path.resolve().is_relative_to(out):
            inside = path.resolve().relative_to(out)
            if _is_ours(inside.as_posix()) or inside.parts[0] in (_SCRATCH, _NEW, _OLD):
                raise BadInput(f"{path} would be overwritten by the results; move it out of {out}")
    if not any(os.path.exists(out / name) for name in (WRITTEN, SCORES, _OLD)):
        for path in sorted(out.glob("*.*")):
            if _is_ours(path.name):
                raise BadInput(f"{path} is not the grader's; move it, or give another --out")


@contextmanager
def occupy(out: Path) -> Iterator[Path]:
    """Keep other runs out of the folder, and yield a scratch folder inside it."""
    lock = FileLock(out / ".lock", timeout=2)
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise BadInput(f"another run is writing to {out}; wait, or give another --out") from None
    except OSError as error:
        raise BadInput(f"cannot write to {out}: {error.strerror}") from None
    try:
        # Clear up after a run that was killed.
        shutil.rmtree(out / _SCRATCH, ignore_errors=True)
        _undo_replacement(out)
        if (out / _OLD).exists():
            _set_aside(out, "interrupted")
        yield out / _SCRATCH
    finally:
        shutil.rmtree(out / _SCRATCH, ignore_errors=True)
        lock.release()


def replace_results(
    out: Path, files: Iterable[tuple[str, str | bytes]], label: str, keep_old: bool
) -> Path | None:
    """Put these files, each a name and its content, in place of the last run's.

    The old ones are set aside, under `label`, if `keep_old` says so, if one was edited, or if one
    has no successor. Returns where they went.
    """
    try:
        names = _write_new(out / _NEW, files)
        old = [name for name in {*_listed(out), *names} if os.path.lexists(out / name)]
        keep_old = keep_old or not set(old) <= set(names) or _was_edited(out, old)
        (out / _OLD).mkdir()
        for name in old:
            _move(out / name, out / _OLD / name)
        for name in names:
            _move(out / _NEW / name, out / name)
        _move(out / _NEW / WRITTEN, out / WRITTEN)
    except OSError as error:  # a full disk, or grades.csv open in Excel
        raise BadInput(
            f"cannot write {error.filename or out}: {error.strerror}; the results were not changed"
        ) from None
    finally:
        _undo_replacement(out)
    if keep_old and old:
        return _set_aside(out, label)
    shutil.rmtree(out / _OLD)
    return None


def _write_new(folder: Path, files: Iterable[tuple[str, str | bytes]]) -> list[str]:
    names = []
    for name, content in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        names.append(name)
    (folder / WRITTEN).write_text("\n".join(names), encoding="utf-8")
    return names


def _undo_replacement(out: Path) -> None:
    """Bring back the last run's files, if a replacement has begun and not finished."""
    new, old = out / _NEW, out / _OLD
    if old.exists() and (new / WRITTEN).exists():
        for name in _listed(new):
            if not (new / name).exists():
                _move(out / name, new / name)
        for path in [path for path in old.rglob("*") if not path.is_dir()]:
            _move(path, out / path.relative_to(old))
        shutil.rmtree(old)
    shutil.rmtree(new, ignore_errors=True)


def _set_aside(out: Path, label: str) -> Path:
    stem = f"{label}-{datetime.now():%Y-%m-%d-%H%M}"
    places = (out / EARLIER / (f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    place = next(place for place in places if not place.exists())
    _move(out / _OLD, place)
    return place


def _listed(folder: Path) -> list[str]:
    if not (folder / WRITTEN).is_file():
        return []
    names = (folder / WRITTEN).read_text(encoding="utf-8", errors="replace").splitlines()
    return [name for name in names if _is_ours(name)]


def _is_ours(name: str) -> bool:
    return name in _OUR_FILES or bool(_OUR_PATTERNS.fullmatch(name))


def _was_edited(out: Path, names: list[str]) -> bool:
    """Whether one of these is not on our list, or is newer than the list, which is written last."""
    if not set(names) <= set(_listed(out)):
        return True
    return any((out / name).lstat().st_mtime > (out / WRITTEN).stat().st_mtime for name in names)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    os.replace(source, target)
