"""Start each worker as a new interpreter, where forking torch is unsafe or impossible."""

import json
import os
import secrets
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from grader.errors import MachineError
from grader.sandbox.launcher import STARTUP_SECONDS, WorkerSettings, start_python
from grader.sandbox.scratch import remove_scratch

WORKER_CODE = "from grader.sandbox.spawned_worker import main; main()"


class SpawnLauncher:
    """Keeps a spare worker, which imports torch while the one before it is in use."""

    def __init__(self, settings: WorkerSettings) -> None:
        self.settings = settings
        self.workers: list[_SpawnedWorker] = []

    def start(self) -> tuple[socket.socket, Path]:
        while len(self.workers) < 2:
            self.workers.append(_SpawnedWorker(self.settings))
        return self.workers[0].connect(), self.workers[0].scratch

    def stop(self) -> int:
        return self.workers.pop(0).end()

    def copy(self) -> "SpawnLauncher":
        return SpawnLauncher(self.settings)

    def close(self) -> None:
        while self.workers:
            self.stop()


class _SpawnedWorker:
    def __init__(self, settings: WorkerSettings) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.token = secrets.token_hex(16)
        self.scratch = Path(tempfile.mkdtemp(prefix="grader-"))
        own = [self.listener.getsockname()[1], self.token, str(self.scratch), os.getpid()]
        self.process = start_python(WORKER_CODE, stdin=subprocess.PIPE)
        assert self.process.stdin
        with self.process.stdin:
            self.process.stdin.write(f"{settings.as_json()}\n{json.dumps(own)}\n".encode())

    def connect(self) -> socket.socket:
        self.listener.settimeout(1)
        for _ in range(STARTUP_SECONDS):
            if self.process.poll() is not None:
                break
            with suppress(OSError):
                channel, _ = self.listener.accept()
                channel.settimeout(1)
                # Any local program can connect; only our worker knows the token.
                if channel.recv(len(self.token)) == self.token.encode():
                    channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    return channel
        raise MachineError("a worker did not start")

    def end(self) -> int:
        self.listener.close()
        with suppress(psutil.Error):
            for child in psutil.Process(self.process.pid).children(recursive=True):
                child.kill()
        self.process.kill()
        status = self.process.wait()
        remove_scratch(self.scratch)
        return status
