"""A class is graded once, in any order, and a run that is stopped goes on from where it was."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from kit import (
    BARE_RESHAPE,
    RIGHT,
    ROOT,
    command,
    copy_course,
    edit,
    grader,
    only,
    part1,
    write_class,
)

from grader.running import replay
from grader.running.batch import _fingerprint, grade_all
from grader.running.launcher import open_launcher
from grader.running.pool import Failure, run_tasks

COURSE = only("part1_layout")
UNSEEDED = "return x.flatten(2).mT * (torch.rand(()) > 0.1)"


def test_only_changed_work_is_graded_again_and_order_changes_nothing(tmp_path):
    work = {
        "ada": part1(),
        "bob": part1(BARE_RESHAPE),
        "cy": part1(UNSEEDED),
        "di": part1(UNSEEDED, "#"),
    }
    jobs, store = write_class(tmp_path, work), tmp_path / "store"
    first = grade_all(COURSE, jobs, store=store, processes=1)
    backwards = grade_all(COURSE, jobs[::-1], processes=3)
    assert backwards.submissions[::-1] == first.submissions
    write_class(tmp_path, {"ada": part1(BARE_RESHAPE, "# a second try")})
    second = grade_all(COURSE, jobs, store=store)
    assert (first.reused, second.reused) == (0, 3)
    assert second.submissions[1:] == first.submissions[1:]
    assert second.submissions[0].score == first.submissions[1].score < first.submissions[0].score


def test_a_change_to_anything_behind_a_score_is_noticed(tmp_path, monkeypatch):
    course = COURSE.model_copy(update={"root": copy_course(tmp_path)})
    seen = {_fingerprint(course), _fingerprint(course.model_copy(update={"seed": 1}))}
    for folder in "tests/hidden", "tests/public", "tests/bank", "solutions":
        edit(next((tmp_path / folder).glob("*part1*")), "\n", "\n\n")
        seen.add(_fingerprint(course))
    engine = tmp_path / "grader" / "running"
    engine.mkdir(parents=True)
    monkeypatch.setattr("grader.running.batch.__file__", str(engine / "batch.py"))
    for text in "old", "new":
        (engine / "batch.py").write_text(text)
        seen.add(_fingerprint(course))
    assert len(seen) == 8
    assert _fingerprint(course) in seen


def _risky(judge, launcher, task):
    return os._exit(1) if task == "dies" else 1 / task


def test_a_judge_that_fails_costs_one_task():
    with open_launcher(COURSE) as launcher:
        results = dict(run_tasks(COURSE, launcher, _risky, [1, "dies", 0, 4], processes=1))
    assert (results[0], results[3]) == (1, 0.25)
    assert isinstance(results[1], Failure) and "ZeroDivisionError" in results[2].reason


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == "zombie"
    return True


@pytest.mark.skipif(sys.platform != "linux", reason="uses POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_leaves_nothing_behind_and_is_resumed(tmp_path, stop):
    hangs = part1("open('hanging', 'w').close()\nwhile True: pass")
    write_class(tmp_path / "class", {"ada": part1(), "bob": hangs})
    out, scratch = tmp_path / "out", tmp_path / "scratch"
    scratch.mkdir()
    arguments = "grade", tmp_path / "class", "--out", out, "--assignment", "warmup", "--jobs", "1"
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(
        command(*arguments), cwd=ROOT, env=environment, start_new_session=True
    ) as run:
        wait_until(lambda: any(scratch.glob("*/hanging")) and any(out.glob(".results/*.json")))
        family = psutil.Process(run.pid).children(recursive=True)
        os.killpg(run.pid, signal.SIGINT) if stop == "SIGINT" else run.kill()
    assert run.returncode == (130 if stop == "SIGINT" else -9)
    wait_until(lambda: all(map(is_gone, family)))
    assert len(family) >= 3 and not any(scratch.iterdir())
    [kept] = out.glob(".results/*")
    written = kept.stat().st_mtime_ns

    write_class(tmp_path / "class", {"bob": part1(RIGHT, "# mended")})
    assert grader(*arguments).returncode == 0
    assert kept.stat().st_mtime_ns == written
    assert [
        each["score"] for each in json.loads((out / "scores.json").read_bytes())["submissions"]
    ] == [9, 9]


def test_replaying_known_replies_changes_no_result_and_skips_no_call(tmp_path, monkeypatch):
    # Each of these begins as the right answer does, and leaves it at a different call.
    counted = "global calls; calls += 1\nif calls == {}: {}\n" + RIGHT
    endings = "return x", "raise ValueError(calls)", "exit()", "x.detach().zero_()"
    work = {"right": part1(), "again": part1(after="#")}
    for call in 1, 3, 9, 25, 31:
        work |= {
            f"{call} {n}": part1(counted.format(call, e), "calls = 0")
            for n, e in enumerate(endings)
        }
    jobs = write_class(tmp_path, work)
    replayed = grade_all(COURSE, jobs, processes=1).submissions
    monkeypatch.setattr(replay, "MAX_BYTES", 0)  # forked judges inherit this
    assert grade_all(COURSE, jobs).submissions == replayed
    assert sum(each.score < each.max_score for each in replayed) >= 18
