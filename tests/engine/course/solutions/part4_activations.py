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
    ### BEGIN SOLUTION
    return np.maximum(0.0, z)
    ### END SOLUTION


def relu_derivative(z: np.ndarray) -> np.ndarray:
    """Return the ReLU's slope at each element. The slope at 0 is 0."""
    ### BEGIN SOLUTION
    return (z > 0).astype(np.float64)
    ### END SOLUTION


# %% [markdown]
# ## TODO 4.3: tanh


# %%
def tanh(z: np.ndarray) -> np.ndarray:
    """Return the tanh of each element."""
    ### BEGIN SOLUTION
    return np.tanh(z)
    ### END SOLUTION


def tanh_derivative(z: np.ndarray) -> np.ndarray:
    """Return the slope of tanh at each element of z."""
    ### BEGIN SOLUTION
    return 1.0 - np.tanh(z) ** 2
    ### END SOLUTION
