# %% 7.1 right by-norm
def rescale(x):
    return x / np.linalg.norm(x.ravel(), np.inf)


# %% 7.1 mistake sign-ignored
# The largest value in place of the largest size. A negative value can be further from 0.
def rescale(x):
    return x / x.max()
