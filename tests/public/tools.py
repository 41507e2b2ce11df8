"""Inputs and yardsticks that the checks share. Expected values come from PyTorch's own layers."""

import itertools

import numpy as np
import torch
from torch import nn

from grader.checks import expect

TORCH = ["torch.*"]


def tensor(rng, *shape, dtype=torch.float32):
    return torch.from_numpy(rng.standard_normal(shape)).to(dtype)


def sizes(rng, count):
    """Sizes above 1 that all differ, so that no two axes can be mistaken for each other."""
    return rng.choice(np.arange(2, 10), count, replace=False).tolist()


def with_ones(shape):
    """The shape with each of its axes in turn set to 1, and then with all of them."""
    singly = [(*shape[:axis], 1, *shape[axis + 1 :]) for axis in range(len(shape))]
    return [*singly, (1,) * len(shape)]


def gradients(out, inputs, upstream):
    return torch.autograd.grad((out * upstream).sum(), inputs)


def linear_layer(matrix, offset):
    layer = nn.Linear(1, 1)
    layer.weight = nn.Parameter(torch.as_tensor(matrix).detach())
    layer.bias = nn.Parameter(torch.as_tensor(offset).detach().flatten())
    return layer


def parameters_for(rng, widths):
    """Weights and non-zero biases for a NumPy network, with the keys in no particular order."""
    entries = []
    for number, (n_in, n_out) in enumerate(itertools.pairwise(widths), 1):
        entries.append((f"W{number}", rng.standard_normal((n_out, n_in)) / n_in**0.5))
        entries.append((f"b{number}", rng.standard_normal((n_out, 1))))
    return dict(entries[index] for index in rng.permutation(len(entries)))


def torch_network(parameters, modules):
    """The same network in torch.nn, which takes its samples in rows."""
    layers = []
    for number, module in enumerate(modules, 1):
        layers += [linear_layer(parameters[f"W{number}"], parameters[f"b{number}"]), module]
    return nn.Sequential(*layers)


def layer_keys(depth):
    return [f"{kind}{number}" for number in range(1, depth + 1) for kind in "Wb"]


def expect_no_torch(student, function, *args):
    expect.never_calls(student.observe(function, *args).calls, TORCH, "torch")
