"""The `student` of a check: the student's functions, called across the wire as if local."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import torch

from grader.checks import expect
from grader.checks.mismatch import Mismatch
from grader.errors import GraderFault
from grader.protocol.wire import Reference
from grader.running.caller import Caller


@dataclass(frozen=True)
class Observation:
    """What a call did, as its worker tells it. A student could fake all of this but `value`."""

    value: Any
    printed: str
    warnings: list[str]
    calls: list[str]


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
        reply = self._caller.call(_request(function, args, kwargs) | {"trace": True})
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
        request = _request(self, args, kwargs)
        value = self._caller.call(request).get("value")
        leaves = [each for each in args if isinstance(each, torch.Tensor) and each.requires_grad]
        if not (leaves and isinstance(value, torch.Tensor)):
            return value
        if not value.requires_grad:
            raise _cut_gradient()

        def gradients(upstream: torch.Tensor) -> tuple[torch.Tensor, ...]:
            reply = self._caller.call(request | {"upstream": upstream})
            found = expect.sequence(reply.get("value"), len(leaves), "gradients")
            for gradient, leaf in zip(found, leaves, strict=True):
                if gradient is None:
                    raise _cut_gradient()
                expect.shape(gradient, leaf, "the gradient")
            return tuple(found)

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


def _cut_gradient() -> Mismatch:
    return Mismatch("No gradient flows from your result back to its input.", None, "cut-gradient")


def _request(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    return {"function": _sendable(function), "args": _sendable(args), "kwargs": _sendable(kwargs)}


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
