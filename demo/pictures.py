"""The lessons' pictures, drawn from a notebook's globals. None of them raises.

torch is imported where it is used, so that the demo, which is all NumPy, starts quickly.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from .answers import (
    Answers,
    Unfinished,
    elementwise,
    function,
    layer_caches,
    needs,
    numbers,
    starting_parameters,
)
from .drawing import BLUE, FAINT, GREEN, GREY, INK, ORANGE, PINK, RED, canvas, notice, panel
from .training import half_moons as half_moons  # a lesson finds its picture here, by name

# The lesson's image: 2 channels of 2 x 3 pixels. Each value is its own place in reading order.
IMAGE = np.arange(12).reshape(2, 2, 3)
PIXEL_COLOURS = [BLUE, ORANGE, GREEN, PINK, GREY, RED]
PIXELS = len(PIXEL_COLOURS)


def pixel_paths(answers: Answers) -> Figure:
    """Where each pixel goes in a permute, in a bare reshape and in the student's answer."""
    figure = canvas("Where each pixel goes", 10, 6.2)
    image, permuted, reshaped, yours = figure.subplots(2, 2).flat
    panel(image, "The image", "One colour for each pixel")
    for (channel, row, column), value in np.ndenumerate(IMAGE):
        _cell(image, 3.25 + 4.5 * channel + column, 3 - row, int(value))
    for channel in range(len(IMAGE)):
        image.text(4.75 + 4.5 * channel, 4.3, f"channel {channel}", ha="center", color=GREY)
    _frame(image)

    wanted = np.array([[pixel, PIXELS + pixel] for pixel in range(PIXELS)])
    panel(permuted, "Permute, then reshape", "The paths cross, and each token is one pixel")
    _paths(permuted, wanted)
    panel(reshaped, "Reshape alone", "The order stays, so each token mixes two pixels")
    _paths(reshaped, IMAGE.reshape(wanted.shape))
    try:
        tokens = _student_tokens(answers)
    except Unfinished as work:
        panel(yours, "Your flatten_native", "Draw this again once it runs")
        notice(yours, f"Waiting for {work}")
    else:
        verdict = "The same as" if np.array_equal(tokens, wanted) else "Not yet the same as"
        panel(yours, "Your flatten_native", f"{verdict} the panel above")
        _paths(yours, tokens)
    return figure


def _student_tokens(answers: Answers) -> np.ndarray:
    import torch

    with needs("TODO 1.1"):
        result = function(answers, "flatten_native")(torch.tensor(IMAGE[None]).float())
        (tokens,) = numbers(result.tolist(), (1, PIXELS, len(IMAGE)), "the result")
        if not np.isin(tokens, IMAGE).all():
            raise ValueError("the result holds values that are not in the image")
    return np.asarray(tokens, dtype=int)


def _paths(axes: Axes, tokens: np.ndarray) -> None:
    """A line from each value's place in the image to its place among the tokens."""
    starts = [0.75 + value + value // PIXELS for value in IMAGE.flat]
    for value, x in enumerate(starts):
        _cell(axes, x, 4.2, value)
    for channel in range(len(IMAGE)):
        axes.text(3.75 + 7 * channel, 5.5, f"channel {channel}", ha="center", color=GREY)
    ease = (1 - np.cos(np.linspace(0, np.pi, 30))) / 2
    for (token, feature), value in np.ndenumerate(tokens):
        end = 2.5 * token + feature
        _cell(axes, end, 0.6, value)
        across = starts[value] + 0.5 + (end - starts[value]) * ease
        axes.plot(across, np.linspace(4.2, 1.6, 30), color=PIXEL_COLOURS[value % PIXELS], lw=1.6)
    for token in range(len(tokens)):
        axes.text(2.5 * token + 1, 0, f"token {token}", ha="center", fontsize=9, color=GREY)
    _frame(axes)


def _cell(axes: Axes, x: float, y: float, value: int) -> None:
    colour = to_rgba(PIXEL_COLOURS[value % PIXELS], alpha=0.55)
    axes.add_patch(Rectangle((x, y), 1, 1, facecolor=colour, edgecolor="white", linewidth=1.5))
    axes.text(x + 0.5, y + 0.47, str(value), ha="center", va="center", color=INK)


def _frame(axes: Axes) -> None:
    axes.set(xlim=(-0.1, 14.6), ylim=(-0.2, 6.2))
    axes.set_axis_off()


Z = np.linspace(-4, 4, 400)  # an even count leaves out 0, where some derivatives jump


@dataclass(frozen=True)
class Activation:
    todo: str
    title: str
    caption: str
    name: str
    derivative: str | None  # None: measure it from the curve
    settings: tuple[float, ...] = ()

    def curves(self, answers: Answers) -> tuple[np.ndarray, np.ndarray]:
        """The student's values and derivatives along Z."""
        with needs(f"TODO {self.todo}"):
            values = elementwise(answers, self.name, Z, *self.settings)
            if self.derivative is None:
                return values, np.gradient(values, Z)
            return values, elementwise(answers, self.derivative, Z, *self.settings)


ACTIVATIONS = [
    Activation("4.1", "ReLU", "A gradient passes whole, or not at all", "relu", "relu_derivative"),
    Activation("4.2", "Sigmoid", "The slope is never above 0.25", "sigmoid", "sigmoid_derivative"),
    Activation("4.3", "Tanh", "Zero-centred, but flat at both ends", "tanh", "tanh_derivative"),
    Activation(
        "4.4",
        "Leaky ReLU, slope 0.1",
        "Some gradient always gets through",
        "leaky_relu",
        "leaky_relu_derivative",
        settings=(0.1,),
    ),
    Activation("4.5", "GELU", "A smooth gate (derivative measured)", "gelu_approximate", None),
]


def activation_curves(answers: Answers) -> Figure:
    """Each of the student's activation functions, with its derivative."""
    figure = canvas("Activation functions and their derivatives", 10, 6.2)
    *panels, key = figure.subplots(2, 3).flat
    for axes, activation in zip(panels, ACTIVATIONS, strict=True):
        panel(axes, activation.title, activation.caption)
        try:
            values, slopes = activation.curves(answers)
        except Unfinished as work:
            notice(axes, f"Waiting for {work}")
            continue
        for level in 0, 1:
            axes.axhline(level, color=FAINT, linewidth=1)
        axes.axvline(0, color=FAINT, linewidth=1)
        axes.plot(Z, values, color=BLUE, linewidth=2.4)
        for side in Z < 0, Z > 0:
            axes.plot(Z[side], slopes[side], "--", color=RED, linewidth=2)
        axes.set_xlabel("z", color=GREY)
        axes.set_xlim(Z[0], Z[-1])
    key.set_axis_off()
    lines = [
        Line2D([], [], color=BLUE, linewidth=2.4, label="value f(z)"),
        Line2D([], [], color=RED, linewidth=2, linestyle="--", label="derivative f'(z)"),
        Line2D([], [], color=FAINT, linewidth=1, label="guides at 0 and 1"),
    ]
    key.legend(handles=lines, loc="center", frameon=False, fontsize=11, handlelength=3)
    return figure


DEPTH, WIDTH, SAMPLES = 20, 256, 64
SMALL_STD = 0.01
SCHEMES = {"He": BLUE, "Xavier": GREEN, f"Too small (std {SMALL_STD})": RED}


def depth_experiment(answers: Answers) -> Figure:
    """The activations of a deep ReLU network under three initialisations."""
    X = np.random.default_rng(0).standard_normal((WIDTH, SAMPLES))
    try:
        runs, source = _student_runs(answers, X), "Drawn from your own functions"
    except Unfinished as work:
        runs, source = _torch_runs(X), f"A stand-in from torch: waiting for {work}"
    figure = canvas(f"Activations through {DEPTH} ReLU layers", 10, 5.8)
    grid = figure.subplot_mosaic([["sizes", name] for name in SCHEMES], width_ratios=[1.15, 1])
    sizes, layers = grid["sizes"], np.arange(1, DEPTH + 1)
    panel(sizes, "Their size (root mean square)", source)
    for (name, colour), run in zip(SCHEMES.items(), runs, strict=True):
        # A log axis has no place for 0.
        size = np.sqrt(np.mean(run**2, axis=(1, 2))).clip(min=1e-30)
        sizes.semilogy(layers, size, "o-", color=colour, markersize=4, label=name)
        panel(grid[name], name, f"Size {size[0]:.2g} after layer 1, {size[-1]:.2g} after the last")
        shades = LinearSegmentedColormap.from_list(name, ["white", colour])
        grid[name].pcolormesh(layers, range(12), run[:, :12, 0].T, cmap=shades, vmin=0, vmax=1)
        grid[name].set_yticks([])
        grid[name].set_ylabel("12 neurons", color=GREY, fontsize=9)
    for axes in grid.values():
        axes.set_xticks([1, *range(5, DEPTH + 1, 5)])
    sizes.grid(axis="y", color=FAINT, linewidth=0.5)
    sizes.legend(loc="lower left", framealpha=1, edgecolor=FAINT)
    sizes.set_xlabel("layer", color=GREY)
    grid[name].set_xlabel("layer (one sample: white is 0, full colour 1 or more)", color=GREY)
    return figure


def _student_runs(answers: Answers, X: np.ndarray) -> list[np.ndarray]:
    """For each scheme, the activations as (layer, neuron, sample)."""
    ACTIVATIONS[0].curves(answers)  # so that a broken ReLU is not blamed on the forward pass
    he, xavier = (
        starting_parameters(answers, [WIDTH] * (DEPTH + 1), scheme) for scheme in ("he", "xavier")
    )
    noise = np.random.default_rng(1).standard_normal
    small = he | {key: SMALL_STD * noise(he[key].shape) for key in he if key.startswith("W")}
    return [
        np.stack([cache["a"] for cache in layer_caches(answers, X, parameters, ["relu"] * DEPTH)])
        for parameters in (he, xavier, small)
    ]


def _torch_runs(X: np.ndarray) -> list[np.ndarray]:
    import torch
    from torch.nn import init

    runs = []
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        layer = torch.nn.Linear(WIDTH, WIDTH, bias=False, dtype=torch.float64)
        small = partial(init.normal_, std=SMALL_STD)
        for draw in init.kaiming_normal_, init.xavier_normal_, small:
            stages = [torch.tensor(X.T)]
            for _ in range(DEPTH):
                draw(layer.weight)
                stages.append(layer(stages[-1]).relu())
            runs.append(np.stack([stage.numpy().T for stage in stages[1:]]))
    return runs
