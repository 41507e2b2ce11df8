# %% [markdown]
# # Part 1: From an image to a sequence
#
# Make each pixel a token whose features are that pixel's channels:
#
#     out[b, h*W + w, c] = x[b, c, h, w]

# %%
import einops
import torch

# %% [markdown]
# ## TODO 1.1: with torch alone


# %%
def flatten_native(x: torch.Tensor) -> torch.Tensor:
    """Turn images [B, C, H, W] into tokens [B, H*W, C], without einops.

    The result keeps x's dtype, and gradients flow back to x. Leave x unchanged.
    """
    ### BEGIN SOLUTION
    batch, channels, height, width = x.size()
    channels_last = x.permute(0, 2, 3, 1)
    x_native = channels_last.reshape(batch, height * width, channels)
    ### END SOLUTION
    return x_native


# %% active="ipynb"
# drills.show("pixel_paths")

# %% [markdown]
# ## TODO 1.2: with einops


# %%
def flatten_einops(x: torch.Tensor) -> torch.Tensor:
    """Turn images [B, C, H, W] into tokens [B, H*W, C], with einops.

    The result keeps x's dtype, and gradients flow back to x. Leave x unchanged.
    """
    ### BEGIN SOLUTION
    x_einops = einops.rearrange(x, "b c h w -> b (h w) c")
    ### END SOLUTION
    return x_einops
