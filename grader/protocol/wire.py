"""The wire format: two lengths, a JSON header, and the raw bytes of arrays. Never pickle.

The judge decodes what student code may have written, so decoding trusts nothing: it returns
plain data within the caps below, or raises WireError.
"""

import json
import math
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

LENGTHS = struct.Struct("<II")
MAX_HEADER_BYTES = 4 * 2**20
MAX_BODY_BYTES = 16 * 2**20
MAX_ELEMENTS = 2**21
MAX_NODES = 100_000
MAX_DEPTH = 16
MAX_AXES = 16
DTYPES = frozenset({
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float16", "float32", "float64", "complex64", "complex128",
})  # fmt: skip
_DTYPE_NAMES = {np.dtype(name): name for name in DTYPES}


class WireError(Exception):
    """The bytes are not a message."""


class TooLarge(WireError):
    """The value is over one of the caps."""


@dataclass(frozen=True)
class Opaque:
    """Stands for a value that is not plain data."""

    description: str


@dataclass(frozen=True)
class Reference:
    """A function in the worker: one of the student's, or else a probe defined in `source`."""

    name: str
    source: str | None = None


Resolver = Callable[[Reference], Any]


def encode(value: Any, *, request: bool = False) -> bytes:
    """A request also carries references and memory layouts, which a reply may not."""
    root, body = flatten(value, request=request)
    header = json.dumps(root).encode()
    if len(header) > MAX_HEADER_BYTES or len(body) > MAX_BODY_BYTES:
        raise TooLarge
    return LENGTHS.pack(len(header), len(body)) + header + body


def flatten(value: Any, *, request: bool = False) -> tuple[Any, bytearray]:
    """A copy of the value as JSON-ready nodes, and the bytes of its arrays."""
    writer = _Writer(request)
    return writer.node(value, 0), writer.body


def message_size(start: bytes | bytearray) -> int:
    """The whole length of the message that begins with these bytes."""
    header, body = LENGTHS.unpack_from(start)
    if header > MAX_HEADER_BYTES or body > MAX_BODY_BYTES:
        raise WireError("the stated length is over the cap")
    return int(LENGTHS.size + header + body)


def decode(message: bytes, resolve: Resolver | None = None) -> Any:
    """Only the worker, which trusts its sender, passes `resolve`."""
    if len(message) < LENGTHS.size or len(message) != message_size(message):
        raise WireError("the stated length is wrong")
    split = LENGTHS.size + LENGTHS.unpack_from(message)[0]
    try:
        root = json.loads(message[LENGTHS.size : split].decode())
    except (ValueError, RecursionError):
        raise WireError("the header is not JSON") from None
    return _Reader(memoryview(message)[split:], resolve).value(root, 0)


class _Budget:
    nodes = 0
    elements = 0

    def spend(self, nodes: int = 0, elements: int = 0) -> None:
        self.nodes += nodes
        self.elements += elements
        if self.nodes > MAX_NODES or self.elements > MAX_ELEMENTS:
            raise TooLarge


class _Writer(_Budget):
    def __init__(self, request: bool) -> None:
        self.request = request
        self.body = bytearray()

    def node(self, value: Any, depth: int) -> Any:
        self.spend(nodes=1)
        if value is None or type(value) is str:
            return value
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            value = float(value) if value.dtype.kind == "f" else value.item()
        if isinstance(value, str | float):
            return value
        if isinstance(value, int) and abs(value) < 2**64:
            return value
        if isinstance(value, torch.Tensor):
            return self.tensor(value)
        if isinstance(value, np.ndarray):
            return self.array(np.asarray(value), "array", False)
        if isinstance(value, Reference) and self.request:
            return ["reference", value.name, value.source]
        if isinstance(value, list | tuple) and depth < MAX_DEPTH:
            kind = "list" if isinstance(value, list) else "tuple"
            return [kind, [self.node(each, depth + 1) for each in value]]
        if isinstance(value, Mapping) and depth < MAX_DEPTH:
            return ["dict", {str(key): self.node(each, depth + 1) for key, each in value.items()}]
        return ["opaque", f"an object of type {type(value).__name__}"]

    def tensor(self, tensor: torch.Tensor) -> list[Any]:
        if tensor.numel() > MAX_ELEMENTS:
            raise TooLarge
        try:
            array = tensor.numpy(force=True)
        except (TypeError, RuntimeError):
            return ["opaque", f"a tensor of dtype {tensor.dtype} and layout {tensor.layout}"]
        return self.array(array, "tensor", tensor.requires_grad)

    def array(self, array: np.ndarray, kind: str, requires_grad: bool) -> list[Any]:
        self.spend(elements=array.size)
        if array.dtype == np.longdouble:
            array = array.astype(np.float64)
        if array.dtype not in _DTYPE_NAMES or array.ndim > MAX_AXES:
            return ["opaque", f"an array of dtype {array.dtype} with {array.ndim} axes"]
        strided = self.request and not array.flags.c_contiguous
        strides = [abs(step) // array.itemsize for step in array.strides] if strided else None
        node = [
            kind,
            _DTYPE_NAMES[array.dtype],
            array.shape,
            len(self.body),
            requires_grad,
            strides,
        ]
        self.body += array.tobytes()
        return node


class _Reader(_Budget):
    def __init__(self, body: memoryview, resolve: Resolver | None) -> None:
        self.body = body
        self.resolve = resolve

    def value(self, node: Any, depth: int) -> Any:
        self.spend(nodes=1)
        match node:
            case None | float():
                return node
            case int() if abs(node) < 2**64:
                return node
            case str():
                return _printable(node)
            case ["list" | "tuple" as kind, list(items)] if depth < MAX_DEPTH:
                values = [self.value(each, depth + 1) for each in items]
                return values if kind == "list" else tuple(values)
            case ["dict", dict(items)] if depth < MAX_DEPTH:
                return {_printable(key): self.value(each, depth + 1) for key, each in items.items()}
            case [
                "array" | "tensor" as kind,
                str(dtype),
                list(shape),
                int(start),
                bool(grad),
                steps,
            ]:
                array = self.array(dtype, shape, start)
                if steps and self.resolve:
                    array = _laid_out(array, steps)
                if kind == "array":
                    return array
                return torch.from_numpy(array).requires_grad_(grad and dtype.startswith("float"))
            case ["opaque", str(description)]:
                return Opaque(_printable(description[:200]))
            case ["reference", str(name), source] if self.resolve:
                return self.resolve(Reference(name, source))
        raise WireError("a node of no known form")

    def array(self, dtype: str, shape: list[Any], start: int) -> np.ndarray:
        if dtype not in DTYPES or len(shape) > MAX_AXES:
            raise WireError("an array of no known kind")
        if not all(type(size) is int and size >= 0 for size in shape):
            raise WireError("a shape that is not whole numbers")
        # An empty array counts as if its empty axes had one element, or they could hide vast ones.
        self.spend(elements=math.prod(size or 1 for size in shape))
        end = start + math.prod(shape) * np.dtype(dtype).itemsize
        if not 0 <= start <= end <= len(self.body):
            raise WireError("an array outside the body")
        stored = np.frombuffer(self.body[start:end], "uint8" if dtype == "bool" else dtype)
        return stored.astype(dtype).reshape(shape)


def _laid_out(array: np.ndarray, strides: list[int]) -> np.ndarray:
    """The same values with the sender's strides, so that checks can pass non-contiguous input."""
    span = 1 + sum((size - 1) * step for size, step in zip(array.shape, strides, strict=True))
    steps = [step * array.itemsize for step in strides]
    view = np.ndarray(array.shape, array.dtype, np.zeros(span, array.dtype), strides=steps)
    view[...] = array
    return view


def _printable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()
