"""What a check is written with. A check is a pytest test that takes `student`, and maybe `rng`."""

import pytest

from grader.checks import expect
from grader.checks.mismatch import Clue, Mismatch

__all__ = ["Clue", "Mismatch", "check", "expect"]


def check(todo: str, *, basic: bool = False, weight: float = 1) -> pytest.MarkDecorator:
    """Mark a test as a check of one TODO.

    The first line of its docstring is the title that students read; any more is advice.
    A `basic` check is about shapes and ordinary values. The others (dtype, gradients, rules, edge
    cases) earn points only once every basic check passes, and they also fail when an argument
    is changed.
    """
    return pytest.mark.todo(todo, basic=basic, weight=weight)
