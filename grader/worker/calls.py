"""Answer one request of the judge. The same code serves a worker and a notebook's kernel."""

import ast
import inspect
import linecache
import traceback
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, reduce
from types import CodeType
from typing import Any

import torch

from grader.protocol import wire
from grader.protocol.program import KIT_NAME, place
from grader.protocol.stubs import is_blank
from grader.worker.conditions import (
    OutOfTime,
    OutputFlood,
    captured_output,
    cpu_limit,
    default_settings,
    traced_calls,
)

# Gives what a top-level name holds in the student's code, or raises LookupError.
Lookup = Callable[[str], Any]
Reply = dict[str, Any]

parse = cache(ast.parse)


def answer(message: bytes, lookup: Lookup) -> bytes:
    request = wire.decode(message, lambda reference: _resolve(reference, lookup))
    reply = _locate(request) if "stub_form" in request else _call(request)
    try:  # no two calls are alike, so the checksum serves as a sequence number
        return wire.encode(reply | {"to": zlib.crc32(message)})
    except wire.TooLarge:
        return wire.encode({"fault": "result_size"})


def fault_of(error: BaseException) -> str | None:
    """The limit behind an exception, when it is more than an ordinary error."""
    if isinstance(error, RuntimeError) and "DefaultCPUAllocator" in str(error):
        return "memory"
    faults = {
        MemoryError: "memory",
        OutputFlood: "output",
        SystemExit: "exit",
        OutOfTime: "cpu_time",
    }
    return next((fault for kind, fault in faults.items() if isinstance(error, kind)), None)


def describe(error: BaseException) -> Reply:
    """An exception as the student should see it: at the deepest line of their own."""
    found = {"type": type(error).__name__, "text": str(error)[:600]}
    for frame, line in traceback.walk_tb(error.__traceback__):
        if KIT_NAME in frame.f_globals:
            found["place"] = _place(frame.f_code, line)
            found["function"] = frame.f_code.co_qualname
            found["code"] = linecache.getline(frame.f_code.co_filename, line).strip()[:200]
    return found


class _Missing:
    """Stands for a name that the student has not defined; it fails when it is used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        raise NameError(f"{self._name} is not defined")


def _resolve(reference: wire.Reference, lookup: Lookup) -> Any:
    if reference.source is not None:
        return _probes(reference.source)[reference.name]
    first, *attributes = reference.name.split(".")
    try:
        return reduce(getattr, attributes, lookup(first))
    except (LookupError, AttributeError):
        return _Missing(reference.name)


@cache
def _probes(source: str) -> dict[str, Any]:
    namespace: dict[str, Any] = {"__name__": "probes"}
    exec(compile(source, "<probes>", "exec"), namespace)
    return namespace


def _locate(request: Reply) -> Reply:
    function = request["function"]
    if isinstance(function, _Missing):
        return {"missing": True}
    function = inspect.unwrap(function)
    if KIT_NAME not in getattr(function, "__globals__", ()):
        return {}
    code = function.__code__
    node = _definition(code)
    return {
        "place": _place(code, code.co_firstlineno),
        "blank": node is not None and is_blank(node, request["stub_form"]),
    }


def _definition(code: CodeType) -> ast.FunctionDef | None:
    with suppress(SyntaxError):
        for top in parse("".join(linecache.getlines(code.co_filename))).body:
            for node in top.body if isinstance(top, ast.ClassDef) else [top]:
                if isinstance(node, ast.FunctionDef):
                    first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
                    if first == code.co_firstlineno:
                        return node
    return None


def _place(code: CodeType, line: int) -> str:
    # A kernel names a cell after a temporary file, which would mean nothing to the student.
    if "ipykernel" in code.co_filename or "ipython-input" in code.co_filename:
        return f"line {line} of its cell"
    return place(code.co_filename, line)


def _call(request: Reply) -> Reply:
    arguments = dict(enumerate(request["args"])) | request["kwargs"]
    before = {key: _snapshot(value) for key, value in arguments.items()}
    with captured_output() as output, default_settings(request["seed"]) as caught:
        try:
            with cpu_limit(request["seconds"]):
                reply = _run(request)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            reply = {"fault": fault_of(error), "error": describe(error)}
    changed = [key for key, value in arguments.items() if _snapshot(value) != before[key]]
    effects = {
        "printed": output.kept.decode(errors="replace"),
        "warnings": [f"{each.category.__name__}: {each.message}"[:200] for each in caught[:20]],
        "changed": [_parameter_name(request["function"], key) for key in changed],
    }
    return reply | {name: effect for name, effect in effects.items() if effect}


def _run(request: Reply) -> Reply:
    function, args, kwargs = request["function"], request["args"], request["kwargs"]
    leaves = [each for each in args if isinstance(each, torch.Tensor) and each.requires_grad]
    value = function(*args, **kwargs)
    if request.get("trace"):
        # The second call is the traced one: the first may import things, which is no call of them.
        with traced_calls() as calls:
            function(*args, **kwargs)
        return {"value": value, "calls": sorted(calls)}
    if (upstream := request.get("upstream")) is None:
        return {"value": value}
    if not value.requires_grad:
        return {"value": [None] * len(leaves)}
    torch.set_grad_enabled(True)  # the answer may have switched it off on its way out
    # Handing `upstream` to autograd itself would import sympy, which takes a second.
    return {"value": torch.autograd.grad((value * upstream).sum(), leaves, allow_unused=True)}


def _snapshot(value: Any) -> object:
    try:
        return wire.flatten(value)
    except wire.TooLarge:
        return None


def _parameter_name(function: Any, key: int | str) -> str:
    if isinstance(key, str):
        return key
    with suppress(TypeError, ValueError, IndexError):
        parameter = list(inspect.signature(function).parameters.values())[key]
        if parameter.kind is not parameter.VAR_POSITIONAL:
            return parameter.name
    return f"number {key + 1}"
