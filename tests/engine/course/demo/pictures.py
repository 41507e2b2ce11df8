"""Pictures, drawn from a notebook's globals."""

from matplotlib.figure import Figure


def pixel_paths(answers):
    figure = Figure(figsize=(2, 1))
    figure.suptitle("yours" if "flatten_native" in answers else "wanted")
    return figure
