"""The one result record. Every output is drawn from it, and scores.json is it, written down."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Isolation = Literal["sandbox", "user", "process"]
ItemStatus = Literal[
    "passed", "failed", "not_started", "missing", "timeout", "crashed", "grader_error",
    "written",  # a written answer is there, and its points come from staff
]  # fmt: skip
Layout = Literal["single", "class", "canvas", "moodle", "nbgrader"]
Fault = Literal[
    "cpu_time", "waiting", "budget", "exit", "signal", "memory", "output", "disk", "result_size",
    "protocol",
]  # fmt: skip


class Record(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True)


class CheckResult(Record):
    """One pytest test."""

    name: str
    title: str
    hidden: bool
    basic: bool = False
    """A check of shapes or ordinary values. The others count only once all of these pass."""
    weight: float = 1
    """Its share of the points, against the TODO's other checks of the same kind."""
    status: Literal["passed", "failed", "not_run"]
    advice: str = ""
    """The author's words on what to look at. Safe to show even when the check is hidden."""
    message: str = ""
    """What differed. If the check is hidden, this, `place` and `printed` are for staff only."""
    place: str = ""
    printed: str = ""


class Item(Record):
    """One TODO, or one check that joins several. Its own text never comes from a hidden check."""

    id: str
    title: str
    status: ItemStatus
    score: float
    max_score: float
    fault: Fault | None = None
    """Which limit or crash is behind the status `timeout` or `crashed`."""
    message: str = ""
    place: str = ""
    """The student's own file and line."""
    mistake: str | None = None
    """The named mistake that the answer behaves like."""
    advice: str = ""
    blocked_by: list[str] = []
    """The failing TODOs that this one builds on or joins. The student should mend those first."""
    assumed_right: list[str] = []
    """The failing TODOs that were replaced by the reference when this one was graded."""
    printed: str = ""
    """What the answer printed in its first public check, when that check passed."""
    code: str = ""
    """The student's code that was graded; for a written answer, its text."""
    tests: list[CheckResult] = []


class Override(Record):
    """A score that the instructor set by hand, in the policy file."""

    todo: str | None = None
    """Null when it sets the final score."""
    score: float
    reason: str


class Submission(Record):
    """One student's work."""

    student: str
    """The entry's name, Canvas's user id or Moodle's participant id."""
    name: str = ""
    status: Literal["graded", "unreadable", "not_submitted", "grader_error"]
    reason: str = ""
    """Why there is no score."""
    raw_score: float | None = None
    """The sum of the items, before any penalty or override."""
    penalty: float = 0
    """Points taken off for lateness."""
    overrides: list[Override] = []
    score: float | None = None
    """The final score. Null, never 0, when the work could not be graded and has no override."""
    max_score: float
    submitted_at: datetime | None = None
    """Has no zone only if it is from Moodle's worksheet and there is no policy to give one."""
    due: datetime | None = None
    """This student's deadline, with any extension."""
    late: bool = False
    """Known to be late, from the time of submission or from the download's own mark."""
    late_days: int = 0
    """Days of lateness counted. A day that has begun counts in full."""
    entries: list[str] = []
    """The entries of the download that make up the graded attempt."""
    digest: str = ""
    """A hash of the work, by which a regrade tells new work from new checks."""
    feedback: str = ""
    """The student's page, relative to scores.json."""
    warnings: list[str] = []
    """Choices made in reading the work. The student sees these."""
    flags: list[str] = []
    """Doubts for the instructor to settle. The student does not see these."""
    items: list[Item] = []

    def points(self, item: Item) -> float:
        """What an item counts for: its score, unless an override replaces that."""
        return next((each.score for each in self.overrides if each.todo == item.id), item.score)


class Skip(Record):
    """An entry of the download that is part of no result."""

    entry: str
    reason: str
    routine: bool = False
    """True if it needs no second look: system clutter, or another assignment's folder."""


class Scores(Record):
    """The contents of scores.json."""

    schema_version: Literal[1] = 1
    course: str = ""
    assignment: str | None = None
    """Null when the whole course was graded."""
    isolation: Isolation
    """The weakest confinement that any of these submissions ran under."""
    layout: Layout = "single"
    """What the source was recognised as."""
    flags: list[str] = []
    """Doubts for the instructor that concern no one submission."""
    skipped: list[Skip] = []
    submissions: list[Submission] = Field(default_factory=list)
