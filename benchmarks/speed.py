"""Time the grader beside its peers, in one run on the same work. See docs/performance.md.

python -m benchmarks.speed [--quick]    # --quick leaves out the class of 1,000 and two peers
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import peers
from benchmarks.notebooks import ORDINARY_MIX, WEAK_MIX, Mix, write_class
from benchmarks.student_speed import time_student
from benchmarks.timing import (
    BIN,
    Command,
    seconds,
    seconds_and_peak_mb,
    seconds_to_import_torch,
    show,
)
from grader.course.config import Course, load_course

CLASS, TRACK_CLASS, LARGE_CLASS = 100, 60, 1000
PEERS_SAMPLE = 6
LEAST_RATIO = 35
ROUNDS = 3


class InventedClass:
    """A class of notebooks for one assignment, and our time for each of them."""

    def __init__(self, course: Course, release: Path, size: int, mix: Mix = ORDINARY_MIX) -> None:
        self.course, self.nbgrader, self.size = course, release / "nbgrader", size
        self.folder = Path(tempfile.mkdtemp(dir=release.parent), "submitted")
        write_class(course, self.nbgrader, self.folder, size, mix)
        self.sample = sorted(self.folder.iterdir())[:PEERS_SAMPLE]
        self.out = self.folder.with_name("out")
        options = ["--assignment", str(course.assignment), "--jobs", "2", "--require-sandbox"]
        self.command: Command = [BIN / "grader", "grade", self.folder, "--out", self.out, *options]

    def grade(self) -> float:
        shutil.rmtree(self.out, ignore_errors=True)  # or the stored results would be used
        return seconds((self.command, None)) / self.size

    def autograde(self, copies: int = 1) -> float:
        results: Any = json.loads((self.out / "scores.json").read_bytes())["submissions"]
        return peers.autograde(self.course, self.nbgrader, self.sample, results, copies)


def time_warmup(course: Course, release: Path, is_quick: bool) -> list[bool]:
    met, ours = [], 0.0
    for name, mix in ("weak", WEAK_MIX), ("ordinary", ORDINARY_MIX):
        students = InventedClass(course, release, CLASS, mix)
        # A machine's speed drifts, so the two take turns.
        rounds = [(students.grade(), students.autograde()) for _ in range(ROUNDS)]
        ours, serial = map(median, zip(*rounds, strict=True))
        ratios = ", ".join(f"{theirs / own:.0f}" for own, theirs in rounds)
        show(
            f"warmup, {name} class of {CLASS}, each", f"{ours:.3f} s", f"ratios by round: {ratios}"
        )
        target = f"{serial / ours:.0f} x ours; at least {LEAST_RATIO}, goal 50"
        is_met = serial >= LEAST_RATIO * ours
        met.append(show("  nbgrader autograde, serial", f"{serial:.2f} s", target, is_met))
    if is_quick:
        return met
    for peer, theirs in (
        ("  nbgrader autograde, two at once", students.autograde(copies=2)),
        ("  a cold pytest", peers.cold_pytest(course, students.sample)),
    ):
        show(peer, f"{theirs:.2f} s", f"{theirs / ours:.0f} x ours")
    total, peak = seconds_and_peak_mb(InventedClass(course, release, LARGE_CLASS).command)
    ratio = total / LARGE_CLASS / ours
    what, target = (
        f"warmup, class of {LARGE_CLASS}, each",
        f"{ratio:.2f} x that at {CLASS}; at most 1.2",
    )
    met.append(show(what, f"{total / LARGE_CLASS:.3f} s", target, ratio <= 1.2))
    met.append(
        show("  peak memory of all processes (PSS)", f"{peak:.0f} MB", "under 1024", peak < 1024)
    )
    return met


def time_track(course: Course, release: Path) -> list[bool]:
    met, torch = [], seconds_to_import_torch()
    for name in course.assignments:
        if name in course.default_assignments:
            continue
        students = InventedClass(course.select(name), release, TRACK_CLASS)
        ours = students.grade()
        what, target = f"{name}, class of {TRACK_CLASS}, each", f"{ours / torch:.2f} x the import"
        met.append(show(what, f"{ours:.3f} s", f"{target}; at most 0.5", ours <= torch / 2))
        if name == "transformer":
            serial = students.autograde()
            show("  nbgrader autograde, serial", f"{serial:.2f} s", f"{serial / ours:.0f} x ours")
    return met


def main() -> int:
    course = load_course()
    with tempfile.TemporaryDirectory() as folder:
        release = Path(folder, "release")
        seconds(([BIN / "grader", "release", "--out", release], None))
        met = time_student(course, Path(folder))
        met += time_warmup(course.select("warmup"), release, "--quick" in sys.argv)
        met += time_track(course, release)
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
