"""Spare the judge from working out the same verdict twice.

Given the replies so far, a check always does the same thing next: it makes a certain call, or it
reaches a certain outcome. So those steps are remembered. Every submission still gets every call,
but while its replies match an earlier one's byte for byte, pytest has nothing new to decide.
At the first reply that is new, the check runs in pytest, which is handed the replies so far.
"""

import hashlib
from contextlib import suppress
from typing import Generic, TypeVar

from grader.checks.mismatch import Mismatch
from grader.running.caller import Caller

Outcome = TypeVar("Outcome")

MAX_BYTES = 32 * 2**20
STEP_BYTES = 1000  # about what an entry takes besides its request


class Replays(Generic[Outcome]):
    def __init__(self) -> None:
        self.steps: dict[bytes, bytes | Outcome] = {}  # by a hash of all that came before
        self.size = 0

    def follow(self, caller: Caller) -> Outcome | None:
        """The outcome of the caller's check, if this submission goes a known way to the end."""
        history = _opening(caller)
        with suppress(Mismatch):  # a fault, which the check will then meet for itself
            while isinstance(step := self.steps.get(history), bytes):
                reply = caller.send(step)
                caller.made_ahead.append((step, reply))
                history = _hash(history + reply["digest"])
            return step
        return None

    def learn(self, caller: Caller, outcome: Outcome) -> None:
        history = _opening(caller)
        for request, reply in caller.exchanges:
            self._remember(history, request)
            history = _hash(history + reply["digest"])
        self._remember(history, outcome)

    def _remember(self, history: bytes, step: bytes | Outcome) -> None:
        if history not in self.steps and self.size < MAX_BYTES:
            self.steps[history] = step
            self.size += STEP_BYTES + (len(step) if isinstance(step, bytes) else 0)


def _opening(caller: Caller) -> bytes:
    """All that a check's first step depends on."""
    seed = caller.course.seed if caller.check.hidden else None
    absent = sorted(caller.absent.intersection(caller.course.names_behind(caller.todo)))
    return _hash(f"{caller.check.name} {seed} {absent}".encode())


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
