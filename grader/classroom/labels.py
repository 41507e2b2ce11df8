"""What the name of an entry in a download says about whose it is."""

import re
from dataclasses import dataclass
from pathlib import Path

Layout = str

CODE = (".py", ".ipynb")
# Browsers and mail programs add these to a name.
WRAPPED_CODE = tuple(code + extra for code in CODE for extra in (".txt", ".json"))
_ARCHIVES = (".zip", ".tar.gz", ".tgz", ".tar")
# Work packed in a form that cannot be read still belongs to a student, who is told so.
_HANDED_IN = (*CODE, *WRAPPED_CODE, *_ARCHIVES, ".7z", ".rar")

_CANVAS_FILE = r"_(?:(?P<file>\d+)_(?P<original>.+)|(?:text|link)\.html)"
_CANVAS = (
    re.compile(r"(?P<late>LATE_|late_)?(?P<name>)(?P<id>anon_[A-Za-z0-9]{5})" + _CANVAS_FILE),
    re.compile(r"(?P<name>.*?)(?P<late>_LATE|_late)?_(?P<id>[1-9]\d*)" + _CANVAS_FILE),
)
# A group called team_1 ends in a number, which the pattern above takes for the id.
_CANVAS_GROUP = re.compile(r"(?P<name>.*?_\d+)(?P<late>_LATE|_late)?_(?P<id>\d+)" + _CANVAS_FILE)
_MOODLE = re.compile(
    r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_(?P<plugin>[a-z]+)(?:_(?P<original>.*))?"
)


@dataclass(frozen=True)
class Label:
    student: str
    name: str = ""
    original: str = ""
    """What the student called the file; empty for a folder that only holds their files."""
    late: bool = False
    upload: int = 0
    """Canvas's file id, which grows with time."""
    typed: bool = False
    """Text or a link typed into the site, not a file."""
    reply: str = ""
    """The file name under which Canvas takes feedback on this entry."""


def is_archive(entry: Path) -> bool:
    return entry.name.lower().endswith(_ARCHIVES) and entry.is_file()


def _plain(entry: Path, known: set[str]) -> Label | None:
    if entry.is_dir():
        return Label(entry.name)
    if entry.stem in known:
        return Label(entry.stem, original=entry.name)
    suffix = next((each for each in _HANDED_IN if entry.name.lower().endswith(each)), None)
    return Label(entry.name[: -len(suffix)], original=entry.name) if suffix else None


def _canvas(entry: Path, known: set[str]) -> Label | None:
    match = _CANVAS[0].fullmatch(entry.name) or _CANVAS[1].fullmatch(entry.name)
    if not match:
        return None
    group = _CANVAS_GROUP.fullmatch(entry.name)
    if group and match["id"] not in known:
        # Without a roster: group numbers are short, and Canvas's ids are not.
        is_group_number = len(match["id"]) <= 2 < len(group["file"] or "")
        if group["id"] in known or is_group_number:
            match = group
    return Label(
        student=match["id"],
        name=match["name"],
        original=match["original"] or "",
        late=bool(match["late"]),
        upload=int(match["file"] or 0),
        typed=not match["file"],
        reply=entry.name[: match.start("original")] + "feedback.html" if match["file"] else "",
    )


def _moodle(entry: Path) -> Label | None:
    if not (match := _MOODLE.fullmatch(entry.name)):
        return None
    return Label(
        student=match["id"] or match["name"],
        name=match["name"],
        original=match["original"] or "",
        typed=match["plugin"] != "file",
    )


def is_upload(entry: Path) -> bool:
    """Whether a site named this entry after a student, whatever the student had called it."""
    return not entry.name.startswith(".") and bool(_canvas(entry, set()) or _moodle(entry))


def recognise(entries: list[Path], known: set[str]) -> tuple[Layout, dict[Path, Label]]:
    """Which site named these entries, and whose each is. Files added by hand keep plain names."""
    labels = {entry: label for entry in entries if (label := _plain(entry, known))}
    by_moodle = {entry: label for entry in entries if (label := _moodle(entry))}
    by_canvas = {entry: label for entry in entries if (label := _canvas(entry, known))}
    # A student names the end of an entry, which must not change how the others are read.
    if by_moodle and len(by_moodle) >= len(by_canvas):
        return "moodle", labels | by_moodle
    if _is_canvas(by_canvas, labels, known):
        return "canvas", labels | by_canvas
    return "class", labels


def _is_canvas(by_canvas: dict[Path, Label], plain: dict[Path, Label], known: set[str]) -> bool:
    """Other names fit Canvas's pattern too, and must not make one student of several."""
    files = {entry: label for entry, label in by_canvas.items() if entry.is_file()}
    ids = {label.student for label in files.values()}
    if ids & known:
        return True
    uploads = [(label.student, label.upload) for label in files.values() if label.upload]
    people = {(label.student, label.name) for label in files.values()}
    is_consistent = len(set(uploads)) == len(uploads) and len(people) == len(ids)
    others = plain.keys() - by_canvas.keys()
    is_majority = not others or len(files.keys() & plain.keys()) > len(others)
    return bool(files) and is_consistent and is_majority


def without_repeat_mark(file_name: str) -> str:
    """Undo the -1, -2 or UUID that Canvas adds to a file name that it has seen before."""
    mark = r"-(\d{1,2}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.|$)"
    return re.sub(mark, "", file_name, count=1)
