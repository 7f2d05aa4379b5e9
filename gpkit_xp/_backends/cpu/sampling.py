"""Philox on NumPy: the same stream as csrc/portable/random/sampling.h."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._runtime.backend import Backend
from ..._runtime.primitives.sampling import ATTEMPTS, Draw, Law, Sampling
from ..._runtime.view import View
from ..._spec.shapes import ceil_div
from .hosted import report
from .rejection import TRIES

_LOW = 0xFFFFFFFF


def philox(key: int, low: NDArray[np.uint64], high: int) -> NDArray[Any]:
    """Return a row of four 32-bit words for each counter, whose halves are `low` and `high`."""
    a: NDArray[Any] = low & _LOW
    b: NDArray[Any] = low >> 32
    c, d = np.full_like(low, high & _LOW), np.full_like(low, high >> 32)
    key0, key1 = key & _LOW, key >> 32
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = second >> 32 ^ b ^ key0, second & _LOW, first >> 32 ^ d ^ key1, first & _LOW
        key0, key1 = (key0 + 0x9E3779B9) & _LOW, (key1 + 0xBB67AE85) & _LOW
    return np.stack([a, b, c, d], axis=1).astype("<u4")


def _chunks(out: View, per_block: int) -> Iterator[tuple[NDArray[Any], NDArray[np.uint64]]]:
    """Yield each piece of `out` with the blocks that serve it."""
    flat = out.numpy().reshape(-1)
    chunk = out.backend.tuning.sampling.host_chunk
    for start in range(0, flat.size, chunk):
        piece = flat[start : start + chunk]
        stop = ceil_div(start + piece.size, per_block)
        yield piece, np.arange(start // per_block, stop, dtype=np.uint64)


def _float_words(out: View, draw: Draw) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    for piece, blocks in _chunks(out, 16 // out.itemsize):
        yield piece, philox(draw.seed, blocks, draw.number).view(f"<u{out.itemsize}").reshape(-1)


def _unit(words: NDArray[Any], dtype: np.dtype[Any]) -> Any:
    digits = np.finfo(dtype).nmant + 1
    return np.ldexp((words >> 8 * dtype.itemsize - digits).astype(dtype), -digits)


def _high_product(words: NDArray[Any], span: int) -> Any:
    low, high = words & _LOW, words >> 32
    inner = high * (span & _LOW) + (low * (span & _LOW) >> 32)
    carry = low * (span >> 32) + (inner & _LOW)
    return high * (span >> 32) + (inner >> 32) + (carry >> 32)


class HostSampling(Sampling[Backend]):
    def uniform(self, out: View, draw: Draw) -> None:
        self.backend.calling()
        for piece, words in _float_words(out, draw):
            piece[:] = _unit(words, out.dtype)[: piece.size]
        report("uniform", out)

    def normal(self, out: View, draw: Draw) -> None:
        self.backend.calling()
        for piece, words in _float_words(out, draw):
            positive = np.ldexp(words[0::2].astype(out.dtype) + 0.5, -8 * out.itemsize)
            radius = np.sqrt(-2 * np.log(positive))
            angle = 2 * np.pi * _unit(words[1::2], out.dtype).astype(np.float64)
            pairs = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
            piece[:] = pairs.reshape(-1)[: piece.size]
        report("normal", out)

    def integers(self, out: View, draw: Draw, low: int, span: int) -> None:
        self.backend.calling()
        for piece, blocks in _chunks(out, 2):
            words = philox(draw.seed, blocks, draw.number).view("<u8")
            for attempt in range(1, ATTEMPTS):
                rows, lanes = np.nonzero(words * (span % 2**64) < 2**64 % span)
                if not rows.size:
                    break
                again = philox(draw.seed, blocks[rows], draw.number | attempt << 56).view("<u8")
                words[rows, lanes] = again[np.arange(rows.size), lanes]
            piece[:] = (_high_product(words.reshape(-1), span) + low % 2**64)[: piece.size]
        report("integers", out)

    def by_rejection(self, law: Law, out: View, draw: Draw, parameters: Sequence[View]) -> None:
        self.backend.calling()
        given = [np.broadcast_to(view.numpy().reshape(-1), out.size) for view in parameters]
        for piece, blocks in _chunks(out, 1):
            start = int(blocks[0])
            for attempt in range(ATTEMPTS):
                bits = philox(draw.seed, blocks, draw.number | attempt << 56)
                with np.errstate(all="ignore"):
                    values = TRIES[law](bits, *(one[blocks] for one in given))
                passed = ~(values < 0)
                piece[blocks[passed] - start] = values[passed]
                blocks = blocks[~passed]
                if not blocks.size:
                    break
        report("by_rejection", out, *parameters)
