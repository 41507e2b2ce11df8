"""Name the mistake in a failing answer, from how the bank's mistakes fail the same public checks."""

from collections.abc import Callable, Sequence

from grader.course.bank import GENERAL_MISTAKES, KnownAnswer, load_bank
from grader.course.config import Course, Todo
from grader.diagnosis import signatures as stored
from grader.diagnosis.rules import Diagnosis, Evidence, diagnose
from grader.diagnosis.signatures import Clues, Signature
from grader.running.fingerprint import part_fingerprint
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
            elif (found := stored.read_cached(self.course, todo.id, self._key(todo))) is not None:
                self.known[todo.id] = found
            else:
                self.remember(todo, self._run_mistakes(todo, worker))
        return self.known[todo.id]

    def remember(self, todo: Todo, runs: Sequence[tuple[KnownAnswer, TodoRun]]) -> None:
        """`runs` must hold every mistake of the TODO that has advice of its own."""
        self.known[todo.id] = [
            Signature(answer.name, answer.advice, _public_clues(run))
            for answer, run in runs
            if _has_own_advice(answer)
        ]
        stored.write_cached(self.course, todo.id, self._key(todo), self.known[todo.id])

    def _key(self, todo: Todo) -> str:
        if todo.part not in self.fingerprints:
            self.fingerprints[todo.part] = part_fingerprint(
                self.course, todo.part, public_only=True
            )
        return self.fingerprints[todo.part]

    def _run_mistakes(self, todo: Todo, worker: Worker) -> list[tuple[KnownAnswer, TodoRun]]:
        runs = []
        for answer in load_bank(self.course, [todo.part]):
            if answer.todo == todo.id and _has_own_advice(answer):
                with worker.for_program(answer.program(self.course)) as banks_worker:
                    runs.append((answer, self.run_checks(banks_worker, [todo], False)[todo.id]))
        return runs


def evidence_of(run: TodoRun) -> Evidence:
    public = [outcome for outcome in run.outcomes if not outcome.check.hidden]
    failed = [outcome for outcome in public if outcome.clue]
    first_to_mend = [outcome for outcome in failed if outcome.check.basic] or failed
    return Evidence(
        clues=_public_clues(run),
        checks_run={outcome.check.name for outcome in public},
        basic_checks={outcome.check.name for outcome in public if outcome.check.basic},
        general_mistake=next((o.mistake for o in first_to_mend if o.mistake), None),
        raised=failed[0].raised if failed else None,
        code=run.code,
    )


def _public_clues(run: TodoRun) -> Clues:
    return {o.check.name: o.clue for o in run.outcomes if o.clue and not o.check.hidden}


def _has_own_advice(answer: KnownAnswer) -> bool:
    return not answer.is_right and answer.name not in GENERAL_MISTAKES
