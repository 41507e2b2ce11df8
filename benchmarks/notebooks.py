"""An invented class of notebooks, each filled in differently from the bank of known answers."""

import json
import random
from pathlib import Path

from grader.course.bank import load_bank
from grader.course.config import Course

Mix = dict[str, int]  # how many of 100 answers are right, wrong and blank
ORDINARY_MIX = {"right": 70, "wrong": 20, "blank": 10}
WEAK_MIX = {"right": 40, "wrong": 55, "blank": 5}


def write_class(
    course: Course, nbgrader: Path, submitted: Path, size: int, mix: Mix = ORDINARY_MIX
) -> None:
    """Write `size` students in nbgrader's layout. The first ones are the same at any size."""
    name = f"{course.assignment}/{course.assignment}.ipynb"
    released = (nbgrader / "release" / name).read_text(encoding="utf-8")
    solved = json.loads((nbgrader / "source" / name).read_bytes())["cells"]
    bank, rng = load_bank(course), random.Random(0)
    for number in range(size):
        cells = (notebook := json.loads(released))["cells"]
        for todo in course.todos:
            [kind] = rng.choices(list(mix), list(mix.values()))
            if not todo.names or kind == "blank":
                continue
            comment = f" # TODO {todo.id}:"
            places = [i for i, cell in enumerate(cells) if comment in "".join(cell["source"])]
            for index in places:
                lines = solved[index]["source"]
                cells[index]["source"] = [line for line in lines if "SOLUTION" not in line]
            # A known answer redefines only what differs, so it follows the reference.
            known = [a for a in bank if a.todo == todo.id and a.is_right == (kind == "right")]
            cells[places[-1]]["source"] += ["\n", rng.choice(known).code, f"\n# {number}"]
        path = submitted / f"student{number:04}" / name
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(notebook), encoding="utf-8")
