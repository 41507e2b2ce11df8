"""Telling one student's files from the files of a class."""

import re
from itertools import islice
from pathlib import Path

from grader.classroom.labels import CODE, WRAPPED_CODE, is_archive
from grader.course.config import Course
from grader.intake.archives import is_clutter

_WORDS_FOR_WORK = (
    "answers?|assignments?|backup|code|exercises?|helpers?|homework|hw|labs?|main|notebooks?|old"
    "|parts?|ps|pset|q|scratch|src|student$|untitled|utils?|work"
)
_WORDS_FOR_CLASS = "class|downloads?|students|submissions|submitted"
# A longer number, as in warmup_4101, is a student's id.
_VERSION_MARKS = r"[-_ ()]|v?\d{1,3}(?!\d)|copy|final|new|old|done|solved|backup"
_MOST_FILES = 30  # more entries than this are a class, without a look inside


def is_one_submission(entries: list[Path], course: Course, may_be_split: bool) -> bool:
    """Whether these folders and files of code, side by side, are one student's.

    With `may_be_split`, files that each answer different TODOs count as one student's.
    """
    if any(entry.name == "exercises" and _is_handout(entry.parent) for entry in entries):
        return True
    own = course_files(entries, course)
    rest = [entry for entry in entries if entry not in own and not _names_work(entry.stem, course)]
    if own:
        # An instructor's part1_layout.py does not make one student of the class around it.
        return not several_hold_answers(rest, course) or _is_split(entries, course)
    if len(entries) > _MOST_FILES:
        return False
    code = "\n".join(_text(entry) for entry in entries)
    imported = {a or b for a, b in re.findall(r"from (\w+)[\w.]* import|import (\w+)", code)}
    rest = [entry for entry in rest if entry.stem not in imported]
    if not rest:
        # Folders called hw1, hw2 and hw3 that all answer the same TODOs are a numbered class.
        is_numbered = len({re.sub(r"\d", "", entry.name) for entry in entries}) == 1
        return not is_numbered or not _overlap(entries, course)
    are_files = all(entry.suffix in CODE for entry in rest)
    return may_be_split and are_files and _is_split(entries, course)


def _is_split(entries: list[Path], course: Course) -> bool:
    """Whether these hold different answers each, as the pieces of one student's work do."""
    holders = [entry for entry in entries if answered(entry, course)]
    return len(holders) > 1 and not any(map(is_archive, entries)) and not _overlap(holders, course)


def _overlap(entries: list[Path], course: Course) -> bool:
    answers = [answered(entry, course) for entry in entries]
    return sum(map(len, answers)) > len(set().union(*answers))


def course_files(entries: list[Path], course: Course) -> list[Path]:
    """The files named after a part or an assignment, as "Copy of part1_layout (2).py" is."""
    titles = "|".join(map(re.escape, [*course.parts, *course.assignments]))
    return [entry for entry in entries if entry.suffix in CODE and _is_named(entry.stem, titles)]


def _names_work(name: str, course: Course) -> bool:
    """Whether a name such as "hw1" says what something is rather than whose."""
    titles = [_WORDS_FOR_WORK, *map(re.escape, [*course.parts, *course.assignments])]
    return _is_named(name, "|".join(titles))


def names_nobody(name: str, course: Course) -> bool:
    return _is_named(name, _WORDS_FOR_CLASS) or _names_work(name, course)


def several_hold_answers(entries: list[Path], course: Course) -> bool:
    holders = (entry for entry in entries if is_archive(entry) or answered(entry, course))
    return len(list(islice(holders, 2))) == 2


def answered(entry: Path, course: Course) -> set[str]:
    """Which of the course's functions a file or folder appears to define."""
    files = [entry]
    if entry.is_dir():
        inside = (file for file in entry.rglob("*") if not is_clutter(str(file.relative_to(entry))))
        files = list(islice(inside, 2000))
    defined = {name for file in files for name in re.findall(r"def +(\w+)", _text(file))}
    return defined & {name.rpartition(".")[2] for name in course.names}


def _is_named(stem: str, choices: str) -> bool:
    return bool(re.fullmatch(rf"(copy of )*({choices})({_VERSION_MARKS})*", stem, re.IGNORECASE))


def _is_handout(folder: Path) -> bool:
    return (folder / "course.toml").is_file() or (folder / "Makefile").is_file()


def _text(file: Path) -> str:
    """Enough of a file of code to search for ASCII words, whatever its encoding."""
    try:
        is_code = file.name.lower().endswith(CODE + WRAPPED_CODE)
        if not is_code or file.is_symlink() or not file.is_file():
            return ""
        with file.open("rb") as stream:
            return stream.read(2**23).replace(b"\0", b"").decode("latin-1")
    except OSError:
        return ""
