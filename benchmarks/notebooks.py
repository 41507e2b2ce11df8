"""An invented class of notebooks, each filled in differently from the bank of known answers."""

import json
import random
from pathlib import Path

from grader.course.bank import load_bank
from grader.course.config import Course

# Out of 100 answers.
MIX = {"right": 70, "wrong": 20, "blank": 10}


def write_class(course: Course, nbgrader: Path, submitted: Path, size: int) -> None:
    """Write `size` students in nbgrader's layout. The first ones are the same at any size."""
    name = f"{course.assignment}/{course.assignment}.ipynb"
    released = (nbgrader / "release" / name).read_text(encoding="utf-8")
    solved = json.loads((nbgrader / "source" / name).read_bytes())["cells"]
    bank, rng = load_bank(course), random.Random(0)
    for number in range(size):
        notebook = json.loads(released)
        for todo in (todo for todo in course.todos if todo.names):
            [kind] = rng.choices(list(MIX), list(MIX.values()))
            known = [a for a in bank if a.todo == todo.id and a.is_right == (kind == "right")]
            sources = ["".join(cell["source"]) for cell in notebook["cells"]]
            [index] = [i for i, source in enumerate(sources) if f" # TODO {todo.id}:" in source]
            if kind != "blank":
                # A known answer redefines only what differs, so it follows the reference.
                lines = [*solved[index]["source"], "\n", rng.choice(known).code, f"\n# {number}"]
                notebook["cells"][index]["source"] = [x for x in lines if "SOLUTION" not in x]
        path = submitted / f"student{number:04}" / name
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(notebook), encoding="utf-8")
