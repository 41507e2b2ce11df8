"""Name the mistake in a failing answer, by how it behaves in the public checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import TypeAdapter

from grader.checks.mismatch import Clue
from grader.course.bank import GENERAL_MISTAKES, KnownAnswer, load_bank
from grader.course.config import HANDOUT_DATA, Course
from grader.running.proxy import Caller
from grader.running.suite import Outcome, Suite
from grader.running.workers import LocalWorker
from grader.worker.loader import Loader

SIGNATURES_FILE = f"{HANDOUT_DATA}/mistakes.json"

Clues = dict[str, Clue]  # by the name of each check that failed


@dataclass(frozen=True)
class Signature:
    """All that a student receives of a named mistake: how it fails, and not its code."""

    mistake: str
    advice: str
    clues: Clues


class Diagnoser:
    def __init__(self, course: Course, suite: Suite) -> None:
        self.course, self.suite = course, suite
        self.known: dict[str, list[Signature]] = {}
        if course.is_handout:
            self.known = _json().validate_json((course.root / SIGNATURES_FILE).read_bytes())

    def diagnose(self, todo: str, outcomes: Sequence[Outcome]) -> tuple[str | None, str]:
        """The mistake and its advice. Wrong advice is worse than none, so a tie names nothing."""
        failed = [each for each in outcomes if each.clue and not each.check.hidden]
        if not failed:
            return None, ""
        seen = _clues(failed)
        basics = {check.name for check in self.suite.checks(todo, hidden=False) if check.basic}
        for matching in (
            [each for each in self.signatures(todo) if _fails_alike(each.clues, seen)],
            [each for each in self.signatures(todo) if _has_its_values(each.clues, seen, basics)],
        ):
            if len({each.mistake for each in matching}) == 1:
                return matching[0].mistake, matching[0].advice
        first_to_mend = [each for each in failed if each.check.basic] or failed
        general = next((each.mistake for each in first_to_mend if each.mistake), None)
        return general, GENERAL_MISTAKES.get(general or "", "")

    def signatures(self, todo: str) -> list[Signature]:
        """Worked out on first need, from the bank as it is now, so they are never out of date."""
        if todo not in self.known and not self.course.is_handout:
            named = [
                answer
                for answer in self._bank
                if answer.todo == todo
                and not answer.is_right
                and answer.name not in GENERAL_MISTAKES
            ]
            self.known[todo] = [self._signature(answer) for answer in named]
        return self.known.get(todo, [])

    def export(self) -> bytes:
        """The contents of a handout's SIGNATURES_FILE."""
        return _json().dump_json({todo.id: self.signatures(todo.id) for todo in self.course.todos})

    @cached_property
    def _bank(self) -> list[KnownAnswer]:
        return load_bank(self.course)

    def _signature(self, answer: KnownAnswer) -> Signature:
        loader = Loader(answer.program(self.course), tell=lambda news: None)
        caller = Caller(self.course, LocalWorker(loader.lookup, self.course.limits))
        outcomes = self.suite.run(caller, self.suite.checks(answer.todo, hidden=False))
        return Signature(answer.name, answer.advice, _clues(outcomes))


def _json() -> TypeAdapter[dict[str, list[Signature]]]:
    return TypeAdapter(dict[str, list[Signature]])


def _clues(outcomes: Sequence[Outcome]) -> Clues:
    return {outcome.check.name: outcome.clue for outcome in outcomes if outcome.clue}


def _fails_alike(known: Clues, seen: Clues) -> bool:
    """The same checks fail, each in the same way."""
    if known.keys() != seen.keys():
        return False
    # Where wrong values already identify the mistake, an error may be worded in any way.
    has_values = any(clue.numbers for clue in known.values())
    return all(
        clue.matches(seen[name]) or (has_values and _raised(clue) and _raised(seen[name]))
        for name, clue in known.items()
    )


def _has_its_values(known: Clues, seen: Clues, basics: set[str]) -> bool:
    """The answer has this mistake's wrong values on ordinary input, whatever else is wrong."""
    ordinary = {name: clue for name, clue in known.items() if name in basics}
    return any(clue.numbers for clue in ordinary.values()) and all(
        name in seen and clue.matches(seen[name]) for name, clue in ordinary.items()
    )


def _raised(clue: Clue) -> bool:
    return clue.kind.startswith("raised ")
