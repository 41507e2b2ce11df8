"""Where requests go: to a confined process that is replaced when it fails, or to our own."""

import zlib
from collections import defaultdict
from dataclasses import astuple
from typing import Protocol, get_args

from grader.course.config import Limits
from grader.protocol import wire
from grader.protocol.program import Program
from grader.results import Fault, Isolation
from grader.running.connection import Connection, Ended, read_message
from grader.running.faults import Faulted
from grader.running.launcher import Launcher
from grader.worker.calls import Lookup, Reply, answer

# A call may take this many times its CPU limit on the clock, so a busy machine changes no score.
WALL_CLOCK_FACTOR = 20
# A worker stops its own call at the limit, and says where it was. This allows it time to.
GRACE_SECONDS = 0.25
# After this many top-level statements have cost a worker, only those that answers need are run.
CAUTIOUS_AFTER = 2
MAX_LOST_STATEMENTS = 10
MAX_WARNINGS = 30


class Worker(Protocol):
    program: Program
    warnings: list[str]

    def ask(self, request: bytes, todo: str, hidden: bool) -> Reply:
        """Raises Faulted when no reply comes."""

    def reset(self) -> None:
        """Forget whatever student code has done so far."""


class RemoteWorker:
    """One submission's workers, one after another. Call `reset` at the end to stop the last."""

    def __init__(self, launcher: Launcher, limits: Limits, program: Program) -> None:
        self.launcher, self.limits, self.program = launcher, limits, program
        self.warnings = list(program.warnings)
        self.connection: Connection | None = None
        self.isolation: Isolation | None = None
        self.has_seen_hidden = False
        self.lost: list[str] = []
        self.todo = ""
        self.statement: str | None = None
        self.step = defaultdict[str, float](float)  # seconds of the running call or statement
        self.spent = defaultdict[str, float](float)  # seconds by TODO; "" is loading

    def ask(self, request: bytes, todo: str, hidden: bool) -> Reply:
        if self.has_seen_hidden and not hidden:
            self.reset()  # it could show the student hidden inputs that it has remembered
        if todo != self.todo and self.connection and self.connection.is_burdened():
            self.reset()  # what one TODO leaves running must not slow or starve the next
        self.todo = todo
        while True:
            try:
                return self._exchange(request, hidden)
            except Ended:
                killed = self.connection is not None and self._stop(has_ended=True) < 0
                fault = Faulted("signal" if killed else "exit")
            except Faulted as error:
                self.reset()
                fault = error
            is_spent = fault.kind == "budget" or len(self.lost) >= MAX_LOST_STATEMENTS
            if is_spent or not self.statement:
                raise fault
            self.lost.append(self.statement)
            cause = fault.wording(self.limits)
            self._warn(f"{self.statement}: passed over a statement that {cause}", hidden)
            if len(self.lost) == CAUTIOUS_AFTER:
                self._warn("From then on, only the statements that answers need were run.", hidden)

    def reset(self) -> None:
        self._stop(has_ended=False)

    def _stop(self, has_ended: bool) -> int:
        connection, self.connection, self.has_seen_hidden = self.connection, None, False
        return connection.close(has_ended) if connection else 0

    def _exchange(self, request: bytes, hidden: bool) -> Reply:
        self._begin_step(None)
        self._meter(0, 0, 0)
        connection = self.connection or self._start()
        self.has_seen_hidden |= hidden
        connection.send(request)
        while True:
            match message := connection.receive():
                case {"running": str() | None as statement}:
                    connection.check_scratch()
                    self._begin_step(statement)
                case {"warning": str(warning)}:
                    self._warn(warning, hidden)
                case _:
                    reply = _checked(message, request)
                    connection.check_scratch()
                    return reply

    def _start(self) -> Connection:
        self.connection = Connection(self.launcher, self.limits, self._meter)
        self.isolation = self.connection.isolation
        start = {
            "modules": {path: astuple(module) for path, module in self.program.modules.items()},
            "homes": [(*key, path) for key, path in self.program.file_of_answer.items()],
            "importable": self.program.importable,
            "skip": self.lost,
            "cautious": len(self.lost) >= CAUTIOUS_AFTER,
        }
        self.connection.send(wire.encode(start))
        return self.connection

    def _begin_step(self, statement: str | None) -> None:
        self.statement = statement and statement[:300]
        self.step.clear()

    def _meter(self, cpu: float, waiting: float, clock: float) -> None:
        for kind, seconds in ("cpu", cpu), ("waiting", waiting), ("clock", clock):
            self.step[kind] += seconds
        # The clock counts a little too, so that nothing can go on for ever.
        charge = max(cpu + waiting, clock / WALL_CLOCK_FACTOR)
        self.spent["" if self.statement else self.todo] += charge
        limits = self.limits
        if sum(self.spent.values()) > limits.submission_seconds:
            raise Faulted("budget")
        if max(self.step["waiting"], self.step["clock"] / WALL_CLOCK_FACTOR) > limits.call_seconds:
            raise Faulted("waiting")
        is_long = self.step["cpu"] > limits.call_seconds + GRACE_SECONDS
        if is_long or self.spent[self.todo] > limits.todo_seconds:
            raise Faulted("cpu_time" if self.step["cpu"] >= self.step["waiting"] else "waiting")

    def _warn(self, warning: str, hidden: bool) -> None:
        # Students read warnings, so none is taken from a worker that knows hidden inputs.
        if not hidden and warning[:500] not in self.warnings and len(self.warnings) < MAX_WARNINGS:
            self.warnings.append(warning[:500])


class LocalWorker:
    """Runs code that needs no confining: a notebook's live functions, and the bank's answers."""

    def __init__(self, lookup: Lookup, limits: Limits) -> None:
        self.lookup, self.limits = lookup, limits
        self.program = Program({}, {})
        self.warnings: list[str] = []

    def ask(self, request: bytes, todo: str, hidden: bool) -> Reply:
        return _checked(read_message(answer(request, self.lookup)), request)

    def reset(self) -> None:
        pass


def isolation_of(launcher: Launcher, limits: Limits) -> Isolation:
    """What a real worker from this launcher is confined by."""
    connection = Connection(launcher, limits, lambda cpu, waiting, clock: None)
    connection.close()
    return connection.isolation


def _checked(reply: Reply, request: bytes) -> Reply:
    """The reply, once each field that the judge reads is known to have its type."""
    error = reply.get("error", {})
    lists = [reply.get(name, []) for name in ("warnings", "changed", "calls")]
    if not isinstance(error, dict) or not all(isinstance(each, list) for each in lists):
        raise Faulted("protocol")
    texts = [reply.get("printed", ""), reply.get("place", ""), *error.values()]
    texts += [*reply.get("warnings", []), *reply.get("changed", []), *reply.get("calls", [])]
    if not all(isinstance(text, str) and len(text) <= 2000 for text in texts):
        raise Faulted("protocol")
    match reply:
        case {"fault": str(fault)} if fault in get_args(Fault):
            raise Faulted(fault, error.get("place", ""), reply.get("printed", ""))  # type: ignore[arg-type]
        case {"to": int(checksum)} if checksum == zlib.crc32(request):
            return reply
    raise Faulted("protocol")
