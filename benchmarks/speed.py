"""Time the grader beside its peers, in one run on the same work. See docs/performance.md.

python -m benchmarks.speed [--quick]    # --quick leaves out the class of 1,000
"""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from benchmarks.notebooks import write_class
from grader.course.bank import load_bank
from grader.course.config import Course, load_course

ASSIGNMENT = "warmup"
CLASS, LARGE_CLASS, SAMPLE, REPEATS = 100, 1000, 8, 5
BIN = Path(sys.executable).parent
ENVIRONMENT = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}

Command = list[str | Path]


def start(command: Command, folder: Path | None = None) -> subprocess.Popen[bytes]:
    quiet = subprocess.DEVNULL
    return subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=quiet, stderr=quiet)


def seconds(*runs: tuple[Command, Path | None], statuses: tuple[int, ...] = (0,)) -> float:
    """Wall-clock time for these commands, all started at once."""
    began = time.perf_counter()
    for process in [start(*run) for run in runs]:
        if process.wait() not in statuses:
            raise SystemExit(f"{process.args!r} ended with status {process.returncode}")
    return time.perf_counter() - began


def grade_command(submitted: Path) -> Command:
    options = ["--assignment", ASSIGNMENT, "--jobs", "2", "--require-sandbox"]
    return [BIN / "grader", "grade", submitted, "--out", submitted.with_suffix(".out"), *options]


def seconds_and_peak_mb(command: Command) -> tuple[float, float]:
    began, peak = time.perf_counter(), 0
    process = start(command)
    while process.poll() is None:
        with suppress(psutil.Error):  # a worker ended while we were adding up
            root = psutil.Process(process.pid)
            family = [root, *root.children(recursive=True)]
            peak = max(peak, sum(each.memory_full_info().pss for each in family))
        time.sleep(0.5)
    if process.returncode:
        raise SystemExit(f"{command!r} ended with status {process.returncode}")
    return time.perf_counter() - began, peak / 2**20


def autograde(nbgrader: Path, students: list[Path], copies: int) -> float:
    """Stock nbgrader has no parallel mode, so each of `copies` gets a course and a share."""
    folders = [nbgrader.with_name(f"nbgrader-{copies}-{index}") for index in range(copies)]
    for index, folder in enumerate(folders):
        shutil.copytree(nbgrader, folder)
        for student in students[index::copies]:
            shutil.copytree(student, folder / "submitted" / student.name)
    command: Command = [BIN / "nbgrader", "autograde", ASSIGNMENT]
    return seconds(*((command, folder) for folder in folders))


def read_results(submitted: Path) -> Any:
    return json.loads((submitted.with_suffix(".out") / "scores.json").read_bytes())["submissions"]


def expect_equal_scores(nbgrader: Path, results: Any) -> None:
    """A peer that failed early would be quick, and no peer."""
    seconds(([BIN / "nbgrader", "export"], nbgrader))
    with (nbgrader / "grades.csv").open(encoding="utf-8") as rows:
        theirs = {row["student_id"]: round(float(row["score"]), 2) for row in csv.DictReader(rows)}
    ours = {result["student"]: result["score"] for result in results}
    if len(theirs) != SAMPLE or not theirs.items() <= ours.items():
        raise SystemExit(f"nbgrader's scores differ from ours: {theirs}")


def cold_pytest(course: Course, students: list[Path]) -> float:
    files = [
        f"tests/{kind}/test_{part}.py" for kind in ("public", "hidden") for part in course.parts
    ]
    runs: list[Command] = [[BIN / "pytest", *files, f"--tree={student}"] for student in students]
    return sum(seconds((run, course.root), statuses=(0, 1)) for run in runs)


def save_to_verdict(course: Course, tree: Path) -> float:
    """The median for the slowest part, over saves that are in turn wrong and right."""
    command: Command = [BIN / "grader", "watch", tree]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:

        def time_save(part: str, text: str) -> float:
            began = time.perf_counter()
            (tree / f"{part}.py").write_text(text, encoding="utf-8")
            next(line for line in watcher.stdout or [] if line.startswith("Checked at"))
            return time.perf_counter() - began

        next(line for line in watcher.stdout or [] if line.startswith("Checked at"))
        medians = []
        for part in course.parts:
            right = course.part(part).solution_path.read_text(encoding="utf-8")
            wrong = right.replace("    ### END SOLUTION", "    raise ValueError", 1)
            medians.append(median(time_save(part, text) for text in [wrong, right] * 3))
        watcher.terminate()
    return max(medians)


def show(what: str, figure: str, target: str = "", is_met: bool = True) -> bool:
    print(f"{what:<44}{figure:>12}   {target}{'' if is_met else '  MISSED'}", flush=True)
    return is_met


def time_class(course: Course, folder: Path) -> list[bool]:
    nbgrader, submitted = folder / "release" / "nbgrader", folder / "class"
    seconds(
        ([BIN / "grader", "release", "--assignment", ASSIGNMENT, "--out", nbgrader.parent], None)
    )
    write_class(course, nbgrader, submitted, CLASS)
    sample = sorted(submitted.iterdir())[:SAMPLE]
    ours = seconds((grade_command(submitted), None)) / CLASS
    show(f"grader grade, {CLASS} notebooks, each", f"{ours:.3f} s")
    results = read_results(submitted)
    statuses = Counter(item["status"] for result in results for item in result["items"])
    print("  items:", ", ".join(f"{count} {status}" for status, count in statuses.most_common()))
    serial = autograde(nbgrader, sample, copies=1) / SAMPLE
    expect_equal_scores(nbgrader.with_name("nbgrader-1-0"), results)
    target = f"{serial / ours:.0f} x ours; at least 25, goal 50"
    met = [show("nbgrader autograde, serial, each", f"{serial:.2f} s", target, serial >= 25 * ours)]
    for peer, each in (
        ("nbgrader autograde, two at once", autograde(nbgrader, sample, copies=2) / SAMPLE),
        ("cold pytest", cold_pytest(course, sample) / SAMPLE),
    ):
        show(f"{peer}, each", f"{each:.2f} s", f"{each / ours:.0f} x ours")
    if "--quick" not in sys.argv:
        write_class(course, nbgrader, folder / "large", LARGE_CLASS)
        total, peak = seconds_and_peak_mb(grade_command(folder / "large"))
        ratio = total / LARGE_CLASS / ours
        target = f"{ratio:.2f} x that at {CLASS}; at most 1.2"
        what = f"grader grade, {LARGE_CLASS} notebooks, each"
        met.append(show(what, f"{total / LARGE_CLASS:.3f} s", target, ratio <= 1.2))
        met.append(
            show("  peak memory, all processes (PSS)", f"{peak:.0f} MB", "under 1024", peak < 1024)
        )
    return met


def time_student(course: Course, folder: Path) -> list[bool]:
    tree = shutil.copytree(course.root / "solutions", folder / "tree")
    verdict = save_to_verdict(course, tree)
    # A wrong answer, because naming its mistake is the slow case.
    with (tree / f"{course.parts[0]}.py").open("a", encoding="utf-8") as file:
        file.write(next(a.code for a in load_bank(course) if a.name == "bare-reshape"))
    check: Command = [BIN / "grader", "check", tree, "--todo", "1.1"]
    pairs = [
        (
            seconds(([sys.executable, "-c", "import torch"], None)),
            seconds((check, None), statuses=(1,)),
        )
        for _ in range(REPEATS)
    ]
    torch, cold = (median(column) for column in zip(*pairs, strict=True))
    show("import torch", f"{torch:.2f} s")
    return [
        show(
            what,
            f"{time:.2f} s",
            f"{time / torch:.2f} x the import; at most {most}",
            time <= most * torch,
        )
        for what, time, most in (
            ("grader watch, save to verdict", verdict, 0.25),
            ("grader check --todo 1.1, cold", cold, 2),
        )
    ]


def main() -> int:
    course = load_course()
    with tempfile.TemporaryDirectory() as folder:
        met = time_student(course, Path(folder)) + time_class(
            course.select(ASSIGNMENT), Path(folder)
        )
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
