"""The look that all the figures share."""

import textwrap
from pathlib import Path
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from numpy.typing import ArrayLike

from .answers import Unfinished

# From Okabe and Ito's palette, which stays distinct under colour blindness.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"
RED, PINK = "#D55E00", "#CC79A7"
INK, GREY, FAINT = "#222222", "#666666", "#C8C8C8"


class Canvas(Figure):
    """A figure that remembers the first unfinished work that one of its panels waits for."""

    waiting_for: Unfinished | None = None


def canvas(title: str, width: float, height: float) -> Canvas:
    layout = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.1)
    figure = Canvas(figsize=(width, height), layout=layout, facecolor="white")
    figure.suptitle(title, fontsize=14, fontweight="bold", color=INK)
    return figure


def panel(axes: Axes, title: str, caption: str) -> None:
    """Give a panel its heading, a line that says what to look for, and quiet axes."""
    axes.set_title(title, loc="left", pad=20, fontsize=11, fontweight="bold", color=INK)
    axes.annotate(
        caption,
        (0, 1),
        xycoords="axes fraction",
        xytext=(0, 7),
        textcoords="offset points",
        fontsize=9,
        color=GREY,
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(FAINT)
    axes.tick_params(which="both", color=FAINT, labelcolor=GREY, labelsize=9)


def notice(axes: Axes, text: str) -> None:
    """Fill a panel that has nothing to draw yet."""
    axes.set(xticks=[], yticks=[], facecolor="#F3F3F3")
    axes.spines[:].set_visible(False)
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color=GREY)


def wait_for(axes: Axes, work: Unfinished) -> None:
    """Fill a panel that cannot be drawn until `work` is done."""
    text = f"Waiting for {work}"
    if not work.is_blank:
        reason = textwrap.fill(str(work.__cause__ or ""), 30, max_lines=4, placeholder=" ...")
        text += "\n\n" + reason.replace("$", r"\$")  # matplotlib reads $...$ as a formula
    notice(axes, text)
    figure = cast(Canvas, axes.figure)
    figure.waiting_for = figure.waiting_for or work


def number_grid(axes: Axes, values: np.ndarray, colours: ArrayLike) -> None:
    """Draw a matrix as cells with their numbers. `colours` broadcasts to the matrix's shape."""
    names = np.broadcast_to(colours, values.shape)
    shades = [[to_rgba(str(name), alpha=0.45) for name in row] for row in names]
    axes.imshow(shades, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        text = f"{value + 0.0:.3g}"  # adding 0 turns -0 into 0
        axes.text(column, row, text, ha="center", va="center", color=INK)
    axes.hlines(np.arange(len(values)) + 0.5, *axes.get_xlim(), color="white", linewidth=2)
    axes.vlines(np.arange(values.shape[1]) + 0.5, *axes.get_ylim(), color="white", linewidth=2)
    axes.set(xticks=[], yticks=[])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def save(figure: Figure, path: Path) -> None:
    figure.savefig(path, dpi=130)
    print(f"Drew {path}")
