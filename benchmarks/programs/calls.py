"""Single calls from across the standard, and a tour of them."""

from collections.abc import Callable, Iterator

from .common import Array, Inputs, Namespace, seeded

Call = Callable[..., Array]

REAL = ("f4", "f8")
ANY = (*REAL, "i4", "i8", "u1")

# name: (dtypes, call). `a` and `b` are matrices of one shape, `i` indexes their rows.
# The standard has no call for the two transfers: whoever runs them moves `a`.
ON_MATRICES: dict[str, tuple[tuple[str, ...], Call]] = {
    "add": (ANY, lambda xp, a, b, i: a + b),
    "pow": (REAL, lambda xp, a, b, i: a**b),
    "remainder": (("f4", "i4", "i8"), lambda xp, a, b, i: a % (b + 1)),
    "atan2": (REAL, lambda xp, a, b, i: xp.atan2(a, b)),
    "where": (ANY, lambda xp, a, b, i: xp.where(a > b, a, b)),
    "clip": (REAL, lambda xp, a, b, i: xp.clip(a, 0.2, 0.7)),
    "astype": (ANY, lambda xp, a, b, i: xp.astype(a, xp.int16)),
    "minus column": (ANY, lambda xp, a, b, i: a - b[:, :1]),
    "every second column": (ANY, lambda xp, a, b, i: a[:, ::2] * b[:, ::2]),
    "sum": (ANY, lambda xp, a, b, i: xp.sum(a)),
    "sum transposed": (REAL, lambda xp, a, b, i: xp.sum(a.T)),
    "sum 0": (ANY, lambda xp, a, b, i: xp.sum(a, axis=0)),
    "max 1": (ANY, lambda xp, a, b, i: xp.max(a, axis=1)),
    "prod 1": (REAL, lambda xp, a, b, i: xp.prod(a, axis=1)),
    "std 1": (REAL, lambda xp, a, b, i: xp.std(a, axis=1)),
    "argmin 0": (ANY, lambda xp, a, b, i: xp.argmin(a, axis=0)),
    "any 1": (ANY, lambda xp, a, b, i: xp.any(a > b, axis=1)),
    "count_nonzero": (ANY, lambda xp, a, b, i: xp.count_nonzero(a)),
    "cumulative_sum 1": (ANY, lambda xp, a, b, i: xp.cumulative_sum(a, axis=1)),
    "cumulative_prod 0": (REAL, lambda xp, a, b, i: xp.cumulative_prod(a, axis=0)),
    "diff": (REAL, lambda xp, a, b, i: xp.diff(a, axis=0)),
    "sort 0": (ANY, lambda xp, a, b, i: xp.sort(a, axis=0)),
    "sort 1": (ANY, lambda xp, a, b, i: xp.sort(a, axis=1)),
    "argsort 1": (ANY, lambda xp, a, b, i: xp.argsort(a, axis=1)),
    "unique_counts": (("i4", "i8", "f4"), lambda xp, a, b, i: xp.unique_counts(a)[1]),
    "unique_inverse": (("i4", "i8", "f4"), lambda xp, a, b, i: xp.unique_inverse(a)[1]),
    "isin": (("i4", "i8"), lambda xp, a, b, i: xp.isin(a, b[0, :])),
    "searchsorted": (REAL, lambda xp, a, b, i: xp.searchsorted(xp.sort(b[:, 0]), a)),
    "nonzero": (ANY, lambda xp, a, b, i: xp.nonzero(a > b)[1]),
    "mask": (ANY, lambda xp, a, b, i: a[a > b]),
    "mask rows": (ANY, lambda xp, a, b, i: a[a[:, 0] > b[:, 0]]),
    "take rows": (ANY, lambda xp, a, b, i: xp.take(a, i, axis=0)),
    "take columns": (ANY, lambda xp, a, b, i: xp.take(a.T, i, axis=1)),
    "index pairs": (ANY, lambda xp, a, b, i: a[i, i % a.shape[1]]),
    "take_along_axis": (
        ANY,
        lambda xp, a, b, i: xp.take_along_axis(a, (i % a.shape[1])[:, None], axis=1),
    ),
    "concat": (ANY, lambda xp, a, b, i: xp.concat([a, b, a], axis=0)),
    "stack": (ANY, lambda xp, a, b, i: xp.stack([a, b], axis=-1)),
    "roll": (ANY, lambda xp, a, b, i: xp.roll(a, 1, axis=1)),
    "flip copy": (ANY, lambda xp, a, b, i: xp.flip(a, axis=1) + b),
    "tile": (ANY, lambda xp, a, b, i: xp.tile(a, (1, 2))),
    "repeat": (ANY, lambda xp, a, b, i: xp.repeat(a, 2, axis=0)),
    "tril": (ANY, lambda xp, a, b, i: xp.tril(a)),
    "arange": (("i8",), lambda xp, a, b, i: xp.arange(a.shape[0] * a.shape[1], device=a.device)),
    "upload": (ANY, lambda xp, a, b, i: a),
    "download": (ANY, lambda xp, a, b, i: a),
    "vecdot": (REAL, lambda xp, a, b, i: xp.vecdot(a, b)),
    "vector_norm 1": (REAL, lambda xp, a, b, i: xp.linalg.vector_norm(a, axis=1)),
    "matrix @ vector": (REAL, lambda xp, a, b, i: a @ b[0, :]),
    "vector @ matrix": (REAL, lambda xp, a, b, i: b[:, 0] @ a),
    "rfft": (REAL, lambda xp, a, b, i: xp.fft.rfft(a)),
    "fftn": (("c8", "c16"), lambda xp, a, b, i: xp.fft.fftn(a)),
    "complex multiply": (("c8", "c16"), lambda xp, a, b, i: a * xp.conj(b)),
}
# `a` is a stack of positive definite matrices.
ON_STACKS: dict[str, Call] = {
    "matmul": lambda xp, a: a @ a,
    "cholesky": lambda xp, a: xp.linalg.cholesky(a),
    "solve": lambda xp, a: xp.linalg.solve(a, a[..., :2]),
    "inv": lambda xp, a: xp.linalg.inv(a),
    "slogdet": lambda xp, a: xp.linalg.slogdet(a)[1],
    "eigh": lambda xp, a: xp.linalg.eigh(a)[1],
    "svd": lambda xp, a: xp.linalg.svd(a)[0],
    "qr": lambda xp, a: xp.linalg.qr(a)[0],
}


def tour_inputs(full: bool) -> Inputs:
    rows, columns = (300, 70) if full else (9, 4)
    rng = seeded()
    return [rng.random((rows, columns)), rng.random((rows, columns)), rng.integers(rows, size=rows)]


def tour(xp: Namespace, a: Array, b: Array, i: Array) -> Iterator[Array]:
    """Yield the results of the first forty calls that take float64."""
    calls = [call for dtypes, call in ON_MATRICES.values() if "f8" in dtypes]
    for call in calls[:40]:
        yield call(xp, a, b, i)
