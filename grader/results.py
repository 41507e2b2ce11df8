"""The one result record. Every output is drawn from it, and scores.json is it, written down."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Isolation = Literal["sandbox", "user", "process"]
ItemStatus = Literal[
    "passed", "failed", "not_started", "missing", "timeout", "crashed", "grader_error"
]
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
    tests: list[CheckResult] = []


class Submission(Record):
    student: str
    status: Literal["graded", "unreadable", "not_submitted", "grader_error"]
    reason: str = ""
    """Why there is no score."""
    raw_score: float | None = None
    """The sum of the items, before any penalty or override."""
    penalty: float = 0
    score: float | None = None
    """The final score. Null, never 0, when the work could not be graded."""
    max_score: float
    submitted_at: datetime | None = None
    warnings: list[str] = []
    items: list[Item] = []


class Scores(Record):
    """The contents of scores.json."""

    schema_version: Literal[1] = 1
    course: str = ""
    assignment: str | None = None
    """Null when the whole course was graded."""
    isolation: Isolation
    """The weakest confinement that any of these submissions ran under."""
    submissions: list[Submission] = Field(default_factory=list)
