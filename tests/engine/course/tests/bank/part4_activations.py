# %% 4.1 right times-the-gate
def relu(z):
    return z * (z > 0)


# %% 4.1 mistake slope-one-at-zero
# A slope of 1 at exactly 0. The ReLU has a corner there, and like PyTorch we take 0.
def relu_derivative(z):
    return (z >= 0).astype(float)


# %% 4.1 mistake builtin-max
# A whole array used where Python needs one truth value. `max` and `if` handle a single number.
def relu(z):
    return max(z, 0)


# %% 4.1 mistake changed-argument
def relu(z):
    z[z < 0] = 0
    return z


# %% 4.3 right factored
def tanh_derivative(z):
    return (1 + tanh(z)) * (1 - tanh(z))


# %% 4.3 mistake takes-the-output
# A derivative of the output. It receives z, so it must apply tanh before it squares.
def tanh_derivative(z):
    return 1 - z**2
