"""Pay once, before any worker is forked, for what the libraries set up on first use."""

from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module

import einops
import numpy as np
import torch

from grader.protocol import values
from grader.worker.call_guards import default_settings


def warm_up(modules: Iterable[str]) -> None:
    torch.set_num_threads(1)  # a thread pool started before a fork hangs the child
    for name in modules:
        with suppress(ImportError):
            import_module(name)
    values.library_classes()
    with default_settings(seed=0):
        np.tanh(np.random.default_rng(0).normal(size=(2, 2)) @ np.ones((2, 2)))
        rows = torch.nn.Embedding(3, 2)(torch.tensor([0, 1]))
        turned = einops.rearrange(rows, "a b -> b a")
        torch.nn.functional.linear(turned, rows).relu().sum().backward()
