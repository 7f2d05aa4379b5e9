"""The functions that reshape, join, split and pad agree with NumPy's."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from like_numpy import REAL, agree, arrays, axes_of, layouts, ours, refuse, sample, shapes

from gpkit_xp.numpy.lib.stride_tricks import as_strided

on_cpu = pytest.mark.devices("cpu")
axes = st.integers(-2, 2)


@on_cpu
@given(a=arrays(), axis=axes, layout=layouts)
def test_views(device, a, axis, layout):
    def check(*args, **options):
        agree(*args, layout=layout, may_raise=True, **options)

    for name in ("ravel", "transpose", "squeeze", "flip", "fliplr", "flipud", "matrix_transpose"):
        check(name, a)
    for name in ("atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays"):
        check(name, a)
        check(name, a, 1)
    for name in ("expand_dims", "squeeze", "flip", "rot90", "rollaxis", "size"):
        check(name, a, axis)
    for name in ("swapaxes", "moveaxis", "rollaxis"):
        check(name, a, axis, -1)
    for order in "CF":
        check("ravel", a, order)
        check("reshape", a, a.shape[::-1], order)
        check("reshape", a, [-1, 2], order)
    check("transpose", a, list(range(-1, a.ndim - 1)))
    check("broadcast_to", a, [2, *a.shape])
    check("lib.stride_tricks.sliding_window_view", a, 2, axis)
    check("lib.stride_tricks.sliding_window_view", a, (1, 2))
    check(
        lambda np, a: (a.T, a.flatten("F"), a.reshape(*a.shape, 1), a.transpose(), a.squeeze()), a
    )
    check(lambda np, a: [np.ravel(a.copy().T, order) for order in "AK"], a)
    if a.ndim:
        check(lambda np, a: [x.copy() for x in np.unstack(a, axis=-1)], a)


@on_cpu
@given(a=arrays(), other=st.sampled_from(["bool", "int8", "f4"]), axis=axes, layout=layouts)
def test_joining_and_splitting(device, a, other, axis, layout):
    def check(*args, **options):
        agree(*args, layout=layout, may_raise=True, **options)

    b = sample(a.shape, other, 1)
    for name in ("vstack", "hstack", "dstack", "column_stack", "block"):
        check(name, [a, b])
    for name in ("concatenate", "stack"):
        check(name, (a, b), axis)
        check(name, [a, b.tolist()], dtype=complex)
    check("concatenate", [a, b], None, sample(2 * a.size, complex))
    check("block", [[a, b], [b, a]])
    check("append", a, 1)
    check("append", a, b, axis)
    if -a.ndim <= axis < a.ndim:
        for cuts in (2, [1, 7], sample(2, "u1")):
            check("split", a, cuts, axis)
            check("array_split", a, cuts, axis)
    for name in ("hsplit", "vsplit", "dsplit"):
        check(name, a, [1])
    check("tile", a, 2)
    check("tile", a, [2, 0, 1])
    check("repeat", a, 2)
    check("repeat", a, [1, 0, 2], axis)
    check("resize", a, (3, 5))
    check("roll", a, 3)
    check("roll", a, (1, -2), (axis, 0))
    check("trim_zeros", a, "f" if axis > 0 else "fb")


@on_cpu
@given(a=arrays(shape=shapes(1, 3, 1)), axis=st.none() | st.integers(-1, 0), layout=layouts)
def test_insert_and_delete(device, a, axis, layout):
    mask = sample(a.size if axis is None else a.shape[axis], bool)
    for where in (0, -1, 9, [0], [1, 0, 1], [-1, 0], [], slice(1, None), mask, sample(2, int) % 2):
        agree("delete", a, where, axis, layout=layout, may_raise=True)
        for values in (1, [0, 1], [1, 1, 0]):
            agree("insert", a, where, values, axis, layout=layout, may_raise=True)
    agree(lambda np, a: np.apply_along_axis(np.diag, axis or 0, a), a)


MODES = [
    ("constant", {}), ("constant", {"constant_values": (1, 2)}), ("edge", {}), ("wrap", {}),
    ("reflect", {}), ("reflect", {"reflect_type": "odd"}), ("symmetric", {}),
    ("symmetric", {"reflect_type": "odd"}), ("linear_ramp", {"end_values": (4, 0)}),
    ("maximum", {}), ("minimum", {"stat_length": 2}), ("mean", {"stat_length": (1, 9)}),
    ("median", {}),
]  # fmt: skip


@on_cpu
@given(a=arrays(REAL, shapes(1, 2, 1)), data=st.data(), layout=layouts)
def test_pad(device, a, data, layout):
    pair = st.tuples(st.integers(0, 9), st.integers(0, 9))
    widths = data.draw(st.integers(0, 3) | pair | st.tuples(*[pair] * a.ndim))
    for mode, options in MODES:
        agree("pad", a, widths, mode, layout=layout, **options)


def test_joins_on_the_device(device):
    agree(lambda np, a, b: np.pad(np.vstack([a, b]), 2, "reflect"), sample((2, 5)), sample(5, "i2"))


@on_cpu
def test_bad_arguments(device):
    a = sample((2, 3))
    refuse("pad", a, -1)
    refuse("pad", a, 1.5)
    refuse("pad", a, 1, "mean", stat_length=-1)
    refuse("pad", a, 1, "other")
    refuse("pad", a, 1, "edge", constant_values=1)
    refuse("pad", a[:0], 1, "edge")
    refuse("concatenate", [])
    refuse("concatenate", [a, a], dtype=int)
    refuse("block", [[a], a])
    refuse("reshape", a, 4)
    refuse(lambda np, a: np.stack(x for x in a), a)


def test_strides_of_ones_own(device):
    x = ours(sample(6))
    agree("lib.stride_tricks.as_strided", sample(6), (2, 3), (8, 16))
    assert not as_strided(x, (2, 3), (8, 8)).flags.writeable
    assert as_strided(x, (3,), (16,)).flags.writeable
    for shape, strides in (((7,), (8,)), ((2,), (-8,)), ((2,), (3,))):
        with pytest.raises(ValueError, match="as_strided"):
            as_strided(x, shape, strides)


@on_cpu
@given(data=st.data(), layout=layouts, order=st.sampled_from(["big", "little"]))
def test_bits(device, data, layout, order):
    a = data.draw(arrays(("bool", "int16", "uint8"), shapes(max_dims=2, max_side=17)))
    axis = data.draw(axes_of(a, several=False))
    agree("packbits", a, axis, order, layout=layout)
    count = data.draw(st.none() | st.integers(-9, 40)) if a.size else None
    agree("unpackbits", a * 29 if a.ndim else a, axis, count, order, layout=layout, may_raise=True)


def test_delete_does_not_take_a_bool_for_a_position(device):
    refuse("delete", sample(3), True)
