"""A network that learns: its loss curve and its decision boundary."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from .answers import Answers, Unfinished
from .drawing import BLUE, FAINT, GREEN, GREY, INK, ORANGE, canvas, notice, panel, save
from .learning import (
    LEARNING_RATE,
    STEPS,
    WIDTHS,
    Network,
    moons,
    own_network,
    torch_network,
    train,
)
from .tree import load

TITLE = "A network learns two half-moons"
GRID = np.array(np.meshgrid(np.linspace(-2, 2, 160), np.linspace(-1.3, 1.3, 110)))


@dataclass(frozen=True)
class Learned:
    losses: list[float]
    accuracy: float
    chances: np.ndarray  # of the label 1, at each point of GRID


def run(tree: Path, out: Path) -> None:
    answers = load(tree, ["part4_activations", "part5_forward", "part6_backward"])
    learned = _learn(answers, own_network(answers))
    print(f"\nTraining {WIDTHS} on two half-moons, at a learning rate of {LEARNING_RATE}")
    for step in [*range(0, STEPS, STEPS // 4), STEPS - 1]:
        print(f"step {step:>4}  loss {learned.losses[step]:.4f}")
    print(f"{learned.accuracy:.1%} of the training points are classified correctly\n")
    save(_figure(learned, "All from your own functions"), out / "training.png")


def half_moons(answers: Answers) -> Figure:
    """The lesson's picture. It needs Part 6 alone, and uses Parts 4 and 5 where they work."""
    try:
        network, source = own_network(answers), "All from your own functions"
    except Unfinished:
        network, source = torch_network(), "Your Part 6, with a forward pass from torch"
    try:
        return _figure(_learn(answers, network), source)
    except Unfinished as work:
        figure = canvas(TITLE, 10, 4.2)
        curve, plane = figure.subplots(1, 2)
        panel(curve, "The loss", "Draw this again once your functions run")
        notice(curve, f"Waiting for {work}")
        panel(plane, "The data", "No straight line separates the two labels")
        _points(plane)
        return figure


def _learn(answers: Answers, network: Network) -> Learned:
    losses, parameters = train(answers, network)
    X, y = moons()
    accuracy = float(np.mean((network.predict(X, parameters) > 0.5) == y))
    chances = network.predict(GRID.reshape(2, -1), parameters)
    return Learned(losses, accuracy, chances.reshape(GRID.shape[1:]))


def _figure(learned: Learned, source: str) -> Figure:
    figure = canvas(TITLE, 10, 4.2)
    curve, plane = figure.subplots(1, 2)
    losses = learned.losses
    panel(curve, f"The loss: from {losses[0]:.3g} to {losses[-1]:.3g}", source)
    curve.plot(losses, color=GREEN, linewidth=2)
    curve.axhline(0, color=FAINT, linewidth=1)
    curve.set_xlabel("step", color=GREY)
    curve.set_ylabel("binary cross-entropy", color=GREY)

    caption = f"{learned.accuracy:.1%} of the training points are classified correctly"
    panel(plane, "The decision boundary", caption)
    shades = LinearSegmentedColormap.from_list("labels", [BLUE, "white", ORANGE])
    plane.contourf(*GRID, learned.chances, np.linspace(-0.001, 1.001, 12), cmap=shades, alpha=0.3)
    if learned.chances.min() < 0.5 < learned.chances.max():
        plane.contour(*GRID, learned.chances, [0.5], colors=INK, linewidths=1.5)
    _points(plane)
    return figure


def _points(axes: Axes) -> None:
    X, y = moons()
    for label, (colour, marker) in enumerate([(BLUE, "o"), (ORANGE, "^")]):
        across, up = X[:, y[0] == label]
        axes.scatter(across, up, 26, colour, marker=marker, ec="white", label=f"y = {label}")
    axes.legend(loc="lower right", framealpha=1, edgecolor=FAINT, fontsize=9)
    axes.set_xlabel("feature 1", color=GREY)
    axes.set_ylabel("feature 2", color=GREY)
