"""Telling one student's files from the files of a class, where no site has named them."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from grader.classroom.download import CODE, AnswersIn, is_archive
from grader.classroom.site import share_an_answer
from grader.course.config import Course
from grader.course.part import EXERCISES
from grader.files import decode

MAX_ENTRIES_OF_ONE_STUDENT = 30
_MAX_BYTES_SEARCHED = 2**20
_WORDS_FOR_WORK = (
    "answers?|assignments?|backup|code|exercises?|helpers?|homework|hw|labs?|main|notebooks?|old"
    "|parts?|ps|pset|q|scratch|src|student$|untitled|utils?|work"
)
_WORDS_FOR_CLASS = "class|downloads?|students|submissions|submitted"
# A number of more than three digits, as in warmup_4101, is a student's id.
_VERSION_MARKS = r"[-_ ()]|v?\d{1,3}(?!\d)|copy|final|new|old|done|solved|backup"
_IMPORT = re.compile(r"from (\w+)[\w.]* import|import (\w+)")


@dataclass
class OneOrMany:
    course: Course
    answers_in: AnswersIn

    def is_one_submission(self, entries: list[Path], is_packed: bool) -> bool:
        """The first rule that applies decides. `is_packed`: they came in a zip or a wrapper."""
        # 1. A student handout is one submission.
        if any(entry.name == EXERCISES and _is_handout(entry.parent) for entry in entries):
            return True
        # 2. So is anything with a file named after a part, unless a class lies around that file.
        people = [entry for entry in entries if not self.names_work(entry.stem)]
        if any(self.is_course_file(entry) for entry in entries):
            return not self.several_hold_answers(people) or self._are_pieces(entries)
        # 3. Many entries are a class.
        if len(entries) > MAX_ENTRIES_OF_ONE_STUDENT:
            return False
        # 4. Names such as hw.py, and the modules that they import, are one student's. But hw1/ and
        #    hw2/ with the same answers are a numbered class.
        imported = _imported_modules(entries)
        people = [entry for entry in people if entry.stem not in imported]
        if not people:
            is_numbered = len({re.sub(r"\d", "", entry.name) for entry in entries}) == 1
            return not (is_numbered and share_an_answer(entries, self.answers_in))
        # 5. Files that were packed together, and answer different TODOs, are one student's.
        are_files = all(entry.suffix in CODE for entry in people)
        return is_packed and are_files and self._are_pieces(entries)

    def may_be_several_students(self, entries: list[Path]) -> list[Path]:
        """The entries with answers, if there are several and one may be named after a person."""
        if all(self.names_work(entry.stem) for entry in entries):
            return []
        holders = [entry for entry in entries if self.answers_in(entry)]
        is_personal = any(not self.names_work(entry.stem) for entry in holders)
        return holders if is_personal and len(holders) > 1 else []

    def several_hold_answers(self, entries: list[Path]) -> bool:
        holders = (entry for entry in entries if is_archive(entry) or self.answers_in(entry))
        return len(list(islice(holders, 2))) == 2

    def is_course_file(self, entry: Path) -> bool:
        """Whether it is named after a part or an assignment, as "Copy of part1 (2).py" is."""
        return entry.suffix in CODE and _is_named(entry.stem, self._course_names())

    def names_work(self, name: str) -> bool:
        """Whether a name, such as "hw1", says what something is rather than whose."""
        return _is_named(name, f"{_WORDS_FOR_WORK}|{self._course_names()}")

    def names_nobody(self, name: str) -> bool:
        return _is_named(name, _WORDS_FOR_CLASS) or self.names_work(name)

    def _are_pieces(self, entries: list[Path]) -> bool:
        """Whether they hold different answers each, as the pieces of one student's work do."""
        if any(map(is_archive, entries)) or share_an_answer(entries, self.answers_in):
            return False
        return self.several_hold_answers(entries)

    def _course_names(self) -> str:
        whole = self.course.whole
        return "|".join(map(re.escape, [*whole.parts, *whole.assignments]))


def _is_named(stem: str, choices: str) -> bool:
    return bool(re.fullmatch(rf"(copy of )*({choices})({_VERSION_MARKS})*", stem, re.IGNORECASE))


def _is_handout(folder: Path) -> bool:
    return (folder / "course.toml").is_file() or (folder / "Makefile").is_file()


def _imported_modules(entries: list[Path]) -> set[str]:
    modules = set()
    for entry in entries:
        if entry.suffix in CODE and entry.is_file():
            with entry.open("rb") as stream:
                lines = [
                    line for line in stream.readlines(_MAX_BYTES_SEARCHED) if b"import" in line
                ]
            text = decode(b"".join(lines)) or ""
            modules |= {package or module for package, module in _IMPORT.findall(text)}
    return modules
