"""How long a student waits for a verdict, beside the time that importing torch takes."""

import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

from benchmarks.timing import BIN, REPEATS, Command, seconds, seconds_to_import_torch, show
from grader.course.bank import load_bank
from grader.course.config import Course
from grader.course.lessons import BEGIN
from grader.course.part import SOLUTIONS

MOST_FOR_WATCH, MOST_FOR_CHECK = 0.25, 2


def time_student(course: Course, folder: Path) -> list[bool]:
    tree = shutil.copytree(course.root / SOLUTIONS, folder / "tree")
    by_part = save_to_verdict(course, tree)
    slowest = max(by_part, key=by_part.__getitem__)
    # A wrong answer, because naming its mistake is the slow case.
    with (tree / f"{course.parts[0]}.py").open("a", encoding="utf-8") as file:
        file.write(
            next(answer.code for answer in load_bank(course) if answer.name == "bare-reshape")
        )
    check: Command = [BIN / "grader", "check", tree, "--todo", "1.1"]
    cold = median(seconds((check, None), statuses=(1,)) for _ in range(REPEATS))
    torch = seconds_to_import_torch()
    show("import torch", f"{torch:.2f} s")
    print("  watch:", ", ".join(f"{part} {taken:.2f}" for part, taken in by_part.items()))
    figures = [
        (f"grader watch, save to verdict, {slowest}", by_part[slowest], MOST_FOR_WATCH),
        ("grader check --todo 1.1, cold", cold, MOST_FOR_CHECK),
    ]
    return [
        show(
            what,
            f"{taken:.2f} s",
            f"{taken / torch:.2f} x the import; at most {most}",
            taken <= most * torch,
        )
        for what, taken, most in figures
    ]


def save_to_verdict(course: Course, tree: Path) -> dict[str, float]:
    """For each part, the median over saves that make its first TODO in turn wrong and right."""
    command: Command = [BIN / "grader", "watch", tree]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:

        def wait_for_verdict() -> None:
            next(line for line in watcher.stdout or [] if line.startswith("Checked at"))

        def time_save(part: str, text: str) -> float:
            time.sleep(0.5)  # a person does not save again at once
            began = time.perf_counter()
            (tree / f"{part}.py").write_text(text, encoding="utf-8")
            wait_for_verdict()
            return time.perf_counter() - began

        wait_for_verdict()
        medians = {}
        for part in course.parts:
            right = course.part(part).solution_path.read_text(encoding="utf-8")
            wrong = right.replace(BEGIN, "raise ValueError", 1)
            medians[part] = median(time_save(part, text) for text in [wrong, right] * 3)
        watcher.terminate()
    return medians
