"""The start of a worker that `spawn_launcher` has spawned. Nothing confines it."""

import json
import os
import socket
import sys
import threading
from pathlib import Path

import psutil

from grader.sandbox.launcher import WorkerSettings
from grader.sandbox.scratch import enter_scratch
from grader.worker.serve import serve
from grader.worker.warm_up import warm_up


def main() -> None:
    settings = WorkerSettings(**json.loads(sys.stdin.readline()))
    port, token, scratch, judge_pid = json.loads(sys.stdin.readline())
    sys.path[:] = settings.import_path
    enter_scratch(Path(scratch), settings.data)
    threading.Thread(target=_end_with, args=[psutil.Process(judge_pid)], daemon=True).start()
    warm_up(settings.preloaded_modules)  # or the first call would be charged for it
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in 0, 1, 2:
        os.dup2(nowhere, descriptor)
    # A loopback socket, because Windows can neither inherit a socket pair nor time out on a pipe.
    channel = socket.create_connection(("127.0.0.1", port))
    channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    channel.sendall(token.encode())
    serve(channel, "process")


def _end_with(judge: psutil.Process) -> None:
    judge.wait()
    os._exit(1)
