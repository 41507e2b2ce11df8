import numpy as np
from public.test_part4_activations import FUNCTIONS, each, expect_quiet, expect_right, expect_slope
from public.tools import sizes


@each(FUNCTIONS, basic=True)
def test_values(student, rng, name):
    """Other values agree with PyTorch's.

    Check each constant. A derivative takes z, not the function's output.
    """
    z = rng.uniform(-4, 4, (int(rng.integers(11, 20)), 10))
    z[0, 0] = 1.5  # np.vectorize takes its dtype from the first value, so no seed may choose that
    expect_right(student, name, z)


@each(FUNCTIONS)
def test_whole_range(student, rng, name):
    """It is right at every scale up to 1000, in an array with four axes.

    Do not clip z where the result still changes, and do not let exp overflow.
    """
    steps = np.linspace(-8, 2.95, 360) + rng.uniform(0, 0.03, 360)
    z = rng.permutation(np.concatenate([10**steps, -(10**steps)])).reshape(3, 4, 6, 10)
    z.flat[0] = -1.5
    compare = expect_quiet if name.startswith(("sigmoid", "tanh")) else expect_right
    compare(student, name, z)


@each(["leaky_relu", "leaky_relu_derivative"])
def test_slope(student, rng, name):
    """Other slopes are used as they are given.

    Both functions use the slope of this call, even when it is 0.
    """
    z = rng.standard_normal((10, *sizes(rng, 2)))
    z.flat[0] = -1.5
    for slope in rng.uniform(0.55, 0.99), rng.uniform(1e-4, 5e-3), 0:
        expect_slope(student, name, z, slope)
    expect_right(student, name, z)
