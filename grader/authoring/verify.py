"""Prove a course sound, by running the checks on every answer whose verdict is known."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from grader.authoring.rules import Flaw, static_flaws
from grader.course.bank import KnownAnswer, course_program, load_bank
from grader.course.config import Course, Todo
from grader.course.lessons import solution_path, stub
from grader.files import read_text
from grader.results import Item
from grader.running.judge import Judge
from grader.running.launcher import Launcher, open_launcher
from grader.running.pool import Failure, run_tasks
from grader.running.proxy import Caller, Check
from grader.running.workers import RemoteWorker
from grader.worker.program import Program

# How many other seeds are tried: many for the few answers whose verdict rests on them most.
FEW_SEEDS, MANY_SEEDS = 2, 12


@dataclass(frozen=True)
class Trial:
    kind: Literal["reference", "stub", "known"]
    todo: Todo
    answer: KnownAnswer | None = None


def verify(course: Course, parts: list[str]) -> tuple[list[Flaw], list[KnownAnswer]]:
    """The flaws, and the known answers that were tried. A stage waits for the last to be clean."""
    bank = load_bank(course)
    for part in course.parts:
        stub(course, part)  # raises for a marker out of place
    todos = {todo.id: todo for todo in course.todos if todo.part in parts}
    tried = [answer for answer in bank if answer.todo in todos]
    own = [Trial(kind, todo) for todo in todos.values() for kind in ("reference", "stub")]
    known = [Trial("known", todos[answer.todo], answer) for answer in tried]
    with open_launcher(course) as launcher:
        [(_, checks)] = run_tasks(course, launcher, _list_checks, [None])
        if isinstance(checks, Failure):
            raise RuntimeError(checks.reason)
        flaws = list(static_flaws(course, bank, checks))
        return flaws or _run(course, launcher, own) or _run(course, launcher, known), tried


def _list_checks(judge: Judge, launcher: Launcher, task: None) -> list[Check]:
    return list(judge.suite.items)


def _run(course: Course, launcher: Launcher, trials: list[Trial]) -> list[Flaw]:
    flaws: list[Flaw] = []
    with closing(run_tasks(course, launcher, _try, trials)) as finished:
        for index, found in sorted(finished, key=lambda pair: pair[0]):
            if isinstance(found, Failure):
                found = [
                    _flaw(course, trials[index], f"stops the grader ({found.reason})", "mend it")
                ]
            flaws += found
    return flaws


def _try(judge: Judge, launcher: Launcher, trial: Trial) -> list[Flaw]:
    course, answer = judge.course, trial.answer
    if answer:
        program, todos = answer.program(course), [trial.todo, *_bystanders(course, answer)]
    else:
        sources = {
            part: stub(course, part)
            if trial.kind == "stub"
            else read_text(solution_path(course, part))
            for part in course.parts
        }
        program, todos = course_program(course, sources, {}), [trial.todo]
    result = judge.grade(
        "", RemoteWorker(launcher, course.limits, program), hidden=True, todos=todos
    )
    item, *others = result.items
    faults = [(f"does not load cleanly: {warning}", "mend it") for warning in result.warnings]
    faults += _wrong_verdicts(trial, item, others)
    if trial.kind != "stub" and all(
        test.status == "passed" for test in item.tests if not test.hidden
    ):
        seeds = FEW_SEEDS if answer and answer.is_right else MANY_SEEDS
        verdicts = {
            _passes_hidden(judge, launcher, program, item.id, seed) for seed in range(seeds)
        }
        if verdicts != {item.status == "passed"}:
            fix = "make the hidden checks include the deciding case, whatever rng draws"
            faults = [("gets a verdict that depends on the seed", fix)]
    return [_flaw(course, trial, *fault) for fault in faults]


def _wrong_verdicts(trial: Trial, item: Item, others: list[Item]) -> Iterator[tuple[str, str]]:
    answer = trial.answer
    if trial.kind == "stub":
        if item.status != "not_started" or item.score:
            yield (
                f"is {item.status}, and should be not started",
                "move the answer inside the markers",
            )
    elif answer is None or answer.is_right:
        for each in item, *others:
            if each.status != "passed":
                yield f"loses points in {each.id}: {_reason(each)}", "mend it, or the check"
    elif item.status == "passed":
        yield "passes every check", "add a check that catches it, or mark it right"
    elif item.status == "grader_error":
        yield f"breaks a check: {_reason(item)}", "mend the check"
    else:
        for each in others:
            if each.status != "passed":
                yield f"also costs TODO {each.id}", f"make {each.id} and its checks do without it"
        is_seen = any(test.status == "failed" for test in item.tests if not test.hidden)
        if is_seen and not item.fault and item.mistake != answer.name:
            fix = "give mistakes that behave alike one name, or tell them apart in a public check"
            yield f"is diagnosed as {item.mistake or 'nothing'}: {_reason(item)}", fix


def _bystanders(course: Course, answer: KnownAnswer) -> list[Todo]:
    """The other TODOs that this answer could affect. A mistake may cost those that join it."""
    todo = course.todo(answer.todo)
    mention = re.compile("|".join(rf"\b{name.partition('.')[0]}\(" for name in todo.names))
    parts = {todo.part}
    parts |= {
        part for part in course.parts if mention.search(read_text(solution_path(course, part)))
    }
    joins = [each for each in course.todos if todo.id in each.needs and answer.is_right]
    return [
        each for each in course.todos if each.names and each.part in parts and each != todo
    ] + joins


def _passes_hidden(
    judge: Judge, launcher: Launcher, program: Program, todo: str, seed: int
) -> bool:
    worker = RemoteWorker(launcher, judge.course.limits, program)
    caller = Caller(judge.course.model_copy(update={"seed": seed}), worker)
    try:
        return all(each.passed for each in judge.suite.run(caller, judge.suite.checks(todo, True)))
    finally:
        worker.reset()


def _reason(item: Item) -> str:
    failed = next((test for test in item.tests if test.status == "failed"), None)
    return " ".join((f"{failed.name}: {failed.message}" if failed else item.message).split())


def _flaw(course: Course, trial: Trial, rule: str, fix: str) -> Flaw:
    if answer := trial.answer:
        kind = "right answer" if answer.is_right else "mistake"
        return Flaw(
            answer.path, f"the {kind} {answer.name} of {answer.todo} {rule}", fix, answer.line
        )
    subject = "stub" if trial.kind == "stub" else "reference answer"
    return Flaw(
        solution_path(course, trial.todo.part), f"the {subject} of {trial.todo.id} {rule}", fix
    )
