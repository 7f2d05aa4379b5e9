"""Each route of the copies to and from the host, and of sampling, on both sides of its thresholds.

Which way a copy takes within the `cuda` backend shows only on the stub driver: see test_driver.py.
"""

import numpy as np
import pytest
from helpers import host, same
from routes import EVERY, FLOATS, INTEGERS, Route, cases, hardware, tuning
from samples import around, random_array

import gpkit_xp as xp
from gpkit_xp.extensions.random import Generator

pytestmark = pytest.mark.devices("opencl", "cuda")


@cases(EVERY, ["int8", "float64"])
def test_a_large_fortran_array_is_transposed_on_the_device(dtype, lower):
    limits = lower("transfer", transpose_on_device_from=4096, ranged_upload=0)
    limit = limits.transpose_on_device_from
    enough = limit // (8 * dtype.itemsize)
    for rows, sent in ((enough - 1, [enough - 1, 8]), (enough, [8, enough])):
        a = np.asfortranarray(random_array((rows, 8), dtype))
        route = Route(xp.asarray, a)
        assert [step.name for step in route.report.transfers] == [f"{dtype}{sent}"]
        same(route.result, a)


@pytest.mark.devices("cuda")
def test_a_copy_keeps_every_byte_at_each_threshold(device):
    limits = tuning().transfer
    edges = (limits.most_by_courier, limits.small_download, limits.thread_share)
    for size in around(*edges, 2 * limits.thread_share):
        a = random_array(size, "uint8")
        route = Route(lambda a=a: host(xp.asarray(a)))
        assert [step.kind for step in route.report.steps] == ["upload", "download"]
        np.testing.assert_array_equal(route.result, a)


def draws(n, dtype, device):
    """For each kernel that makes `dtype`, a call that draws `n` numbers."""
    options = {"shape": n, "dtype": dtype, "device": device}
    if dtype.kind != "f":
        return {"sample_integers": lambda: Generator(5).integers(3, 100, **options)}
    return {
        "sample_uniform": lambda: Generator(5).uniform(**options),
        "sample_normal": lambda: Generator(5).normal(**options),
    }


@cases(INTEGERS + FLOATS, ["int8", *FLOATS], real=["int8", "float32"])
def test_a_thread_draws_again_once_the_device_is_full(device, dtype, lower):
    units, threads = hardware()
    groups = lower("sampling", groups_per_unit=1).groups_per_unit * units
    full = groups * threads * (4 if dtype == np.float32 else 2)
    for kernel, draw_in_numpy in draws(full + 1, dtype, "cpu").items():
        expected = host(draw_in_numpy())
        tolerance = 50 * np.finfo(dtype).eps if kernel == "sample_normal" else 0
        for n in (full, full + 1):
            route = Route(draws(n, dtype, device)[kernel])
            assert kernel in route.names
            np.testing.assert_allclose(host(route.result), expected[:n], 0, tolerance, strict=True)


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("dtype", [xp.int8, xp.float32, xp.float64], ids=str)
def test_the_chunks_of_the_host_do_not_show_in_the_stream(retune, dtype):
    calls = [draw for n in around(64) for draw in draws(n, dtype, "cpu").values()]
    whole = [host(draw()) for draw in calls]
    retune("sampling", host_chunk=64)
    for draw, expected in zip(calls, whole, strict=True):
        same(draw(), expected)
