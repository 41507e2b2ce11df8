# %% [markdown]
# # Part 7: Rescaling

# %%
import numpy as np


# %%
def rescale(x: np.ndarray) -> np.ndarray:
    """Divide x by the largest size among its values, so that all lie from -1 to 1."""
    ### BEGIN SOLUTION
    return x / np.max(np.abs(x))
    ### END SOLUTION


# %%
def why_rescale() -> str:
    """In one sentence: why do we rescale the inputs of a network?"""
    ### BEGIN SOLUTION
    return """So that no feature outweighs the others through its units alone."""
    ### END SOLUTION
