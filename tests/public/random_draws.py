"""What the checks of make_batch and sample_next share: the rules for a `generator`."""

import torch

from grader.checks import Clue, Mismatch


def seeded(seed):
    return torch.Generator().manual_seed(seed)


def expect_repeatable(draw, rng):
    """`draw(generator)` gives a list, with so many possible values that no two agree by chance."""
    seed = int(rng.integers(2**31))
    torch.manual_seed(1)
    first = draw(seeded(seed))
    torch.manual_seed(2)
    if draw(seeded(seed)) != first:
        raise Mismatch("Two generators with the same seed give different results.")
    torch.manual_seed(1)
    if draw(seeded(seed + 1)) == first:
        raise Mismatch("Two generators with different seeds give the same result.")


def expect_fresh(draw, rng):
    generator = seeded(int(rng.integers(2**31)))
    if draw(generator) == draw(generator):
        raise Mismatch("Two calls in a row with one generator give the same result.")
    if draw(None) == draw(None):
        raise Mismatch("Two calls in a row without a generator give the same result.")


def by_chance(message, label):
    """A failure whose details depend on the draws. The label says what they have in common."""
    return Mismatch(message, Clue(label))
