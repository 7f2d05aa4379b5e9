"""Sorting and searching on NumPy."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._runtime.backend import Backend
from ..._runtime.primitives.sorts import Sorts
from ..._runtime.view import View
from ..._spec.dtypes import HALF
from .hosted import on_host, report


class HostSorts(Sorts[Backend]):
    def sort(self, rows: View, descending: bool) -> View:
        if rows.dtype in HALF:
            return on_host(self.backend, "sort", partial(_by_order, descending=descending), rows)[0]
        out = self.backend.clone(rows)
        self.backend.calling()
        # Sorting a reversed row leaves it descending, with ties in their first order.
        values = out.numpy()[:, ::-1] if descending else out.numpy()
        # Only the zeros and NaN show whether a sort was stable, and a stable one is slower.
        shows = values.dtype.kind == "f" and _has_distinct_ties(values)
        values.sort(axis=1, stable=shows)
        report("sort", rows, out)
        return out

    def argsort(self, rows: View, descending: bool) -> View:
        return on_host(self.backend, "argsort", partial(_order, descending=descending), rows)[0]

    def search(self, ordered: View, values: View, right: bool) -> View:
        return on_host(self.backend, "search", partial(_search, right=right), ordered, values)[0]

    def contains(self, ordered: View, values: View) -> View:
        return on_host(self.backend, "isin", np.isin, values, ordered)[0]

    def selects(self, rows: View, ranks_shape: tuple[int, ...]) -> bool:
        return ranks_shape[0] == 1 and rows.dtype not in HALF

    def select(self, rows: View, ranks: View) -> View:
        wanted = ranks.numpy()[0]
        self.backend.calling()
        chosen = np.partition(rows.numpy(), wanted, 1)[:, wanted]
        report("partition", rows, chosen)
        return self.backend.from_numpy(chosen)

    def partition(self, rows: View, rank: int, kept: range, columns: bool) -> View | None:
        if rows.dtype in HALF:
            return None
        self.backend.calling()
        arranged = (np.argpartition if columns else np.partition)(rows.numpy(), rank, 1)
        report("partition", rows, arranged)
        return self.backend.from_numpy(arranged[:, kept.start : kept.stop])


def _has_distinct_ties(values: NDArray[Any]) -> bool:
    return bool(np.isnan(values).any() or np.signbit(values[values == 0]).any())


def _keys(values: NDArray[Any]) -> NDArray[Any]:
    return values.astype(np.float32) if values.dtype in HALF else values


def _search(ordered: NDArray[Any], values: NDArray[Any], right: bool) -> NDArray[np.int64]:
    found = np.searchsorted(_keys(ordered), _keys(values), "right" if right else "left")
    return np.asarray(found, np.int64)


def _by_order(rows: NDArray[Any], descending: bool) -> NDArray[Any]:
    return np.take_along_axis(rows, _order(rows, descending), 1)


def _order(rows: NDArray[Any], descending: bool) -> NDArray[np.int64]:
    keys = _keys(rows)
    if descending:
        order = keys.shape[1] - 1 - np.argsort(keys[:, ::-1], 1, stable=True)[:, ::-1]
    else:
        order = np.argsort(keys, 1, stable=True)
    return np.asarray(order, np.int64)
