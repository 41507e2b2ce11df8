from public.test_part4_activations import by_torch, every_function, expect_right

from grader.checks import check, expect


@every_function(basic=True)
def test_values(student, rng, name):
    """Other values agree with PyTorch's.

    A derivative takes z, not the function's output.
    """
    z = rng.uniform(-9, 9, (11, 10))
    z[0, 0] = 8.5
    expect_right(student, name, z)


@check("4.all", basic=True)
def test_in_a_row(student, rng):
    """relu takes what tanh returns."""
    z = rng.standard_normal((5, 7))
    expect.close(student.relu(student.tanh(z)), by_torch("relu", by_torch("tanh", z)))
