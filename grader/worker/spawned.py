"""A worker started from nothing, for systems where forking torch is unsafe or impossible."""

import json
import os
import socket
import sys
import threading
from pathlib import Path

import psutil

from grader.worker.serve import enter_scratch, serve


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    sys.path[:] = settings["import_path"]
    enter_scratch(Path(settings["scratch"]))
    threading.Thread(
        target=_end_with, args=[psutil.Process(settings["judge"])], daemon=True
    ).start()
    quiet = os.open(os.devnull, os.O_RDWR)
    for descriptor in 0, 1, 2:
        os.dup2(quiet, descriptor)
    # A loopback socket, because Windows can neither inherit a socket pair nor time out on a pipe.
    channel = socket.create_connection(("127.0.0.1", settings["port"]))
    channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    channel.sendall(settings["token"].encode())
    serve(channel, "process")


def _end_with(judge: psutil.Process) -> None:
    judge.wait()
    os._exit(1)
