"""The `drills` of a released notebook: checks, hints and pictures for its live functions."""

import io
import os
import random
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from IPython.display import Image, display
from IPython.utils.capture import capture_output

from grader.course.config import load_course
from grader.course.notebooks import SEED_FILE, unpacked
from grader.reports.console import say
from grader.reports.terminal import next_step, show_hints, show_item
from grader.running.judge import with_judge
from grader.running.workers import LocalWorker
from grader.worker.conditions import default_settings


class Drills:
    def __init__(self, folder: Path, namespace: dict[str, Any]) -> None:
        self.course, self.namespace = load_course(folder), namespace
        self.hints_shown = Counter[str]()

    def check(self, todo_id: str) -> float:
        """Check one TODO. Returns its points, which is how nbgrader takes a cell's score."""
        todo = self.course.todo(str(todo_id))
        hidden = self.course.seed is not None
        worker = LocalWorker(self.namespace.__getitem__, self.course.limits)
        with _silenced(), _own_conditions():
            [item] = with_judge(
                self.course, lambda judge: judge.grade("", worker, hidden=hidden, todos=[todo])
            ).items
        show_item(item)
        if not hidden and item.status == "missing":
            say("Run the cell that defines it, then this one again.")
        elif not hidden and item.status != "passed":
            say(next_step(item.model_copy(update={"place": ""}), 'drills.hint("{}")'))
        say(f"\nPoints out of {todo.points:g}{'' if hidden else ', by the public checks alone'}:")
        return float(item.score)

    def hint(self, todo_id: str) -> None:
        """Show one more hint each time: the idea, the approach, nearly the code."""
        todo = self.course.todo(str(todo_id))
        self.hints_shown[todo.id] += 1
        show_hints(todo, self.hints_shown[todo.id])

    def show(self, name: str) -> None:
        """Draw one of the lessons' pictures, from the functions as they are now."""
        if "NBGRADER_EXECUTION" in os.environ:
            return
        picture = io.BytesIO()
        with _silenced(), _own_conditions():
            figure = getattr(import_module("demo.pictures"), name)(self.namespace)
            figure.savefig(picture, format="png", dpi=90)
        display(Image(picture.getvalue()))  # type: ignore[no-untyped-call]

    def include_hidden(self, checks: str) -> None:
        """From now on, run the hidden checks too. Only the instructor's notebook calls this."""
        if self.course.seed is None:
            unpacked(checks).extractall(self.course.root)
            seed = int((self.course.root / SEED_FILE).read_bytes())
            self.course = self.course.model_copy(update={"seed": seed})


@contextmanager
def _own_conditions() -> Iterator[None]:
    """The libraries' default settings now; afterwards the student's, and their random state."""
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        restore.callback(torch.set_rng_state, torch.get_rng_state())
        with default_settings(seed=0):
            yield


@contextmanager
def _silenced() -> Iterator[None]:
    """nbgrader gives 0 to a cell that writes to stderr, and any output could show hidden inputs."""
    streams = {sys.stdout, sys.stderr, sys.__stdout__ or sys.stdout, sys.__stderr__ or sys.stderr}
    with ExitStack() as restore:
        for stream in streams:
            stream.flush()
            # Patched and not replaced, since a logging handler holds on to the stream itself.
            restore.enter_context(patch.object(stream, "write", len))
        nowhere = restore.enter_context(open(os.devnull, "wb"))
        for descriptor in 1, 2:
            saved = os.dup(descriptor)
            restore.callback(os.close, saved)
            restore.callback(os.dup2, saved, descriptor)
            os.dup2(nowhere.fileno(), descriptor)
        with capture_output(stdout=False, stderr=False):
            yield
