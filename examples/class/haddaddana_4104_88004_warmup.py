# An invented student, for the sample class.
import einops
import torch
from torch import nn


def flatten_native(x):
    raise NotImplementedError("TODO 1.1")


def flatten_einops(x):
    raise NotImplementedError("TODO 1.2")


def embed_official(input_ids, vocab_size, hidden_dim):
    raise NotImplementedError("TODO 2.1")


def embed_manual(emb_layer, input_ids):
    raise NotImplementedError("TODO 2.2")


class LinearReLUFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight, bias):
        raise NotImplementedError("TODO 3.1")

    @staticmethod
    def backward(ctx, grad_output):
        x, weight, mask = ctx.saved_tensors
        return linear_backward(relu_backward(grad_output, mask.to(grad_output.dtype)), x, weight)


def relu_backward(grad_output, mask):
    raise NotImplementedError("TODO 3.2")


def linear_backward(grad_z, x, weight):
    raise NotImplementedError("TODO 3.3")
