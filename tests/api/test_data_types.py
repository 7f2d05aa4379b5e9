"""The data type functions against array-api-strict, for every dtype and pair of dtypes."""

import itertools

import numpy as np
import pytest
from conformance import ALL, compare, dtypes_on, pair, pairs, tame
from helpers import dev, same
from hypothesis import given
from hypothesis import strategies as st

import gpkit_xp as xp

KINDS = (
    "bool", "signed integer", "unsigned integer", "integral", "real floating", "complex floating",
    "numeric",
)  # fmt: skip
NARROW = {"float16": 65504, "bfloat16": 2**128 - 2**120, "float8_e4m3fn": 448, "float8_e5m2": 57344}


@given(data=st.data())
def test_astype(device, data):
    source, target = (data.draw(st.sampled_from(dtypes_on(device))) for _ in range(2))
    x = data.draw(pairs(source, elements=tame))
    if source.kind == "f" and target.kind == "u":  # a negative float has no defined result
        x = pair(abs(x.values))
    copy = data.draw(st.booleans())
    if source.kind == "c" and target.kind == "b":  # the standard defines it; the oracle refuses
        same(xp.astype(x.ours, target), x.values != 0)
    elif (result := compare("astype", x, target, copy=copy)) is not None:
        assert (result is x.ours) == (not copy and source == target)


def test_astype_moves_between_devices(device):
    there = xp.astype(xp.asarray([1.5, -2.5], device="cpu"), xp.int16, device=device)
    assert there.device == dev(0).device
    back = xp.astype(there, xp.float32, device="cpu")
    assert str(back.device) == "cpu"
    same(back, [1, -2], np.float32)


def test_can_cast_and_result_type(device):
    for a, b in itertools.product(ALL, repeat=2):
        for first in (a, pair(0, a)):
            assert compare("can_cast", first, b) is not None
            compare("result_type", first, b)


@given(st.lists(st.sampled_from(ALL), max_size=3), st.sampled_from([True, 1, 1.5, 1j]))
def test_result_type_of_several(dtypes, scalar):
    compare("result_type", *dtypes)
    compare("result_type", scalar, *dtypes)


@pytest.mark.parametrize("dtype", ALL, ids=str)
def test_limits_and_kinds(device, dtype):
    def limits(xp, name, argument):
        info = getattr(xp, name)(argument)
        extra = (info.eps, info.smallest_normal) if name == "finfo" else ()
        return info.bits, info.min, info.max, info.dtype, *extra

    for name, argument in itertools.product(("finfo", "iinfo"), (dtype, pair(0, dtype))):
        compare(limits, name, argument)
    for kind in (*KINDS, *ALL, KINDS[:2], (), ("integral", ALL[-1]), "float", 3):
        compare("isdtype", dtype, kind)
    for scalar in (True, 1, 1.5, 1j):
        compare("result_type", dtype, scalar)


@pytest.mark.parametrize("name", NARROW)
def test_the_narrow_floats_are_real_floating_but_not_listed(name):
    dtype = getattr(xp.extensions, name)
    assert xp.isdtype(dtype, "real floating")
    assert xp.finfo(dtype).max == NARROW[name]
    assert name in dir(xp.extensions)
    assert not hasattr(xp, name)
    assert name not in xp.__array_namespace_info__().dtypes(device="cpu")


def test_the_narrow_floats_promote_only_where_they_take_arithmetic():
    extensions = xp.extensions
    assert xp.result_type(extensions.bfloat16, 2.0) == extensions.bfloat16
    assert xp.result_type(extensions.float16, extensions.bfloat16) == xp.float32
    assert xp.result_type(extensions.float16, xp.float64) == xp.float64
    with pytest.raises(TypeError, match=r"^result_type: "):
        xp.result_type(extensions.float8_e5m2, xp.float32)


@pytest.mark.parametrize("stranger", ["float32", float, np.float32, None, np.dtype("U1")])
def test_only_dtype_objects_are_dtypes(stranger):
    x = xp.ones(1, device="cpu")
    for name, args in {"astype": [x], "can_cast": [x], "finfo": [], "iinfo": []}.items():
        with pytest.raises(TypeError, match=f"^{name}: "):
            getattr(xp, name)(*args, stranger)
