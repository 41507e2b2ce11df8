import math

import numpy as np
import torch
from torch import nn

from grader.checks import Clue, Mismatch, check, expect

from .random_draws import by_chance, expect_fresh, expect_repeatable
from .tools import sizes, tensor, with_ones

FAR_APART = [1e4, 0, -1e4, 300]  # what is added to each of four rows

# ---- 12.1 and 12.2: rows are built in sorted order, where the answer is plain, and then shuffled.


def shuffled(rng, falling, n_kept, dtype):
    """From rows in falling order: the logits, and the same with only the first n_kept of each."""
    kept = falling.copy()
    for row, count in zip(kept, n_kept, strict=True):
        row[count:] = -math.inf
    places = rng.permuted(np.indices(falling.shape)[1], axis=1)
    return [
        torch.from_numpy(np.take_along_axis(rows, places, 1)).to(dtype) for rows in (falling, kept)
    ]


def expect_top_k(student, rng, shape, k, offsets=0, dtype=torch.float32, spread=1):
    falling = -np.cumsum(spread * rng.uniform(0.2, 1, shape), axis=1)
    falling += rng.uniform(0, 4, (shape[0], 1)) + np.reshape(offsets, (-1, 1))
    logits, wanted = shuffled(rng, falling, [k] * shape[0], dtype)
    expect_filtered(student.top_k_filter(logits, k), wanted, f"k = {k}")


def expect_filtered(found, wanted, setting):
    expect.shape(found, wanted, "the result", "B, V")
    stand_ins = found[wanted.isinf()].unique()
    if wanted.isinf().sum() > 1 and len(stand_ins) == 1 and -math.inf < stand_ins < -100:
        message = (
            f"The tokens that are ruled out have the logit {stand_ins.item():g}, and not -inf."
        )
        raise Mismatch(message, Clue("a finite fill"))
    # Kept logits are copies, so they are exact. Near 1e4, the usual tolerance would hide much.
    expect.same(found, wanted, f"the result for {setting}", "B, V", tolerance=1e-12)


@check("12.1", basic=True, also_hidden=True)
def test_top_k(student, rng):
    """Each row keeps its k largest logits where they stand, and the rest become -inf."""
    batch_size, k = sizes(rng, 2)
    expect_top_k(student, rng, (batch_size, 13), k)


@check("12.1", also_hidden=True)
def test_top_k_extremes(student, rng):
    """k may be 1, one less than V, or V."""
    for k in 1, 5, 6:
        expect_top_k(student, rng, (3, 6), k)


@check("12.1", also_hidden=True)
def test_k_above_v(student, rng):
    """A k above V keeps everything."""
    for k in 7, 100:
        expect_top_k(student, rng, (3, 6), k)


@check("12.1", also_hidden=True)
def test_top_k_scales(student, rng):
    """Rows may lie far apart, and their logits far apart or close together."""
    expect_top_k(student, rng, (4, 7), 3, FAR_APART)
    expect_top_k(student, rng, (4, 7), 3, spread=3000)
    expect_top_k(student, rng, (4, 7), 3, dtype=torch.float64, spread=1e-9)


@check("12.1")
def test_top_k_sizes(student, rng):
    """Axes may have size 1, or equal sizes."""
    expect_top_k(student, rng, (5, 5), 2)
    for shape in with_ones((3, 6)):
        expect_top_k(student, rng, shape, 1)


def falling_chances(rng, vocab_size, p, steepness):
    """Probabilities in falling order, and how many it takes to reach p. No call is a close one."""
    while True:
        chances = np.cumprod(1 - steepness * rng.uniform(0.2, 1, vocab_size))
        chances /= chances.sum()
        totals = np.add.accumulate(chances)[:-1]
        if p == 1 or (abs(totals - p) > 0.02 * steepness).all():
            return chances, 1 + int(np.searchsorted(totals, p))


def expect_top_p(student, rng, shape, p, offsets=0, dtype=torch.float32, n_ruled_out=0):
    """Rows go from flat to steep, so that they keep different numbers of tokens."""
    batch_size, vocab_size = shape
    falling, n_kept = np.full(shape, -math.inf), []
    for row, steepness in zip(falling, np.linspace(0.15, 0.7, batch_size), strict=True):
        chances, count = falling_chances(rng, vocab_size - n_ruled_out, p, steepness)
        row[: len(chances)] = np.log(chances) + rng.uniform(0, 4)
        n_kept.append(count)
    logits, wanted = shuffled(rng, falling + np.reshape(offsets, (-1, 1)), n_kept, dtype)
    expect_filtered(student.top_p_filter(logits, p), wanted, f"p = {p}")


@check("12.2", basic=True, also_hidden=True)
def test_top_p(student, rng):
    """Each row keeps the fewest likeliest tokens that reach p, where they stand."""
    expect_top_p(student, rng, (6, int(rng.integers(9, 13))), 0.8)


@check("12.2", also_hidden=True)
def test_small_p(student, rng):
    """The likeliest token stays, however small p is."""
    for p in 0.05, 1e-3:
        expect_top_p(student, rng, (3, 6), p)


@check("12.2", also_hidden=True)
def test_p_of_one(student, rng):
    """p = 1 keeps every finite logit, even where rounding leaves the total below 1."""
    expect_top_p(student, rng, (40, 7), 1.0)
    expect_top_p(student, rng, (40, 7), 1.0, n_ruled_out=2)


@check("12.2", also_hidden=True)
def test_after_top_k(student, rng):
    """Rows may already hold -inf."""
    for n_ruled_out in 3, 7:
        expect_top_p(student, rng, (4, 8), 0.7, n_ruled_out=n_ruled_out)


@check("12.2", also_hidden=True)
def test_top_p_far_rows(student, rng):
    """Rows may lie far from 0."""
    expect_top_p(student, rng, (4, 7), 0.7, FAR_APART)


@check("12.2")
def test_top_p_sizes(student, rng):
    """float64 is kept, and axes may have size 1, or equal sizes."""
    for shape in (5, 5), *with_ones((3, 6)):
        expect_top_p(student, rng, shape, 0.6, dtype=torch.float64)


# ---- 12.3: one row is repeated many times, and the draws are counted.

ROWS = 2000
CHANCES = [0.12, 0.43, 0.04, 0.25, 0.07, 0.09]


def draw_tokens(student, logits, **settings):
    tokens = student.sample_next(logits, **settings)
    expect.shape(tokens, torch.full(logits.shape[:1], -1), "the result", "B")
    assert tokens.dtype == torch.int64, f"The result has dtype {tokens.dtype}, and not torch.int64."
    assert 0 <= tokens.min() <= tokens.max() < logits.shape[1], "An id is not between 0 and V - 1."
    return tokens


def expect_draws(student, logits, weights, rows=ROWS, **settings):
    """In rows that all hold these logits, each token comes up in proportion to its weight."""
    tokens = draw_tokens(student, logits.repeat(rows, 1), **settings)
    case = ", ".join(f"{name} = {value}" for name, value in settings.items()) or "no settings"
    if len(tokens.unique()) == 1:
        raise by_chance(f"With {case}, {rows} equal rows all drew the same token.", "one token")
    try:
        expect.frequencies(tokens, np.divide(weights, sum(weights)).tolist(), f"the draws ({case})")
    except Mismatch as mismatch:
        # Two answers that go wrong alike draw the same tokens, about equally often.
        shares = tokens.bincount(minlength=len(weights)) / rows
        drawn = (shares > 0.01).int().tolist()
        clue = Clue(f"{case} draws {drawn}", tuple(shares.tolist()), 0.07)
        raise Mismatch(str(mismatch), clue) from None


def logits_of(chances, temperature=1):
    """Logits that have these probabilities at this temperature."""
    return temperature * (torch.tensor(chances).log() + 3.5)


def expect_favourites(student, rng, shape, lead, offsets=0, dtype=torch.float32, **settings):
    """In each row one token leads by so much that it must be the one drawn."""
    favourites = torch.from_numpy(rng.integers(shape[1], size=shape[0]))
    logits = torch.from_numpy(1 + lead * rng.uniform(0, 0.01, shape))
    logits[torch.arange(shape[0]), favourites] += lead
    logits += torch.tensor(offsets).view(-1, 1)
    if not draw_tokens(student, logits.to(dtype), **settings).equal(favourites):
        message = (
            f"Each row has one logit that is {lead:g} above the rest, yet other tokens came up."
        )
        raise by_chance(message, "not the favourites")


@check("12.3", basic=True, also_hidden=True)
def test_one_token_a_row(student, rng):
    """It gives int64 [B], with each token from its own row."""
    expect_favourites(student, rng, (60, 5), lead=50)


@check("12.3", basic=True)
def test_plain_draws(student):
    """With no settings, tokens come up as often as the softmax says."""
    expect_draws(student, logits_of(CHANCES), CHANCES)


@check("12.3")
def test_temperature(student):
    """The temperature divides the logits."""
    expect_draws(student, logits_of(CHANCES, 0.6), CHANCES, temperature=0.6)


@check("12.3", also_hidden=True)
def test_greedy(student, rng):
    """Temperature 0 takes the largest logit, however narrow its lead."""
    expect_favourites(student, rng, (60, 5), lead=1e-5, temperature=0)
    expect_favourites(student, rng, (60, 5), lead=0.1, temperature=0.0, top_k=3, top_p=0.9)


@check("12.3")
def test_with_top_k(student):
    """With top_k, only the k likeliest tokens come up."""
    expect_draws(student, logits_of(CHANCES), [12, 43, 0, 25, 0, 0], top_k=3)


@check("12.3")
def test_with_top_p(student):
    """With top_p, only the likeliest tokens that reach p come up."""
    expect_draws(student, logits_of(CHANCES), [12, 43, 0, 25, 0, 9], top_p=0.85)


@check("12.3")
def test_temperature_with_top_k(student):
    """The temperature still counts when top_k is given."""
    logits = logits_of(CHANCES, 0.3)
    expect_draws(student, logits, [12, 43, 0, 25, 0, 0], temperature=0.3, top_k=3)


@check("12.3")
def test_temperature_before_top_p(student):
    """The temperature comes before top-p."""
    logits = logits_of(CHANCES, 2.0)
    expect_draws(student, logits, [12, 43, 0, 25, 0, 9], temperature=2.0, top_p=0.85)


@check("12.3")
def test_top_k_before_top_p(student):
    """With both filters, top-p works on what top-k has left."""
    expect_draws(student, logits_of(CHANCES), [0, 43, 0, 25, 0, 0], top_k=4, top_p=0.73)


@check("12.3", also_hidden=True)
def test_sampling_generator(student, rng):
    """The generator's seed decides the tokens, and each call draws anew."""
    logits = tensor(rng, 40, 50) / 10

    def draw(generator):
        return draw_tokens(student, logits, generator=generator).tolist()

    expect_repeatable(draw, rng)
    expect_fresh(draw, rng)


@check("12.3")
def test_sampling_far_rows(student, rng):
    """Rows may lie far from 0, in float32 or float64."""
    for dtype in torch.float32, torch.float64:
        expect_favourites(student, rng, (60, 5), 50, FAR_APART * 15, dtype, temperature=0.5)


@check("12.3")
def test_sampling_sizes(student, rng):
    """Axes may have size 1."""
    for shape in with_ones((3, 6)):
        for temperature in 0, 1:
            draw_tokens(student, tensor(rng, *shape), temperature=temperature)


# ---- 12.4

VOCAB_SIZE = 300  # above 256, where equal ints stop being the same object
MOST_CALLS = 60


class Recorder(nn.Module):
    """A model whose caches hold the ids that it has read, and whose logits depend on them all."""

    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.ones(()))
        self.fed = []  # for each call, the ids in its caches and the ids that it was given
        self.had_gradients = False

    def forward(self, ids, caches=None):
        if not isinstance(ids, torch.Tensor) or ids.dtype != torch.int64:
            raise TypeError("the model's ids must be an int64 tensor")
        if ids.ndim != 2 or len(ids) != 1 or ids.numel() == 0:
            raise ValueError("the model's ids must have the shape [1, T]")
        if len(self.fed) == MOST_CALLS:
            raise RuntimeError(
                f"the model has been called {MOST_CALLS} times, with no end in sight"
            )
        earlier = [] if caches is None else caches[0][0].flatten().long().tolist()
        history = earlier + ids[0].tolist()
        self.fed.append((earlier, ids[0].tolist()))
        self.had_gradients |= torch.is_grad_enabled()
        rows = [logits_after(history[: end + 1]) for end in range(len(earlier), len(history))]
        keys = torch.tensor(history, dtype=torch.float32).view(1, 1, -1, 1)
        return torch.stack(rows)[None], [(keys, -keys)]


def logits_after(history):
    fingerprint = 0
    for token in history:
        fingerprint = (31 * fingerprint + token + 7) % 9973
    return ((37 * torch.arange(VOCAB_SIZE) + fingerprint) % VOCAB_SIZE) / 100


def checked(logits):
    if not isinstance(logits, torch.Tensor) or logits.shape != (1, VOCAB_SIZE):
        raise ValueError("pick must be given the last place's logits, with the shape [1, V]")
    return logits


def greedy(logits):
    return checked(logits).argmax(1)


def scripted(tokens):
    """A pick that gives these tokens in turn, and then 1s."""
    remaining = iter(tokens)
    return lambda logits: torch.tensor([next(remaining, 1)])


def greedy_reply(prompt, count):
    history = list(prompt)
    for _ in range(count):
        history.append(int(logits_after(history).argmax()))
    return history[len(prompt) :]


def random_prompt(rng):
    return rng.integers(2, VOCAB_SIZE, int(rng.integers(3, 6))).tolist()


@check("12.4", basic=True, also_hidden=True)
def test_reply(student, rng):
    """It returns a list of the new ids, each picked after all that came before."""
    prompt, count = random_prompt(rng), int(rng.integers(4, 7))
    reply = student.generate(Recorder(), list(prompt), count, greedy)
    expect.equal(reply, greedy_reply(prompt, count))


@check("12.4", weight=3, also_hidden=True)
def test_feeding(student, rng):
    """The model reads the prompt once, and then one token at a time with the latest caches."""
    model, prompt = Recorder(), random_prompt(rng)
    student.generate(model, prompt, 4, greedy)
    history = prompt + greedy_reply(prompt, 4)
    allowed = [([], prompt)]
    allowed += [(history[:end], [history[end]]) for end in range(len(prompt), len(history))]
    fed = model.fed
    assert 4 <= len(fed) <= 5, f"For 4 new tokens, the model was called {len(fed)} times."
    for number, (call, wanted) in enumerate(zip(fed, allowed, strict=False), 1):
        assert call == wanted, (
            f"Call {number} of the model got the ids {call[1]}, with caches that hold {call[0]}. "
            f"It should get {wanted[1]}, with caches that hold {wanted[0]}."
        )


@check("12.4")
def test_no_gradients(student, rng):
    """The model runs without gradients."""
    model = Recorder()
    student.generate(model, random_prompt(rng), 3, greedy)
    assert not model.had_gradients, "The model was called while gradients were enabled."


@check("12.4")
def test_pick(student, rng):
    """pick gets the logits as they are, and is asked once for each token."""
    prompt, script, given = random_prompt(rng), [5, 0, 5, 5, 9], []
    next_token = scripted(script)

    def pick(logits):
        given.append(logits)
        return next_token(logits)

    expect.equal(student.generate(Recorder(), list(prompt), 5, pick), script)
    expect.close(given[0], logits_after(prompt)[None], "the argument of pick", "1, V")


def expect_stop(student, prompt, script, limit, eos_id, length):
    model = Recorder()
    reply = student.generate(model, prompt, limit, scripted(script), eos_id=eos_id)
    expect.equal(reply, script[:length], f"the result for eos_id = {eos_id}")
    calls = len(model.fed)
    assert calls <= length + 1, f"For {length} new tokens, the model was called {calls} times."


@check("12.4", weight=2)
def test_end_token(student):
    """The reply ends with eos_id, if that is picked in time."""
    expect_stop(student, [4, 6], [8, 3, 287, 5, 287, 2], 6, eos_id=287, length=3)
    expect_stop(student, [4, 6], [287, 3, 5], 3, eos_id=287, length=1)
    expect_stop(student, [4, 6], [8, 3, 287], 3, eos_id=287, length=3)
    expect_stop(student, [4, 6], [8, 3, 287], 2, eos_id=287, length=2)


@check("12.4")
def test_end_token_zero(student):
    """0 can be the end token."""
    expect_stop(student, [4, 6], [8, 0, 5, 2], 4, eos_id=0, length=2)


@check("12.4")
def test_end_token_in_prompt(student):
    """An end token in the prompt stops nothing."""
    expect_stop(student, [7, 4, 7], [8, 3, 7, 5], 4, eos_id=7, length=3)


@check("12.4")
def test_short_replies(student):
    """max_new_tokens may be 0 or 1, and the prompt may be one id."""
    for count in 0, 1, 2:
        expect.equal(student.generate(Recorder(), [9], count, greedy), greedy_reply([9], count))
