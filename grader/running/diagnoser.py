"""Name the mistake in a failing answer, from how the bank's mistakes fail the same checks."""

from collections.abc import Callable, Sequence

from grader.course.bank import KnownAnswer, load_bank
from grader.course.config import Course, Todo
from grader.diagnosis import signatures as stored
from grader.diagnosis.general import GENERAL_MISTAKES
from grader.diagnosis.rules import Diagnosis, diagnose
from grader.diagnosis.signatures import Signature
from grader.running.evidence import evidence_of, public_clues
from grader.running.fingerprint import signature_fingerprint
from grader.running.items import TodoRun
from grader.running.workers import Worker

RunChecks = Callable[[Worker, Sequence[Todo], bool], dict[str, TodoRun]]


class Diagnoser:
    def __init__(self, course: Course, run_checks: RunChecks) -> None:
        self.course, self.run_checks = course, run_checks
        self.known: dict[str, list[Signature]] = {}  # by TODO
        self.fingerprints: dict[str, str] = {}  # by part

    def diagnose(self, run: TodoRun, worker: Worker) -> Diagnosis:
        return diagnose(evidence_of(run), self.signatures(run.todo, worker))

    def signatures(self, todo: Todo, worker: Worker) -> list[Signature]:
        """If they are not stored yet, the bank's mistakes are run in workers like `worker`."""
        if todo.id not in self.known:
            if self.course.is_handout:
                self.known[todo.id] = stored.read_released(self.course, todo.id)
            elif (found := stored.read_current(self.course, todo.id, self._key(todo))) is not None:
                self.known[todo.id] = found
            else:
                self.remember(todo, self._run_mistakes(todo, worker))
        return self.known[todo.id]

    def remember(self, todo: Todo, runs: Sequence[tuple[KnownAnswer, TodoRun]]) -> None:
        """`runs` must hold every mistake of the TODO that has advice of its own."""
        self.known[todo.id] = [
            Signature(answer.name, answer.advice, public_clues(run))
            for answer, run in runs
            if _has_own_advice(answer)
        ]
        if stored.read_current(self.course, todo.id, self._key(todo)) is None:
            stored.write(self.course, todo.id, self._key(todo), self.known[todo.id])

    def _key(self, todo: Todo) -> str:
        if todo.part not in self.fingerprints:
            self.fingerprints[todo.part] = signature_fingerprint(self.course, todo.part)
        return self.fingerprints[todo.part]

    def _run_mistakes(self, todo: Todo, worker: Worker) -> list[tuple[KnownAnswer, TodoRun]]:
        runs = []
        for answer in load_bank(self.course, [todo.part]):
            if answer.todo == todo.id and _has_own_advice(answer):
                with worker.for_program(answer.program(self.course)) as banks_worker:
                    runs.append((answer, self.run_checks(banks_worker, [todo], False)[todo.id]))
        return runs


def _has_own_advice(answer: KnownAnswer) -> bool:
    return not answer.is_right and answer.name not in GENERAL_MISTAKES
