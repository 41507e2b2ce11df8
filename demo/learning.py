"""Train a network on two half-moons with the student's functions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .answers import (
    Answers,
    Arrays,
    Unfinished,
    elementwise,
    function,
    layer_caches,
    needs,
    numbers,
    starting_parameters,
)

WIDTHS = [2, 12, 12, 1]
LAYERS = ["tanh", "tanh", "sigmoid"]
SAMPLES, STEPS, LEARNING_RATE = 200, 800, 0.5


@dataclass(frozen=True)
class Network:
    """All that training needs from Parts 4 and 5."""

    source: str  # whose functions these are
    start: Arrays
    caches: Callable[[np.ndarray, Arrays], list[Arrays]]
    derivatives: list[Callable[[np.ndarray], np.ndarray]]

    def predict(self, X: np.ndarray, parameters: Arrays) -> np.ndarray:
        return self.caches(X, parameters)[-1]["a"]

    def accuracy(self, parameters: Arrays) -> float:
        X, y = moons()
        return float(np.mean((self.predict(X, parameters) > 0.5) == y))


def moons() -> tuple[np.ndarray, np.ndarray]:
    """Points (2, samples) and their labels (1, samples)."""
    angles = np.linspace(0, np.pi, SAMPLES // 2)
    upper = np.array([np.cos(angles) - 0.5, np.sin(angles) - 0.25])
    noise = np.random.default_rng(0).normal(0, 0.13, (2, SAMPLES))
    return np.hstack([upper, -upper]) + noise, np.repeat([[0.0, 1.0]], SAMPLES // 2, axis=1)


def best_network(answers: Answers) -> Network:
    """The student's own Parts 4 and 5 if they run. Part 6 can be set without them."""
    try:
        return _own_network(answers)
    except Unfinished:
        return _torch_network()


def _own_network(answers: Answers) -> Network:
    for todo, name in ("4.2", "sigmoid"), ("4.3", "tanh"):
        with needs(f"TODO {todo}"):
            elementwise(answers, name, np.zeros((2, 3)))
            elementwise(answers, f"{name}_derivative", np.zeros((2, 3)))
    network = Network(
        "All from your own functions",
        starting_parameters(answers, WIDTHS, "xavier"),
        lambda X, parameters: layer_caches(answers, X, parameters, LAYERS),
        [answers[f"{name}_derivative"] for name in LAYERS],
    )
    network.predict(moons()[0], network.start)  # an unfinished 5.2 shows now, not in training
    return network


def _torch_network() -> Network:

    def caches(X: np.ndarray, parameters: Arrays) -> list[Arrays]:
        signal, stages = torch.tensor(X), []
        for layer, name in enumerate(LAYERS, start=1):
            bias, weight = (torch.tensor(parameters[f"{kind}{layer}"]) for kind in "bW")
            z = torch.addmm(bias, weight, signal)
            stages.append({"a_prev": signal, "z": z, "a": getattr(torch, name)(z)})
            signal = stages[-1]["a"]
        return [{key: tensor.numpy() for key, tensor in stage.items()} for stage in stages]

    def derivative(name: str) -> Callable[[np.ndarray], np.ndarray]:
        def by_autograd(z: np.ndarray) -> np.ndarray:
            leaf = torch.tensor(z, requires_grad=True)
            return torch.autograd.grad(getattr(torch, name)(leaf).sum(), leaf)[0].numpy()

        return by_autograd

    start, generator = {}, torch.Generator().manual_seed(0)
    for layer in range(1, len(WIDTHS)):
        weight = torch.empty(WIDTHS[layer], WIDTHS[layer - 1], dtype=torch.float64)
        start[f"W{layer}"] = torch.nn.init.kaiming_normal_(weight, generator=generator).numpy()
        start[f"b{layer}"] = weight.new_zeros(len(weight), 1).numpy()
    derivatives = [derivative(name) for name in LAYERS]
    return Network("Your Part 6, with a forward pass from torch", start, caches, derivatives)


def train(answers: Answers, network: Network) -> tuple[list[float], Arrays]:
    """The loss before each step, and the parameters after the last."""
    X, y = moons()
    parameters, losses = network.start, []

    def backward(upstream: np.ndarray, caches: list[Arrays]) -> Arrays:
        with needs("TODO 6.1"):
            run = function(answers, "backward_pass")
            return _like(parameters, run(upstream, parameters, caches, network.derivatives))

    backward(np.zeros_like(y), network.caches(X, parameters))  # so that 6.1 is asked for first
    for _ in range(STEPS):
        caches = network.caches(X, parameters)
        with needs("TODO 6.3"):
            loss, upstream = function(answers, "binary_cross_entropy")(caches[-1]["a"], y.copy())
            losses.append(float(numbers(loss, (), "the loss")))
            upstream = numbers(upstream, y.shape, "the loss's gradient")
        gradients = backward(upstream, caches)
        with needs("TODO 6.4"):
            stepped = function(answers, "sgd_step")(parameters, gradients, LEARNING_RATE)
            parameters = _like(parameters, stepped)
    return losses, parameters


def _like(parameters: Arrays, result: Any) -> Arrays:
    if not isinstance(result, Mapping):
        raise ValueError("the result must be a dict")
    return {key: numbers(result.get(key), old.shape, key) for key, old in parameters.items()}
