# %% [markdown]
# # Part 8: A scaler

# %%
import numpy as np
from part7_scale import rescale


# %%
class Scaler:
    def __init__(self, limit: float) -> None:
        self.limit = limit

    def apply(self, x: np.ndarray) -> np.ndarray:
        """Rescale x so that its values lie from -limit to limit."""
        # TODO 8.1: replace the next line with your code.
        raise NotImplementedError("TODO 8.1")
