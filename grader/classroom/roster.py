"""Joining the rows of a roster or gradebook to the students of a download."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from grader.classroom.tables import Table, read_table, simplified
from grader.errors import BadInput
from grader.results import Scores, Submission

ID_TITLES = (
    "Identifier", "ID", "Student ID", "User ID", "Canvas ID", "SIS User ID", "SIS Login ID",
    "ID number", "Student number", "SID", "Username", "Login", "Login ID", "NetID", "Student",
    "Email", "Email address",
)  # fmt: skip
NAME_TITLES = ("Name", "Full name", "Student name", "Student")
FIRST_NAME, LAST_NAME = ("First name", "Given name"), ("Last name", "Surname", "Family name")
_CANVAS_TEST_STUDENT = "Student, Test"
_NAMESAKE = "There is work under this name, but nothing tells whether it is this student's."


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
        found = {self.id(row, column) for row in self.table.rows for column in self.id_columns}
        return found - {""}

    def join(self, students: dict[str, str]) -> list[Member]:
        """Every person in the table, each with whichever of `students` (id -> name) they are."""
        # Canvas's "Points Possible" row is told by its empty ID, not by its translated label.
        first = self.id_columns[0]
        is_canvas = self.table.column("Section") is not None and self.table.column("ID") == first
        rows = [row for row in self.table.rows if row[first].strip() or not is_canvas]
        members = max(
            self._ways_to_join(rows, students),
            key=lambda members: len({member.student for member in members} - {None}),
        )
        self._join_groups(members, students)
        return [m for m in members if m.id and (m.student or m.name != _CANVAS_TEST_STUDENT)]

    def _ways_to_join(
        self, rows: list[list[str]], students: dict[str, str]
    ) -> Iterator[list[Member]]:
        names = [self._name(row) for row in rows]

        def members(ids: list[str], owners: list[str | None]) -> list[Member]:
            each_row = zip(ids, names, rows, owners, strict=True)
            return [Member(id or name, name, row, owner) for id, name, row, owner in each_row]

        id_lists = [[self.id(row, column) for row in rows] for column in self.id_columns]
        for ids in id_lists:
            paired = pair(ids, students)
            yield members(ids, [paired.get(each) for each in ids])
        # Moodle's ids differ for each assignment, so a registrar's list can only join by name.
        for spelling in names, [_turned(name) for name in names]:
            yield members(id_lists[0], _by_name(spelling, students))

    def _join_groups(self, members: list[Member], students: dict[str, str]) -> None:
        """A Moodle group goes by its name: its number is no participant's, but may equal one."""
        groups = [self.table.cell(member.row, "Group") for member in members]
        listed = set(groups) - {""}
        by_group = {name: student for student, name in students.items() if name in listed}
        for member, group in zip(members, groups, strict=True):
            if group in by_group or member.student in by_group.values():
                member.student = by_group.get(group)

    def call_the_roll(self, scores: Scores, max_score: float) -> None:
        """Name the students, flag those who are not on the roster, and add those who are absent."""
        scores.flags += self.table.flags
        present = {each.student: each for each in scores.submissions}
        members = self.join({each.student: each.name for each in scores.submissions})
        strangers = [present[each] for each in present.keys() - {m.student for m in members}]
        for stranger in strangers:
            stranger.flags.append("Is not on the roster.")
        unclaimed = {simplified(each.name or each.student) for each in strangers}
        for member in members:
            if member.student:
                present[member.student].name = member.name or present[member.student].name
            elif member.id not in present:
                is_doubtful = unclaimed & {
                    simplified(member.name),
                    simplified(_turned(member.name)),
                }
                present[member.id] = Submission(
                    student=member.id,
                    name=member.name,
                    status="not_submitted",
                    reason="nothing was handed in",
                    max_score=max_score,
                    flags=[_NAMESAKE] if is_doubtful else [],
                )
        scores.submissions = [present[student] for student in sorted(present)]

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
    ours, theirs = _by_loose_form(wanted - present), _by_loose_form(present - wanted)
    return paired | {ours[form]: theirs[form] for form in ours.keys() & theirs.keys()}


def _by_loose_form(ids: set[str]) -> dict[str, str]:
    """Each id under its form without case or leading zeros, unless another has that form too."""
    alike = defaultdict(list)
    for each in ids:
        form = unicodedata.normalize("NFKC", each).casefold().strip()
        alike[form.lstrip("0") if form.isdigit() else form].append(each)
    return {form: group[0] for form, group in alike.items() if len(group) == 1}


def _turned(name: str) -> str:
    """The other order: "Ada Okafor" for "Okafor, Ada", and "Okafor Ada" for "Ada Okafor"."""
    first, _, second = name.rpartition("," if "," in name else " ")
    return f"{second} {first}"


def _by_name(names: list[str], students: dict[str, str]) -> list[str | None]:
    """Match by name, except where two people share one."""
    named = defaultdict(list)
    for student, name in students.items():
        named[simplified(name or student)].append(student)
    keys = [simplified(name) for name in names]
    uses = Counter(keys)
    return [named[key][0] if key and len(named[key]) == uses[key] == 1 else None for key in keys]
