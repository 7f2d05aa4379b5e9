"""Stencils of stencils: narrow ones share a kernel, wide ones do not, and the values are right."""

from operator import attrgetter

import numpy as np
import pytest
from helpers import counter, dev, same
from schedules import TARGET, steps_for, stored

import gpkit_xp as xp
import gpkit_xp.numpy as gnp
from gpkit_xp._runtime.tuning import HOPPER

pytestmark = [pytest.mark.devices("opencl", "cuda"), pytest.mark.usefixtures("forced")]

NAME = attrgetter("__name__")


def along(axis, part):
    return (*[slice(None)] * axis, part, ...)


def window_sum(library, x, axis, width):
    n = x.shape[axis] - width + 1
    parts = [x[along(axis, slice(at, at + n))] for at in range(width)]
    return sum(parts[1:], 3 * parts[0])


def periodic(library, x, axis, width):
    return sum([library.roll(x, at, axis=axis) for at in range(1, width)], 3 * x)


def padded(library, x, axis, width):
    edge = x[along(axis, slice(-1, None))]
    return window_sum(library, library.concat([x, *[edge] * (width - 1)], axis=axis), axis, width)


def into_zeros(library, x, axis, width):
    result = library.zeros_like(x)
    result[along(axis, slice(width - 1, None))] = window_sum(library, x, axis, width)
    return result


def over_its_input(library, x, axis, width):
    x[along(axis, slice(None, 1 - width))] -= window_sum(library, x, axis, width)
    return x


def butterfly(library, x, axis, _):
    even, odd = (x[along(axis, slice(first, None, 2))] for first in (0, 1))
    return library.concat([even + odd, even - odd], axis=axis)


def sliding(library, x, axis, width):
    face = np if library is np else gnp
    ends = [(0, (width - 1) * (at == axis)) for at in range(x.ndim)]
    windows = face.lib.stride_tricks.sliding_window_view(face.pad(x, ends), width, axis)
    return library.asarray(windows.sum(axis=-1))


STENCILS = [window_sum, periodic, padded, into_zeros, over_its_input, sliding]


def run(steps, shape):
    """Check the stencils `steps`, one after another, against NumPy, and return their passes."""
    values = np.random.default_rng(0).integers(-9, 9, shape)
    x = dev(values.copy())
    for stencil, axis, width in steps:
        x, values = stencil(xp, x, axis, width), stencil(np, values, axis, width)
    passes = len(steps_for(x))
    same(x, values)
    return passes


@pytest.mark.parametrize("stencil", STENCILS, ids=NAME)
@pytest.mark.parametrize(("width", "passes"), [(2, 1), (6, 2)])
def test_two_stencils_share_a_kernel_if_they_are_narrow(device, stencil, width, passes):
    assert run([(stencil, 0, width), (stencil, 1, width)], (90, 150)) == passes


def test_the_loads_of_nested_stencils_multiply(device):
    assert run([(window_sum, 0, 2)] * 4, (9000,)) == 1
    assert run([(window_sum, 0, 2)] * 5, (9000,)) == 2


@pytest.mark.parametrize("stencil", [*STENCILS[1:], butterfly], ids=NAME)
def test_a_long_loop_of_stencils_builds_few_kernels(device, stencil):
    before = counter("compiles")
    run([(stencil, 0, 3)] * 400, (3000,))
    assert counter("compiles") - before <= 6


@pytest.mark.parametrize(("most", "passes"), [(400, 1), (100, 2)])
def test_stencils_whose_pieces_would_make_a_long_kernel_stay_apart(device, most, passes):
    tuning = HOPPER._replace(fusion=HOPPER.fusion._replace(most_nested_instructions=most))
    x = periodic(xp, periodic(xp, stored(90, 150), 0, 3), 1, 3)
    assert len(steps_for(x, target=TARGET._replace(tuning=tuning))) == passes


def test_a_butterfly_stores_each_stage(device):
    assert run([(butterfly, 0, 2)] * 3, (4096,)) == 3


@pytest.mark.parametrize("rolls", [1, 4])
def test_a_fold_of_rolls_stores_one_array(device, rolls):
    def total(library, x):
        return library.sum(periodic(library, x, 0, rolls + 1))

    values = np.arange(5000) % 17
    result = total(xp, dev(values))
    assert len(steps_for(result)) == 2
    same(result, total(np, values))


def test_a_fold_stores_a_stencil_that_it_cannot_take_in(device):
    def total(library, x):
        return library.sum(window_sum(library, periodic(library, x, 0, 3), 0, 2))

    values = np.arange(5000) % 17
    result = total(xp, dev(values))
    assert len(steps_for(result)) == 2
    same(result, total(np, values))


@pytest.mark.parametrize("seed", range(12))
def test_stencils_in_any_order(device, seed):
    rng = np.random.default_rng(seed)
    shape = [(300,), (21, 140), (17, 19, 23)][seed % 3]
    steps = [
        (rng.choice(STENCILS), int(rng.integers(len(shape))), int(rng.integers(2, 4)))
        for _ in range(6)
    ]
    assert run(steps, shape) <= len(steps)
