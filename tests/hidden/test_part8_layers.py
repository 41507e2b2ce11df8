import numpy as np
import torch
from public.test_part8_layers import GRADIENTS, backward_inputs, norm_inputs
from public.tools import sizes

from grader.checks import check, expect


def numpy_standardised(x, eps):
    """x_hat and std."""
    rows = x.numpy()
    std = np.sqrt(rows.var(axis=-1, keepdims=True) + eps)
    return (rows - rows.mean(axis=-1, keepdims=True)) / std, std


def scales(rng, n_rows):
    """Factors from 1e-3 to 1e4, one for each row."""
    return torch.from_numpy(rng.permutation(np.logspace(-3, 4, n_rows)))[:, None]


@check("8.1")
def test_norm_scales(student, rng):
    """Wide rows of very different sizes agree with NumPy.

    Each row has its own mean and variance, and nothing may be clipped.
    """
    batch, length = sizes(rng, 2)
    x, weight, bias = norm_inputs(rng, batch, length, 70, dtype=torch.float64)
    x, eps = x * scales(rng, length), rng.uniform(1e-4, 1e-2)
    x_hat, _ = numpy_standardised(x, eps)
    wanted = torch.from_numpy(x_hat) * weight + bias
    expect.same(student.layer_norm(x, weight, bias, eps), wanted, "y")


@check("8.2")
def test_backward_scales(student, rng):
    """Wide rows of very different sizes agree with each row's Jacobian, built in NumPy.

    Each row has its own mean and variance, and nothing may be clipped.
    """
    n_rows, width = int(rng.integers(5, 12)), 40
    upstream, x, weight = backward_inputs(rng, n_rows, width, dtype=torch.float64)
    x, eps = x * scales(rng, n_rows), rng.uniform(1e-4, 1e-2)
    x_hat, std = numpy_standardised(x, eps)
    jacobians = np.eye(width) - (1 + np.einsum("ni,nj->nij", x_hat, x_hat)) / width
    wanted = (
        np.einsum("ni,nij->nj", (upstream * weight).numpy(), jacobians) / std,
        np.einsum("nd,nd->d", upstream.numpy(), x_hat),
        upstream.numpy().sum(axis=0),
    )
    found = student.layer_norm_backward(upstream, x, weight, eps)
    expect.sequence(found, 3, "three tensors (grad_x, grad_weight, grad_bias)")
    for actual, expected, name in zip(found, wanted, GRADIENTS, strict=True):
        expect.same(actual, torch.from_numpy(expected), name)
