"""A course of lessons alone, with every kind of answer, and ways to hand in work for it."""

import atexit
import builtins
import json
import shutil
import tempfile
from pathlib import Path
from types import ModuleType

from grader.course.config import load_course
from grader.intake import read_program

FOUR, FIVE = "part4_activations.py", "part5_forward.py"


def marked(header, body, docstring=None, margin=""):
    lines = [f'"""{docstring}"""'] if docstring else []
    lines += ["### BEGIN SOLUTION", body, "### END SOLUTION"]
    return f"{margin}def {header}:\n" + "".join(f"{margin}    {line}\n" for line in lines)


GIVEN_NORMALIZE = 'def normalize(z):\n    """Given: halve z."""\n    return z / 2\n'
# Part 7 gives the helper `normalize`, a TODO of part 8. Parts 4 and 9 both ask for `softmax`.
LESSONS = {
    "part3_linear_relu": [
        "class LinearReLUFunction:\n    @staticmethod\n"
        + marked("forward(z)", "return 3", margin="    "),
        "    @staticmethod\n    def backward(z):\n        return 'back'\n",
    ],
    "part4_activations": [
        *(marked(f"{name}(z)", "return 4") for name in ("relu", "sigmoid", "tanh")),
        marked("softmax(z)", "return 4", "Over each column."),
    ],
    "part5_forward": [marked("forward_pass(z)", "return 5")],
    "part6_backward": [marked("backward_pass(z)", "return 6")],
    "part7_scale": [GIVEN_NORMALIZE, marked("rescale(z)", "return normalize(z)")],
    "part8_model": [
        "from part7_scale import rescale\n",
        marked("normalize(z)", "return z - 1", "Centre z on µ."),
        "class Scale:\n" + marked("__init__(self)", "self.factor = 8", margin="    "),
        marked("forward(self, z)", "return rescale(z) * self.factor", margin="    "),
        "class Pair:\n" + marked("first(self)", "return 1", margin="    "),
        marked("second(self)", "return 2", margin="    "),
        marked("why()", 'return """Because."""', "Why is it so?"),
    ],
    "part9_attention": [
        marked("softmax(z)", "return 9", "Over the last axis."),
        marked("attend(z)", "return softmax(z)"),
    ],
}
TODOS = {
    "3.1": "LinearReLUFunction.forward",
    "4.1": "relu", "4.2": "sigmoid", "4.3": "tanh", "4.4": "softmax",
    "5.1": "forward_pass", "6.1": "backward_pass", "7.1": "rescale",
    "8.1": "normalize", "8.2": "Scale", "8.3": "Pair.first", "8.4": "Pair.second", "8.5": "why",
    "9.1": "softmax", "9.2": "attend",
}  # fmt: skip
ASSIGNMENTS = {"warmup": "3", "forward": "45", "backward": "6", "model": "78", "attention": "9"}


def write_course(folder):
    part_of = {part[4]: part for part in LESSONS}
    lines = ['title = "Lessons"', "seed = 1"]
    lines.append('default_assignments = ["warmup", "forward", "backward"]')
    for name, numbers in ASSIGNMENTS.items():
        parts = [part_of[number] for number in numbers]
        lines += [f"[assignments.{name}]", f'title = "{name}"', f"parts = {parts}"]
    for todo, name in TODOS.items():
        lines += ["[[todo]]", f'id = "{todo}"', f'part = "{part_of[todo[0]]}"', "points = 1"]
        lines += [f'names = ["{name}"]', f"written = {json.dumps(name == 'why')}"]
    files = {f"solutions/{part}.py": "\n\n".join(pieces) for part, pieces in LESSONS.items()}
    write_files(folder, files | {"course.toml": "\n".join(lines)})
    return load_course(folder)


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


_folder = tempfile.mkdtemp()
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
COURSE = write_course(Path(_folder)).select(None)


def read_in(folder, files, course=COURSE):
    write_files(folder, files)
    return read_program({"": folder}, course)


def answer(name, value):
    return f'def {name}(z):\n    """Text."""\n    return {value!r}\n'


def layer(body):
    return (
        "class LinearReLUFunction:\n    @staticmethod\n    def forward(z):\n"
        f"        {body}\n\n    @staticmethod\n    def backward(z):\n        return 'back'\n"
    )


RELU, OTHER_RELU, TANH = answer("relu", 1), answer("relu", 2), answer("tanh", 3)
BLANK = "def relu(z):\n    raise NotImplementedError\n"


def notebook(*cells, **extra):
    cells = [cell if isinstance(cell, tuple) else ("code", cell) for cell in cells]
    listed = [{"cell_type": kind, "source": text.splitlines(True)} | extra for kind, text in cells]
    return json.dumps({"cells": listed, "nbformat": 4}, indent=1, ensure_ascii=False)


def homes(program):
    return {key.name: path for key, path in program.file_of_answer.items()}


def broken(program):
    return {key.name: problem for key, problem in program.broken.items()}


def run(program, name="relu", part=""):
    """The namespace of the module that holds an answer, after running it with its imports."""
    loaded = {}

    def load(path):
        if path not in loaded:
            module = loaded[path] = ModuleType(program.modules[path].name)
            module.__builtins__ = vars(builtins) | {"__import__": import_module}
            module.drills = None
            for cell in program.modules[path].cells:
                exec(cell.source, vars(module))
        return loaded[path]

    def import_module(name, *args):
        path = program.importable.get(name)
        return load(path) if path else __import__(name, *args)

    keys = [key for key in program.file_of_answer if key.name == name and part in key.part]
    (key,) = keys
    return vars(load(program.file_of_answer[key]))


def result(program, name="relu", part="", argument=0):
    return run(program, name, part)[name](argument)
