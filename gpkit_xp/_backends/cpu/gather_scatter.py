"""Gather and scatter on NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._runtime.backend import Backend
from ..._runtime.primitives.gather_scatter import GatherScatter, taken_shape
from ..._runtime.view import View
from .hosted import report


class HostGatherScatter(GatherScatter[Backend]):
    def take(
        self, source: View, axis: int, indices: Sequence[View], *, trusted: bool = False
    ) -> View | None:
        key = _checked(indices, source.shape[axis:])
        if key is None:
            return None
        out = self.backend.empty(taken_shape(source, axis, indices), source.dtype)
        self.backend.calling()
        if out.size and len(key) == 1 and source.is_contiguous:
            np.take(source.numpy(), key[0], axis, out.numpy(), mode="wrap")
        elif out.size:
            out.numpy()[...] = source.numpy()[(slice(None),) * axis + key]
        report("gather", *key, out, out)
        return out

    def take_along(self, source: View, axis: int, index: View) -> View | None:
        key = _checked([index], source.shape[axis:])
        if key is None:
            return None
        out = self.backend.empty(index.shape, source.dtype)
        if out.size:
            self.backend.calling()
            out.numpy()[...] = np.take_along_axis(source.numpy(), key[0], axis)
            report("gather", index, out, out)
        return out

    def put(
        self,
        target: View,
        axis: int,
        indices: Sequence[View],
        values: View,
        *,
        trusted: bool,
        distinct: bool,
    ) -> bool:
        key = _checked(indices, target.shape[axis:])
        if key is None:
            return False
        if values.size:
            self.backend.calling()
            # NumPy goes through repeated indices in order only if it has no reason to reorder its
            # loops, so it gets contiguous vectors.
            flat = tuple(np.ascontiguousarray(index).reshape(-1) for index in key)
            shape = (*target.shape[:axis], flat[0].size, *target.shape[axis + len(key) :])
            given = np.ascontiguousarray(values.numpy()).reshape(shape)
            target.numpy()[(slice(None),) * axis + flat] = given
            report("scatter", *flat, given, given)
        return True

    def sum_by_index(self, index: View, values: View, extent: int, *, trusted: bool) -> View | None:
        key = _checked([index], [extent])
        if key is None:
            return None
        self.backend.calling()
        # A float32 sum that is taken in order stalls, which it does not on the other devices.
        is_float = values.dtype.kind == "f"
        terms = values.numpy().astype(np.float64 if is_float else np.int64, copy=False)
        sums = np.zeros((extent, terms.shape[1]), terms.dtype)
        with np.errstate(all="ignore"):
            if terms.shape[1] == 1:  # NumPy is far quicker on vectors
                np.add.at(sums[:, 0], key[0], terms[:, 0])
            else:
                np.add.at(sums, key[0], terms)
            report("sum_by_index", index, values, sums)
            return self.backend.from_numpy(sums.astype(values.dtype) if is_float else sums)


def _checked(indices: Sequence[View], extents: Sequence[int]) -> tuple[NDArray[Any], ...] | None:
    """Return the indices as NumPy wants them, or None if one is out of range."""
    key = [index.numpy() for index in indices]
    for index, extent in zip(key, extents, strict=False):
        if index.size and not -extent <= int(index.min()) <= int(index.max()) < extent:
            return None
    return tuple(index.astype(np.intp, copy=False) for index in key)
