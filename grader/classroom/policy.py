"""The instructor's policy file: the due date, the late penalty, extensions and overrides."""

import math
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, StringConstraints, ValidationError, model_validator

from grader.classroom.roster import pair
from grader.course.config import Course, Settings
from grader.errors import BadInput
from grader.files import read_toml
from grader.results import Override, Scores, Submission


def _moment(value: Any) -> datetime:
    """A date alone means the end of that day."""
    try:
        if isinstance(value, str):
            value = (date if len(value) <= 10 else datetime).fromisoformat(value)
        if not 1970 < value.year < 3000:
            raise ValueError(value)  # would overflow in another zone
        return value if isinstance(value, datetime) else datetime.combine(value, time(23, 59, 59))
    except (AttributeError, ValueError):
        raise ValueError("write a date and time like 2026-10-03 23:59:00") from None


Moment = Annotated[datetime, BeforeValidator(_moment)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]
Percent = Annotated[Amount, Field(le=100)]
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), Field(coerce_numbers_to_str=True)
]


class Late(Settings):
    percent_per_day: Percent = 0
    max_percent: Percent = 100
    grace_minutes: Annotated[Amount, Field(le=7 * 24 * 60)] = 0


class ManualScore(Settings):
    student: Text
    todo: str | None = None
    score: Amount
    reason: Text


class Policy(Settings):
    assignment: str | None = None
    time_zone: ZoneInfo | None = None
    due: Moment | None = None
    late: Late = Late()
    extensions: dict[str, Moment] = {}
    submitted: dict[str, Moment] = {}
    overrides: tuple[ManualScore, ...] = Field(alias="override", default=())

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        times = [self.due, *self.extensions.values(), *self.submitted.values()]
        if not self.time_zone and any(each and not each.tzinfo for each in times):
            raise ValueError('its times need a zone; add a line like time_zone = "Europe/Oslo"')
        if not self.due and (self.late.percent_per_day or self.extensions):
            raise ValueError("a late penalty or an extension needs a `due` date")
        for student, until in self.extensions.items():
            if self.due and self._zoned(until) < self._zoned(self.due):
                raise ValueError(f"the extension of {student} ends before the due date")
        targets = [(each.student, each.todo or "the final score") for each in self.overrides]
        if twice := next((each for each in targets if targets.count(each) > 1), None):
            raise ValueError(f"{twice[0]} has two overrides of {twice[1]}")
        return self

    def check_fits(self, course: Course) -> None:
        if self.assignment != course.assignment:
            raise BadInput(
                f"the policy is for {self.assignment or 'the whole course'}, but this run grades "
                f"{course.assignment or 'the whole course'}; make its `assignment` line and "
                "--assignment agree"
            )
        for each in self.overrides:
            most = course.todo(each.todo).points if each.todo else course.points
            if each.score > most:
                raise BadInput(
                    f"the policy gives {each.student} {each.score:g} points, out of {most:g}"
                )

    def apply(self, scores: Scores) -> None:
        """Work out lateness, penalty and final score. Raw scores and items stay as they are."""
        named = {*self.extensions, *self.submitted, *(each.student for each in self.overrides)}
        owner = pair(named, (each.student for each in scores.submissions))
        scores.flags += [
            f"The policy names {unknown}, who is in neither the download nor the roster."
            for unknown in sorted(named - set(owner))
        ]
        extensions = {owner.get(key): value for key, value in self.extensions.items()}
        times = {owner.get(key): value for key, value in self.submitted.items()}
        for each in scores.submissions:
            each.submitted_at = times.get(each.student, each.submitted_at)
        self._flag_doubtful_times(scores)
        for each in scores.submissions:
            each.overrides = [
                Override(todo=manual.todo, score=manual.score, reason=manual.reason)
                for manual in self.overrides
                if owner.get(manual.student) == each.student
            ]
            self._judge_lateness(each, extensions.get(each.student))
            self._settle_score(each)

    def _flag_doubtful_times(self, scores: Scores) -> None:
        times = [each.submitted_at for each in scores.submissions if each.status == "graded"]
        # Canvas marks late work itself, so there the lack of a time leaves no doubt.
        if self.due and None in times and scores.layout != "canvas":
            scores.flags.append(
                f"{times.count(None)} of {len(times)} submissions carry no time, so the due date "
                "was not applied to them. Give Moodle's worksheet with --gradebook, or the times "
                "under [submitted] in the policy."
            )
        if self.due and scores.layout == "moodle" and any(t and not t.tzinfo for t in times):
            zone = self.time_zone or self.due.tzinfo
            scores.flags.append(f"Moodle's times name no zone, and were read as {zone}.")

    def _zoned(self, moment: datetime) -> datetime:
        zone = self.time_zone or (self.due.tzinfo if self.due else None)
        if zone is None:
            return moment
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)

    def _judge_lateness(self, each: Submission, extension: datetime | None) -> None:
        marked_late = each.late
        each.submitted_at = each.submitted_at and self._zoned(each.submitted_at)
        if self.due is None:
            return
        each.due = self._zoned(extension or self.due)
        if each.submitted_at:
            # In UTC, so that a day is 24 hours also when the clocks change.
            delay = each.submitted_at.astimezone(UTC) - each.due.astimezone(UTC)
            delay -= timedelta(minutes=self.late.grace_minutes)
            each.late_days = max(0, math.ceil(delay / timedelta(days=1)))
            each.late = each.late_days > 0
            if marked_late and not extension and each.submitted_at < each.due:
                each.flags.append("The download says late, but by the policy's due date it is not.")
        elif marked_late:
            each.late_days = 0 if extension else 1
            each.late = not extension
            counted = "within the extension" if extension else "one day late"
            if self.late.percent_per_day:
                each.flags.append(
                    f"Marked late, with no time given; counted as {counted}. "
                    "To settle it, give the time under [submitted] in the policy."
                )

    def _settle_score(self, each: Submission) -> None:
        if each.raw_score is not None:
            earned = each.raw_score + sum(each.points(item) - item.score for item in each.items)
            percent = min(each.late_days * self.late.percent_per_day, self.late.max_percent)
            each.penalty = round(min(earned, each.max_score * percent / 100), 2)
            each.score = round(earned - each.penalty, 2) + 0.0  # never -0.0
        elif any(override.todo for override in each.overrides):
            each.flags.append("An override of one TODO needs graded work; set the final score.")
            each.overrides = [override for override in each.overrides if not override.todo]
        each.score = next((final.score for final in each.overrides if not final.todo), each.score)


def read_policy(path: Path) -> Policy:
    try:
        return Policy.model_validate(read_toml(path))
    except ValidationError as error:
        raise BadInput.from_validation(path, error) from None
    except OSError:  # zoneinfo took half a name, such as "Europe", for a file
        raise BadInput(f'{path}: time_zone: give a whole name, like "Europe/Oslo"') from None
