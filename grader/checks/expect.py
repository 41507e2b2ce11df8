"""Comparisons that say what differs, in words that a student can act on."""

import math
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import torch

from grader.checks.mismatch import Clue, Mismatch, sketch
from grader.protocol.wire import Opaque

Array = torch.Tensor | np.ndarray
TOLERANCES = {"float16": 2e-3, "float32": 1e-5}
DEFAULT_TOLERANCE = 1e-9
# How many standard errors a statistic may be off. Chance gets past 7 once in 400 billion tries.
SIGMAS = 7


def shape(actual: Any, like: Array, name: str = "the result", axes: str = "") -> None:
    """`actual` is the same kind of array as `like`, with its shape. `axes` is like "B, H*W, C"."""
    wanted = torch.Tensor if isinstance(like, torch.Tensor) else np.ndarray
    if not isinstance(actual, wanted):
        raise _wrong_type(actual, _kind(like), name)
    have, want = tuple(actual.shape), tuple(like.shape)
    if have == want:
        return
    got, expected = _numbers(actual), _numbers(like)
    tolerance = _tolerance(like)
    mistake = None
    same_values = (
        got.size == expected.size and _near(got.ravel(), expected.ravel(), tolerance).all()
    )
    if same_values and [n for n in have if n != 1] == [n for n in want if n != 1]:
        mistake = "squeezed-axis" if len(have) < len(want) else "extra-axis"
    if _is_transposed(got, expected, tolerance):
        mistake = "transposed"
    named = f"[{axes}] = " if axes else ""
    message = f"{_upper(name)} has shape {have}; it should be {named}{want}."
    raise Mismatch(message, Clue(f"{name} shape {have}"), mistake)


def close(
    actual: Any,
    expected: Array,
    name: str = "the result",
    axes: str = "",
    *,
    at: Any = None,
    slack: Any = 0,
) -> None:
    """Type, shape and values, within the tolerance of `expected`'s dtype.

    `at` is the input of an elementwise function, to show where the worst value came from.
    `slack` is a further absolute tolerance: a number, or one for each value.
    """
    try:
        shape(actual, expected, name, axes)
    except Mismatch as mismatch:
        if isinstance(actual, Array):
            mismatch.clue = sketch(mismatch.clue.kind, _numbers(actual))
        raise
    got, want = _numbers(actual), _numbers(expected)
    tolerance = _tolerance(expected)
    wrong = ~(_near(got, want, tolerance) | (abs(got - want) <= slack))
    if not wrong.any():
        return
    error = got - want
    worst = np.unravel_index(np.argmax(np.nan_to_num(abs(error), nan=np.inf) * wrong), got.shape)
    where = f"[{', '.join(map(str, worst))}]" + (f" of [{axes}]" if axes else "")
    if at is not None:
        where += f", where the input is {float(at[worst]):.6g}"
    digits = 6 if abs(error[worst]) > 1e-4 * abs(want[worst]) else 12
    lost = int((~np.isfinite(got) & wrong).sum())
    message = (
        f"{_upper(name)} has the right shape, {got.shape}, but {wrong.sum()} of {got.size} "
        f"values {'is' if wrong.sum() == 1 else 'are'} wrong"
        + (f" ({lost} NaN or infinite)" if lost else "")
        + f".\nThe worst is at {where}: it should be {want[worst]:z.{digits}g}, "
        f"and you have {got[worst]:z.{digits}g}."
    )
    mistake = None
    if _dtype(actual) != _dtype(expected) and _is_rounded(actual, want):
        message += f"\nIts dtype is {_dtype(actual)}; it should be {_dtype(expected)}."
        mistake = "cast"
    elif _is_transposed(got, want, tolerance):
        mistake = "transposed"
    elif factor := _constant_factor(got, want, tolerance):
        message += f"\nEvery value is {factor:.4g} times the right one."
        mistake = "constant-factor"
    elif _near(got, want, TOLERANCES["float32"]).all():
        message += "\nAll the errors are tiny, so precision is lost somewhere."
    raise Mismatch(message, sketch(f"{name} values", error), mistake)


def same(actual: Any, expected: Array, name: str = "the result", axes: str = "") -> None:
    """Like `close`, and the dtype too."""
    shape(actual, expected, name, axes)
    have, want = _dtype(actual), _dtype(expected)
    if have != want:
        message = f"{_upper(name)} has dtype {have}; with this input it should be {want}."
        raise Mismatch(message, Clue(f"{name} dtype {have}"), "cast")
    close(actual, expected, name, axes)


def number(actual: Any, expected: float, name: str, *, slack: float = 0) -> None:
    """A single number, be it a Python one, a NumPy one or an array with no axes."""
    if isinstance(actual, int | float):
        actual = np.array(float(actual))
    if not isinstance(actual, np.ndarray) or actual.ndim:
        raise _wrong_type(actual, "a single number", name)
    if not abs(_numbers(actual) - expected) <= slack + DEFAULT_TOLERANCE * (1 + abs(expected)):
        message = f"{_upper(name)} should be {expected:.10g}, and you have {actual:.10g}."
        raise Mismatch(message, sketch(f"{name} value", _numbers(actual) - expected))


def sequence(actual: Any, length: int, what: str, name: str = "the result") -> Sequence[Any]:
    """A tuple or a list of `length` things. `what` is like "a pair (a, caches)"."""
    if not isinstance(actual, tuple | list) or len(actual) != length:
        raise _wrong_type(actual, what, name)
    return actual


def keys(actual: Any, wanted: Iterable[str], name: str = "the result", exact: bool = True) -> None:
    if not isinstance(actual, dict):
        raise _wrong_type(actual, "a dict", name)
    missing = [key for key in wanted if key not in actual]
    extra = sorted(set(actual) - set(wanted)) if exact else []
    problems = [f"lacks {_listed(missing)}"] * bool(missing)
    problems += [f"should not have {_listed(extra)}"] * bool(extra)
    if problems:
        raise Mismatch(f"{_upper(name)} {', and '.join(problems)}.")


def normal(sample: Array, std: float, name: str) -> None:
    """The values look drawn from a normal distribution with mean 0. Give it 10,000 or more."""
    values = _numbers(sample).ravel() / std
    if not np.isfinite(values).all():
        raise Mismatch(f"{_upper(name)} holds NaN or infinite values.")
    mean, spread = values.mean(), values.std()
    scaled = (values - mean) / (spread or 1)
    skew, kurtosis = (scaled * scaled * scaled).mean(), np.square(scaled * scaled).mean() - 3
    margin = SIGMAS / math.sqrt(values.size)
    if abs(mean) > margin * max(spread, 1) or abs(spread - 1) > margin / math.sqrt(2):
        message = (
            f"{_upper(name)} has mean {mean * std:.3g} and standard deviation {spread * std:.3g}; "
            f"they should be about 0 and {std:.3g}."
        )
    elif abs(skew) > margin * math.sqrt(6) or abs(kurtosis) > margin * math.sqrt(24):
        message = f"{_upper(name)} has the right mean and spread, but is not a normal bell curve."
    else:
        return
    summary = (math.log(spread + 1e-12), math.asinh(mean / (spread or 1)), kurtosis / 5)
    raise Mismatch(message, Clue(f"{name} distribution", summary, 0.75 * margin))


def never_calls(calls: Iterable[str], patterns: Sequence[str], what: str) -> None:
    """No name in `calls`, from `student.observe`, fits a pattern such as "einops.*"."""
    if any(fnmatchcase(call, pattern) for call in calls for pattern in patterns):
        raise Mismatch(f"Your answer uses {what}, which this TODO rules out.", None, "broken-rule")


def _wrong_type(actual: Any, wanted: str, name: str) -> Mismatch:
    message = f"{_upper(name)} is {_kind(actual)}; it should be {wanted}."
    forgotten = actual is None and (name == "the result" or name.endswith(")"))
    return Mismatch(message, None, "no-return" if forgotten else None)


def _kind(value: Any) -> str:
    match value:
        case None:
            return "None"
        case Opaque():
            return value.description
        case torch.Tensor():
            return "a torch tensor"
        case np.ndarray():
            return "a NumPy array"
        case tuple() | list():
            return f"a {type(value).__name__} of {len(value)}"
        case int() | float():
            return "a single number"
    return f"a {type(value).__name__}"


def _plain(array: Array) -> np.ndarray:
    return array.numpy(force=True) if isinstance(array, torch.Tensor) else array


def _numbers(array: Array) -> np.ndarray:
    plain = _plain(array)
    if plain.dtype.kind == "c":
        plain = np.where(plain.imag == 0, plain.real, np.nan)
    return plain.astype(np.float64)


def _dtype(array: Array) -> str:
    return str(array.dtype).removeprefix("torch.")


def _tolerance(array: Array) -> float:
    return TOLERANCES.get(_dtype(array), DEFAULT_TOLERANCE)


def _near(got: np.ndarray, want: np.ndarray, tolerance: float) -> np.ndarray:
    return np.asarray(abs(got - want) <= tolerance * (1 + abs(want)))


def _is_transposed(got: np.ndarray, want: np.ndarray, tolerance: float) -> bool:
    if got.ndim < 2 or (turned := got.swapaxes(-1, -2)).shape != want.shape:
        return False
    return bool(want.any() and _near(turned, want, tolerance).all())


def _is_rounded(actual: Array, want: np.ndarray) -> bool:
    rounded = want.astype(_plain(actual).dtype)
    return bool(_near(_numbers(actual), _numbers(rounded), 10 * _tolerance(actual)).all())


def _constant_factor(got: np.ndarray, want: np.ndarray, tolerance: float) -> float | None:
    if len(np.unique(want[want != 0])) < 3:  # too few values to rule out a coincidence
        return None
    factor = float(np.vdot(got, want) / np.vdot(want, want))
    fits = abs(factor) > 1e-6 and _near(got / factor, want, 10 * tolerance).all()
    return factor if fits and abs(factor - 1) > 1e-4 else None


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:20]) for name in names[:6]) + (" and more" * (len(names) > 6))


def _upper(name: str) -> str:
    """Start a sentence with `name`, unless it is an identifier."""
    return name.replace("the ", "The ", 1) if name.startswith("the ") else name
