"""Run commands, time them, and print figures beside their targets."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

BIN = Path(sys.executable).parent
ENVIRONMENT = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
REPEATS = 5

Command = list[str | Path]


def seconds(*runs: tuple[Command, Path | None], statuses: tuple[int, ...] = (0,)) -> float:
    """Wall-clock time for these commands, each in its folder, all started at once."""
    began = time.perf_counter()
    for process in [_start(*run) for run in runs]:
        if process.wait() not in statuses:
            raise SystemExit(f"{process.args!r} ended with status {process.returncode}")
    return time.perf_counter() - began


def seconds_and_peak_mb(command: Command) -> tuple[float, float]:
    began, peak = time.perf_counter(), 0
    process = _start(command, None)
    while process.poll() is None:
        with suppress(psutil.Error):  # a worker ended while we were adding up
            root = psutil.Process(process.pid)
            family = [root, *root.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        time.sleep(0.5)
    if process.returncode:
        raise SystemExit(f"{command!r} ended with status {process.returncode}")
    return time.perf_counter() - began, peak / 2**20


def seconds_to_import_torch() -> float:
    return median(seconds(([sys.executable, "-c", "import torch"], None)) for _ in range(REPEATS))


def show(what: str, figure: str, target: str = "", is_met: bool = True) -> bool:
    verdict = "" if is_met else "  MISSED"
    print(f"{what:<50}{figure:>10}   {target}{verdict}", flush=True)
    return is_met


def _start(command: Command, folder: Path | None) -> subprocess.Popen[bytes]:
    quiet = subprocess.DEVNULL
    return subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=quiet, stderr=quiet)
