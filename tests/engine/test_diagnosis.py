"""A mistake is known by its behaviour. None of these answers is spelled as in the bank."""

import pytest
from kit import COURSE, grade_work, item, only, solution

from grader.course.lessons import stub

ANSWERS = {
    "by image": ("1.1", "torch.stack([i.flatten().view(-1, len(i)) for i in x])", "bare-reshape"),
    "reshape and a cast": ("1.1", "x.double().reshape(len(x), -1, x.size(1))", "bare-reshape"),
    "by list": ("1.1", "torch.tensor(x.flatten(2).mT.tolist(), dtype=x.dtype)", "cut-gradient"),
    "thrice": ("1.1", "3 * x.flatten(2).mT", "constant-factor"),
    "nothing like it": ("1.1", "x.flatten(2).mT.roll(1, 0).sin()", None),
    "a typing error": ("1.1", "x.flaten(2)", "misspelt-attribute"),
    "a method, not called": ("1.1", "x.flatten(2).mT.clone", "not-called"),
    "a wrong shape, and wrong values": ("1.1", "x.flatten(2).sin()", "channels-first"),
    "the bank's error": ("4.1", "z if z > 0 else 0", "builtin-max"),
    "NaN": ("4.1", "np.sqrt(z) ** 2", "not-a-number"),
    "right": ("1.1", "x.flatten(-2).swapaxes(1, 2)", None),
    "overwrites": ("4.1", "np.clip(z, 0, None, out=z)", "changed-argument"),
    "half precision": ("4.1", "np.fmax(z, 0).astype('float16')", "cast"),
}  # fmt: skip
HEADERS = {"1.1": "def flatten_native(x):", "4.1": "def relu(z):"}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    work = {
        name: f"{solution(COURSE.todo(todo).part)}\n{HEADERS[todo]}\n    return {code}\n"
        for name, (todo, code, _) in ANSWERS.items()
    }
    course = only("part1_layout", "part4_activations")
    return grade_work(course, tmp_path_factory.mktemp("class"), work)


@pytest.mark.parametrize("name", ANSWERS)
def test_the_mistake_is_named_or_nothing_is(results, name):
    todo, _, mistake = ANSWERS[name]
    found = item(results[name], todo)
    assert (found.mistake, bool(found.advice)) == (mistake, bool(mistake))
    assert (found.status == "passed") == (name == "right")


def test_a_half_written_todo_is_judged_on_what_is_there(tmp_path):
    blank = stub(COURSE, "part4_activations")
    bodies = {"right": "np.fmax(z, 0)", "wrong": "max(z, 0)"}
    work = {name: f"{blank}\ndef relu(z):\n    return {code}" for name, code in bodies.items()}
    results = grade_work(only("part4_activations"), tmp_path, work)
    right, wrong = (item(results[name], "4.1") for name in bodies)
    assert right.message == "relu_derivative is not started. What you have written so far passes."
    assert (wrong.mistake, wrong.score) == ("builtin-max", 0)
