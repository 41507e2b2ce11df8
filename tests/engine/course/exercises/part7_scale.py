# %% [markdown]
# # Part 7: Rescaling

# %%
import numpy as np


# %%
def rescale(x: np.ndarray) -> np.ndarray:
    """Divide x by the largest size among its values, so that all lie from -1 to 1."""
    # TODO 7.1: replace the next line with your code.
    raise NotImplementedError("TODO 7.1")


# %%
def why_rescale() -> str:
    """In one sentence: why do we rescale the inputs of a network?"""
    # TODO 7.2: write your answer between the quotes.
    return r"""
    Write your answer here.
    """
