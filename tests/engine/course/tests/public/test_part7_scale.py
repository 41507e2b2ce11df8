import numpy as np

from grader.checks import check, expect


@check("7.1", basic=True)
def test_example(student):
    """The value that is furthest from 0 gets the size 1."""
    expect.close(student.rescale(np.array([1.0, -4.0, 2.0])), np.array([0.25, -1.0, 0.5]))
