"""The judge: from a worker that holds a submission to a scored item for each TODO."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import torch

from grader.course.config import Course, Todo
from grader.course.lessons import stub_forms_by_name
from grader.errors import BadInput
from grader.protocol.program import AnswerKey
from grader.results import CheckResult, Item, Submission
from grader.running.caller import ABSENT, Caller
from grader.running.diagnosis import Diagnoser
from grader.running.faults import Faulted
from grader.running.presence import Presence, presence
from grader.running.suite import Outcome, Suite, with_suite
from grader.running.workers import Worker
from grader.scoring import score

T = TypeVar("T")


def with_judge(course: Course, work: Callable[["Judge"], T]) -> T:
    """Call `work` with a judge. It lives inside a pytest session, which cannot be handed out."""
    return with_suite(course, lambda suite: work(Judge(course, suite)))


class Judge:
    def __init__(self, course: Course, suite: Suite) -> None:
        self.course, self.suite = course, suite
        self.stub_forms = stub_forms_by_name(course)
        self.diagnoser = Diagnoser(course, suite)

    def grade(
        self, student: str, worker: Worker, *, hidden: bool, todos: Sequence[Todo] = ()
    ) -> Submission:
        """Run the public checks of `todos` (by default, all), and the hidden ones if asked to."""
        todos = todos or self.course.todos
        caller = Caller(self.course, worker)
        by_file: dict[str | None, list[Todo]] = {}
        for todo in todos:
            last = self.course.todo(todo.needs[-1]) if todo.needs else todo
            key = AnswerKey(last.part, last.names[-1]).top_level
            by_file.setdefault(worker.program.file_of_answer.get(key), []).append(todo)
        found: dict[str, Item] = {}
        for group in by_file.values():  # a fresh worker for each of the student's files
            try:
                found |= self._grade_together(caller, group, hidden)
            finally:
                worker.reset()
        items = [found[todo.id] for todo in todos]
        max_score = round(sum(todo.points for todo in todos), 2)
        result = Submission(
            student=student,
            status="graded",
            max_score=max_score,
            items=items,
            warnings=worker.warnings,
        )
        if broken := next((item for item in items if item.status == "grader_error"), None):
            result.status, result.reason = "grader_error", f"a check of {broken.id} is broken"
        else:
            result.score = result.raw_score = round(sum(item.score for item in items), 2)
        return result

    def warm_up(self, todos: Sequence[Todo]) -> None:
        """Do now whatever would slow down the first verdicts."""
        torch.autograd.gradcheck(torch.sin, torch.ones(1, dtype=torch.float64, requires_grad=True))
        for todo in todos:
            for signature in self.diagnoser.signatures[todo.id]:
                signature.first  # noqa: B018  (a cached property)

    def _grade_together(self, caller: Caller, todos: list[Todo], hidden: bool) -> dict[str, Item]:
        present = {todo.id: presence(caller, todo, self.stub_forms) for todo in todos}
        started = [todo.id for todo in todos if present[todo.id].status is None]
        outcomes: dict[str, list[Outcome]] = {todo.id: [] for todo in todos}
        # Public checks come first: what students read must come from a worker with no secrets.
        for phase in [False, True] if hidden else [False]:
            checks = [check for todo in started for check in self.suite.checks(todo, phase)]
            for outcome in self.suite.run(caller, checks):
                outcomes[outcome.check.todo].append(outcome)
        return {
            todo.id: self._item(todo, present[todo.id], outcomes[todo.id], caller.fault(todo))
            for todo in todos
        }

    def _item(
        self, todo: Todo, present: Presence, outcomes: list[Outcome], fault: Faulted | None
    ) -> Item:
        if not (present.status or outcomes):
            raise BadInput(f"TODO {todo.id} has no check; `grader verify` says how to add one")
        failed = [outcome for outcome in outcomes if not outcome.passed]
        item = Item(
            id=todo.id,
            title=todo.title,
            status=present.status or ("failed" if failed else "passed"),
            score=score([_result(outcome) for outcome in outcomes], todo.points),
            max_score=todo.points,
            message=present.message,
            place=present.place,
            tests=[_result(outcome) for outcome in outcomes],
        )
        if not failed:
            return item
        if any(outcome.is_our_fault for outcome in failed):
            item.status, item.message = "grader_error", "A check is broken. Tell your instructor."
        elif fault:
            item.status, item.fault = fault.status, fault.kind
            item.message = f"Your code {fault.wording(self.course.limits)}"
            item.place = fault.place or item.place
        else:
            self._explain(item, [each for each in outcomes if each.clue != ABSENT])
        return item

    def _explain(self, item: Item, outcomes: list[Outcome]) -> None:
        """Say what is wrong with the functions that are there, if anything is."""
        first = next((outcome for outcome in outcomes if not outcome.passed), None)
        if first is None:
            item.message += " What you have written so far passes."
        elif first.check.hidden:
            item.message = item.message or "The public checks pass, but a hidden one fails."
        else:
            item.message, item.place = first.message, first.place or item.place
            item.mistake, item.advice = self.diagnoser.diagnose(item.id, outcomes)


def _result(outcome: Outcome) -> CheckResult:
    check = outcome.check
    if outcome.mistake == "changed-argument":  # whatever else this check was about
        check = replace(check, title="It leaves its arguments unchanged.", advice="")
    return CheckResult(
        name=check.name,
        title=check.title,
        hidden=check.hidden,
        basic=check.basic,
        weight=check.weight,
        status="passed" if outcome.passed else "failed" if outcome.ran else "not_run",
        advice="" if outcome.passed else check.advice,
        message=outcome.message,
        place=outcome.place,
        printed=outcome.printed,
    )
