import torch
from public.test_part1_layout import AXES, both
from public.tools import gradients, sizes, tensor, with_ones

from grader.checks import expect


def flattened(x):
    return x.flatten(2).mT


@both(basic=True)
def test_values(student, rng, name):
    """Images of other sizes become the right tokens.

    Take every size from x.shape.
    """
    for shape in sizes(rng, 4), sizes(rng, 4), (11, 13, 10, 17):
        x = tensor(rng, *shape)
        expect.close(getattr(student, name)(x), flattened(x), axes=AXES)


@both()
def test_unusual_input(student, rng, name):
    """Unusual sizes, layouts and dtypes are handled.

    Try axes of size 1, a transposed or expanded tensor, and large whole numbers.
    """
    shape = sizes(rng, 4)
    inputs = [tensor(rng, *sizes) for sizes in with_ones(shape)]
    inputs.append(tensor(rng, *shape).permute(3, 1, 0, 2))
    inputs.append(tensor(rng, *shape).contiguous(memory_format=torch.channels_last))
    inputs.append(tensor(rng, 1, *shape[1:]).expand(*shape))
    inputs.append(torch.from_numpy(rng.integers(-(2**40), 2**40, shape)))
    inputs.append(1e6 * tensor(rng, *shape, dtype=torch.float64))
    for x in inputs:
        expect.same(getattr(student, name)(x), flattened(x), axes=AXES)


@both()
def test_gradient(student, rng, name):
    """Gradients reach a non-contiguous float64 input.

    Every step from x to the result must be a torch operation on x itself.
    """
    x = tensor(rng, *sizes(rng, 4), dtype=torch.float64).mT.requires_grad_()
    upstream = tensor(rng, *flattened(x).shape, dtype=torch.float64)
    out = getattr(student, name)(x)
    expect.same(out, flattened(x), axes=AXES)
    [found], [wanted] = gradients(out, [x], upstream), gradients(flattened(x), [x], upstream)
    expect.close(found, wanted, "the gradient of x")
