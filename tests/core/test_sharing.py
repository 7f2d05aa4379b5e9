"""When shared memory fuses: after the last deleter, and inside `exclusive`."""

import gc
import weakref

import numpy as np
import pytest
from helpers import counter, dev, fusion, host, same
from processes import run
from random_programs.consumer import Consumer

import gpkit_xp as xp
from gpkit_xp.extensions import evaluate, exclusive, synchronize

on_gpu = pytest.mark.devices("opencl", "cuda")
VALUES = np.arange(48.0).reshape(6, 8)


@pytest.fixture
def forced():
    with fusion("force"):
        yield


def waits(x):
    """Whether an op that reads `x` is left pending."""
    before = counter("launches")
    result = -x
    assert result.shape == x.shape
    return counter("launches") == before


def launches_of_a_chain(x):
    synchronize()
    before = counter("launches")
    evaluate(x * x + x * 2 - x)
    return counter("launches") - before


@on_gpu
def test_fusion_resumes_after_the_last_deleter(device, forced):
    x = dev(VALUES)
    first, second = Consumer(x), Consumer(x[1, :])
    del first
    assert launches_of_a_chain(x) > 1
    second.store(7)
    del second
    assert launches_of_a_chain(x) == 1
    pending = x + 1
    again = Consumer(x)
    again.store(0)
    same(pending[:2, 0], [1.0, 8.0])
    assert not waits(x)


@pytest.mark.devices("cuda")
def test_the_cuda_array_interface_shares_for_good(device, default_mode):
    x = dev(VALUES)
    Consumer(x), x.__cuda_array_interface__
    assert not waits(x)
    with exclusive(x):
        assert waits(x)
    assert not waits(x)


def test_leaving_stores_the_writes_and_their_readers(device, forced):
    x, expected = dev(VALUES), VALUES.copy()
    theirs = Consumer(x)

    def steps(a):
        before = a * 2
        a += 1
        a[0, :] = -1.0
        a[1:-1, 1:-1] = (a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2]) / 4
        a[a > 30] = 0.0
        return before, a + 0.5

    with exclusive(x):
        results = steps(x)
        del x
    readers = steps(expected)
    np.testing.assert_array_equal(theirs.load(), expected)
    theirs.store(99)
    for result, values in zip(results, readers, strict=True):
        same(result, values)


@on_gpu
def test_a_chain_and_its_write_are_one_launch(device, forced):
    x = dev(VALUES)
    theirs, before = Consumer(x), counter("launches")
    with exclusive(x):
        x[...] = x * x + x * 2 - x
        assert counter("launches") == before
    assert counter("launches") == before + 1
    np.testing.assert_array_equal(theirs.load(), VALUES**2 + VALUES)


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_leaves_the_block_as_its_end_does(device, error):
    x = dev(VALUES)
    theirs = Consumer(x)
    with pytest.raises(error), exclusive(x):
        x += 1
        later = x + 1
        raise error
    np.testing.assert_array_equal(theirs.load(), VALUES + 1)
    theirs.store(0)
    same(later, VALUES + 2)
    same(x + 1, np.ones((6, 8)))


@on_gpu
@pytest.mark.usefixtures("default_mode")
def test_ctrl_c_while_the_block_is_left_loses_no_write(device, compiled, monkeypatch):
    x = dev(VALUES)
    theirs, backend = Consumer(x), xp._core.backend_of(x)

    def interrupted(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), exclusive(x):
        x += 1
        backend.plans.clear()
        monkeypatch.setattr(backend, "prepare", interrupted)
    np.testing.assert_array_equal(theirs.load(), VALUES + 1)


@on_gpu
@pytest.mark.usefixtures("default_mode")
def test_blocks_nest_and_may_be_entered_again(device):
    x, y = dev(VALUES), dev(VALUES)
    outer = exclusive(x, x)
    theirs = Consumer(x), Consumer(y)
    for turn in (1, 2):
        with outer:
            with outer, exclusive(x, y):
                y += 1
            assert (waits(x), waits(y)) == (True, False)
            x += 1
        assert not waits(x)
        for consumer in theirs:
            np.testing.assert_array_equal(consumer.load(), VALUES + turn)


@on_gpu
@pytest.mark.usefixtures("default_mode")
def test_an_export_and_a_deleter_inside_the_block(device):
    x = dev(VALUES)
    with exclusive(x):
        x += 1
        theirs = Consumer(x)
        x += 1
    np.testing.assert_array_equal(theirs.load(), VALUES + 2)
    with exclusive(x):
        x += 1
        del theirs
        x += 1
    same(x, VALUES + 4)
    assert waits(x)


@on_gpu
@pytest.mark.parametrize(
    ("promised", "inside", "outside"),
    [
        (np.s_[1:4, :], np.s_[3:0:-1, ::3], [np.s_[:2, :], np.s_[3:5, :]]),
        (np.s_[:, 2:6], np.s_[1:, 3:6], [np.s_[:, 1:3], np.s_[:, 5:7], np.s_[2, :]]),
        (np.s_[::-2, ::2], np.s_[1::4, 2::4], [np.s_[::2, ::2], np.s_[1, :3]]),
    ],
)
@pytest.mark.usefixtures("default_mode")
def test_the_promise_covers_a_view_and_no_more(device, promised, inside, outside):
    x, expected = dev(VALUES), np.full((6, 8), -1.0)
    theirs = Consumer(x)
    with exclusive(x[promised]):
        assert waits(x[inside])
        assert not any(waits(x[key]) for key in outside)
        x[inside] += 100
        expected[promised] = VALUES[promised]
        theirs.store(expected)  # which changes only the rest
    expected[inside] += 100
    np.testing.assert_array_equal(theirs.load(), expected)


def test_exclusive_takes_any_arrays_and_nothing_else(device):
    x = dev(VALUES)
    with exclusive(), exclusive(x + 1, x[:0, :], x[0, 0], x.to_device("cpu")):
        x += 1
    same(x, VALUES + 1)
    with pytest.raises(TypeError, match="exclusive: each argument must be a gpkit_xp array"):
        exclusive(VALUES)
    with pytest.raises(RuntimeError, match="not entered"):
        exclusive(x).__exit__(None, None, None)


ROUND_TRIPS = {
    "asarray": lambda x: xp.asarray(np.asarray(x)),
    "DLPack": lambda x: xp.from_dlpack(np.from_dlpack(x)),
    "views": lambda x: xp.asarray(np.from_dlpack(x[::-1]).view(np.int64).view(float)),
}


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("trip", ROUND_TRIPS)
def test_a_round_trip_keeps_only_the_first_owner(device, trip):
    first = np.zeros(8)
    x = ROUND_TRIPS[trip](xp.asarray(first))
    between = np.asarray(x)
    owners = weakref.ref(first), weakref.ref(between)
    x = ROUND_TRIPS[trip](xp.asarray(between))
    x += 1
    assert first.tolist() == [1] * 8
    del first, between
    gc.collect()
    assert [owner() is None for owner in owners] == [False, True]
    del x
    assert owners[0]() is None


@pytest.mark.devices("cpu")
def test_many_round_trips_neither_grow_nor_crash(device):
    code = """
    x, blocks = xp.zeros(8), []
    for _ in range(2):
        for _ in range(10_000):
            x = xp.from_dlpack(np.from_dlpack(xp.asarray(np.asarray(x))))
            np.asarray(x + 1)
        blocks.append(sys.getallocatedblocks())
    del x
    print(blocks[1] - blocks[0] < 100)
    """
    assert run(code, GPKIT_DEVICE=device) == "True\n"


@pytest.mark.devices("cpu")
def test_a_part_that_comes_back_keeps_its_place_and_its_flags(device):
    x = xp.arange(8, dtype=xp.uint16)
    part = np.asarray(x)[5:1:-2]
    part.flags.writeable = False
    back = xp.asarray(part)
    x[3] = 9
    same(back, [5, 9], np.uint16)
    with pytest.raises(ValueError, match="read-only"):
        back[0] = 1
    same(xp.asarray(np.asarray(x).view(np.uint8)[::2]), host(x), np.uint8)
