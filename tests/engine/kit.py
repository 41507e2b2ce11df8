"""What several test files share: the real course, work made from its solutions, and the command."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from grader.authoring.exercises import generate
from grader.course.config import Limits, load_course
from grader.course.lessons import solution_path
from grader.running.batch import Job, grade_all

ROOT = Path(__file__).parents[2]
COURSE = load_course(ROOT)
RIGHT = "return x.flatten(2).mT"
BARE_RESHAPE = "return x.reshape(len(x), -1, x.shape[1])"


def solution(part):
    return solution_path(COURSE, part).read_text(encoding="utf-8")


def part1(body=RIGHT, before="", after=""):
    """Part 1 with this body for TODO 1.1, and 1.2 right."""
    function = "def flatten_native(x):\n" + textwrap.indent(textwrap.dedent(body).strip(), "    ")
    einops = 'def flatten_einops(x):\n    return einops.rearrange(x, "b c h w -> b (h w) c")'
    return "\n".join(["import einops, torch", textwrap.dedent(before), function, einops, after, ""])


def only(*parts, **limits):
    """The course cut down to these parts, with tighter limits so that faults are quick."""
    whole = COURSE.assignments["warmup"].model_copy(update={"parts": parts})
    update = {"assignments": {"warmup": whole}, "limits": Limits(**limits)}
    return COURSE.model_copy(update=update).select("warmup")


def write_class(folder, work):
    """`work` maps each student to one script, or to their files by name."""
    for student, files in work.items():
        for name, text in (files if isinstance(files, dict) else {"hw.py": files}).items():
            path = folder / student / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    return [Job(student, {"": folder / student}) for student in work]


def grade_work(course, folder, work, **options):
    batch = grade_all(course, write_class(folder, work), **options)
    return {each.student: each for each in batch.submissions}


def item(submission, todo):
    return next(each for each in submission.items if each.id == todo)


def copy_course(folder):
    """A course to edit, with fresh stubs whatever has been typed into our own exercises/."""
    for name in "solutions", "tests/public", "tests/hidden", "tests/bank":
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "course.toml", folder)
    generate(load_course(folder))
    return folder


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def command(*args):
    return [sys.executable, "-m", "grader", *map(str, args)]


def grader(*args, cwd=ROOT, **env):
    options = {"capture_output": True, "encoding": "utf-8", "timeout": 300}
    return subprocess.run(command(*args), cwd=cwd, env=os.environ | env, **options)


def said(run):
    return " ".join((run.stdout + run.stderr).split())
