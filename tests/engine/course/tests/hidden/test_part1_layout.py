import torch
from public.test_part1_layout import AXES, both
from public.tools import tensor

from grader.checks import expect


def flattened(x):
    return x.flatten(2).mT


@both(basic=True)
def test_values(student, rng, name):
    """Images of other sizes become the right tokens.

    Take every size from x.shape.
    """
    for shape in (3, 6, 5, 2), (11, 13, 10, 17):
        x = tensor(rng, *shape)
        expect.close(getattr(student, name)(x), flattened(x), axes=AXES)


@both()
def test_unusual_input(student, rng, name):
    """Unusual sizes, layouts and dtypes are handled.

    Try axes of size 1, a transposed tensor, and large whole numbers.
    """
    whole_numbers = torch.from_numpy(rng.integers(-(2**40), 2**40, (2, 3, 4, 5)))
    for x in tensor(rng, 1, 3, 1, 5), tensor(rng, 2, 3, 5, 4).mT, whole_numbers:
        expect.same(getattr(student, name)(x), flattened(x), axes=AXES)
