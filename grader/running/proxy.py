"""The `student` of a check: the student's functions, called across the wire as if local."""

import inspect
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import torch

from grader.checks import expect
from grader.checks.mismatch import Clue, Mismatch
from grader.course.config import Course, Todo
from grader.errors import GraderFault
from grader.running.faults import Faulted
from grader.running.workers import Worker
from grader.worker.calls import Reply
from grader.worker.wire import Reference

ABSENT = Clue("absent")
# Python's words for these errors tell a beginner little.
PUZZLING = {
    "NameError": "A name must be assigned or imported before it is used.",
    "RecursionError": "The function calls itself without end.",
    "object is not callable": "Brackets right after a value call it. Is a `*` missing?",
    "bitwise_xor": "In Python `^` is not a power; `**` is.",
}


@dataclass(frozen=True)
class Check:
    name: str
    todo: str
    title: str
    advice: str
    hidden: bool
    basic: bool
    weight: float


@dataclass(frozen=True)
class Observation:
    """What a call did, as its worker tells it. A student could fake all of this but `value`."""

    value: Any
    printed: str
    warnings: list[str]
    calls: list[str]


class Caller:
    """Makes one submission's calls for one check at a time, and remembers its faults."""

    def __init__(self, course: Course, worker: Worker) -> None:
        self.course, self.worker = course, worker
        self.faults: dict[str, Faulted] = {}
        self.absent: set[str] = set()  # functions that are blank, missing or broken

    def begin(self, check: Check) -> None:
        self.check = check
        self.calls = 0
        self.printed = ""
        self.last_call: tuple[Any, tuple[Any, ...], dict[str, Any]] | None = None

    def last_call_outline(self) -> str:
        """Such as "relu(float64 (3, 4))". A probe's arguments would not help the student."""
        match self.last_call:
            case Function(_reference=Reference(name=name, source=None)), args, kwargs:
                outlines = [
                    *map(_outline, args),
                    *(f"{k}={_outline(v)}" for k, v in kwargs.items()),
                ]
                return f"{name}({', '.join(outlines)})"
        return ""

    def fault(self, todo: Todo) -> Faulted | None:
        """A TODO pays for a hang once: neither it, nor a check that joins it, is called again."""
        return next(
            (self.faults[each] for each in (todo.id, *todo.needs) if each in self.faults), None
        )

    def call(
        self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], **how: Any
    ) -> Reply:
        check = self.check
        self.calls += 1
        self.last_call = function, args, kwargs
        if isinstance(function, Function) and function._reference.name in self.absent:
            raise Mismatch(f"{function._reference.name} is not written yet.", ABSENT)
        # Unseeded randomness then differs from call to call, but not from run to run.
        seed = zlib.crc32(f"{check.name} {self.calls}".encode())
        request = _sendable({"function": function, "args": args, "kwargs": kwargs, "seed": seed})
        if not (fault := self.fault(self.course.todo(check.todo))):
            try:
                reply = self.worker.ask(request | how, check.todo, check.hidden)
            except Faulted as error:
                fault = self.faults[check.todo] = error
                fault.place = "" if check.hidden else fault.place
                self.printed = fault.printed
            except Exception as error:
                raise GraderFault(f"{type(error).__name__}: {error}") from error
            else:
                return self._judged(reply)
        raise Mismatch(f"Your code {fault.wording(self.course.limits)}", place=fault.place)

    def _judged(self, reply: Reply) -> Reply:
        self.printed = reply.get("printed", "")
        if error := reply.get("error"):
            raise self._raised(error)
        if (changed := reply.get("changed")) and not self.check.basic:
            message = f"The call changed its argument `{changed[0]}`."
            raise Mismatch(message, Clue("changed an argument"), "changed-argument")
        return reply

    def _raised(self, error: dict[str, str]) -> Mismatch:
        kind, text, function, place, code = (
            error.get(field, "") for field in ("type", "text", "function", "place", "code")
        )
        if kind == "NotImplementedError" and (not text or text.startswith("TODO")):
            is_own = function in self.course.todo(self.check.todo).names
            if is_own and function not in self.absent:
                message = f"{function} still reaches the stub's `raise NotImplementedError`."
                return Mismatch(message, None, "raise-left-in", place)
            state = "is not started." if is_own else "is not finished, and this check reaches it."
            return Mismatch(f"{function} {state}", place=place)
        message = f"Your code raised {kind}: {text}".rstrip(": ") + f"\n    {code}" * bool(code)
        message += "".join(
            f"\n{why}" for words, why in PUZZLING.items() if words in f"{kind}: {text}"
        )
        # Sizes in the text vary with how a mistake is spelled; its words do not.
        words = " ".join(re.findall("[A-Za-z]+", text)[:12])
        return Mismatch(message, Clue(f"raised {kind} {words}"), place=place)


class Student:
    """`student.relu(z)` calls the student's `relu`. Gradients flow through such calls."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def __getattr__(self, name: str) -> "Function":
        return Function(self._caller, Reference(name))

    def __contains__(self, name: str) -> bool:
        """Whether this answer is part of the assignment that is being checked."""
        return name in self._caller.course.names

    def probe(self, probe: Callable[..., Any], *args: Any) -> Any:
        """Run a function of a public module in the worker, to see what data alone cannot show."""
        return Function(self._caller, _sendable(probe))(*args)

    def observe(self, function: Any, *args: Any, **kwargs: Any) -> Observation:
        """Call an answer or a probe, and see what it prints, warns of and calls."""
        reply = self._caller.call(function, args, kwargs, trace=True)
        printed, warnings = reply.get("printed", ""), reply.get("warnings", [])
        return Observation(reply.get("value"), printed, warnings, reply.get("calls", []))


@dataclass(frozen=True)
class Function:
    _caller: Caller
    _reference: Reference

    def __getattr__(self, name: str) -> "Function":
        if name.startswith("_"):
            raise AttributeError(name)
        return Function(self._caller, Reference(f"{self._reference.name}.{name}"))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        value = self._caller.call(self, args, kwargs).get("value")
        leaves = [each for each in args if isinstance(each, torch.Tensor) and each.requires_grad]
        if not (leaves and isinstance(value, torch.Tensor)):
            return value
        if not value.requires_grad:
            raise _cut_gradient()

        def gradients(upstream: torch.Tensor) -> tuple[torch.Tensor, ...]:
            found = self._caller.call(self, args, kwargs, upstream=upstream).get("value")
            for gradient, leaf in zip(
                expect.sequence(found, len(leaves), "gradients"), leaves, strict=True
            ):
                if gradient is None:
                    raise _cut_gradient()
                expect.shape(gradient, leaf, "the gradient")
            return tuple(found)  # type: ignore[arg-type]

        return _Linked.apply(value.detach(), gradients, *leaves)  # type: ignore[no-untyped-call]


class _Linked(torch.autograd.Function):
    """Joins a result from the worker to the judge's graph, so that gradcheck can run here."""

    @staticmethod
    def forward(ctx: Any, value: torch.Tensor, gradients: Any, *leaves: torch.Tensor) -> Any:
        ctx.gradients = gradients
        return value.clone()

    @staticmethod
    def backward(ctx: Any, *upstream: torch.Tensor) -> Any:
        return None, None, *ctx.gradients(upstream[0])


def _outline(value: Any) -> str:
    if isinstance(value, expect.Array):
        return f"{str(value.dtype).removeprefix('torch.')} {tuple(value.shape)}"
    if isinstance(value, dict | list | tuple) and not all(isinstance(each, int) for each in value):
        return f"{type(value).__name__} of {len(value)}"
    return repr(value)


def _cut_gradient() -> Mismatch:
    return Mismatch("No gradient flows from your result back to its input.", None, "cut-gradient")


def _sendable(value: Any) -> Any:
    """Functions travel as references: the student's by name, a probe with its module's source."""
    match value:
        case Function():
            return value._reference
        case FunctionType():
            return Reference(value.__name__, _probe_source(inspect.getmodule(value)))
        case list():
            return [_sendable(each) for each in value]
        case tuple():
            return tuple(_sendable(each) for each in value)
        case dict():
            return {key: _sendable(each) for key, each in value.items()}
    return value


@cache
def _probe_source(module: ModuleType) -> str:
    if not module.__name__.startswith("public.") or ".test_" in module.__name__:
        raise GraderFault(
            "a probe must be in a module of its own in tests/public/: students see it"
        )
    return inspect.getsource(module)
