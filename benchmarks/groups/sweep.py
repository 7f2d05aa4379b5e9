"""Each call of `programs/calls.py` at three sizes, with its shape and dtype drawn from a seed."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

import gpkit_xp

from ..case import Case, Group, Sizes
from ..programs.calls import ON_MATRICES, ON_STACKS, REAL
from . import transfer

# For each size, the bounds of a matrix's elements; those of a stack's length, and of its order.
_ELEMENTS = {
    "small": (500, 4_000),
    "middling": (100_000, 800_000),
    "large": (8_000_000, 24_000_000),
}
_STACKS = {
    "small": ((1, 1), (6, 60)),
    "middling": ((40, 200), (20, 90)),
    "large": ((1, 1), (500, 1200)),
}
_FEWEST_ELEMENTS = 100  # whatever the scale

# Values lie between 0 and this, by the kind of their dtype.
_RANGES = {"f": 1, "c": 1 + 1j, "i": 1000, "u": 100}
# In float32 these depend on the order of millions of additions.
_LONG_SUMS = {
    "sum 0",
    "std 1",
    "cumulative_sum 1",
    "vecdot",
    "vector_norm 1",
    "matrix @ vector",
    "vector @ matrix",
}
_RETURN_A_BASIS = {"eigh", "svd", "qr"}
# By default, NumPy's sort is not stable, and JAX's isin compares every pair of elements.
_NATIVE = {
    "argsort 1": {"numpy": lambda _, a, b, i: np.argsort(a, axis=1, stable=True)},
    "isin": {"jax": lambda jnp, a, b, i: jnp.isin(a, b[0, :], method="binary_search")},
}

Pool = Callable[[str], np.ndarray]


def _pool(seed: int, length: int) -> Pool:
    """Return a function from a dtype to `length` random values, which all the cases cut up."""

    @cache
    def values(dtype: str) -> np.ndarray:
        if dtype == "f4":
            return np.random.default_rng(seed).random(length, np.float32)
        return (values("f4") * _RANGES[dtype[0]]).astype(dtype)

    return values


def _matrices(pool: Pool, rows: int, columns: int, dtype: str) -> list[Any]:
    a, b = pool(dtype)[: 2 * rows * columns].reshape(2, rows, columns)
    i = (pool("f4")[:rows].astype(np.float64) * rows).astype(np.int64)
    return [gpkit_xp.asarray(array) for array in (a, b, i)]


def _stack(pool: Pool, count: int, order: int, dtype: str) -> list[Any]:
    a = pool(dtype)[: count * order * order].reshape(count, order, order) - 0.5
    a = a @ a.mT + np.eye(order, dtype=dtype)
    return [gpkit_xp.asarray(a[0] if count == 1 else a)]


def _in_basis(xp: Any, basis: Any, a: Any) -> Any:
    """Return what neither the signs of the vectors change, nor a mix of those with equal values."""
    return xp.abs(xp.matrix_transpose(basis) @ a @ basis)


def _on_matrices(name: str, pool: Pool, rows: int, columns: int, dtype: str) -> Case:
    title = f"{name}, {dtype} {rows} x {columns}"
    inputs = partial(_matrices, pool, rows, columns, dtype)
    if name == "upload":
        return transfer.upload(title, lambda: inputs()[0])
    if name == "download":
        return transfer.download(title, lambda: inputs()[0])
    tolerance = 1e-3 if name in _LONG_SUMS and dtype == "f4" else None
    return Case(title, inputs, ON_MATRICES[name][1], _NATIVE.get(name, {}), tolerance)


def _on_stack(name: str, pool: Pool, count: int, order: int, dtype: str) -> Case:
    return Case(
        f"{name}, {dtype} {count} of order {order}",
        partial(_stack, pool, count, order, dtype),
        ON_STACKS[name],
        tolerance=5e-3 if dtype == "f4" else None,
        comparable=_in_basis if name in _RETURN_A_BASIS else None,
    )


def _draw(draw: random.Random, pool: Pool, section: str, size: Sizes) -> Iterator[Case]:
    for name, (dtypes, _) in ON_MATRICES.items():
        elements = max(size.length(draw.randint(*_ELEMENTS[section])), _FEWEST_ELEMENTS)
        dtype = draw.choice(dtypes)
        columns = round(math.exp(draw.uniform(math.log(3), math.log(elements / 8))))
        yield _on_matrices(name, pool, elements // columns, columns, dtype)
    for name in ON_STACKS:
        dtype = draw.choice(REAL)
        count, order = (draw.randint(*bounds) for bounds in _STACKS[section])
        yield _on_stack(name, pool, count, size.side(order), dtype)


def cases(size: Sizes) -> Iterator[Case]:
    most_elements = max(size.length(_ELEMENTS["large"][1]), _ELEMENTS["small"][1])
    for seed in size.seeds:
        draw, pool = random.Random(seed), _pool(seed, 2 * most_elements)
        for section in _ELEMENTS:
            for case in _draw(draw, pool, section, size):
                yield replace(case, name=f"{case.name}, seed {seed}", section=section)


GROUP = Group(cases, standard=True, takes_offsets=False)
