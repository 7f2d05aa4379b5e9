"""NumPy, made to stand in for `gpkit_xp`: the same values, and the same arrays sharing memory.

Where IEEE 754 does not fix a result, the oracle checks the device's answer against an error bound
and then carries on with that answer. So errors never add up, and all else compares exactly.
"""

import functools
import types

import numpy as np

DTYPES = ("bool", "int8", "int32", "int64", "float16", "float32", "float64", "complex64")

# In units of eps. The manual promises 8, and the reference may be off by one or two.
FUNCTION_ERROR = 10
# A fold adds at most this many terms one after another; the rest of it is a tree.
FOLD_DEPTH = 256


def dense(values):
    """Return a C-contiguous copy."""
    return np.array(values, order="C").view(Array)


def plain(value):
    return np.asarray(value) if isinstance(value, Array) else value


class Array(np.ndarray):
    """New results are C-contiguous, which decides whether `reshape` copies, and never scalars."""

    def __array_ufunc__(self, ufunc, method, *operands, out=(), **options):
        operate = functools.partial(getattr(ufunc, method), *map(plain, operands), **options)
        if not out:
            return np.asarray(operate(), order="C").view(Array)
        operate(out=plain(out[0]))
        return out[0]

    def __getitem__(self, key):
        found = plain(self)[key]
        parts = key if isinstance(key, tuple) else (key,)
        copies = np.isscalar(found) or any(isinstance(part, np.ndarray) for part in parts)
        return dense(found) if copies else found.view(Array)

    def __setitem__(self, key, value):
        plain(self)[key] = value.copy() if isinstance(value, Array) else value


class Consumer:
    """What `consumer.Consumer` must do."""

    def __init__(self, x):
        self.x, self.shape, self.dtype = x, x.shape, x.dtype

    def load(self):
        return self.x

    def store(self, values):
        self.x[...] = values


def astype(x, dtype):
    if x.dtype.kind == "f" and dtype.kind == "i":  # NumPy does not saturate
        x = np.clip(x.astype(np.float64), np.iinfo(dtype).min, np.iinfo(dtype).max)
    return x.astype(dtype)


VIEWS = ("broadcast_to", "flip", "permute_dims", "reshape", "unstack")
EXACT = {
    name: getattr(np, name)
    for name in (
        "all", "any", "arange", "argmax", "argmin", "asarray", "clip", "concat", "conj",
        "count_nonzero", "eye", "floor", "full", "imag", "max", "maximum", "min", "minimum", "real",
        "repeat", "roll", "sqrt", "stack", "take", "take_along_axis", "tile", "tril", "triu",
        "where", "zeros",
    )
} | {"argsort": functools.partial(np.argsort, stable=True), "astype": astype}  # fmt: skip


# Each of these takes the arguments of a call, and returns the bound on its error in units of eps.


def _depth(x, axis=None, keepdims=False):
    axes = range(x.ndim) if axis is None else np.atleast_1d(axis)
    return min(np.prod([x.shape[at] for at in axes]), FOLD_DEPTH) + 2


def _relative(function):
    return lambda *operands: FUNCTION_ERROR * abs(function(*operands))


ROUNDED = {
    "sum": lambda x, **over: _depth(x, **over) * np.sum(abs(x), **over),
    "mean": lambda x, **over: _depth(x, **over) * np.mean(abs(x), **over),
    "var": lambda x, **over: _depth(x, **over) * np.mean(x * x, **over),
    "prod": lambda x, **over: _depth(x, **over) * np.prod(abs(x), **over),
    "cumulative_sum": lambda x, **over: x.shape[over["axis"]] * np.cumulative_sum(abs(x), **over),
    "matmul": lambda x, y: x.shape[-1] * (abs(x) @ abs(y)),
    # Programs call these two for complex numbers, and use the operators for real ones.
    "multiply": _relative(np.multiply),
    "abs": _relative(np.abs),
} | {name: _relative(getattr(np, name)) for name in ("cos", "exp", "log1p", "sin", "tanh")}
# The reference for these adds many terms, so even for float64 it needs more bits.
SUMS = ("sum", "mean", "var", "cumulative_sum", "matmul")


def require_equal(got, expected):
    """Raise unless shapes, dtypes and values are equal."""
    np.testing.assert_array_equal(got, plain(expected), strict=True)


def _require_close(name, got, operands, options):
    """Raise unless `got` is a good answer to the call, whose operands are floating-point."""
    wide = np.longdouble if name in SUMS and got.dtype == np.float64 else np.float64
    operands = [np.asarray(x, np.result_type(x, wide)) for x in operands]
    expected = getattr(np, name)(*operands, **options)
    precision = np.finfo(got.dtype)
    # 16-bit floats are worked on as float32, and then rounded once.
    eps = min(precision.eps, np.finfo(np.float32).eps)
    bound = eps * ROUNDED[name](*operands, **options) + precision.eps * abs(expected)
    wrong = ~(abs(got - expected) <= bound + precision.smallest_normal)
    wrong &= abs(expected) + bound < precision.max
    if wrong.any():
        at = tuple(map(int, np.argwhere(wrong)[0]))
        raise AssertionError(
            f"{name} gave {got[at]} at {at}, not within {bound[at]:.3g} of {expected[at]}"
        )


def namespace(answers):
    """Return the oracle's `xp`.

    `answers` queues what the device gave for each call of a `ROUNDED` function. With None, NumPy's
    own results stand.
    """

    def exact(function, *operands, **options):
        return dense(function(*map(plain, operands), **options))

    def rounded(name, *operands, **options):
        own = exact(getattr(np, name), *operands, **options)
        if answers is None:
            return own
        got = answers.popleft()
        assert (got.shape, got.dtype) == (own.shape, own.dtype), f"{name}: wrong shape or dtype"
        if got.dtype.kind in "fc":
            _require_close(name, got, operands, options)
        else:
            require_equal(got, own)
        return dense(got)

    return types.SimpleNamespace(
        **{name: np.dtype(name) for name in DTYPES},
        **{name: getattr(np, name) for name in VIEWS}
        | {"broadcast_to": functools.partial(np.broadcast_to, subok=True)},
        **{name: functools.partial(exact, function) for name, function in EXACT.items()},
        **{name: functools.partial(rounded, name) for name in ROUNDED},
        linalg=types.SimpleNamespace(diagonal=np.linalg.diagonal),
    )
