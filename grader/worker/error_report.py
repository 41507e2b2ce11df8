"""Describe an exception of the student's code, at the deepest line of their own."""

import linecache
import re
import traceback
from types import CodeType, FrameType, ModuleType
from typing import Any

import numpy as np
import torch

from grader.protocol.exceptions import class_names
from grader.protocol.messages import Raised, short_text
from grader.protocol.program import KIT_NAME, place
from grader.results import Fault
from grader.worker.absent_libraries import library_behind
from grader.worker.call_guards import OutOfTime, OutputFlood

# In a module's namespace: for each name that a failed statement would have bound, where that was.
LOST_NAMES = "__lost_names__"
MAX_SHAPES = 6
_FAULTS: dict[type[BaseException], Fault] = {
    MemoryError: "memory",
    OutputFlood: "output",
    SystemExit: "exit",
    OutOfTime: "cpu_time",
}


def fault_of(error: BaseException) -> Fault | None:
    """The limit behind an exception, when it is more than an ordinary error."""
    if isinstance(error, RuntimeError) and "DefaultCPUAllocator" in str(error):
        return "memory"
    return next((fault for cls, fault in _FAULTS.items() if isinstance(error, cls)), None)


def describe(error: BaseException) -> Raised:
    found: dict[str, Any] = {"classes": class_names(type(error)), "text": short_text(error, 600)}
    frames = [(f, n) for f, n in traceback.walk_tb(error.__traceback__) if KIT_NAME in f.f_globals]
    if frames:
        frame, line_number = frames[-1]
        line = linecache.getline(frame.f_code.co_filename, line_number).strip()
        found |= {
            "place": short_text(place_in(frame.f_code, line_number)),
            "function": short_text(frame.f_code.co_qualname),
            "code": short_text(line, 200),
            "notes": [short_text(note, 400) for note in _notes(error, frame, line)],
        }
    return Raised(**found, absent_library=short_text(_absent_library(error), 200))


def place_in(code: CodeType, line: int) -> str:
    # A kernel names a cell after a temporary file, which would mean nothing to the student.
    if "ipykernel" in code.co_filename or "ipython-input" in code.co_filename:
        return f"line {line} of its cell"
    return place(code.co_filename, line)


def _absent_library(error: BaseException) -> str:
    if library := library_behind(error):
        return library
    if isinstance(error, AttributeError) and isinstance(error.obj, ModuleType):
        is_students = KIT_NAME in vars(error.obj)
        return "" if is_students else f"{error.obj.__name__}.{error.name}"
    return ""


def _notes(error: BaseException, frame: FrameType, line: str) -> list[str]:
    if isinstance(error, NameError):
        lost_at = frame.f_globals.get(LOST_NAMES, {}).get(error.name)
        return [f"The statement that sets {error.name}, at {lost_at}, failed."] if lost_at else []
    shapes = _shapes_on_line(frame, line) if isinstance(error, _SHAPE_ERRORS) else []
    return [f"Shapes on that line: {', '.join(shapes)}."] if shapes else []


_SHAPE_ERRORS = (RuntimeError, ValueError, IndexError)


def _shapes_on_line(frame: FrameType, line: str) -> list[str]:
    shapes = []
    for name in dict.fromkeys(re.findall(r"(?<![\w.])[A-Za-z_][\w.]*", line)):
        first, *attributes = name.split(".")
        value, shown = frame.f_locals.get(first), first
        while attributes and isinstance(value, torch.nn.Module):  # as in self.weight
            shown += f".{attributes[0]}"
            value = getattr(value, attributes.pop(0), None)
        if isinstance(value, torch.Tensor | np.ndarray):
            shapes.append(f"{shown} is {tuple(value.shape)}")
    return list(dict.fromkeys(shapes))[:MAX_SHAPES]
