# %% 1.1 right merge-then-swap
def flatten_native(x):
    return x.flatten(start_dim=2).transpose(1, 2).contiguous()


# %% 1.1 mistake bare-reshape
# A reshape alone. Reshaping keeps the values in their reading order and only cuts them into new
# rows, so the channels of a pixel never come together; the axes must be reordered too.
def flatten_native(x):
    B, C, H, W = x.shape
    return x.reshape(B, H * W, C)


# %% 1.1 mistake column-major
# Tokens numbered down the columns. When two axes are merged the later one changes fastest, so the
# height must come before the width.
def flatten_native(x):
    return x.permute(0, 3, 2, 1).flatten(1, 2)


# %% 1.1 mistake channels-first
# Channels left in the middle. The pixels are merged, but each token must hold its channels along
# the last axis.
def flatten_native(x):
    return x.flatten(2)


# %% 1.1 mistake three-channels
# A channel count fixed at 3. Not every input is a colour photograph, so read the count from x.
def flatten_native(x):
    return x.movedim(1, 3).reshape(len(x), -1, 3)


# %% 1.2 right other-names
def flatten_einops(x):
    return einops.rearrange(x, "n f row col -> n (row col) f")


# %% 1.2 mistake column-major
# Tokens numbered down the columns. Inside parentheses the last name changes fastest.
def flatten_einops(x):
    return einops.rearrange(x, "b c h w -> b (w h) c")
