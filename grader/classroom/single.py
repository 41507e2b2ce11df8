"""Telling one student's files from the files of a class."""

import re
from itertools import islice
from pathlib import Path

from grader.classroom.names import CODE
from grader.course.config import Course

_WORDS_FOR_WORK = (
    "answers?|assignments?|backup|code|exercises?|helpers?|homework|hw|labs?|main|notebooks?|old"
    "|parts?|ps|pset|q|scratch|src|untitled|utils?|work"
)
_WORDS_FOR_CLASS = "class|downloads?|students|submissions|submitted"


def is_one_submission(entries: list[Path], course: Course, *, may_be_split: bool) -> bool:
    """Whether these folders and files of code, side by side, are one student's.

    With `may_be_split`, files that each answer different TODOs count as one student's.
    """
    if any(entry.name == "exercises" and _is_handout(entry.parent) for entry in entries):
        return True
    own = course_files(entries, course)
    rest = [entry for entry in entries if entry not in own and not names_work(entry.stem, course)]
    if own:
        # An instructor's part1_layout.py does not make one student of the class around it.
        holders = (entry for entry in rest if entry.suffix == ".zip" or answered(entry, course))
        return len(list(islice(holders, 2))) < 2
    if len(entries) > 2 * len(course.names):
        return False
    code = "\n".join(_text(entry) for entry in entries)
    rest = [e for e in rest if not re.search(rf"(import|from) {re.escape(e.stem)}\b", code)]
    if not rest:
        return True
    answers = [answered(entry, course) for entry in entries]
    is_split = sum(map(len, answers)) == len(set().union(*answers)) and sum(map(bool, answers)) > 1
    return may_be_split and is_split and all(entry.suffix in CODE for entry in rest)


def course_files(entries: list[Path], course: Course) -> list[Path]:
    """The files named after a part or an assignment, as "Copy of part1_layout (2).py" is."""
    titles = "|".join(map(re.escape, [*course.parts, *course.assignments]))
    return [entry for entry in entries if entry.suffix in CODE and _is_named(entry.stem, titles)]


def names_work(name: str, course: Course) -> bool:
    """Whether a name such as "hw1" says what something is rather than whose."""
    titles = [_WORDS_FOR_WORK, *map(re.escape, [*course.parts, *course.assignments])]
    return _is_named(name, "|".join(titles))


def names_class(name: str) -> bool:
    return _is_named(name, _WORDS_FOR_CLASS)


def answered(entry: Path, course: Course) -> set[str]:
    """Which of the course's functions a file or folder appears to define."""
    files = islice(entry.rglob("*"), 2000) if entry.is_dir() else [entry]
    defined = {name for file in files for name in re.findall(r"def +(\w+)", _text(file))}
    return defined & {name.rpartition(".")[2] for name in course.names}


def _is_named(stem: str, choices: str) -> bool:
    return bool(re.fullmatch(rf"(copy of )*({choices})([-_ ()\d]|copy)*", stem, re.IGNORECASE))


def _is_handout(folder: Path) -> bool:
    return (folder / "course.toml").is_file() or (folder / "Makefile").is_file()


def _text(file: Path) -> str:
    """Enough of a file of code to search for ASCII words, whatever its encoding."""
    try:
        if file.suffix.lower() not in CODE or file.is_symlink() or not file.is_file():
            return ""
        with file.open("rb") as stream:
            return stream.read(2**23).replace(b"\0", b"").decode("latin-1")
    except OSError:
        return ""
