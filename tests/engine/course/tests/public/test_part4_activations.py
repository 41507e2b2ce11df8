import numpy as np
import pytest
import torch

from grader.checks import check, expect

TODOS = {"relu": "4.1", "relu_derivative": "4.1", "tanh": "4.3", "tanh_derivative": "4.3"}
ORDINARY = np.array([[0.7, -2.3, 3.1, -0.4], [-1.1, 0.2, 1.6, -3.7], [2.4, -0.05, 0.9, 1.2]])


def every_function(**options):
    cases = [pytest.param(name, marks=check(todo, **options)) for name, todo in TODOS.items()]
    return pytest.mark.parametrize("name", cases)


def by_torch(name, z):
    """PyTorch's value of the function, or autograd's for its derivative."""
    inputs = torch.tensor(z.copy(), requires_grad=True)
    out = getattr(torch, name.removesuffix("_derivative"))(inputs)
    if name.endswith("_derivative"):
        [out] = torch.autograd.grad(out.sum(), inputs)
    return out.detach().numpy()


def expect_right(student, name, z):
    expect.close(getattr(student, name)(z), by_torch(name, z), f"{name}(z)", at=z)


@every_function(basic=True)
def test_values(student, name):
    """The values agree with PyTorch's."""
    expect_right(student, name, ORDINARY)


@every_function()
def test_at_zero(student, name):
    """It is right at 0, and just beside it."""
    expect_right(student, name, np.array([0.0, 1e-4, -1e-4, 1.5, -1.5]))


@check("4.all", basic=True)
def test_in_a_row(student):
    """tanh takes what relu returns."""
    wanted = by_torch("tanh", by_torch("relu", ORDINARY))
    expect.close(student.tanh(student.relu(ORDINARY)), wanted)
