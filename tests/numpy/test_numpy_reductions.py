"""Reductions, scans, sorts and matrix products agree with NumPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from like_numpy import EVERY, REAL, agree, arrays, axes_of, layouts, refuse, sample, shapes

on_cpu = pytest.mark.devices("cpu")
FOLDS = ("sum", "prod", "max", "min", "all", "any", "mean", "var", "std")


@on_cpu
@given(a=arrays((*EVERY, "float16")), data=st.data(), layout=layouts, keepdims=st.booleans())
def test_reductions(device, a, data, layout, keepdims):
    def check(*args, **options):
        agree(*args, layout=layout, may_raise=True, keepdims=keepdims, **options)

    axis, mask = data.draw(axes_of(a)), sample(a.shape[-1:], bool)
    for name in FOLDS:
        check(name, a, axis)
        check(name, a, axis, where=mask)
        check(lambda np, a, keepdims: getattr(a, name)(axis, keepdims=keepdims), a)  # noqa: B023
    for name in ("sum", "prod", "max", "min"):
        check(name, a, axis, initial=2, where=mask)
    for name in ("sum", "prod", "mean"):
        check(name, a, axis, "complex128")
        check(
            name,
            a,
            axis,
            out=np.zeros(np.shape(a.sum(axis, keepdims=keepdims)), complex),
            rtol=0.01,
        )
    check("var", a, axis, ddof=0.5)
    check("std", a, axis, mean=np.ones_like(a, a.mean(()).dtype))
    check(lambda np, a, keepdims: np.asarray(np.count_nonzero(a, axis, keepdims=keepdims)), a)
    for name in ("argmax", "argmin"):
        check(name, a, data.draw(axes_of(a, several=False)))


@on_cpu
@given(a=arrays(special=True), data=st.data(), layout=layouts)
def test_scans_and_sorts(device, a, data, layout):
    def check(*args, **options):
        agree(*args, layout=layout, may_raise=True, **options)

    axis, finite = data.draw(axes_of(a, several=False)), sample(a.shape, a.dtype)
    for name in ("cumsum", "cumprod"):
        check(name, finite, axis)
        check(name, finite, axis, "complex64")
    for name in ("cumulative_sum", "cumulative_prod"):
        check(name, finite, axis=axis, include_initial=True)
    for name in ("sort", "argsort"):
        check(name, a, axis, kind="stable")
    check("max", a, axis)
    check("diff", finite)
    check("diff", finite, 2, 0, 1, finite)
    check("ediff1d", finite, finite)
    check("sort_complex", finite)
    check(lambda np, a: a.sort(0), finite)


@on_cpu
@given(a=arrays(("bool", *REAL), shapes(1, 1)), v=arrays(("bool", *REAL)))
def test_searchsorted(device, a, v):
    for values in (v, 2.5, -1000, [1, 2]):
        agree("searchsorted", np.sort(a), values, "right")
    agree("searchsorted", a, v, sorter=np.argsort(a))


@on_cpu
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted_of_complex_numbers(device, side):
    parts = np.array([1, -np.inf, 0, np.nan, 1, 2])
    values = np.stack(np.meshgrid(parts, parts), -1).view(complex)[..., 0]
    a = values[:5, 1:].ravel()
    for v in (values, 1, 1 + 0.5j, values[:0]):
        agree("searchsorted", np.sort(a), v, side)
    agree("searchsorted", a, values, side, np.argsort(a))


@on_cpu
@given(data=st.data(), layout=layouts)
def test_products(device, data, layout):
    first = data.draw(st.sampled_from([(), (3,), (2, 3), (2, 1, 3), (0, 3)]))
    second = data.draw(st.sampled_from([(), (3,), (3, 3), (2, 3, 3), (2,)]))
    a, b = data.draw(arrays(shape=first)), data.draw(arrays(shape=second))
    for name in ("dot", "matmul", "vecdot", "matvec", "vecmat"):
        agree(name, a, b, layout=layout, may_raise=True)
    agree(lambda np, a, b: (a @ [1, 2, 3], [0.5, 1, 2] @ b, a.dot(b)), a, b, may_raise=True)
    for axes in (0, 1, (-1, 0), ([-1], [-1])) if a.ndim and b.ndim else (0,):
        agree(lambda np, a, b: np.tensordot(a, b, axes)[()], a, b, may_raise=True)  # noqa: B023


@on_cpu
def test_outputs_and_errors(device):
    a = sample((3, 3))
    agree("dot", a, a, np.zeros((3, 3)))
    agree("matmul", a, a, out=np.zeros((3, 3), "f4"))
    agree(lambda np, a: a.__imatmul__(a), a)
    agree("cumsum", a, 0, out=np.zeros((3, 3)))
    agree("sum", a, dtype=int)
    agree("sum", a, dtype=bool)
    agree("mean", sample(7, int), dtype=int)
    agree("std", a, correction=1)
    agree("sum", [[1, 2], [3, 4]], 0)
    refuse("sum", a, 0, out=np.zeros(2))
    refuse("sum", a, 2)
    refuse("std", a, ddof=1, correction=1)
    refuse("matmul", a, a, out=np.zeros((3, 3), int))


def test_on_the_device(device):
    def program(np, i, m):
        return i.mean(0), m.sum(), i.std(ddof=1), i @ i.T, i.sum(where=m), m.cumsum(), m.argmax()

    agree(program, sample((4, 9), "int32"), sample(9, bool))
