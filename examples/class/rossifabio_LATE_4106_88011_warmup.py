# An invented student, for the sample class.
import einops
import torch
from torch import nn


def flatten_native(x):
    return x.flatten(2).transpose(1, 2)


def flatten_einops(x):
    return einops.rearrange(x, "b c h w -> b (h w) c")


def embed_official(input_ids, vocab_size, hidden_dim):
    layer = nn.Embedding(vocab_size, hidden_dim)
    nn.init.normal_(layer.weight, std=0.1)
    return layer, layer(input_ids)


def embed_manual(emb_layer, input_ids):
    return emb_layer.weight[input_ids]


class LinearReLUFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight, bias):
        z = x @ weight.T + bias
        ctx.save_for_backward(x, weight, z > 0)
        return z.clamp(min=0)

    @staticmethod
    def backward(ctx, grad_output):
        x, weight, mask = ctx.saved_tensors
        return linear_backward(relu_backward(grad_output, mask.to(grad_output.dtype)), x, weight)


def relu_backward(grad_output, mask):
    return grad_output * mask


def linear_backward(grad_z, x, weight):
    return grad_z @ weight, grad_z.T @ x, grad_z.sum(0)
