"""The judge: from a worker that holds a submission to a scored item for each TODO."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

from grader.course.config import Course, Todo
from grader.course.lessons import stub_forms
from grader.errors import BadInput
from grader.results import CheckResult, Item, ItemStatus, Submission
from grader.running.diagnosis import Diagnoser
from grader.running.faults import Faulted
from grader.running.proxy import Caller
from grader.running.scoring import score
from grader.running.suite import Outcome, Suite, with_suite
from grader.running.workers import Worker
from grader.worker.wire import Reference

T = TypeVar("T")


def with_judge(course: Course, work: Callable[["Judge"], T]) -> T:
    """Call `work` with a judge. It lives inside a pytest session, which cannot be handed out."""
    return with_suite(course, lambda suite: work(Judge(course, suite)))


class Judge:
    def __init__(self, course: Course, suite: Suite) -> None:
        self.course, self.suite = course, suite
        self.stub_forms = stub_forms(course)
        self.diagnoser = Diagnoser(course, suite)

    def grade(
        self, student: str, worker: Worker, *, hidden: bool, todos: Sequence[Todo] = ()
    ) -> Submission:
        """Run the public checks of `todos` (by default, all), and the hidden ones if asked to."""
        todos = todos or self.course.todos
        caller = Caller(self.course, worker)
        by_file: dict[str | None, list[Todo]] = {}
        for todo in todos:
            last_name = self.course.names_behind(todo)[-1].partition(".")[0]
            by_file.setdefault(worker.program.homes.get(last_name), []).append(todo)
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
        items = {todo.id: self._locate(caller, todo) for todo in todos}
        started = [todo for todo in todos if items[todo.id].status == "passed"]
        outcomes: dict[str, list[Outcome]] = {todo.id: [] for todo in started}
        # Public checks come first: what students read must come from a worker with no secrets.
        for phase in [False, True] if hidden else [False]:
            checks = [check for todo in started for check in self.suite.checks(todo.id, phase)]
            for outcome in self.suite.run(caller, checks):
                outcomes[outcome.check.todo].append(outcome)
        for todo in started:
            self._settle(items[todo.id], outcomes[todo.id], caller.fault(todo))
        return items

    def _locate(self, caller: Caller, todo: Todo) -> Item:
        """An item that knows where its answer is. Only a "passed" one has anything to run."""
        found = [self._find(caller, todo, name) for name in self.course.names_behind(todo)]
        absent = [each for each in found if each[0] != "passed"]
        status, message, place = (absent or found[-1 if todo.needs else 0 :])[0]
        if todo.names and len(absent) < len(found):
            status = "passed"  # its other function is still checked, and the message stands
        elif todo.names and status == "not_started":
            message = ""
        return Item(
            id=todo.id,
            title=todo.title,
            status=status,
            score=0,
            max_score=todo.points,
            message=message,
            place=place,
        )

    def _find(self, caller: Caller, todo: Todo, name: str) -> tuple[ItemStatus, str, str]:
        """The state of one function, what to say of it, and its place."""
        if problem := caller.worker.program.broken.get(name):
            return "failed", f"{name} has a syntax error: {problem.message}", problem.place
        if caller.fault(todo):
            return "passed", "", ""
        request = {"function": Reference(name), "stub_form": self.stub_forms[name]}
        try:
            reply = caller.worker.ask(request, todo.id, hidden=False)
        except Faulted as fault:
            caller.faults[todo.id] = fault
            return "passed", "", ""
        if reply.get("missing") is True:
            return "missing", f"{name} is not defined. Was it renamed or deleted?", ""
        if reply.get("blank") is True:
            caller.blank.add(name)
            return "not_started", f"{name} is not started.", reply.get("place", "")
        return "passed", "", reply.get("place", "")

    def _settle(self, item: Item, outcomes: list[Outcome], fault: Faulted | None) -> None:
        if not outcomes:
            raise BadInput(f"TODO {item.id} has no check; `grader verify` says how to add one")
        item.tests = [_result(outcome) for outcome in outcomes]
        item.score = score(outcomes, item.max_score)
        failed = [outcome for outcome in outcomes if not outcome.passed]
        if not failed:
            return
        if any(outcome.is_our_fault for outcome in failed):
            item.status, item.message = "grader_error", "A check is broken. Tell your instructor."
        elif fault:
            item.status, item.fault, item.place = (
                fault.status,
                fault.kind,
                fault.place or item.place,
            )
            item.message = f"Your code {fault.wording(self.course.limits)}"
        elif failed[0].check.hidden:
            item.status, item.message = "failed", "The public checks pass, but a hidden one fails."
        else:
            item.status = "failed"
            if not item.message:
                item.message, item.place = failed[0].message, failed[0].place or item.place
                item.mistake, item.advice = self.diagnoser.diagnose(item.id, outcomes)


def _result(outcome: Outcome) -> CheckResult:
    check = outcome.check
    return CheckResult(
        name=check.name,
        title=check.title,
        hidden=check.hidden,
        status="passed" if outcome.passed else "failed" if outcome.ran else "not_run",
        advice="" if outcome.passed else check.advice,
        message=outcome.message,
        place=outcome.place,
        printed=outcome.printed,
    )
