"""The conditions that student code runs under: default settings, captured output, traced calls."""

import gc
import io
import random
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from types import FrameType
from typing import Any, NoReturn

import numpy as np
import torch

KEPT_BYTES = 2000
FLOOD_BYTES = 64 * 2**20


class OutputFlood(BaseException):
    """Not an Exception, so that the student's `except Exception` lets it through."""


class OutOfTime(BaseException):
    """Likewise."""


class Output(io.RawIOBase):
    """Keeps the start of what is printed, and counts the rest."""

    def __init__(self) -> None:
        self.kept = b""
        self.count = 0

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        self.kept += bytes(data[: KEPT_BYTES - len(self.kept)])
        self.count += len(data)
        if self.count > FLOOD_BYTES:
            self.count = 0
            raise OutputFlood
        return len(data)


@contextmanager
def captured_output() -> Iterator[Output]:
    output = Output()
    stream = io.TextIOWrapper(output, "utf-8", "replace", write_through=True)  # type: ignore[type-var]
    with redirect_stdout(stream), redirect_stderr(stream):
        yield output


@contextmanager
def default_settings(seed: int) -> Iterator[list[warnings.WarningMessage]]:
    """Whatever an earlier answer switched, this one starts from the libraries' defaults."""
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)
    dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with (
            torch.inference_mode(False),  # which also switches gradients on
            np.errstate(divide="warn", over="warn", under="ignore", invalid="warn"),
            warnings.catch_warnings(record=True) as caught,
        ):
            warnings.simplefilter("default")
            yield caught
    finally:
        torch.set_default_dtype(dtype)


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """Interrupt a long call where it is. Code can defy this, so the judge has its own limit."""
    if not hasattr(signal, "SIGPROF") or threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> NoReturn:
        raise OutOfTime

    previous = signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


@contextmanager
def traced_calls() -> Iterator[set[str]]:
    """The dotted name of every function called, however deep and under whatever alias."""
    names: set[str] = set()

    def record(frame: FrameType, event: str, builtin: Any) -> None:
        if event == "call":
            names.add(f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}")
        elif event == "c_call":
            owner = builtin.__module__ or type(builtin.__self__).__module__
            names.add(f"{owner}.{builtin.__name__}")

    # A collection could run some other object's finaliser, which would count as a call.
    was_collecting, previous = gc.isenabled(), sys.getprofile()
    gc.disable()
    sys.setprofile(record)
    try:
        yield names
    finally:
        sys.setprofile(previous)
        if was_collecting:
            gc.enable()
