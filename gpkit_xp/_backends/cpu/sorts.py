"""Sorting and searching on NumPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._runtime.backend import Backend
from ..._runtime.primitives.sorts import Sorts
from ..._runtime.view import View
from ..._spec.dtypes import HALF


class HostSorts(Sorts[Backend]):
    def sort(self, rows: View, descending: bool) -> View:
        if rows.dtype in HALF:
            order = _order(rows, descending)
            return self.backend.from_numpy(np.take_along_axis(rows.numpy(), order, 1))
        out = self.backend.clone(rows)
        # Sorting a reversed row leaves it descending, with ties in their first order.
        values = out.numpy()[:, ::-1] if descending else out.numpy()
        # Only the zeros and NaN show whether a sort was stable, and a stable one is slower.
        shows = values.dtype.kind == "f" and _has_distinct_ties(values)
        values.sort(axis=1, stable=shows)
        return out

    def argsort(self, rows: View, descending: bool) -> View:
        return self.backend.from_numpy(_order(rows, descending))

    def search(self, ordered: View, values: View, right: bool) -> View:
        found = np.searchsorted(_keys(ordered), _keys(values), "right" if right else "left")
        return self.backend.from_numpy(np.asarray(found, np.int64))

    def contains(self, ordered: View, values: View) -> View:
        return self.backend.from_numpy(np.isin(values.numpy(), ordered.numpy()))

    def select(self, rows: View, ranks: View) -> View | None:
        if ranks.shape[0] > 1 or rows.dtype in HALF:
            return None
        wanted = ranks.numpy()[0]
        return self.backend.from_numpy(np.partition(rows.numpy(), wanted, 1)[:, wanted])

    def partition(self, rows: View, rank: int, kept: range, columns: bool) -> View | None:
        if rows.dtype in HALF:
            return None
        arranged = (np.argpartition if columns else np.partition)(rows.numpy(), rank, 1)
        return self.backend.from_numpy(arranged[:, kept.start : kept.stop])


def _has_distinct_ties(values: NDArray[Any]) -> bool:
    return bool(np.isnan(values).any() or np.signbit(values[values == 0]).any())


def _keys(view: View) -> NDArray[Any]:
    return view.numpy().astype(np.float32) if view.dtype in HALF else view.numpy()


def _order(rows: View, descending: bool) -> NDArray[np.int64]:
    keys = _keys(rows)
    if descending:
        order = keys.shape[1] - 1 - np.argsort(keys[:, ::-1], 1, stable=True)[:, ::-1]
    else:
        order = np.argsort(keys, 1, stable=True)
    return np.asarray(order, np.int64)
