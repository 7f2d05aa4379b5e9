"""Devices, streams, events, memory and transfers, on every device."""

import asyncio
import copy
import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import DEVICES
from helpers import counter, dev, fusion, host, same

import gpkit_xp as xp
from gpkit_xp import extensions
from gpkit_xp.extensions import Device, DeviceError, Event, Stream


def test_devices_are_equal_by_name_and_pickle():
    assert Device("cuda") == Device("cuda:0") == Device(Device("cuda")) != Device("cuda:1")
    assert len({Device("opencl"), Device("opencl:0"), Device("cpu")}) == 2
    for device in (Device("cpu"), Device("cuda:7")):
        assert pickle.loads(pickle.dumps(device)) == copy.deepcopy(device) == device


@pytest.mark.parametrize(
    "name", ["gpu", "CUDA", "cuda:", "cuda:-1", "cpu:0", "cuda:0\n", 0, ["cpu"]]
)
def test_a_bad_name_lists_the_good_ones(name):
    with pytest.raises(ValueError, match="'cpu', 'cuda', 'cuda:N'"):
        xp.ones(1, device=name)


@pytest.mark.parametrize("name", ["cuda:999", "opencl:999"])
def test_a_missing_device_is_an_error(name):
    with pytest.raises(DeviceError):
        xp.ones(1, device=name)


def test_default_device_nests_and_is_restored(device):
    with pytest.raises(ZeroDivisionError), extensions.default_device("cpu") as inner:
        assert xp.ones(1).device == inner == Device("cpu")
        raise ZeroDivisionError
    assert xp.ones(1).device == Device(device)


def test_default_device_belongs_to_its_thread_or_task(device):
    async def choose(name):
        with extensions.default_device(name):
            await asyncio.sleep(0)
            return xp.ones(1).device

    async def both():
        return await asyncio.gather(choose("cpu"), choose(device))

    assert asyncio.run(both()) == [Device("cpu"), Device(device)]
    with ThreadPoolExecutor(1) as pool:
        outside = pool.submit(lambda: xp.ones(1).device).result()
        for name in ("cpu", device):
            with extensions.default_device(name):
                assert pool.submit(lambda: xp.ones(1).device).result() == outside


@pytest.mark.parametrize("other", DEVICES)
def test_to_device_moves_between_any_two(device, other):
    values = np.arange(24.0).reshape(4, 6)
    moved = (dev(values) + 1)[::-1, 1::2].to_device(other)
    assert moved.device == Device(other)
    same(moved, (values + 1)[::-1, 1::2])


def test_device_info(device):
    info, able = extensions.get_device_info(), extensions.get_device_capabilities()
    assert info == extensions.get_device_info(device)
    assert info.name
    assert info.total_memory == extensions.memory_info().total > 1 << 20
    assert info.multiprocessor_count >= 1
    assert (info.compute_capability is not None) == device.startswith("cuda")
    assert able.has_fusion == (device != "cpu")
    assert able.has_tensor_core_fp8 == ((info.compute_capability or (0, 0)) >= (8, 9))
    assert extensions.is_cuda_available() or not device.startswith("cuda")
    assert extensions.is_nvrtc_available()


def test_memory_is_counted_reused_and_given_back(device):
    gc.collect()
    extensions.empty_cache()
    before = extensions.memory_info()
    assert before.cached == 0
    for _ in range(3):
        x = xp.empty(1 << 20, dtype=xp.uint8)
        info = extensions.memory_info()
        assert (info.in_use, info.cached) == (before.in_use + (1 << 20), 0)
        assert info.peak >= info.in_use == counter("bytes_in_use")
        del x
    assert extensions.memory_info().cached == (0 if device == "cpu" else 1 << 20)
    extensions.empty_cache(device)
    assert extensions.memory_info()[:2] == before[:2]


def test_a_bad_limit_changes_nothing(device):
    for limit, error in ((-1, ValueError), (1e9, TypeError), (True, TypeError), ("1G", TypeError)):
        with pytest.raises(error, match="set_memory_limit: nbytes"):
            extensions.set_memory_limit(limit)
    extensions.set_memory_limit(1 << 70)
    assert extensions.memory_info().limit == extensions.memory_info().total


@pytest.mark.parametrize("size", [0, 1, 7, 4096, 65_537, (1 << 20) + 3, (9 << 20) + 1, 70_000_001])
def test_a_round_trip_keeps_every_byte(device, size):
    values = np.frombuffer(np.random.default_rng(size).bytes(size + 3), np.uint8)[3:].copy()
    expected = values.copy()
    x = extensions.from_numpy(values)
    values[...] = 0  # the upload no longer needs it
    assert np.array_equal(host(x), expected)
    assert np.array_equal(host(x[size // 2 :]), expected[size // 2 :])


@pytest.mark.devices("cuda")
def test_small_downloads_hold_any_bytes_and_never_stale_ones(device):
    values = np.repeat(np.arange(256, dtype=np.uint8), 64)
    x = dev(values)
    for start in range(0, values.size - 64, 8):
        for length in (1, 2, 4, 7, 64):
            same(x[start : start + length], values[start : start + length])
    x = dev(np.arange(4096, dtype=np.int32))
    for step in range(1, 3000):
        x += 1
        assert np.array_equal(host(x[: step + 1]), np.arange(step + 1) + step)


def test_from_numpy_and_to_numpy_copy(device):
    values = np.arange(6, dtype=">i4").reshape(2, 3).T
    x = extensions.from_numpy(values)
    extensions.to_numpy(x)[...] = 9
    same(x, values, np.int32)
    assert extensions.to_numpy(x.T).flags.c_contiguous
    for bad in ([1, 2], np.ma.array([1]), np.array(["a"]), x):
        with pytest.raises(TypeError, match="from_numpy"):
            extensions.from_numpy(bad)
    for function in (extensions.to_numpy, extensions.evaluate):
        with pytest.raises(TypeError, match=function.__name__):
            function(values)


@pytest.mark.devices("opencl", "cuda")
def test_streams_and_events_launch_what_is_pending(device):
    x, stream = dev(np.arange(4.0)), Stream()
    extensions.synchronize()
    for boundary in (stream.__enter__, Event().record, stream.__exit__, extensions.synchronize):
        with fusion("1"):
            pending, launches = x + 1, counter("launches")
        boundary()
        assert counter("launches") == launches + 1
        same(pending, [1.0, 2, 3, 4])


def test_arrays_move_between_nested_streams(device):
    x, outer, inner = dev(np.arange(4.0)), Stream(), Stream()
    with outer:
        x += 1
        with pytest.raises(ZeroDivisionError), inner, outer, inner:
            x += 1
            raise ZeroDivisionError
        y = x + 1
    same(y, [3.0, 4, 5, 6])
    outer.synchronize()
    assert outer.query()
    assert outer.device == Device(device)


def test_events_are_ordered_in_time(device):
    stream = Stream()
    start = Event().record(stream)
    with stream:
        xp.sum(dev(np.ones(1000)))
        end = Event().record()
    Stream().wait_event(end)
    assert start.elapsed_time(end) == -end.elapsed_time(start) > 0
    end.synchronize()
    assert start.query()
    assert end.query()


def test_misused_streams_and_events_are_refused(device):
    for call in (Event().query, Event().synchronize, lambda: Stream().wait_event(Event())):
        with pytest.raises(ValueError, match="has not been recorded"):
            call()
    for call in (
        lambda: Stream("cuda"),
        lambda: Stream().wait_event(Stream()),
        lambda: Event().record(0),
        lambda: Event().record().elapsed_time(0),
        lambda: pickle.dumps(Stream()),
        lambda: copy.copy(Event()),
    ):
        with pytest.raises(TypeError, match=r"Stream|Event"):
            call()
    for address in (-5, 12, 1 << 64):
        with pytest.raises(ValueError, match="stream"):
            Stream(address)
    with pytest.raises(RuntimeError, match="has not entered"):
        Stream().__exit__()
