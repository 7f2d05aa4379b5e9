"""The statistics, selections and sums of `gpkit_xp.numpy`, at a million and 64 million elements."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import gpkit_xp as xp
import gpkit_xp.numpy as gnp

from .. import data
from ..case import Case, Function, Group, Sizes

_TORCH_QUANTILE_LIMIT = 2**24  # elements; it refuses more
_QUARTILES = [0.25, 0.5, 0.75]
_TOP = 100


def _case(
    name: str,
    inputs: Callable[[], Sequence[Any]],
    call: Function,
    torch: Function | None,
    *,
    theirs: Function | None = None,
    **options: Any,
) -> Case:
    """Return a case whose `call` is written for NumPy. CuPy runs it too, or else `theirs`."""

    def ours(_: Any, *arrays: Any) -> Any:
        return xp.asarray(call(gnp, *map(gnp.asarray, arrays)))

    return Case(name, inputs, ours, {"cupy": theirs or call, "torch": torch}, **options)


def _torch_quartiles(torch: Any, a: Any) -> Any:
    q = torch.tensor(_QUARTILES, dtype=a.dtype, device=a.device)
    if a.numel() <= _TORCH_QUANTILE_LIMIT:
        return torch.quantile(a, q)
    return a.sort().values[(q * (a.numel() - 1)).long()]


def _add_at(np: Any, index: Any, values: Any, extent: int) -> Any:
    target = np.zeros(extent, values.dtype)
    np.add.at(target, index, values)
    return target


def _index_add(torch: Any, index: Any, values: Any, extent: int) -> Any:
    return values.new_zeros(extent).index_add_(0, index, values)


def _with_nan(shape: data.Shape, dtype: data.DType) -> list[Any]:
    return [xp.where(data.uniform(shape, seed=1) < 0.1, xp.nan, data.uniform(shape, dtype))]


def _selections(n: int, dtype: data.DType) -> Iterator[Case]:
    def values(*shape: int) -> Callable[[], list[Any]]:
        return lambda: [data.uniform(shape, dtype)]

    yield _case("median", values(n), lambda np, a: np.median(a), lambda _, a: a.median())
    # The lengths are odd, where PyTorch's median, the lower of two, is NumPy's.
    for length in (63, math.isqrt(n) | 1):
        yield _case(
            f"median, rows of {length}",
            values(max(n // length, 1), length),
            lambda np, a: np.median(a, axis=1),
            lambda _, a: a.median(1).values,
        )
    yield _case("quartiles", values(n), lambda np, a: np.quantile(a, _QUARTILES), _torch_quartiles)
    yield _case(
        "partition",
        values(n),
        lambda np, a: np.partition(a, n // 3),
        lambda _, a: a.sort().values,
        comparable=lambda _, result, a: result[n // 3],
    )
    k = min(_TOP, n)
    yield _case(
        f"top_k, {_TOP}",
        values(n),
        lambda np, a: np.top_k(a, k)[0],
        lambda _, a: a.topk(k).values,
        theirs=lambda np, a: np.sort(a[np.argpartition(a, n - k)[n - k :]])[::-1].copy(),
    )


def _sums(n: int, dtype: data.DType) -> Iterator[Case]:
    yield _case(
        "histogram, 256 bins",
        lambda: [data.normal((n,), dtype)],
        lambda np, a: np.histogram(a, 256)[0] * 1.0,
        lambda _, a: a.histc(256),
        tolerance=1e-2,  # the libraries round the edges differently
    )
    for label, extent in (("1,000", 1000), ("n / 64", max(n // 64, 1))):

        def terms(extent: int = extent) -> list[Any]:
            return [data.integers((n,), 0, extent), data.uniform((n,), dtype)]

        if dtype == xp.float64:  # NumPy's weights are always that
            yield _case(
                f"bincount, {label} bins",
                terms,
                lambda np, index, _: np.bincount(index),
                lambda _, index, weights: index.bincount(),
            )
            yield _case(
                f"weighted bincount, {label} bins",
                terms,
                lambda np, index, weights: np.bincount(index, weights),
                lambda _, index, weights: index.bincount(weights),
            )
        calls = (partial(call, extent=extent) for call in (_add_at, _index_add))
        yield _case(f"add.at, {label} places", terms, *calls, tolerance=1e-3)


def _reductions(n: int, dtype: data.DType) -> Iterator[Case]:
    side = math.isqrt(n)
    for name, torch in (
        ("nansum", lambda _, a: a.nansum()),
        ("nanmean", lambda _, a: a.nanmean()),
        ("nanstd", lambda _, a: (a - a.nanmean()).square().nanmean().sqrt()),
        ("nanmax", lambda _, a: a.nan_to_num(-math.inf).max()),
        ("nanmedian", lambda _, a: a.nanmedian()),
    ):
        inputs = partial(_with_nan, (n,), dtype)
        yield _case(name, inputs, lambda np, a, name=name: getattr(np, name)(a), torch)
    yield _case(
        "nanmean, axis 0",
        partial(_with_nan, (side, side), dtype),
        lambda np, a: np.nanmean(a, axis=0),
        lambda _, a: a.nanmean(0),
    )


def _contractions(n: int, dtype: data.DType) -> Iterator[Case]:
    side, stack = math.isqrt(n), max(n // 64**2, 1)
    for subscripts, shapes in (
        ("ij,ij->i", [(side, side)] * 2),
        ("i,ij,j->", [(side,), (side, side), (side,)]),
        ("bij,bkj->bik", [(stack, 64, 64)] * 2),
    ):

        def inputs(shapes: Any = shapes) -> list[Any]:
            return [data.uniform(shape, dtype, seed) for seed, shape in enumerate(shapes)]

        def call(np: Any, *operands: Any, subscripts: str = subscripts) -> Any:
            return np.einsum(subscripts, *operands)

        yield _case(f"einsum {subscripts}", inputs, call, call, tolerance=1e-3)
    if dtype == xp.float64:  # it always computes in that
        yield _case(
            "interp, 1,000 points",
            lambda: [data.uniform((n,), dtype), xp.linspace(0, 1, 1000), xp.arange(1000.0) ** 2],
            lambda np, *operands: np.interp(*operands),
            None,
        )


def cases(size: Sizes) -> Iterator[Case]:
    for label, nominal in (("1M", 2**20), ("64M", 2**26)):
        for dtype in (xp.float32, xp.float64):
            for family in (_selections, _sums, _reductions, _contractions):
                for case in family(size.length(nominal), dtype):
                    yield replace(case, section=f"{label} {dtype}")


GROUP = Group(cases, ("cupy", "torch"))
