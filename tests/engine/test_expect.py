"""What a failure says, and what it is worth."""

import numpy as np
import pytest
import torch

from grader.checks import expect
from grader.checks.mismatch import Mismatch
from grader.running.caller import Check
from grader.running.suite import Outcome
from grader.scoring import score

WANTED = np.array([[1.1, -2.0, 3.0], [4.0, 5.0, -6.0]])


@pytest.mark.parametrize(
    ("actual", "words", "mistake"),
    [
        (None, "is None; it should be a NumPy array", "no-return"),
        (torch.ones(2, 3), "is a torch tensor", None),
        (np.ones((4, 4)), "has shape (4, 4); it should be [rows, columns] = (2, 3)", None),
        (WANTED.T, "has shape (3, 2)", "transposed"),
        (WANTED[None], "has shape (1, 2, 3)", "extra-axis"),
        (-2 * WANTED, "Every value is -2 times the right one", "constant-factor"),
        (0 * WANTED, "6 of 6 values are wrong", None),
        (WANTED.astype("float32"), "dtype is float32; it should be float64", "cast"),
        (np.where(WANTED == 5, np.nan, WANTED), "(1 NaN or infinite)", None),
        (WANTED + [[0, 0, 0.1], [0, 9, 0]], "[1, 1] of [rows, columns]: it should be 5,", None),
        (WANTED + 1j, "6 of 6 values are wrong", None),
    ],
)
def test_the_difference_is_named(actual, words, mistake):
    with pytest.raises(Mismatch) as failure:
        expect.close(actual, WANTED, axes="rows, columns")
    assert words in str(failure.value)
    assert failure.value.mistake == mistake


def test_tolerance_follows_the_dtype():
    expect.close(torch.tensor([1.000001]), torch.tensor([1.0]))
    with pytest.raises(Mismatch):
        expect.close(np.array([1.000001]), np.array([1.0]))


def test_only_a_normal_of_the_right_spread_is_normal():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        expect.normal(rng.normal(0, 0.1, 12_000), 0.1, "W")
        flat = rng.uniform(-1, 1, 12_000) * 0.1 * 3**0.5
        for wrong in flat, rng.normal(0, 0.11, 12_000), rng.normal(0.02, 0.1, 12_000), 0 * flat:
            with pytest.raises(Mismatch):
                expect.normal(wrong, 0.1, "W")


@pytest.mark.parametrize(
    ("basics", "others", "points"),
    [
        ([True, True], [True, True], 8),
        ([True, True], [True, False], 6),
        ([True, True], [False, False], 4),
        ([True, False], [True, True], 1),
        ([False, False], [True, True], 0),
        ([True], [True] * 2000 + [False], 7.99),
    ],
)
def test_other_checks_count_only_once_the_basic_ones_pass(basics, others, points):
    outcomes = [
        Outcome(Check("", "1.1", "", "", hidden=False, basic=basic, weight=1), True, passed)
        for basic, verdicts in ((True, basics), (False, others))
        for passed in verdicts
    ]
    assert score(outcomes, 8) == points
