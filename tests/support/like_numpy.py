"""Compares `gpkit_xp.numpy` with NumPy: values, dtypes, shapes, errors and writes to arguments.

    agree("sum", values, axis=0)                       # a function, by its dotted name
    agree(lambda np, a, b: np.dot(a.T, b) + 1, a, b)   # any code, which is given the module
    agree("median", data.draw(arrays(REAL)), layout=data.draw(layouts))

Each NumPy array among the arguments, in lists and tuples too, reaches us on the default device.
"""

import operator
import warnings

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from layouts import LAYOUTS, laid_out

import gpkit_xp.numpy as gnp

INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
FLOATS = ("float32", "float64")
COMPLEX = ("complex64", "complex128")
REAL = (*INTEGERS, *FLOATS)
EVERY = ("bool", *REAL, *COMPLEX)

layouts = st.sampled_from(LAYOUTS)


def shapes(min_dims=0, max_dims=3, min_side=0, max_side=4):
    return hnp.array_shapes(
        min_dims=min_dims, max_dims=max_dims, min_side=min_side, max_side=max_side
    )


def sample(shape, dtype="float64", seed=0, *, special=False):
    """Small values with repeats and zeros; the floats are quarters, so their sums are exact.

    With `special`, some floats are NaN or infinite.
    """
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "biu":
        low, high = {"b": (0, 2), "i": (-5, 6), "u": (0, 9)}[dtype.kind]
        return np.asarray(rng.integers(low, high, shape), dtype)
    values = np.asarray(rng.integers(-12, 13, shape) / 4, dtype)
    if dtype.kind == "c":
        values.imag = rng.integers(-12, 13, shape) / 4
    if special:
        odd = rng.choice([np.nan, np.nan, np.inf, -np.inf], shape)
        values = np.where(rng.random(shape) < 0.25, odd, values).astype(dtype)
    return values


@st.composite
def arrays(draw, dtypes=EVERY, shape=None, *, special=False):
    """A `sample` of one of `dtypes`. `shape` is a tuple or a strategy."""
    shape = shape if isinstance(shape, tuple) else draw(shapes() if shape is None else shape)
    dtype = draw(st.sampled_from(dtypes))
    return sample(shape, dtype, draw(st.integers(0, 999)), special=special)


def axes_of(a, *, several=True):
    """A strategy for the `axis` of a reduction of `a`."""
    one = [st.integers(-a.ndim, a.ndim - 1)] if a.ndim else []
    return st.one_of(st.none(), *one, *[hnp.valid_tuple_axes(a.ndim)] * several)


def ours(values, layout="C"):
    """`values` as an `ndarray` on the default device, in one of `LAYOUTS`."""
    values = np.asarray(values)
    return gnp.asarray(laid_out(values, layout if values.ndim and values.size else "C"))


def _each_array(function, value):
    if isinstance(value, list | tuple):
        return type(value)(_each_array(function, entry) for entry in value)
    if isinstance(value, dict):
        return {key: _each_array(function, entry) for key, entry in value.items()}
    return function(value) if isinstance(value, np.ndarray) else value


def assert_same(got, wanted, rtol=None, atol=0):
    """Assert that our result is NumPy's. By default floats may differ by 16 roundings."""
    if isinstance(wanted, dict):
        assert_same(list(got.items()), list(wanted.items()), rtol, atol)
    elif isinstance(wanted, list | tuple):
        assert isinstance(got, list if isinstance(wanted, list) else tuple)
        for one, other in zip(got, wanted, strict=True):
            assert_same(one, other, rtol, atol)
    elif isinstance(wanted, np.generic) and got is wanted:  # an argument
        pass
    elif isinstance(wanted, np.ndarray | np.generic):
        assert type(got) is gnp.ndarray, f"got {type(got)}"
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), (got, wanted)
        if wanted.dtype.kind in "fc":
            rtol = 16 * np.finfo(wanted.dtype).eps if rtol is None else rtol
            finite = np.abs(wanted[np.isfinite(wanted)])
            atol = max(atol, rtol * float(finite.max(initial=0)))
            np.testing.assert_allclose(got.get(), wanted, rtol=rtol, atol=atol)
        else:
            np.testing.assert_array_equal(got.get(), wanted)
    elif isinstance(wanted, float) and not isinstance(got, bool):
        assert float(got) == pytest.approx(wanted, nan_ok=True)
    else:
        assert got is wanted or got == wanted, (got, wanted)


def agree(call, *args, layout="C", rtol=None, atol=0, may_raise=False, **options):
    """Assert that a call gives the same on both modules, and leaves its arguments the same.

    With `may_raise`, NumPy may refuse the call, and then we must raise the same built-in class.
    """

    def run(module, convert):
        given = _each_array(convert, (args, options))
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if isinstance(call, str):
                return operator.attrgetter(call)(module)(*given[0], **given[1]), given
            return call(module, *given[0], **given[1]), given

    try:
        wanted = run(np, np.copy)
    except Exception as error:
        if not may_raise:
            raise
        kinds = tuple(kind for kind in type(error).__mro__[:-3] if kind.__module__ == "builtins")
        with pytest.raises(kinds):
            run(gnp, lambda values: ours(values, layout))
        return None
    got = run(gnp, lambda values: ours(values, layout))
    assert_same(got, wanted, rtol, atol)
    return got[0]


def refuse(call, *args, **options):
    """Assert that NumPy refuses a call, and that we do with the same built-in class."""
    assert agree(call, *args, may_raise=True, **options) is None
    with pytest.raises((TypeError, ValueError, IndexError, ArithmeticError)):
        agree(call, *args, **options)
