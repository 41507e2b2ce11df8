"""Start and stop worker processes. Imports no torch, so that a nursery can warm up beside us."""

import importlib.util
import json
import os
import secrets as tokens
import site
import socket
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

import psutil

from grader.course.config import PACKAGED_COURSE, Course
from grader.errors import BadInput
from grader.worker.scratch import remove_scratch

STARTUP_SECONDS = 300
NURSERY_CODE = "import gc; gc.disable(); from grader.worker.nursery import main; main()"
SPAWNED_CODE = "from grader.worker.spawned import main; main()"


class Launcher(Protocol):
    """Runs one worker at a time."""

    def start(self) -> tuple[socket.socket, Path]:
        """The new worker's channel and its scratch folder."""

    def stop(self) -> int:
        """End the worker, and give its exit status: negative for a signal."""

    def copy(self) -> "Launcher":
        """A launcher of the same kind, for a judge in another process."""

    def close(self) -> None: ...


@contextmanager
def open_launcher(course: Course, secrets: Sequence[Path] = ()) -> Iterator[Launcher]:
    """The tightest kind that this system has. GRADER_ISOLATION can force a weaker one."""
    wanted = os.environ.get("GRADER_ISOLATION") or "sandbox"
    if wanted not in ("sandbox", "user", "process"):
        raise BadInput(f"GRADER_ISOLATION is {wanted!r}; it must be sandbox, user or process")
    libraries = _libraries()
    # Any installed copy of the package holds a course too, even one that we are not running from.
    sites = [*libraries, os.path.join(sysconfig.get_path("stdlib"), "site-packages")]
    installed = [Path(folder, *PACKAGED_COURSE.parts[-2:]) for folder in sites]
    hidden = [course.root, PACKAGED_COURSE, *installed, *secrets]
    settings = {
        "libraries": libraries,
        "secrets": [os.path.realpath(path) for path in hidden],
        # Not the checkout, which an editable install or the working folder puts on sys.path.
        "import_path": [p for p in sys.path if any(Path(p).is_relative_to(d) for d in libraries)],
        "temporary": tempfile.gettempdir(),
        "memory_bytes": int(course.limits.memory_mb * 2**20),
        "scratch_bytes": int(course.limits.scratch_mb * 2**20),
        "use_landlock": wanted == "sandbox",
    }
    can_fork = sys.platform == "linux" and wanted != "process"
    launcher = Nursery.open(settings) if can_fork else Spawner(settings)
    try:
        yield launcher
    finally:
        launcher.close()


class Nursery:
    """Our end of grader.worker.nursery, which forks confined workers in a few milliseconds."""

    def __init__(self, control: socket.socket, process: subprocess.Popen[bytes] | None) -> None:
        self.control, self.process = control, process

    @classmethod
    def open(cls, settings: dict[str, Any]) -> "Nursery":
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            process = _python(NURSERY_CODE, str(theirs.fileno()), pass_fds=[theirs.fileno()])
        ours.send(json.dumps(settings).encode())
        return cls(ours, process)

    def start(self) -> tuple[socket.socket, Path]:
        channel = self._order(b"start", socket.SOCK_STREAM)
        return channel, Path(os.fsdecode(self._reply()))

    def stop(self) -> int:
        self.control.send(b"stop")
        return int(self._reply())

    def copy(self) -> "Nursery":
        return Nursery(self._order(b"copy", socket.SOCK_SEQPACKET), None)

    def close(self) -> None:
        with suppress(OSError), self.control:
            self.control.shutdown(socket.SHUT_WR)
            while self.control.recv(4096):  # it closes its end once it has cleared up
                pass
        if self.process:
            self.process.wait()

    def _order(self, order: bytes, kind: socket.SocketKind) -> socket.socket:
        ours, theirs = socket.socketpair(type=kind)
        with theirs:
            socket.send_fds(self.control, [order], [theirs.fileno()])
        return ours

    def _reply(self) -> bytes:
        if reply := self.control.recv(4096):
            return reply
        raise RuntimeError("the process that starts workers has ended")


class Spawner:
    """Starts each worker as a new interpreter, with a spare importing torch in the meantime."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.workers: list[_Spawned] = []

    def start(self) -> tuple[socket.socket, Path]:
        while len(self.workers) < 2:
            self.workers.append(_Spawned(self.settings))
        return self.workers[0].connect(), self.workers[0].scratch

    def stop(self) -> int:
        return self.workers.pop(0).end()

    def copy(self) -> "Spawner":
        return Spawner(self.settings)

    def close(self) -> None:
        while self.workers:
            self.stop()


class _Spawned:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.token = tokens.token_hex(16)
        self.scratch = Path(tempfile.mkdtemp(prefix="grader-"))
        own = {
            "port": self.listener.getsockname()[1],
            "token": self.token,
            "scratch": str(self.scratch),
            "judge": os.getpid(),
        }
        self.process = _python(SPAWNED_CODE, stdin=subprocess.PIPE)
        assert self.process.stdin
        with self.process.stdin:
            self.process.stdin.write(json.dumps(settings | own).encode())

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
        raise RuntimeError("a worker did not start")

    def end(self) -> int:
        self.listener.close()
        with suppress(psutil.Error):
            for child in psutil.Process(self.process.pid).children(recursive=True):
                child.kill()
        self.process.kill()
        status = self.process.wait()
        remove_scratch(self.scratch)
        return status


def _python(code: str, *args: str, **options: Any) -> subprocess.Popen[bytes]:
    """A new interpreter that can import this package, with none of the instructor's variables."""
    needed = ("LD_LIBRARY_PATH", "SYSTEMROOT")
    environment = {name: os.environ[name] for name in needed if name in os.environ} | {
        "PATH": os.defpath,
        "PYTHONPATH": os.pathsep.join([*filter(None, sys.path), str(Path(__file__).parents[2])]),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "PYTHONBREAKPOINT": "0",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "1",  # or each thread would reserve 64 MB of the memory allowance
        "CUDA_VISIBLE_DEVICES": "",
        "MPLBACKEND": "agg",
    }
    options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.Popen(
        [sys.executable, "-P", "-c", code, *args],
        env=environment,
        stdout=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C is for us; we then end our workers in good order
        **options,
    )


def _libraries() -> list[str]:
    """The folders of Python and its libraries."""
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [os.path.join(sys.base_prefix, name) for name in ("lib", "DLLs")]
    # On Windows this list begins with the whole environment, which may be the checkout itself.
    folders += [folder for folder in site.getsitepackages() if folder != sys.prefix]
    for name in "torch", "numpy", "einops":
        if (spec := importlib.util.find_spec(name)) and spec.origin:
            folders.append(str(Path(spec.origin).parents[1]))
    return sorted(set(folders))
