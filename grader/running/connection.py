"""The judge's end of one worker process. It watches the worker's limits while it waits."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

from grader.course.config import Limits
from grader.protocol import wire
from grader.results import Isolation
from grader.running.faults import Faulted
from grader.running.launcher import STARTUP_SECONDS, Launcher
from grader.worker.scratch import is_overfull

TICK_SECONDS = 0.05
MAX_THREADS = 256
# Memory that using the libraries makes resident. Allowing for it lets Linux's own limit act first.
LIBRARY_PAGES_MB = 64

# Told the seconds of CPU time, of waiting and of the clock since it was last told; may raise.
Meter = Callable[[float, float, float], None]


class Ended(Exception):
    """The worker closed its channel, which usually means that it died."""


def read_message(raw: bytes) -> dict[str, Any]:
    """A worker's message, with a `digest` of its bytes by which an equal one is known."""
    with suppress(wire.WireError):
        if isinstance(message := wire.decode(raw), dict):
            return message | {"digest": hashlib.sha256(raw).digest()}
    raise Faulted("protocol")


class Connection:
    def __init__(self, launcher: Launcher, limits: Limits, meter: Meter) -> None:
        self.launcher, self.limits, self.meter = launcher, limits, meter
        self.channel, self.scratch = launcher.start()
        self.buffer = bytearray()
        self.channel.settimeout(STARTUP_SECONDS)
        # The greeting can be believed: the worker has no student code yet.
        while (greeting := self._take_message()) is None:
            if not (chunk := self.channel.recv(4096)):
                raise RuntimeError("a worker ended before it had started")
            self.buffer += chunk
        self.isolation: Isolation = greeting["isolation"]
        self.process = psutil.Process(greeting["pid"])
        self.base_memory = self.process.memory_info().rss
        self.settled: tuple[int, int] | None = None
        self.cpu_seconds = 0.0
        self.last_tick = time.monotonic()
        self.channel.settimeout(TICK_SECONDS)

    def send(self, message: bytes) -> None:
        self.last_tick = time.monotonic()
        unsent = memoryview(message)
        while unsent:
            try:
                unsent = unsent[self.channel.send(unsent) :]
            except TimeoutError:
                pass
            except OSError:
                raise Ended from None
            self._tick()

    def receive(self) -> dict[str, Any]:
        while (message := self._take_message()) is None:
            try:
                chunk = self.channel.recv(2**18)
            except TimeoutError:
                chunk = None
            except OSError:
                raise Ended from None
            if chunk == b"":
                raise Ended
            self.buffer += chunk or b""
            self._tick()
        return message

    def is_burdened(self) -> bool:
        """Whether, since this was first asked, calls have left threads or much memory behind."""
        try:
            threads, memory = self.process.num_threads(), self.process.memory_info().rss
        except psutil.Error:
            return True
        self.settled = self.settled or (threads, memory)
        growth = (memory - self.settled[1]) / 2**20
        return threads > self.settled[0] or growth > self.limits.memory_mb / 4

    def check_scratch(self) -> None:
        if is_overfull(self.scratch, self.limits.scratch_mb * 2**20):
            raise Faulted("disk")

    def close(self, has_ended: bool = False) -> int:
        """End the worker and give its exit status."""
        deadline = time.monotonic() + 1
        with suppress(psutil.Error):  # let it finish dying, or our own kill would be its status
            while has_ended and time.monotonic() < deadline and self.process.status() != "zombie":
                time.sleep(0.002)
        status = self.launcher.stop()
        self.channel.close()
        return status

    def _take_message(self) -> dict[str, Any] | None:
        if len(self.buffer) < wire.LENGTHS.size:
            return None
        try:
            size = wire.message_size(self.buffer)
        except wire.WireError:
            raise Faulted("protocol") from None
        if len(self.buffer) < size:
            return None
        raw = bytes(self.buffer[:size])
        del self.buffer[:size]
        return read_message(raw)

    def _tick(self) -> None:
        elapsed = time.monotonic() - self.last_tick
        if elapsed < TICK_SECONDS:
            return
        self.last_tick += elapsed
        try:
            with self.process.oneshot():
                cpu_seconds = sum(self.process.cpu_times()[:2])
                is_waiting = self.process.status() in ("sleeping", "stopped")
                growth = self.process.memory_info().rss - self.base_memory
                threads = self.process.num_threads()
        except psutil.Error:
            raise Ended from None
        # Calls shorter than a tick are never metered, so their CPU time is not this call's.
        used = min(cpu_seconds - self.cpu_seconds, elapsed)
        self.cpu_seconds = cpu_seconds
        if growth > (self.limits.memory_mb + LIBRARY_PAGES_MB) * 2**20 or threads > MAX_THREADS:
            raise Faulted("memory")
        self.check_scratch()
        self.meter(used, (elapsed - used) * is_waiting, elapsed)
