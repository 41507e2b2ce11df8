"""Compare a function, a module or an optimiser with another that is known to be right.

The right one always runs first, so nothing that the student's code does can reach it.
"""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

import torch
from torch import Tensor, nn

from grader.checks.expect.arrays import close, number, same, shape
from grader.checks.expect.numbers import Array, tolerance_of
from grader.checks.expect.plain import equal, keys, sequence
from grader.checks.expect.wording import wrong_type
from grader.checks.mismatch import Mismatch

Names = str | Sequence[Any]  # one name, or one for each item of a tuple
GRADIENT_TOLERANCE_FACTOR = 10  # a gradient is a sum over many rounded terms
OPTIMISED_SHAPES = [(3, 4), (5,), (2, 1, 3)]


def like_function(
    actual: Callable[..., Any],
    expected: Callable[..., Any],
    /,
    *args: Any,
    name: Names = "the result",
    axes: Names = "",
    tolerance: float | None = None,
    **kwargs: Any,
) -> None:
    """The same results, dtypes included, and the same gradient for every float tensor argument."""
    _compare_calls(actual, expected, {}, {}, args, kwargs, name, axes, tolerance)


def like_module(
    actual: Any,
    expected: nn.Module,
    /,
    *args: Any,
    name: Names = "the result",
    axes: Names = "",
    tolerance: float | None = None,
    **kwargs: Any,
) -> None:
    """The same parameters and buffers; then, on the same random weights, as `like_function`.

    The parameters' gradients are compared too, and the buffers after the call.
    """
    if not isinstance(actual, nn.Module):
        raise wrong_type(actual, "an nn.Module", "the layer")
    wanted, found = dict(expected.named_parameters()), dict(actual.named_parameters())
    keys(found, wanted, "the module's named_parameters()")
    keys(actual.state_dict(), expected.state_dict(), "the module's state_dict()")
    for key, tensor in expected.state_dict().items():
        shape(actual.state_dict()[key], tensor, f"`{key}`")
    with torch.no_grad():
        for key, parameter in wanted.items():
            if found[key].requires_grad != parameter.requires_grad:
                should = "be trained" if parameter.requires_grad else "be frozen"
                raise Mismatch(f"`{key}` should {should}; look at its requires_grad.")
            parameter.copy_(_random_weights(parameter))
    nn.Module.load_state_dict(actual, copy.deepcopy(expected.state_dict()))
    actual.train(expected.training)
    _compare_calls(actual, expected, found, wanted, args, kwargs, name, axes, tolerance)
    for key, tensor in expected.state_dict().items():
        close(actual.state_dict()[key], tensor, f"`{key}` after the call", tolerance=tolerance)


def like_optimizer(
    make_actual: Callable[[list[nn.Parameter]], Any],
    make_expected: Callable[[list[nn.Parameter]], Any],
    steps: int = 5,
    before_step: Callable[[int, Any, list[nn.Parameter]], None] | None = None,
) -> None:
    """Both take the same steps, from the same three float64 parameters and random gradients.

    `before_step(step, optimizer, parameters)` may edit a group or drop a gradient.
    Its `step` counts from 0.
    """
    start = [torch.randn(size, dtype=torch.float64) for size in OPTIMISED_SHAPES]
    gradients = [[torch.randn_like(tensor) for tensor in start] for _ in range(steps)]

    def stepping(make: Callable[[list[nn.Parameter]], Any]) -> Iterator[list[tuple[Tensor, Any]]]:
        parameters = [nn.Parameter(tensor.clone()) for tensor in start]
        optimizer = make(list(parameters))
        for step in range(steps):
            for parameter, gradient in zip(parameters, gradients[step], strict=True):
                parameter.grad = gradient.clone()
            if before_step:
                before_step(step, optimizer, parameters)
            optimizer.step()
            yield [(parameter.detach().clone(), parameter.grad) for parameter in parameters]

    right_steps = list(stepping(make_expected))
    for step, (found, wanted) in enumerate(zip(stepping(make_actual), right_steps, strict=True), 1):
        for index, (ours, theirs) in enumerate(zip(found, wanted, strict=True)):
            close(ours[0], theirs[0], f"the parameter at index {index}, after step {step},")
            if theirs[1] is not None:
                close(ours[1], theirs[1], f"the gradient at index {index}, after step {step},")


def never_calls(calls: Iterable[str], patterns: Sequence[str], what: str) -> None:
    """No name in `calls`, from `student.observe`, fits a pattern such as "einops.*"."""
    if any(fnmatchcase(call, pattern) for call in calls for pattern in patterns):
        raise Mismatch(f"Your answer uses {what}, which this TODO rules out.", None, "broken-rule")


def _random_weights(like: Tensor) -> Tensor:
    """Large enough to matter, and scaled so that a deep network's values stay near 1."""
    fan_in = math.prod(like.shape[1:])
    return torch.randn(like.shape, dtype=torch.float64) / math.sqrt(fan_in or 1)


def _compare_calls(
    actual: Callable[..., Any],
    expected: Callable[..., Any],
    actual_parameters: dict[str, nn.Parameter],
    expected_parameters: dict[str, nn.Parameter],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    name: Names,
    axes: Names,
    tolerance: float | None,
) -> None:
    random_state = torch.get_rng_state()
    wanted, wanted_inputs = _call_on_leaves(expected, args, kwargs, expected_parameters)
    outputs = _tensors_in(wanted)
    upstream = [torch.randn_like(t) if t.requires_grad else None for t in outputs]
    wanted_gradients = _gradients(outputs, upstream, wanted_inputs)
    state_afterwards = torch.get_rng_state()
    torch.set_rng_state(random_state)  # so that both make the same draws
    found, found_inputs = _call_on_leaves(actual, args, kwargs, actual_parameters)
    torch.set_rng_state(state_afterwards)
    _compare_results(found, wanted, name, axes, tolerance)
    found_gradients = _gradients(_tensors_in(found, like=wanted), upstream, found_inputs)
    for label, gradient in wanted_gradients.items():
        _compare_gradient(found_gradients[label], gradient, label, tolerance)


def _call_on_leaves(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    parameters: dict[str, nn.Parameter],
) -> tuple[Any, dict[str, Tensor]]:
    """The result, and under a label each tensor that a gradient could reach."""
    leaves: dict[str, Tensor] = {}

    def with_leaves(value: Any, label: str) -> Any:
        if isinstance(value, Tensor) and (value.is_floating_point() or value.is_complex()):
            leaves[label] = value.detach().requires_grad_()
            return leaves[label]
        if type(value) in (list, tuple):
            return type(value)(with_leaves(v, f"{label}[{i}]") for i, v in enumerate(value))
        if type(value) is dict:
            return {key: with_leaves(v, f"{label}[{key!r}]") for key, v in value.items()}
        return value

    positional = [with_leaves(value, f"argument {i}") for i, value in enumerate(args, 1)]
    named = {key: with_leaves(value, f"`{key}`") for key, value in kwargs.items()}
    leaves |= {f"`{key}`": tensor for key, tensor in parameters.items() if tensor.requires_grad}
    return function(*positional, **named), leaves


def _tensors_in(value: Any, like: Any = None) -> list[Tensor]:
    """In the order of `like`, a value of the same form, whose dicts may be ordered differently."""
    like = value if like is None else like
    if isinstance(like, Tensor):
        return [value]
    if isinstance(like, dict | list | tuple):
        places = like if isinstance(like, dict) else range(len(like))
        return [tensor for place in places for tensor in _tensors_in(value[place], like[place])]
    return []


def _gradients(
    outputs: list[Tensor], upstream: list[Tensor | None], inputs: dict[str, Tensor]
) -> dict[str, Tensor | None]:
    pairs = zip(outputs, upstream, strict=True)
    terms = [(out * up).real.sum() for out, up in pairs if up is not None and out.requires_grad]
    if not (terms and inputs):
        return dict.fromkeys(inputs)
    found = torch.autograd.grad(terms, list(inputs.values()), allow_unused=True)
    return dict(zip(inputs, found, strict=True))


def _compare_results(
    actual: Any, expected: Any, name: Names, axes: Names, tolerance: float | None
) -> None:
    whole_name = name if isinstance(name, str) else "the result"
    if isinstance(expected, Array):
        shape_or_values = close if getattr(actual, "shape", None) != expected.shape else same
        shape_or_values(actual, expected, whole_name, str(axes), tolerance=tolerance)
    elif isinstance(expected, list | tuple):
        what = f"a {'list' if isinstance(expected, list) else 'tuple'} of {len(expected)}"
        sequence(actual, len(expected), what, whole_name)
        for index, item in enumerate(expected):
            item_name = f"{name}[{index}]" if isinstance(name, str) else name[index]
            item_axes = "" if isinstance(axes, str) else axes[index]
            _compare_results(actual[index], item, item_name, item_axes, tolerance)
    elif isinstance(expected, dict):
        keys(actual, expected, whole_name)
        for key, item in expected.items():
            _compare_results(actual[key], item, f"{whole_name}[{key!r}]", "", tolerance)
    elif isinstance(expected, float):
        number(actual, expected, whole_name, slack=(tolerance or 0) * (1 + abs(expected)))
    else:
        equal(actual, expected, whole_name)


def _compare_gradient(
    actual: Tensor | None, expected: Tensor | None, label: str, tolerance: float | None
) -> None:
    if expected is None:
        if actual is not None and actual.any():
            raise Mismatch(f"A gradient reaches {label}, and none should.")
    elif actual is not None:
        allowed = GRADIENT_TOLERANCE_FACTOR * (tolerance or tolerance_of(expected))
        close(actual, expected, f"the gradient of {label}", tolerance=allowed)
    elif expected.any():
        message = f"No gradient flows from your result back to {label}."
        raise Mismatch(message, None, "cut-gradient")
