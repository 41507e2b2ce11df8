"""Make a check's calls, and turn what goes wrong in them into words for the student."""

import re
import zlib
from collections import deque
from dataclasses import dataclass
from typing import Any

from grader.checks import expect
from grader.checks.mismatch import Clue, Mismatch
from grader.course.config import Course, Todo
from grader.errors import GraderFault
from grader.protocol import wire
from grader.running.faults import Faulted
from grader.running.workers import Worker
from grader.worker.calls import Reply

ABSENT = Clue("absent")
# Python's words for these errors tell a beginner little.
PUZZLING = {
    "NameError": "A name must be assigned or imported before it is used.",
    "RecursionError": "The function calls itself without end.",
    "object is not callable": "Brackets right after a value call it. Is a `*` missing?",
    "bitwise_xor": "In Python `^` is not a power; `**` is.",
}

Exchange = tuple[bytes, Reply]  # a request, and the reply to it


@dataclass(frozen=True)
class Check:
    name: str
    todo: str
    title: str
    advice: str
    hidden: bool
    basic: bool
    weight: float


class Caller:
    """Serves one submission, one check at a time, and remembers its faults."""

    def __init__(self, course: Course, worker: Worker) -> None:
        self.course, self.worker = course, worker
        self.faults: dict[str, Faulted] = {}
        self.absent: set[str] = set()  # functions that are blank, missing or broken

    def begin(self, check: Check) -> None:
        self.check, self.todo = check, self.course.todo(check.todo)
        self.exchanges: list[Exchange] = []
        self.made_ahead: deque[Exchange] = deque()  # see replay.py
        self.last_call: dict[str, Any] = {}
        self.printed = ""

    def fault(self, todo: Todo) -> Faulted | None:
        """A TODO pays for a hang once: neither it, nor a check that joins it, is called again."""
        return next(filter(None, map(self.faults.get, (todo.id, *todo.needs))), None)

    def call(self, request: dict[str, Any]) -> Reply:
        """`request` has the `function`, its `args` and `kwargs`, and maybe how to call it."""
        self.last_call = request
        function = request["function"]
        if function.source is None and function.name in self.absent:
            raise Mismatch(f"{function.name} is not written yet.", ABSENT)
        # Unseeded randomness then differs from call to call, but not from run to run.
        seed = zlib.crc32(f"{self.check.name} {len(self.exchanges)}".encode())
        settings = {"seed": seed, "seconds": self.course.limits.call_seconds}
        message = wire.encode(request | settings, request=True)
        if self.made_ahead and self.made_ahead[0][0] == message:
            reply = self.made_ahead.popleft()[1]
        else:
            reply = self.send(message)
        self.exchanges.append((message, reply))
        self.printed = reply.get("printed", "")
        if error := reply.get("error"):
            raise self._raised(error)
        if (changed := reply.get("changed")) and not self.check.basic:
            text = f"The call changed its argument `{changed[0]}`."
            raise Mismatch(text, Clue("changed an argument"), "changed-argument")
        return reply

    def send(self, message: bytes) -> Reply:
        if not (fault := self.fault(self.todo)):
            try:
                return self.worker.ask(message, self.todo.id, self.check.hidden)
            except Faulted as error:
                fault = self.faults[self.todo.id] = error
                fault.place = "" if self.check.hidden else fault.place
            except Exception as error:
                raise GraderFault(f"{type(error).__name__}: {error}") from error
        self.printed = fault.printed
        raise Mismatch(f"Your code {fault.wording(self.course.limits)}", place=fault.place)

    def last_call_outline(self) -> str:
        """Such as "relu(float64 (3, 4))". A probe's arguments would not help the student."""
        match self.last_call:
            case {"function": wire.Reference(name, None), "args": args, "kwargs": kwargs}:
                named = [f"{key}={_outline(value)}" for key, value in kwargs.items()]
                return f"{name}({', '.join([*map(_outline, args), *named])})"
        return ""

    def _raised(self, error: dict[str, str]) -> Mismatch:
        kind, text, function, place, code = (
            error.get(field, "") for field in ("type", "text", "function", "place", "code")
        )
        if kind == "NotImplementedError" and (not text or text.startswith("TODO")):
            is_own = function in self.todo.names
            if is_own and function not in self.absent:
                message = f"{function} still reaches the stub's `raise NotImplementedError`."
                return Mismatch(message, None, "raise-left-in", place)
            state = "is not started." if is_own else "is not finished, and this check reaches it."
            return Mismatch(f"{function} {state}", place=place)
        lines = [f"Your code raised {kind}: {text}".rstrip(": "), *[f"    {code}"] * bool(code)]
        lines += [why for words, why in PUZZLING.items() if words in lines[0]]
        # Sizes in the text vary with how a mistake is spelled; its words do not.
        words = " ".join(re.findall("[A-Za-z]+", text)[:12])
        return Mismatch("\n".join(lines), Clue(f"raised {kind} {words}"), place=place)


def _outline(value: Any) -> str:
    if isinstance(value, expect.Array):
        return f"{str(value.dtype).removeprefix('torch.')} {tuple(value.shape)}"
    if isinstance(value, dict | list | tuple) and not all(isinstance(each, int) for each in value):
        return f"{type(value).__name__} of {len(value)}"
    return value.name if isinstance(value, wire.Reference) else repr(value)
