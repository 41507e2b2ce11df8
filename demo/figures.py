"""Figures of the demo's network: how it is wired, and what flows through it."""

from itertools import pairwise, product

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .answers import Arrays
from .drawing import BLUE, FAINT, GREEN, GREY, INK, ORANGE, canvas, panel


def _columns(activations: list[str]) -> list[tuple[str, str]]:
    """A name and a colour for the input and for each layer."""
    *hidden, last = activations
    return [
        ("Input", BLUE),
        *((f"Hidden {layer}: {name}", ORANGE) for layer, name in enumerate(hidden, start=1)),
        (f"Output: {last}", GREEN),
    ]


def network_structure(parameters: Arrays, activations: list[str]) -> Figure:
    shapes = [parameters[f"W{layer + 1}"].shape for layer in range(len(activations))]
    widths = [shapes[0][1], *(neurons for neurons, _ in shapes)]
    heights = [np.arange(width) - (width - 1) / 2 for width in widths]
    edge = max(widths) / 2
    figure = canvas("Each line is one weight, so W is (neurons, inputs)", 9, 5)
    axes = figure.subplots()
    axes.set(xlim=(-0.35, len(shapes) + 0.35), ylim=(-edge - 0.4, edge + 0.5))
    axes.set_axis_off()
    for x, (left, right) in enumerate(pairwise(heights)):
        for ends in product(left, right):
            axes.plot([x, x + 1], ends, color=FAINT, linewidth=1.2, zorder=1)
        label = f"W{x + 1} {shapes[x]}"
        box = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": FAINT}
        axes.text(x + 0.5, -edge - 0.05, label, ha="center", fontsize=11, color=INK, bbox=box)
    for x, (name, colour) in enumerate(_columns(activations)):
        axes.scatter([x] * widths[x], heights[x], s=1100, color=colour, edgecolor="white", lw=2)
        axes.text(x, edge + 0.2, name, ha="center", fontsize=11, fontweight="bold", color=INK)
        axes.text(x, edge, f"width {widths[x]}", ha="center", fontsize=9, color=GREY)
    return figure


def forward_data_flow(X: np.ndarray, caches: list[Arrays], activations: list[str]) -> Figure:
    stages = [X, *(cache["a"] for cache in caches)]
    figure = canvas("The values at each stage of the forward pass", 11, 3.6)
    row = figure.subplots(1, len(stages))
    for axes, values, (name, colour) in zip(row, stages, _columns(activations), strict=True):
        caption = (
            f"mean {values.mean():.2f}, std {values.std():.2f}, {(values == 0).mean():.0%} zeros"
        )
        panel(axes, name, caption)
        # Bins that reach to 0 have a width even when all the values are equal.
        span = min(values.min(), 0), max(values.max(), 1)
        axes.hist(values.ravel(), bins=16, range=span, color=colour, edgecolor="white")
        axes.axvline(0, color=INK, linestyle="--", linewidth=1)
        axes.set_xlabel(f"{values.size} values, shape {values.shape}", color=GREY)
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    row[0].set_ylabel("count", color=GREY)
    return figure
