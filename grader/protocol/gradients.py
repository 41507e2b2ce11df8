"""Join the two sides' autograd graphs.

Each side keeps the graph behind the tensors that it sends. On the other side they come out of one
node, whose backward pass asks the sender. So gradients see the forward call's own random draws.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import GradientEdge, get_gradient_edge

from grader.protocol.messages import Link

# Asks the other side for the gradients of a link's inputs, given those of its outputs.
AskBack = Callable[[int, tuple[Tensor | None, ...]], Sequence[Tensor | None]]


@dataclass(frozen=True)
class SentGraph:
    outputs: list[Tensor]
    leaves: list[Tensor]
    earlier: list[tuple[int, int]]  # received tensors: the other side's link, and which output
    inputs: list[GradientEdge]  # those of the leaves, then those of the received tensors


class Gradients:
    """One side's links, for the length of a check."""

    def __init__(self, ask_back: AskBack) -> None:
        self.ask_back = ask_back
        self.sent: list[SentGraph] = []  # by the link's number
        self.is_answering = False

    def send(self, outputs: list[Tensor], may_share: Callable[[Tensor], bool]) -> SentGraph:
        """Keep the graph behind `outputs`, back to leaves and to what the other side computed."""
        leaves: list[Tensor] = []
        received: dict[tuple[int, int], GradientEdge] = {}
        waiting: list[tuple[Any, int]] = [(output.grad_fn, output.output_nr) for output in outputs]
        seen = set()
        while waiting:
            node, position = waiting.pop()
            if getattr(node, "gradients", None) is self:
                received[node.number, position] = GradientEdge(node, position)
            elif node is not None and node not in seen:
                seen.add(node)
                waiting += node.next_functions
                if hasattr(node, "variable") and may_share(node.variable):
                    leaves.append(node.variable)
        inputs = [*map(get_gradient_edge, leaves), *received.values()]
        # Copies keep their place in the graph, whatever is later done to the originals.
        graph = SentGraph([output.clone() for output in outputs], leaves, list(received), inputs)
        self.sent.append(graph)
        return graph

    def receive(self, link: Link, outputs: list[Tensor], leaves: list[Tensor]) -> Sequence[Tensor]:
        """`outputs`, joined to this side's graph."""
        earlier = [self.sent[number].outputs[position] for number, position in link.earlier]
        # The outputs require a gradient even if none of the inputs is known on this side.
        anchor = torch.empty(0, requires_grad=True)
        node = _received_from(link.operation)
        return tuple(node.apply(self, link.number, outputs, anchor, *leaves, *earlier))

    def backward(self, number: int, upstream: Sequence[Tensor | None]) -> list[Tensor | None]:
        """Answer the other side's `ask_back`. Where no gradient flows, it is None."""
        graph = self.sent[number]
        is_differentiable = torch.is_grad_enabled()
        # Handing `upstream` to autograd itself would import sympy, which takes a second.
        with torch.enable_grad():
            pairs = zip(graph.outputs, upstream, strict=True)
            terms = [(out * up.conj()).real.sum() for out, up in pairs if up is not None]
        was_answering, self.is_answering = self.is_answering, True
        try:
            found = torch.autograd.grad(
                terms,
                graph.inputs,
                retain_graph=True,
                create_graph=is_differentiable,
                allow_unused=True,
            )
        finally:
            self.is_answering = was_answering
        return [g if g is None or g.layout == torch.strided else g.to_dense() for g in found]


class _Received(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, gradients: Gradients, number: int, outputs: list[Tensor], *inputs: Tensor
    ) -> Any:
        ctx.gradients, ctx.number, ctx.input_count = gradients, number, len(inputs) - 1
        ctx.set_materialize_grads(False)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor | None) -> Any:
        found: Sequence[Tensor | None] = [None] * ctx.input_count
        # While this side answers, the side that asked follows this path for itself.
        is_needed = ctx.input_count and not ctx.gradients.is_answering
        if is_needed and any(gradient is not None for gradient in upstream):
            found = ctx.gradients.ask_back(ctx.number, upstream)
        return None, None, None, None, *found


@lru_cache(maxsize=256)
def _received_from(operation: str) -> Any:
    """A node that goes by this name, for a check that looks at a result's `grad_fn`."""
    node: Any = type("_Received", (_Received,), {})
    node._backward_cls.__name__ = operation
    return node
