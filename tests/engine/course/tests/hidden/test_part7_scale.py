from reference import scaled

from grader.checks import check, expect


@check("7.1", basic=True)
def test_values(student, rng):
    """Other arrays are rescaled too."""
    x = rng.standard_normal((3, 5))
    expect.close(student.rescale(x), scaled(x))
