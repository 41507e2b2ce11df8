"""Measure and remove a worker's scratch folder, whatever student code has made in it."""

import os
import shutil
import subprocess
from pathlib import Path

MAX_ENTRIES = 1000


def is_overfull(scratch: Path, max_bytes: float) -> bool:
    folders, entries, size = [str(scratch)], 0, 0
    while folders:
        try:
            with os.scandir(folders.pop()) as listing:
                for entry in listing:
                    entries += 1
                    size += entry.stat(follow_symlinks=False).st_size
                    if entries > MAX_ENTRIES or size >= max_bytes:
                        return True
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue  # the worker removed it meanwhile
        except OSError:
            return True  # what cannot be measured could hold anything
    return False


def remove_scratch(scratch: Path) -> None:
    try:
        shutil.rmtree(scratch)
    except (OSError, RecursionError):
        if os.name == "posix":  # these two cope with locked folders and with any depth
            for command in ["chmod", "-R", "u+rwx"], ["rm", "-rf"]:
                subprocess.run([*command, scratch], stderr=subprocess.DEVNULL, check=False)
