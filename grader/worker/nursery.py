"""The warm parent that workers are forked from, on Linux.

It is a fresh interpreter that imports the libraries and is then told only "start" and "stop".
It never sees a check, a solution or a submission, so a worker inherits none of them.
"""

import gc
import json
import os
import signal
import socket
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import einops
import numpy as np
import torch

from grader.protocol import wire
from grader.worker import sandbox
from grader.worker.calls import answer
from grader.worker.scratch import remove_scratch
from grader.worker.serve import enter_scratch, serve


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    settings = json.loads(control.recv(2**17))
    _warm_up()
    sys.path[:] = settings["import_path"]
    gc.freeze()  # or each worker's first collection would copy every page of the heap
    gc.enable()
    _obey(control, settings)


def _warm_up() -> None:
    """Pay once for everything that the libraries set up on first use."""
    torch.set_num_threads(1)  # a thread pool started before a fork hangs the child

    def typical(x: torch.Tensor) -> torch.Tensor:
        np.tanh(np.random.default_rng(0).normal(size=(2, 2)) @ np.ones((2, 2)))
        rows = torch.nn.Embedding(3, 2)(torch.tensor([0, 1]))
        return torch.nn.functional.linear(einops.rearrange(x, "a b -> b a"), rows).relu()

    request = {"function": wire.Reference("typical"), "kwargs": {}, "seed": 0, "seconds": 60}
    request |= {"args": [torch.ones(2, 2, requires_grad=True)], "upstream": torch.ones(2, 2)}
    answer(wire.encode(request, request=True), lambda name: typical)


def _obey(control: socket.socket, settings: dict[str, Any]) -> NoReturn:
    """Serve one judge, with one worker at a time. However the judge ends, clear up after it."""
    worker: tuple[int, Path] | None = None
    try:
        while True:
            order, descriptors, _, _ = socket.recv_fds(control, 16, 1)
            if order == b"copy":
                if os.fork() == 0:
                    control.close()
                    control = socket.socket(fileno=descriptors[0])
                    continue
            elif order == b"start":
                scratch = Path(tempfile.mkdtemp(prefix="grader-", dir=settings["temporary"]))
                if (pid := os.fork()) == 0:
                    control.close()
                    _become_worker(socket.socket(fileno=descriptors[0]), scratch, settings)
                worker = pid, scratch
                control.send(os.fsencode(scratch))
            elif order == b"stop" and worker:
                status, worker = _stop(*worker), None
                control.send(str(status).encode())
            else:
                break
            for descriptor in descriptors:
                os.close(descriptor)
    finally:
        if worker:
            _stop(*worker)
        with suppress(ChildProcessError):
            while True:
                os.wait()  # for our copies
        os._exit(0)


def _become_worker(channel: socket.socket, scratch: Path, settings: dict[str, Any]) -> NoReturn:
    try:
        os.setsid()
        enter_scratch(scratch)
        quiet = os.open(os.devnull, os.O_RDWR)
        isolation = sandbox.confine(scratch, settings)
        for descriptor in 0, 1, 2:
            os.dup2(quiet, descriptor)
        serve(channel, isolation)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _stop(pid: int, scratch: Path) -> int:
    for kill in os.kill, os.killpg:
        with suppress(ProcessLookupError):
            kill(pid, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    remove_scratch(scratch)
    return status
