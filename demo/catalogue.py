"""The course's pictures: every function marked `@picture` in a file named demo/*pictures.py."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import torch
from matplotlib.figure import Figure

from .answers import Answers, Unfinished
from .drawing import canvas, wait_for

Draw = Callable[[Answers], Figure]


@dataclass(frozen=True)
class Picture:
    """Called with the student's names, it gives a figure, even while their work is unfinished."""

    draw: Draw
    todos: tuple[str, ...]
    file_name: str

    def __call__(self, answers: Answers) -> Figure:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # tensors this small are many times slower with more
        try:
            return self.draw(answers)
        except Unfinished as work:
            figure = canvas("Draw this again once your code runs", 6, 2)
            wait_for(figure.subplots(), work)
            return figure
        finally:
            torch.set_num_threads(threads)


def picture(*todos: str, saved_as: str = "") -> Callable[[Draw], Picture]:
    """Mark a function as a picture that needs these TODOs, as in `@picture("4.1", "4.2")`."""
    return lambda draw: Picture(draw, todos, f"{saved_as or draw.__name__}.png")


def all_pictures() -> list[Picture]:
    found = []
    for path in sorted(Path(__file__).parent.glob("*pictures.py")):
        module = import_module(f"{__package__}.{path.stem}")
        found += [value for value in vars(module).values() if isinstance(value, Picture)]
    return list(dict.fromkeys(found))
