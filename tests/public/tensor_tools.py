"""Inputs and rules that the checks of Parts 7 to 10 share."""

import torch

from grader.checks import Mismatch, expect

from .tools import tensor

# Near 1e4, neighbouring float32 numbers lie 1e-3 apart, and a right answer may round a few times.
TOLERANCE_NEAR_1E4 = {torch.float32: 5e-3, torch.float64: 1e-9}
# Autograd in either direction, and the operations that hold its formulas.
AUTOGRAD = [
    "torch*.run_backward",
    "torch.autograd.forward_ad.make_dual",
    "torch.*softmax_backward*",
    "torch.*loss_backward*",
    "torch.*norm_backward*",
]


def non_contiguous(x):
    """The same values, stored with the first axis fastest."""
    backwards = list(reversed(range(x.ndim)))
    return x.permute(backwards).contiguous().permute(backwards)


def expect_without(student, patterns, what, function, *args):
    """The call uses none of the library functions that fit the patterns."""
    expect.never_calls(student.observe(function, *args).calls, patterns, what)


def expect_same_gradients(rng, results, wanted_results, leaves, tolerance=None):
    """Under one random upstream gradient, both lists of results send back the same.

    `leaves` gives, by name, a pair: what the results were made from, and the wanted ones.
    """
    upstreams = [tensor(rng, *result.shape, dtype=result.dtype) for result in wanted_results]
    found = _gradients(results, upstreams, [pair[0] for pair in leaves.values()])
    wanted = _gradients(wanted_results, upstreams, [pair[1] for pair in leaves.values()])
    for name, actual, expected in zip(leaves, found, wanted, strict=True):
        if actual is None:
            raise Mismatch(f"No gradient reaches {name}.", None, "cut-gradient")
        expect.close(actual.to_dense(), expected, f"the gradient of {name}", tolerance=tolerance)


def _gradients(results, upstreams, leaves):
    total = sum((out * upstream).sum() for out, upstream in zip(results, upstreams, strict=True))
    if not total.requires_grad:
        return [None] * len(leaves)
    return torch.autograd.grad(total, leaves, allow_unused=True)
