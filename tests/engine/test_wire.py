"""The judge decodes bytes that student code may have written."""

import json
import zlib
from contextlib import suppress

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader.protocol import wire
from grader.running.faults import Faulted
from grader.running.workers import _checked

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)
any_array = arrays.arrays(
    st.sampled_from(sorted(wire.DTYPES)), arrays.array_shapes(min_dims=0, min_side=0)
)
TEXT = st.text()
scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats() | st.text()


def nested(leaves, keys=TEXT):
    def containers(inner):
        return st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4)

    return st.recursive(leaves, containers, max_leaves=8)


def framed(header, body=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return wire.LENGTHS.pack(len(text), len(body)) + text + body


@quick
@given(nested(scalars | any_array | any_array.map(torch.from_numpy)))
def test_plain_data_survives_the_trip(value):
    message = wire.encode(value)
    decoded = wire.decode(message)
    assert type(decoded) is type(value)
    assert wire.encode(decoded) == message


@quick
@given(nested(scalars | any_array), st.data())
def test_a_damaged_message_is_plain_data_or_an_error(value, data):
    message = bytearray(wire.encode(value))
    start = data.draw(st.integers(0, len(message) - 1))
    message[start : start + data.draw(st.integers(1, 4))] = data.draw(st.binary(max_size=4))
    with suppress(wire.WireError):
        assert len(wire.encode(wire.decode(bytes(message)))) >= wire.LENGTHS.size


sizes = st.lists(
    st.integers(-2, 5) | st.sampled_from([2**31, 2**62, 10**30, 1.5, True]), max_size=4
)
array_nodes = st.tuples(
    st.sampled_from(["array", "tensor"]),
    st.sampled_from([*sorted(wire.DTYPES), "object", "V8"]),
    sizes,
    st.integers(-9, 70),
    st.booleans(),
    st.none() | sizes,
)


@settings(quick, max_examples=600)
@given(array_nodes, st.binary(min_size=64, max_size=64))
def test_a_forged_array_never_reaches_past_its_bytes(node, body):
    with suppress(wire.WireError):
        assert wire.decode(framed(node, body)).nbytes <= len(body)


@quick
@given(
    nested(scalars, st.sampled_from(["error", "warnings", "changed", "calls", "fault", "place"]))
)
def test_a_forged_reply_has_the_right_types_or_is_a_fault(fields):
    reply = {"to": zlib.crc32(b"request")} | (
        fields if isinstance(fields, dict) else {"error": fields}
    )
    with suppress(Faulted):
        checked = _checked(reply, b"request")
        texts = [*checked.get("error", {}).values(), *checked.get("changed", [])]
        assert all(isinstance(each, str) for each in texts)


@pytest.mark.parametrize(
    "message",
    [
        b"",
        framed(b"\xff"),
        framed(b"[" * 100_000),
        framed(b"9" * 5000),
        framed(["reference", "system", "from os import system"]),
        framed(["array", "float64", [0, 2**40], 0, False, None]),
        framed(["list", [["array", "uint8", [2**20], 0, False, None]] * 3], bytes(2**20)),
        framed(["list", [0] * (wire.MAX_NODES + 1)]),
        wire.LENGTHS.pack(2**31, 0),
    ],
    ids=[
        "empty",
        "not text",
        "deep",
        "long number",
        "code",
        "vast",
        "reused bytes",
        "many",
        "long",
    ],
)
def test_refused(message):
    with pytest.raises(wire.WireError):
        wire.decode(message)


def test_a_reply_to_another_request_is_a_fault():
    with pytest.raises(Faulted):
        _checked({"to": zlib.crc32(b"earlier"), "value": 0}, b"request")


def test_requests_keep_their_memory_layout():
    for sent in torch.arange(24.0).view(2, 3, 4).mT, torch.ones(1, 3).expand(2, 3):
        received = wire.decode(wire.encode(sent, request=True), resolve=str)
        assert received.stride() == sent.stride()
        assert torch.equal(received, sent)


def test_what_is_not_plain_data_is_described():
    loop = []
    loop.append(loop)
    found = wire.decode(wire.encode([object(), np.array([None]), torch.eye(2).to_sparse(), loop]))
    assert [type(each) for each in found] == [wire.Opaque] * 3 + [list]


def test_a_huge_view_is_refused_without_being_copied():
    with pytest.raises(wire.TooLarge):
        wire.encode(torch.zeros(1).expand(10**6, 10**6))
