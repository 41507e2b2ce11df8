"""A worker's life: say how it is confined, take a program, and answer requests until killed."""

import os
import socket
import sys
from pathlib import Path
from typing import Any, BinaryIO

import torch

from grader.protocol import wire
from grader.protocol.program import AnswerKey, Cell, Module, Program
from grader.worker.calls import answer
from grader.worker.loader import Loader


def enter_scratch(scratch: Path) -> None:
    """Make the scratch folder the only place that Python and its libraries think of writing to."""
    os.chdir(scratch)
    os.environ.pop("LD_LIBRARY_PATH", None)  # the instructor's, needed only to start Python
    for name in "HOME", "USERPROFILE", "TMPDIR", "TEMP", "MPLCONFIGDIR":
        os.environ[name] = str(scratch)
    if tempfile := sys.modules.get("tempfile"):
        tempfile.tempdir = None  # type: ignore[attr-defined]
    sys.argv[:] = ["submission"]
    sys.dont_write_bytecode = True


def serve(channel: socket.socket, isolation: str) -> None:
    def tell(news: dict[str, Any]) -> None:
        channel.sendall(wire.encode(news))

    incoming = channel.makefile("rb")
    tell({"isolation": isolation, "pid": os.getpid()})
    start = wire.decode(_receive(incoming))
    modules = {
        path: Module(
            name, tuple(Cell(*cell) for cell in cells), tuple(AnswerKey(*b) for b in borrowed)
        )
        for path, (name, cells, borrowed) in start["modules"].items()
    }
    program = Program(
        modules, {AnswerKey(p, n): f for p, n, f in start["homes"]}, start["importable"]
    )
    loader = Loader(program, tell, start["skip"], start["cautious"])
    sys.meta_path.insert(0, loader)
    while True:
        request = _receive(incoming)
        torch.set_default_device(None)  # work done on Colab may have chosen a GPU
        try:
            channel.sendall(answer(request, loader.lookup))
        except MemoryError:
            tell({"fault": "memory"})


def _receive(incoming: BinaryIO) -> bytes:
    start = incoming.read(wire.LENGTHS.size)
    if not start:
        os._exit(0)
    return start + incoming.read(wire.message_size(start) - len(start))
