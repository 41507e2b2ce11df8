import numpy as np
import torch
from public.tools import sizes, tensor

from grader.checks import check, expect


def numpy_log_probs(logits):
    values = logits.numpy()
    return values - np.logaddexp.reduce(values, axis=-1, keepdims=True)


def vocabulary_batch(rng):
    """Logits over so many tokens that -100 is a legal index, and targets with some padding."""
    batch, length = sizes(rng, 2)
    n_tokens = int(rng.integers(120, 200))
    targets = rng.integers(n_tokens, size=(batch, length))
    targets[0, 1:] = -100
    targets[1, 0] = n_tokens - 100
    return 5 * tensor(rng, batch, length, n_tokens, dtype=torch.float64), torch.from_numpy(targets)


def shares(targets, n_tokens):
    """How much each log-probability counts in the loss."""
    is_target = targets.numpy()[..., None] == np.arange(n_tokens)
    return is_target / is_target.sum()


@check("7.1")
def test_softmax_vocabulary(student, rng):
    """Long rows agree with NumPy, down to the smallest probability.

    Nothing may be clipped or rounded, and nothing added to the sum.
    """
    logits, _ = vocabulary_batch(rng)
    probs = student.softmax(logits)
    expect.shape(probs, logits, "probs")
    expect.close(probs.log(), torch.from_numpy(numpy_log_probs(logits)), "the log of probs")


@check("7.2")
def test_loss_vocabulary(student, rng):
    """The loss over a large vocabulary agrees with NumPy.

    As an index, -100 picks a real token here.
    """
    logits, targets = vocabulary_batch(rng)
    loss = -np.sum(shares(targets, logits.shape[-1]) * numpy_log_probs(logits))
    expect.same(student.cross_entropy(logits, targets), torch.tensor(loss), "the loss")


@check("7.3")
def test_backward_vocabulary(student, rng):
    """The gradient over a large vocabulary agrees with NumPy.

    As an index, -100 picks a real token here.
    """
    logits, targets = vocabulary_batch(rng)
    share = shares(targets, logits.shape[-1])
    wanted = share.sum(axis=-1, keepdims=True) * np.exp(numpy_log_probs(logits)) - share
    found = student.cross_entropy_backward(logits, targets)
    expect.same(found, torch.from_numpy(wanted), "grad_logits")
