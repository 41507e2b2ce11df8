"""Name the mistake in a failing answer, by how it behaves in the public checks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

from pydantic import TypeAdapter

from grader.checks.mismatch import Clue
from grader.course.bank import GENERAL_MISTAKES, KnownAnswer, load_bank
from grader.course.config import Course
from grader.course.part import HANDOUT_DATA
from grader.running.caller import Caller
from grader.running.suite import Outcome, Suite
from grader.running.workers import LocalWorker
from grader.worker.loader import Loader

SIGNATURES_FILE = f"{HANDOUT_DATA}/mistakes.json"

Clues = dict[str, Clue]  # by the name of each check that failed, in the order that they ran
_Stored = dict[str, list[tuple[str, str, Clues]]]


@dataclass
class Signature:
    """How a named mistake fails. Its checks are run only as far as a diagnosis needs them."""

    mistake: str
    advice: str
    failures: Iterator[tuple[str, Clue]]

    @cached_property
    def first(self) -> Clues:
        failure = next(self.failures, None)
        return dict([failure] if failure else [])

    @cached_property
    def clues(self) -> Clues:
        return self.first | dict(self.failures)


class Diagnoser:
    def __init__(self, course: Course, suite: Suite) -> None:
        self.course, self.suite = course, suite

    def diagnose(self, todo: str, outcomes: Sequence[Outcome]) -> tuple[str | None, str]:
        """The mistake and its advice. Wrong advice is worse than none, so a tie names nothing."""
        failed = [each for each in outcomes if each.clue and not each.check.hidden]
        seen = {each.check.name: each.clue for each in failed if each.clue}
        first = dict(list(seen.items())[:1])
        basics = {check.name for check in self.suite.checks(todo, hidden=False) if check.basic}
        known = self.signatures.get(todo, []) if seen else []
        candidates = [each for each in known if _fails_alike(each.first, first, any_error=True)]
        tried = {each.check.name for each in outcomes}  # less than all, if a function is absent
        theirs = [
            {name: c for name, c in each.clues.items() if name in tried} for each in candidates
        ]
        for fits in (
            [_fails_alike(clues, seen, any_error=_has_values(clues)) for clues in theirs],
            [_has_its_values(clues, seen, basics) or _is_among(clues, seen) for clues in theirs],
        ):
            matching = list(compress(candidates, fits))
            if len({each.mistake for each in matching}) == 1:
                return matching[0].mistake, matching[0].advice
        first_to_mend = [each for each in failed if each.check.basic] or failed
        general = next((each.mistake for each in first_to_mend if each.mistake), None)
        return general, GENERAL_MISTAKES.get(general or "", "")

    @cached_property
    def signatures(self) -> dict[str, list[Signature]]:
        """By TODO. They come from the bank as it is now, so they are never out of date."""
        if self.course.is_handout:
            stored = (self.course.root / SIGNATURES_FILE).read_bytes()
            return {
                todo: [Signature(name, advice, iter(clues.items())) for name, advice, clues in rows]
                for todo, rows in TypeAdapter(_Stored).validate_json(stored).items()
            }
        found: dict[str, list[Signature]] = {todo.id: [] for todo in self.course.todos}
        for answer in load_bank(self.course):
            if answer.todo in found and not answer.is_right and answer.name not in GENERAL_MISTAKES:
                found[answer.todo].append(Signature(answer.name, answer.advice, self._run(answer)))
        return found

    def export(self) -> bytes:
        """A handout's SIGNATURES_FILE: how each mistake fails, and none of its code."""
        rows = {
            todo: [(each.mistake, each.advice, each.clues) for each in signatures]
            for todo, signatures in self.signatures.items()
        }
        return TypeAdapter(_Stored).dump_json(rows)

    def _run(self, answer: KnownAnswer) -> Iterator[tuple[str, Clue]]:
        loader = Loader(answer.program(self.course), tell=lambda news: None)
        caller = Caller(self.course, LocalWorker(loader.lookup, self.course.limits))
        for check in self.suite.checks(answer.todo, hidden=False):
            [outcome] = self.suite.run(caller, [check])
            if outcome.clue:
                yield check.name, outcome.clue


def _fails_alike(known: Clues, seen: Clues, any_error: bool) -> bool:
    """The same checks fail, each in the same way.

    Where wrong values identify a mistake, the errors that it also raises may be worded in any way.
    """
    return known.keys() == seen.keys() and all(
        clue.matches(seen[name]) or (any_error and _raised(clue) and _raised(seen[name]))
        for name, clue in known.items()
    )


def _has_its_values(known: Clues, seen: Clues, basics: set[str]) -> bool:
    """The answer has this mistake's wrong values on ordinary input, whatever else is wrong."""
    ordinary = {name: clue for name, clue in known.items() if name in basics}
    return _has_values(ordinary) and _is_among(ordinary, seen)


def _is_among(known: Clues, seen: Clues) -> bool:
    return all(name in seen and clue.matches(seen[name]) for name, clue in known.items())


def _has_values(clues: Clues) -> bool:
    return any(clue.numbers for clue in clues.values())


def _raised(clue: Clue) -> bool:
    return clue.kind.startswith("raised ")
