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


def k_means_inputs(full: bool) -> Inputs:
    points, features, clusters = (1 << 20, 24, 50) if full else (200, 5, 4)
    rng = seeded()
    x = uniform(rng, -1, 1, (points, features), np.float32)
    x += uniform(rng, -1, 1, (clusters, features), np.float32)[rng.integers(clusters, size=points)]
    return [x, x[:clusters].copy()]


def k_means(xp: Namespace, x: Array, centres: Array) -> Array:
    """Lloyd's iteration, with distances and sums as matrix products."""
    clusters = xp.arange(centres.shape[0], device=x.device)
    norms = xp.sum(x**2, axis=1, keepdims=True)
    for _ in range(8):
        distances = norms - 2 * (x @ centres.T) + xp.sum(centres**2, axis=1)
        labels = xp.argmin(distances, axis=1)
        members = xp.astype(labels[:, None] == clusters, x.dtype)
        counts = xp.sum(members, axis=0)[:, None]
        centres = xp.where(counts > 0, members.T @ x / counts, centres)
    return centres


def mlp_training_inputs(full: bool) -> Inputs:
    batch, features, hidden, classes = (8192, 200, 1024, 10) if full else (16, 6, 8, 3)
    rng = seeded()
    x = uniform(rng, -1, 1, (8, batch, features), np.float32)
    targets = np.eye(classes, dtype=np.float32)[np.argmax(x[:, :, :classes], axis=2)]
    first = [weights(rng, features, hidden), np.zeros(hidden, np.float32)]
    second = [weights(rng, hidden, classes), np.zeros(classes, np.float32)]
    return [x, targets, *first, *second]


def mlp_training(xp: Namespace, batches: Array, targets: Array, *parameters: Array) -> Array:
    """An epoch of Adam on a two-layer classifier, with the gradients written out."""

    def forward(x: Array, w1: Array, b1: Array, w2: Array, b2: Array) -> tuple[Array, Array]:
        hidden = xp.tanh(x @ w1 + b1)
        logits = hidden @ w2 + b2
        odds = xp.exp(logits - xp.max(logits, axis=1, keepdims=True))
        return hidden, odds / xp.sum(odds, axis=1, keepdims=True)

    model = list(parameters)
    means = [xp.zeros_like(p) for p in model]
    squares = [xp.zeros_like(p) for p in model]
    for step in range(1, batches.shape[0] + 1):
        x = batches[step - 1, :, :]
        hidden, predicted = forward(x, *model)
        d_logits = (predicted - targets[step - 1, :, :]) / x.shape[0]
        d_hidden = (d_logits @ model[2].T) * (1 - hidden**2)
        gradients = [x.T @ d_hidden, xp.sum(d_hidden, axis=0)]
        gradients += [hidden.T @ d_logits, xp.sum(d_logits, axis=0)]
        for i, gradient in enumerate(gradients):
            means[i] = 0.9 * means[i] + 0.1 * gradient
            squares[i] = 0.999 * squares[i] + 0.001 * gradient**2
            mean, square = means[i] / (1 - 0.9**step), squares[i] / (1 - 0.999**step)
            model[i] = model[i] - 1e-3 * mean / (xp.sqrt(square) + 1e-8)
    return forward(batches[0, :, :], *model)[1]
