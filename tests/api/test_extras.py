"""What we accept beyond the standard has NumPy's meaning, and GPKIT_STRICT=1 refuses it."""

import numpy as np
import pytest
from helpers import dev, host, same

import gpkit_xp as xp

VALUES = np.arange(1, 13, dtype=np.int32).reshape(3, 4)


def assigned(x, key, value):
    x[key] = value
    return x


# Each takes a namespace and VALUES as its array.
EXTRAS = {
    "__array__": lambda xp, x: xp.asarray(np.asarray(x)),
    "__array__ with a dtype": lambda xp, x: xp.asarray(np.array(x.T, dtype=np.float32)),
    "integer quotient": lambda xp, x: xp.divide(x, x[0, :]),
    "integer quotient of a scalar": lambda xp, x: 7 / x,
    "a float over an integer": lambda xp, x: xp.astype(x, xp.float64) / x[0, :],
    "an integer over a float": lambda xp, x: x / 0.5,
    "assignment through an array": lambda xp, x: assigned(x[0, :], xp.asarray([3, -4]), 0),
    "repeated indices": lambda xp, x: assigned(x[0, :], xp.asarray([1, 1, 0, 1]), x[2, :]),
    "assignment through two arrays": lambda xp, x: assigned(x, (xp.arange(3), xp.arange(3)), -1),
    "an array beside a slice": lambda xp, x: x[1:, xp.asarray([3, 0, 3])],
    "an array beside an ellipsis": lambda xp, x: x[xp.asarray([[2], [0]]), ...],
    "a NumPy index": lambda xp, x: x[np.array([2, -3]), ...],
    "a list in reshape": lambda xp, x: xp.reshape(x, [2, -1]),
    "a list in zeros": lambda xp, x: xp.zeros([2, 3], dtype=x.dtype),
    "a list in broadcast_to": lambda xp, x: xp.broadcast_to(x, [2, 3, 4]),
    "a list in permute_dims": lambda xp, x: xp.permute_dims(x, [1, 0]),
    "a 0-D array in full": lambda xp, x: xp.full((2,), x[1, 1]),
    "a 0-D array in full_like": lambda xp, x: xp.full_like(x, xp.asarray(5)),
    "a dtype's name": lambda xp, x: xp.zeros((), dtype=xp.result_type(x, "uint32")),
    "a matrix of 0-D arrays": lambda xp, x: xp.asarray([[x[0, 1], x[2, 2]], [x[1, 0], x[0, 0]]]),
}


@pytest.mark.parametrize("case", EXTRAS)
def test_an_extra_has_numpys_meaning(device, case):
    same(EXTRAS[case](xp, dev(VALUES)), EXTRAS[case](np, VALUES.copy()))


@pytest.mark.parametrize("case", EXTRAS)
def test_strict_refuses_an_extra(device, strict, case):
    x = dev(VALUES)
    with pytest.raises((TypeError, IndexError), match="GPKIT_STRICT=1 refuses"):
        EXTRAS[case](xp, x)
    same(x, VALUES)


def test_strict_leaves_the_explicit_way_to_the_host(device, strict):
    np.testing.assert_array_equal(np.from_dlpack(dev(VALUES), device="cpu"), VALUES, strict=True)


def test_only_divide_mixes_integers_with_floats(device):
    x = dev(VALUES)
    for call in (lambda: x * 0.5, lambda: x // 0.5, lambda: x + dev(2.0), lambda: xp.sqrt(x)):
        with pytest.raises(TypeError, match="astype"):
            call()
    with pytest.raises(TypeError, match="cannot change the dtype"):
        x /= 2
    same(dev([1, -1, 0]) / 0, [np.inf, -np.inf, np.nan])


def test_a_numpy_scalar_does_not_pull_an_array_to_the_host(device):
    x = dev([1.0, 2.0])
    product = np.float64(2) * x
    assert product.device == x.device
    assert host(product).tolist() == [2, 4]
