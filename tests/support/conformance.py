"""Compare gpkit_xp with array-api-strict on arguments that Hypothesis draws.

    @given(data=st.data())
    def test_flip(device, data):
        x = data.draw(pairs(dtypes_on(device)))
        compare("flip", x, axis=data.draw(axes(x.ndim)))

A `Pair` is one array in both libraries, often a view with odd strides and an offset. `compare`
hands each library its half of every `Pair`, and its own object for every dtype, wherever they sit
in the arguments. Either both refuse the call, or they agree on shape, dtype and values.
"""

import contextlib
import os
import warnings
from operator import attrgetter
from typing import Any, NamedTuple

import array_api_strict as oracle
import numpy as np
from helpers import host
from hypothesis import strategies as st
from hypothesis.extra.array_api import make_strategies_namespace

import gpkit_xp as xp

# Adding a variable moves the environment, which a compiler on another thread may be reading.
os.environ.setdefault("GPKIT_STRICT", "0")

oracle.set_array_api_strict_flags(api_version="2025.12")
with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    xps = make_strategies_namespace(oracle, api_version="draft")


def _named(names):
    return tuple(np.dtype(name) for name in names.split())


BOOLEAN = _named("bool")
INTEGER = _named("int8 int16 int32 int64 uint8 uint16 uint32 uint64")
REAL_FLOATING = _named("float32 float64")
COMPLEX = _named("complex64 complex128")
FLOATING = REAL_FLOATING + COMPLEX
REAL = INTEGER + REAL_FLOATING
NUMERIC = INTEGER + FLOATING
ALL = BOOLEAN + NUMERIC

# The exceptions that count as a refusal. Any other is a fault, and reaches the test.
REFUSALS = (TypeError, ValueError, IndexError, OverflowError)


class Pair(NamedTuple):
    """The same values, in the same layout, as our array, as the oracle's and as NumPy's."""

    ours: Any
    strict: Any
    values: np.ndarray

    shape = property(lambda self: self.values.shape)
    ndim = property(lambda self: self.values.ndim)
    size = property(lambda self: self.values.size)
    dtype = property(lambda self: self.values.dtype)

    def __repr__(self):
        return f"pair({self.values!r}, strides={self.values.strides})"


def pair(values, dtype=None):
    """A `Pair` of fresh arrays; ours is on the default device."""
    values = np.array(values, dtype=dtype)
    return Pair(xp.asarray(values, copy=True), oracle.asarray(values, copy=True), values)


def view_pair(values, order, steps, margin):
    """A `Pair` of views: axes stored in `order`, `steps` apart, after `margin` unused elements."""
    shape = [values.shape[axis] for axis in order]
    base = np.ones(
        [n * abs(step) + margin for n, step in zip(shape, steps, strict=True)], values.dtype
    )
    trim = (*[slice(margin, None) for _ in steps], ...)
    key = (*[slice(None, None, step) for step in steps], ...)
    back = tuple(int(axis) for axis in np.argsort(order))
    base[trim][key] = values.transpose(order)
    whole = pair(base)
    if not values.size:  # the standard leaves a slice that starts past the end unspecified
        return pair(values)
    return Pair(
        xp.permute_dims(whole.ours[trim][key], back),
        oracle.permute_dims(whole.strict[trim][key], back),
        whole.values[trim][key].transpose(back),
    )


def dtypes_on(device, dtypes=ALL):
    """`dtypes`, thinned on OpenCL, where each new kernel takes a third of a second to build."""
    if not device.startswith("opencl"):
        return dtypes
    return tuple(dtype for dtype in dtypes if dtype.name in ("int32", "float32")) or dtypes[:1]


def shapes(min_dims=0, max_dims=3, min_side=0, max_side=4):
    """Small shapes, empty and 0-d ones included."""
    return xps.array_shapes(
        min_dims=min_dims, max_dims=max_dims, min_side=min_side, max_side=max_side
    )


def axis(ndim):
    """One axis, now and then out of range."""
    return st.sampled_from([*range(ndim), *range(-ndim, 0), *range(ndim), ndim, -ndim - 1])


def axes(ndim):
    """None, an axis, or a tuple of axes; now and then out of range or repeated."""
    return st.none() | axis(ndim) | xps.valid_tuple_axes(ndim) | st.tuples(axis(ndim), axis(ndim))


def tame(dtype, limit=8):
    """Finite elements of modest size, whose sums and products round little."""
    if dtype.kind == "b":
        return st.booleans()
    if dtype.kind in "iu":
        return st.integers(-limit if dtype.kind == "i" else 0, limit)
    eighths = st.integers(-8 * limit, 8 * limit).map(lambda n: n / 8)
    return eighths if dtype.kind == "f" else st.builds(complex, eighths, eighths)


@st.composite
def pairs(draw, dtypes=ALL, shape=None, *, elements=None, views=True):
    """A `Pair`: fresh, or a transposed, stepped, reversed or offset view.

    `dtypes` is a dtype or a sequence of them. `shape` is a tuple or a strategy. `elements` is what
    `xps.arrays` takes, or a function from the dtype to that, such as `tame`. By default any value
    can occur, NaN and infinities included.
    """
    dtype = dtypes if isinstance(dtypes, np.dtype) else draw(st.sampled_from(dtypes))
    elements = elements(dtype) if callable(elements) else elements
    shape = shapes() if shape is None else shape
    drawn = draw(xps.arrays(getattr(oracle, dtype.name), shape, elements=elements))
    values = np.from_dlpack(drawn)
    if not views or not values.ndim or draw(st.booleans()):
        return pair(values)
    order = draw(st.permutations(range(values.ndim)))
    steps = [draw(st.sampled_from([1, -1, 2, -3])) for _ in order]
    return view_pair(values, order, steps, draw(st.integers(0, 1)))


def _for_library(argument, library):
    if isinstance(argument, Pair):
        return argument.ours if library is xp else argument.strict
    if isinstance(argument, np.dtype):
        return getattr(library, argument.name)
    if type(argument) in (tuple, list):
        return type(argument)(_for_library(item, library) for item in argument)
    return argument


def _call(function, library, args, kwargs):
    args = _for_library(args, library)
    kwargs = {key: _for_library(value, library) for key, value in kwargs.items()}
    if isinstance(function, str):
        return attrgetter(function)(library)(*args, **kwargs)
    return function(library, *args, **kwargs)


def assert_agree(ours, expected, rtol=0.0, atol=0.0):
    """Assert that our result is the oracle's. With no tolerance, the signs of zeros count too."""
    if isinstance(expected, tuple | list):
        assert isinstance(ours, tuple if isinstance(expected, tuple) else list)
        assert getattr(ours, "_fields", None) == getattr(expected, "_fields", None)
        for one, other in zip(ours, expected, strict=True):
            assert_agree(one, other, rtol, atol)
    elif hasattr(expected, "__array_namespace__"):
        got, want = host(ours), np.from_dlpack(expected)
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        if want.dtype.kind in "fc" and (rtol or atol):
            np.testing.assert_allclose(got, want, rtol=rtol, atol=atol)
            return
        for part in (np.real, np.imag) if want.dtype.kind == "c" else (np.asarray,):
            np.testing.assert_array_equal(part(got), part(want))
            if want.dtype.kind in "fc":
                zeros = part(want) == 0
                assert (np.signbit(part(got)) == np.signbit(part(want)))[zeros].all()
    elif isinstance(expected, type(oracle.int8)):
        assert isinstance(ours, np.dtype)
        assert getattr(oracle, ours.name) == expected
    else:
        assert type(ours) is type(expected)
        np.testing.assert_equal(ours, expected)


@contextlib.contextmanager
def _strictly():
    previous, os.environ["GPKIT_STRICT"] = os.environ["GPKIT_STRICT"], "1"
    try:
        yield
    finally:
        os.environ["GPKIT_STRICT"] = previous


def compare(function, /, *args, rtol=0.0, atol=0.0, **kwargs):
    """Call `function` in both libraries, ours under GPKIT_STRICT=1, and assert the same outcome.

    `function` is a name such as "sum" or "linalg.det", or a callable that takes the namespace
    first. Return our result, or None if both refused.
    """
    with _strictly(), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            expected = _call(function, oracle, args, kwargs)
        except REFUSALS as refusal:
            try:
                _call(function, xp, args, kwargs)
            except REFUSALS:
                return None
            raise AssertionError(f"we accept what array-api-strict refuses: {refusal!r}") from None
        ours = _call(function, xp, args, kwargs)
    assert_agree(ours, expected, rtol, atol)
    return ours
