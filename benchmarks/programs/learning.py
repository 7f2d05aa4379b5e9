"""Machine learning."""

import math

import numpy as np

from .common import Array, Inputs, Namespace, seeded, uniform, weights


def transformer_block_inputs(full: bool) -> Inputs:
    batch, length, width = (16, 1024, 768) if full else (2, 8, 24)
    rng = seeded()
    sizes = [(width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)]
    arrays = [uniform(rng, -1, 1, (batch, length, width), np.float32)]
    arrays += [uniform(rng, 0.9, 1.1, (2, width), np.float32)]
    arrays += [uniform(rng, -0.1, 0.1, (2, width), np.float32)]
    for size in sizes:
        arrays += [weights(rng, *size), uniform(rng, -0.1, 0.1, size[1], np.float32)]
    return arrays


def transformer_block(
    xp: Namespace,
    x: Array,
    gains: Array,
    shifts: Array,
    w_qkv: Array,
    b_qkv: Array,
    w_out: Array,
    b_out: Array,
    w_up: Array,
    b_up: Array,
    w_down: Array,
    b_down: Array,
) -> Array:
    """A pre-norm decoder block of 12 heads: layer norm, causal attention and GELU, written out."""
    batch, length, width = x.shape
    heads = 12

    def layer_norm(h: Array, which: int) -> Array:
        mean = xp.mean(h, axis=-1, keepdims=True)
        variance = xp.mean((h - mean) ** 2, axis=-1, keepdims=True)
        return (h - mean) / xp.sqrt(variance + 1e-5) * gains[which, :] + shifts[which, :]

    def split_heads(h: Array) -> Array:
        return xp.permute_dims(xp.reshape(h, (batch, length, heads, -1)), (0, 2, 1, 3))

    qkv = layer_norm(x, 0) @ w_qkv + b_qkv
    q, k, v = (split_heads(qkv[:, :, i * width : (i + 1) * width]) for i in range(3))
    position = xp.arange(length, dtype=xp.int64, device=x.device)
    scores = q @ xp.matrix_transpose(k) / math.sqrt(width // heads)
    scores = xp.where(position[:, None] >= position[None, :], scores, -math.inf)
    attention = xp.exp(scores - xp.max(scores, axis=-1, keepdims=True))
    attention = attention / xp.sum(attention, axis=-1, keepdims=True)
    mixed = xp.reshape(xp.permute_dims(attention @ v, (0, 2, 1, 3)), (batch, length, width))
    x = x + mixed @ w_out + b_out

    h = layer_norm(x, 1) @ w_up + b_up
    h = 0.5 * h * (1 + xp.tanh(math.sqrt(2 / math.pi) * (h + 0.044715 * h**3)))
    return x + h @ w_down + b_down
