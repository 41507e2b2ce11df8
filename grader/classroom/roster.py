"""Joining the rows of a roster or gradebook to the students of a download."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from grader.classroom.tables import Table, read_table, simplified
from grader.errors import BadInput

ID_TITLES = (
    "Identifier", "ID", "Student ID", "User ID", "Canvas ID", "SIS User ID", "SIS Login ID",
    "ID number", "Student number", "SID", "Username", "Login", "Login ID", "NetID", "Student",
    "Email", "Email address",
)  # fmt: skip
NAME_TITLES = ("Name", "Full name", "Student name", "Student")
FIRST_NAME, LAST_NAME = ("First name", "Given name"), ("Last name", "Surname", "Family name")


@dataclass
class Member:
    """One row that stands for a person."""

    id: str
    name: str
    row: list[str]
    student: str | None
    """The submission that is theirs."""


@dataclass
class Roster:
    table: Table
    id_columns: list[int]
    participants: int | None = None
    """The column in which Moodle writes "Participant 7301", in the instructor's language."""

    @classmethod
    def of(cls, table: Table) -> "Roster":
        columns = (table.column(title) for title in (*ID_TITLES, *NAME_TITLES))
        present = dict.fromkeys(each for each in columns if each is not None)
        return cls(table, list(present), table.column("Identifier"))

    @property
    def ids(self) -> set[str]:
        return {self.id(row, column) for row in self.table.rows for column in self.id_columns} - {
            ""
        }

    def join(self, students: dict[str, str]) -> list[Member]:
        """Match the rows to `students` (id -> name), by whichever column matches the most."""
        # Canvas's "Points Possible" row is told by its empty ID, not by its translated label.
        first = self.id_columns[0]
        is_canvas = self.table.column("Section") is not None and self.table.column("ID") == first
        rows = [row for row in self.table.rows if row[first].strip() or not is_canvas]
        names = [self._name(row) for row in rows]
        options = []
        for column in self.id_columns:
            ids = [self.id(row, column) for row in rows]
            paired = pair(ids, students)
            options.append((ids, [paired.get(each) for each in ids]))
        # Moodle's ids differ for each assignment, so a registrar's list can only join by name.
        options.append((options[0][0], _by_name(names, students)))
        ids, owners = max(options, key=lambda option: len(set(option[1]) - {None}))
        # A Moodle group's number is no participant's, and may equal one.
        groups = [self.table.cell(row, "Group") for row in rows]
        if by_group := {name: student for student, name in students.items() if name in groups}:
            by_group.pop("", None)
            owners = [
                by_group.get(group, None if owner in by_group.values() else owner)
                for group, owner in zip(groups, owners, strict=True)
            ]
        return [
            Member(id or name, name, row, owner)
            for id, name, row, owner in zip(ids, names, rows, owners, strict=True)
            if (id or name) and (owner or name != "Student, Test")
        ]

    def id(self, row: list[str], column: int) -> str:
        """Undoes a spreadsheet's ="00417", '00417 and 417.0."""
        text = row[column].strip()
        before = r"\D*" if column == self.participants else "'|=\"|"
        number = re.fullmatch(rf'(?:{before})(\d+)(?:"|\.0)?', text)
        return number[1] if number else text

    def _name(self, row: list[str]) -> str:
        parts = self.table.cell(row, *FIRST_NAME), self.table.cell(row, *LAST_NAME)
        return " ".join(parts).strip() or self.table.cell(row, *NAME_TITLES)


def read_roster(path: Path) -> Roster:
    titles = set(map(simplified, (*ID_TITLES, *NAME_TITLES)))
    needs = "a column called id, username, email or name"
    roster = Roster.of(read_table(path, lambda cells: bool(cells & titles), needs))
    if not roster.ids:
        raise BadInput(f"{path} lists no student")
    return roster


def pair(ids: Iterable[str], students: Iterable[str]) -> dict[str, str]:
    """Match ids to students: exactly, or else, if that leaves no doubt, as a spreadsheet or a
    typist may have changed them, in case or in leading zeros."""
    wanted, present = set(ids) - {""}, set(students)
    paired = {each: each for each in wanted & present}
    alike: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, texts in enumerate((wanted - present, present - wanted)):
        for text in texts:
            key = unicodedata.normalize("NFKC", text).casefold().strip()
            alike[key.lstrip("0") if key.isdigit() else key][side].append(text)
    return paired | {a[0]: b[0] for a, b in alike.values() if len(a) == len(b) == 1}


def _by_name(names: list[str], students: dict[str, str]) -> list[str | None]:
    """Match by name, except where two people share one."""
    named = defaultdict(list)
    for student, name in students.items():
        named[simplified(name or student)].append(student)
    keys = [simplified(name) for name in names]
    return [
        named[key][0] if key and len(named[key]) == keys.count(key) == 1 else None for key in keys
    ]
