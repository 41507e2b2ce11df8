from grader.checks import check, expect


@check("8.1", basic=True, also_hidden=True)
def test_values(student, rng):
    """The values lie from -limit to limit."""
    values = rng.uniform(-1, 1, 6)
    values[0] = -1
    expect.close(student.Scaler(3.0).apply(8 * values), 3 * values)
