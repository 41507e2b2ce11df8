# %% [markdown]
# # Part 4: Activation functions
#
# Each function takes a float64 array of any shape, and leaves it unchanged.

# %%
import numpy as np

# %% [markdown]
# ## TODO 4.1: ReLU


# %%
def relu(z: np.ndarray) -> np.ndarray:
    """Return each element if it is positive, and else 0."""
    # TODO 4.1: replace the next line with your code.
    raise NotImplementedError("TODO 4.1")


def relu_derivative(z: np.ndarray) -> np.ndarray:
    """Return the ReLU's slope at each element. The slope at 0 is 0."""
    # TODO 4.1: replace the next line with your code.
    raise NotImplementedError("TODO 4.1")


# %% [markdown]
# ## TODO 4.3: tanh


# %%
def tanh(z: np.ndarray) -> np.ndarray:
    """Return the tanh of each element."""
    # TODO 4.3: replace the next line with your code.
    raise NotImplementedError("TODO 4.3")


def tanh_derivative(z: np.ndarray) -> np.ndarray:
    """Return the slope of tanh at each element of z."""
    # TODO 4.3: replace the next line with your code.
    raise NotImplementedError("TODO 4.3")
