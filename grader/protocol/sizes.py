"""Refuse a value that is small as a message, but vast or endless once it is spelled out."""

from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from grader.protocol import wire

# A list or an object costs as much as this many numbers of an array.
COST_OF_AN_ITEM = 16
MAX_COST = 2 * wire.MAX_ELEMENTS


def refuse_vast_values(values: Iterable[Any]) -> None:
    """A list may hold another many times over. Printing such a nest would never end."""
    costs: dict[int, float] = {}
    if any(_cost(value, costs, 0) > MAX_COST for value in values):
        raise wire.TooLarge


def _cost(value: Any, costs: dict[int, float], depth: int) -> float:
    if isinstance(value, torch.Tensor):
        return COST_OF_AN_ITEM + value.numel()
    if isinstance(value, np.ndarray):
        return COST_OF_AN_ITEM + value.size
    if isinstance(value, str | bytes | range):
        return COST_OF_AN_ITEM + len(value)
    if isinstance(value, dict):
        children = [*value, *value.values()]
    elif isinstance(value, list | tuple | set | frozenset | deque):
        children = list(value)
    elif isinstance(value, torch.nn.Module):
        children = [*vars(value)["_modules"].values(), *vars(value)["_parameters"].values()]
    else:
        return COST_OF_AN_ITEM
    if depth > wire.MAX_DEPTH:  # which a value that holds itself also reaches
        raise wire.TooLarge
    if id(value) not in costs:
        costs[id(value)] = COST_OF_AN_ITEM + sum(_cost(c, costs, depth + 1) for c in children)
    return costs[id(value)]
