import pytest
import torch

from grader.checks import check, expect

from .tools import tensor

AXES = "B, H*W, C"


def both(**options):
    """The two TODOs of this part do the same job, so they share their checks."""
    todos = {"flatten_native": "1.1", "flatten_einops": "1.2"}
    cases = [pytest.param(name, marks=check(todo, **options)) for name, todo in todos.items()]
    return pytest.mark.parametrize("name", cases)


def tokens_of(x):
    """The definition, pixel by pixel."""
    pixels = [x[:, :, h, w] for h in range(x.shape[2]) for w in range(x.shape[3])]
    return torch.stack(pixels, dim=1).detach()


@both(basic=True)
def test_shape(student, rng, name):
    """Images [B, C, H, W] become [B, H*W, C]."""
    x = tensor(rng, 2, 3, 4, 5)
    expect.shape(getattr(student, name)(x), tokens_of(x), axes=AXES)


@both(basic=True)
def test_values(student, name):
    """Token h*W + w holds the channels of pixel (h, w)."""
    x = torch.arange(120.0).view(2, 3, 4, 5)
    expect.close(getattr(student, name)(x), tokens_of(x), axes=AXES)


@both()
def test_dtype(student, rng, name):
    """The result keeps the input's dtype."""
    for dtype in torch.float64, torch.float32:
        x = tensor(rng, 2, 3, 4, 5, dtype=dtype)
        expect.same(getattr(student, name)(x), tokens_of(x), axes=AXES)


@both()
def test_gradient(student, rng, name):
    """Gradients flow back to the input."""
    x, wanted = tensor(rng, 2, 3, 4, 5).requires_grad_(), tensor(rng, 2, 3, 4, 5)
    out = getattr(student, name)(x)
    expect.shape(out, tokens_of(x), axes=AXES)
    [gradient] = torch.autograd.grad((out * tokens_of(wanted)).sum(), [x])
    expect.close(gradient, wanted, "the gradient of x", "B, C, H, W")


@check("1.1", weight=2)
def test_no_einops(student, rng):
    """It uses torch alone."""
    seen = student.observe(student.flatten_native, tensor(rng, 2, 3, 4, 5))
    expect.never_calls(seen.calls, ["einops.*"], "einops")
