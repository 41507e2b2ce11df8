"""Judges side by side, one process each. One that dies costs a task, never the batch."""

import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

import psutil
import torch

from grader.course.config import Course
from grader.errors import BadInput
from grader.running.judge import Judge, with_judge
from grader.running.launcher import Launcher, Nursery
from grader.worker import linux

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    """The grader itself failed on a task."""

    reason: str


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else psutil.cpu_count() or 1


def run_tasks(
    course: Course,
    launcher: Launcher,
    perform: Callable[[Judge, Launcher, Task], Result],
    tasks: Sequence[Task],
    processes: int | None = None,
) -> Generator[tuple[int, Result | Failure], None, None]:
    """Yield each task's index and result as it comes."""
    # Forked judges share one import of torch; where workers cannot be forked, neither can they.
    context: Any = multiprocessing.get_context("fork" if isinstance(launcher, Nursery) else "spawn")
    waiting = deque(enumerate(tasks))
    judges: dict[Connection, tuple[Any, Launcher]] = {}
    busy: dict[Connection, int] = {}

    def hire() -> Connection:
        ours, theirs = context.Pipe()
        own = launcher.copy()
        process = context.Process(target=_serve, args=(course, own, perform, theirs, os.getpid()))
        process.start()
        theirs.close()
        judges[ours] = process, own
        return ours  # type: ignore[no-any-return]

    def dismiss(pipe: Connection) -> None:
        process, own = judges.pop(pipe)
        process.terminate()
        process.join()
        own.close()
        pipe.close()

    def assign(pipe: Connection) -> None:
        busy[pipe], task = waiting.popleft()
        with suppress(OSError):  # a dead judge is noticed when its pipe is read
            pipe.send(task)

    try:
        for _ in range(min(processes or available_cores(), len(tasks))):
            assign(hire())
        while busy:
            for pipe in wait(list(busy)):
                assert isinstance(pipe, Connection)
                index = busy.pop(pipe)
                try:
                    result = pipe.recv()
                except (EOFError, OSError):
                    result = Failure("the judge's process ended unexpectedly")
                if isinstance(result, Failure):
                    dismiss(pipe)  # whatever state it is in, the next task gets a fresh one
                if isinstance(result, BadInput):
                    raise result
                if waiting:
                    assign(pipe if pipe in judges else hire())
                yield index, result
    finally:
        for pipe in list(judges):
            dismiss(pipe)


def _serve(
    course: Course, launcher: Launcher, perform: Callable[..., Any], pipe: Connection, parent: int
) -> None:
    def work(judge: Judge) -> None:
        while True:
            task = pipe.recv()
            try:
                result = perform(judge, launcher, task)
            except BadInput:
                raise
            except Exception as error:
                result = Failure(f"{type(error).__name__}: {error}")
            pipe.send(result)

    def leave(*_: object) -> None:
        launcher.close()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # our parent hears Ctrl-C, and ends us
    signal.signal(signal.SIGTERM, leave)
    if sys.platform == "linux":
        linux.die_with_parent(parent)
    torch.set_num_threads(1)
    with suppress(EOFError, BrokenPipeError):
        try:
            with_judge(course, work)
        except BadInput as error:
            pipe.send(error)
    leave()
