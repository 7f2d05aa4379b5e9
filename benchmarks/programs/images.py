"""Programs on pixels."""

import numpy as np

from .common import Array, Inputs, Namespace, seeded


def edge_detection_inputs(full: bool) -> Inputs:
    shape = (8, 1080, 1920, 3) if full else (2, 9, 12, 3)
    return [seeded().integers(256, size=shape, dtype=np.uint8)]


def edge_detection(xp: Namespace, frames: Array) -> Array:
    """The strength of the edges in colour frames: grey, a Gaussian blur, then Sobel's filter."""
    _, height, width, _ = frames.shape
    rgb = xp.astype(frames, xp.float32) / 255
    grey = 0.299 * rgb[..., 0] + 0.587 * rgb[..., 1] + 0.114 * rgb[..., 2]
    grey = xp.concat([grey[:, :1, :]] * 3 + [grey] + [grey[:, -1:, :]] * 3, axis=1)
    grey = xp.concat([grey[:, :, :1]] * 3 + [grey] + [grey[:, :, -1:]] * 3, axis=2)

    taps = [1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16]
    blurred = sum(tap * grey[:, i : i + height + 2, :] for i, tap in enumerate(taps))
    blurred = sum(tap * blurred[:, :, i : i + width + 2] for i, tap in enumerate(taps))

    across = blurred[:, :, 2:] - blurred[:, :, :-2]
    down = blurred[:, 2:, :] - blurred[:, :-2, :]
    gx = across[:, :-2, :] + 2 * across[:, 1:-1, :] + across[:, 2:, :]
    gy = down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:]
    strength = xp.hypot(gx, gy)
    return strength / xp.max(strength, axis=(1, 2), keepdims=True)


def game_of_life_inputs(full: bool) -> Inputs:
    n = 4096 if full else 16
    return [seeded().integers(2, size=(n, n), dtype=np.uint8)]


def game_of_life(xp: Namespace, board: Array) -> Array:
    """Conway's game on a torus."""
    shifts = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
    for _ in range(12):
        neighbours = sum(xp.roll(board, shift, axis=(0, 1)) for shift in shifts)
        alive = (neighbours == 3) | ((board == 1) & (neighbours == 2))
        board = xp.astype(alive, xp.uint8)
    return board


def mandelbrot_inputs(full: bool) -> Inputs:
    width, height = (2400, 1800) if full else (16, 12)
    return [np.linspace(-2.2, 0.8, width), np.linspace(-1.2, 1.2, height)]


def mandelbrot(xp: Namespace, x: Array, y: Array) -> Array:
    """Escape times, with a mask that picks the points that are still iterated."""
    c = x[None, :] + 1j * y[:, None]
    z = xp.zeros_like(c)
    escape = xp.zeros(c.shape, dtype=xp.int32, device=c.device)
    for step in range(30):
        inside = xp.abs(z) < 2
        escape[inside] = step
        z[inside] = z[inside] ** 2 + c[inside]
    return escape
