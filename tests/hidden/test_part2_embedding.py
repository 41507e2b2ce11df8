import torch
from public.test_part2_embedding import (
    AXES,
    build,
    expect_drawn,
    expect_gradient,
    expect_own_rows,
    ids_for,
    look_up,
)
from public.tools import sizes, tensor, with_ones

from grader.checks import check, expect


@check("2.1", basic=True)
def test_other_sizes(student, rng):
    """A layer of another size is drawn and used in the same way.

    The mean and the std do not depend on the sizes.
    """
    vocab_size, hidden_dim = int(rng.integers(1500, 2000)), int(rng.integers(12, 20))
    ids = ids_for(rng, *sizes(rng, 2), vocab_size)
    report = build(student, ids, vocab_size, hidden_dim)
    expect_own_rows(report, ids)
    expect_drawn(report["weight"])


@check("2.1")
def test_official_gradient(student, rng):
    """Every id's gradient reaches its own row.

    A plain layer treats the first id, the last id and repeated ids like any other.
    """
    vocab_size, hidden_dim = sizes(rng, 2)
    ids = torch.from_numpy(rng.permutation(2 * vocab_size) % vocab_size).view(2, vocab_size)
    upstream = tensor(rng, 2, vocab_size, hidden_dim)
    expect_gradient(
        build(student, ids, vocab_size, hidden_dim, upstream), ids, upstream, vocab_size
    )


@check("2.2", basic=True)
def test_manual_values(student, rng):
    """Other ids and tables give the right rows.

    Take every size from the arguments. The ids need not use the whole vocabulary.
    """
    batch, length, hidden_dim = sizes(rng, 3)
    table = 5 * tensor(rng, 300, hidden_dim)
    ends = torch.tensor([[299, 0, 256], [1, 298, 128]])
    for ids in ids_for(rng, batch, length, 200), ids_for(rng, 2, 70, 300), ends:
        expect.close(look_up(student, table, ids)["out"], table[ids], axes=AXES)


@check("2.2")
def test_manual_gradient(student, rng):
    """Values and gradients are right in float64, also with axes of size 1.

    Work on the layer's weight itself, in its own dtype.
    """
    shape = sizes(rng, 4)
    for batch, length, vocab_size, hidden_dim in [shape, *with_ones(shape)]:
        table = tensor(rng, vocab_size, hidden_dim, dtype=torch.float64)
        ids = ids_for(rng, batch, length, vocab_size)
        upstream = tensor(rng, batch, length, hidden_dim, dtype=torch.float64)
        report = look_up(student, table, ids, upstream)
        expect.same(report["out"], table[ids], axes=AXES)
        expect_gradient(report, ids, upstream, vocab_size)
