"""The products that scikit-learn makes of a tall matrix `X` with 128 columns."""

from collections.abc import Iterator
from functools import partial

import gpkit_xp
from gpkit_xp._core import Array

from .. import data
from ..case import Case, Group, Sizes


def _operands(dtype: data.DType, *shapes: tuple[int, ...]) -> list[Array]:
    return [data.normal(shape, dtype, seed) for seed, shape in enumerate(shapes)]


def cases(size: Sizes) -> Iterator[Case]:
    rows = size.length(1_000_000)
    for dtype in (gpkit_xp.float32, gpkit_xp.float64):
        beside = partial(partial, _operands, dtype, (rows, 128))
        yield Case(f"{dtype} X @ vector", beside((128,)), lambda xp, x, w: x @ w)
        yield Case(f"{dtype} vector @ X", beside((rows,)), lambda xp, x, y: y @ x)
        yield Case(f"{dtype} X @ (128, 4)", beside((4, 128)), lambda xp, x, w: x @ w.T)
        yield Case(f"{dtype} (4, N) @ X", beside((rows, 4)), lambda xp, x, y: y.T @ x)
        yield Case(f"{dtype} X.T @ X", beside(), lambda xp, x: x.T @ x, tolerance=1e-3)


GROUP = Group(cases, rate="bandwidth")
