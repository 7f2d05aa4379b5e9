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
    "0-D bounds in arange": lambda xp, x: xp.arange(x[0, 0], x[2, 3], x[0, 2], dtype=x.dtype),
    "a 0-D float in arange": lambda xp, x: xp.arange(xp.asarray(2.5)),
    "a 0-D NumPy array in arange": lambda xp, x: xp.arange(np.array(3)),
    "0-D bounds in linspace": lambda xp, x: xp.linspace(x[0, 0], x[1, 0], 5),
    "a 0-D float32 in linspace": lambda xp, x: xp.linspace(0, xp.asarray(np.float32(2)), 5),
    "a 0-D complex64 in linspace": lambda xp, x: xp.linspace(xp.asarray(np.complex64(2j)), 1, 3),
    "integers from linspace": lambda xp, x: xp.linspace(-7, 8, 7, dtype=xp.int32),
    "all bytes from linspace": lambda xp, x: xp.linspace(0, 256, 9, dtype=xp.uint8, endpoint=False),
    "one integer from linspace": lambda xp, x: xp.linspace(-0.5, 1e9, 1, dtype=xp.int8),
    "format": lambda xp, x: xp.asarray(list(f"{x[1, 1]:04d} {xp.asarray(2.718):.2f}".encode())),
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


def test_format_takes_every_dtype_and_only_one_element(device):
    for value, dtype in [(True, bool), (2**64 - 1, "u8"), (1.5 - 2j, "c8"), (0.1, "f2")]:
        assert f"{dev(value, dtype):>30}" == f"{np.array(value, dtype).item():>30}"
    assert f"{dev(0.25, xp.extensions.bfloat16):.0%}" == "25%"
    with pytest.raises(TypeError, match="only a 0-D array"):
        f"{dev([1.0]):.2f}"


def test_format_without_a_spec_is_str(strict):
    for x in (dev(1.5), dev(VALUES)):
        assert f"{x}" == str(x)


def test_integers_from_linspace_must_fit(device):
    same(xp.linspace(0, 2**63 - 1, 2, dtype=xp.int64), [0, 2**63 - 1])
    for start, stop in [(0, 256), (-0.5, 3), (0, np.nan), (np.inf, 0)]:
        with pytest.raises(OverflowError, match="do not fit in uint8"):
            xp.linspace(start, stop, 3, dtype=xp.uint8)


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
