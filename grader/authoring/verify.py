"""Prove a course sound, by running the checks on every answer whose verdict is known."""

import ast
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from grader.authoring.rules import Flaw, static_flaws
from grader.course.bank import KnownAnswer, course_program, load_bank
from grader.course.config import Course, Todo
from grader.course.lessons import functions, solution, solution_path, stub
from grader.protocol.program import Program
from grader.results import Item
from grader.running.caller import Caller, Check
from grader.running.judge import Judge
from grader.running.launcher import Launcher, open_launcher
from grader.running.pool import Failure, run_tasks
from grader.running.workers import RemoteWorker

# How many other seeds are tried: many for the few answers whose verdict rests on them most.
FEW_SEEDS, MANY_SEEDS = 2, 12


@dataclass(frozen=True)
class Trial:
    """One way of answering a TODO, with the rest of the course solved."""

    kind: Literal["reference answer", "stub", "absence", "right answer", "mistake"]
    todo: Todo
    answer: KnownAnswer | None = None


def verify(course: Course, parts: list[str]) -> tuple[list[Flaw], list[KnownAnswer]]:
    """The flaws, and the known answers that were tried. A stage waits for the last to be clean."""
    bank = load_bank(course)
    for part in course.parts:
        stub(course, part)  # raises for a marker out of place
    todos = {todo.id: todo for todo in course.todos if todo.part in parts}
    tried = [answer for answer in bank if answer.todo in todos]
    own = [Trial(kind, todo) for todo in todos.values() for kind in ("reference answer", "stub")]
    known = [Trial("absence", todo) for todo in todos.values() if todo.names]
    known += [Trial("right answer" if a.is_right else "mistake", todos[a.todo], a) for a in tried]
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
                rule = f"stops the grader ({found.reason})"
                found = [_flaw(course, trials[index], rule, "mend it")]
            flaws += found
    return flaws


def _try(judge: Judge, launcher: Launcher, trial: Trial) -> list[Flaw]:
    course, program = judge.course, _program(judge.course, trial)
    worker = RemoteWorker(launcher, course.limits, program)
    result = judge.grade("", worker, hidden=True, todos=[trial.todo, *_bystanders(course, trial)])
    item, *others = result.items
    faults = [(f"does not load cleanly: {warning}", "mend it") for warning in result.warnings]
    faults += _wrong_verdicts(trial, item, others)
    if item.tests and all(test.status == "passed" for test in item.tests if not test.hidden):
        seeds = range(FEW_SEEDS if trial.kind == "right answer" else MANY_SEEDS)
        if _verdicts(judge, worker, item.id, seeds) != {item.status == "passed"}:
            fix = "make the hidden checks include the deciding case, whatever rng draws"
            faults = [("gets a verdict that depends on the seed", fix)]
    return [_flaw(course, trial, *fault) for fault in faults]


def _program(course: Course, trial: Trial) -> Program:
    if trial.answer:
        return trial.answer.program(course)
    if trial.kind == "absence":
        code = f"del {', '.join(trial.todo.names)}"
        return KnownAnswer(trial.todo.id, "", False, "", code, Path(), 0).program(course)
    source = stub if trial.kind == "stub" else solution
    return course_program(course, {part: source(course, part) for part in course.parts}, {})


def _bystanders(course: Course, trial: Trial) -> list[Todo]:
    """The other items that must keep their points.

    Those that pass in a TODO's absence never call it, so an answer that does no more than
    redefine that TODO's functions cannot affect them, and they need not be run again.
    """
    todo = trial.todo
    others = [each for each in course.todos if each.names and each != todo]
    if trial.answer is None:
        return others if trial.kind == "absence" else []
    if _keeps_to_itself(course, trial.answer):
        others = []
    joins = [each for each in course.todos if todo.id in each.needs]
    return [each for each in others if each.part == todo.part] + joins * trial.answer.is_right


def _keeps_to_itself(course: Course, answer: KnownAnswer) -> bool:
    todo = course.todo(answer.todo)
    try:
        body, defined = ast.parse(answer.code).body, functions(answer.code)
    except SyntaxError:
        return False
    given = functions(solution(course, todo.part)).keys() - todo.names
    only_defines = all(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in body)
    return only_defines and not given & defined.keys()


def _wrong_verdicts(trial: Trial, item: Item, others: list[Item]) -> Iterator[tuple[str, str]]:
    for other in others:
        if other.status != "passed":
            fix = f"make {other.id} and its checks do without it"
            yield f"also costs TODO {other.id}: {_reason(other)}", fix
    if trial.kind == "stub" and (item.status != "not_started" or item.score):
        yield f"is {item.status}, and should be not started", "move the answer inside the markers"
    if trial.kind in ("reference answer", "right answer") and item.status != "passed":
        yield f"loses points: {_reason(item)}", "mend it, or the check"
    if trial.answer and not trial.answer.is_right:
        is_seen = any(test.status == "failed" for test in item.tests if not test.hidden)
        if item.status == "passed":
            yield "passes every check", "add a check that catches it, or mark it right"
        elif item.status == "grader_error":
            yield f"breaks a check: {_reason(item)}", "mend the check"
        elif is_seen and not item.fault and item.mistake != trial.answer.name:
            fix = "give mistakes that behave alike one name, or tell them apart in a public check"
            yield f"is diagnosed as {item.mistake or 'nothing'}: {_reason(item)}", fix


def _verdicts(judge: Judge, worker: RemoteWorker, todo: str, seeds: range) -> set[bool]:
    """Whether the hidden checks all pass, under each of these seeds."""
    checks = judge.suite.checks(todo, hidden=True)
    callers = [Caller(judge.course.model_copy(update={"seed": seed}), worker) for seed in seeds]
    try:
        return {all(each.passed for each in judge.suite.run(caller, checks)) for caller in callers}
    finally:
        worker.reset()


def _reason(item: Item) -> str:
    failed = next((test for test in item.tests if test.status == "failed"), None)
    return " ".join((f"{failed.name}: {failed.message}" if failed else item.message).split())


def _flaw(course: Course, trial: Trial, rule: str, fix: str) -> Flaw:
    if answer := trial.answer:
        rule = f"the {trial.kind} {answer.name} of {answer.todo} {rule}"
        return Flaw(answer.path, rule, fix, answer.line)
    rule = f"the {trial.kind} of {trial.todo.id} {rule}"
    return Flaw(solution_path(course, trial.todo.part), rule, fix)
