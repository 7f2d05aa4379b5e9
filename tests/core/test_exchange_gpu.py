"""Sharing GPU memory and streams with PyTorch, CuPy, JAX and Numba, whichever are installed."""

import gc
import os
import threading

import numpy as np
import pytest
from helpers import counter, dev, host, same
from processes import finish, script

import gpkit_xp as xp
from gpkit_xp import extensions
from gpkit_xp._core import for_read
from gpkit_xp.extensions import Event, Stream

pytestmark = [pytest.mark.devices("cuda"), pytest.mark.usefixtures("device")]

DTYPES = [*xp.__array_namespace_info__().dtypes(device="cpu").values(), extensions.float16]
FORWARD = [np.s_[...], np.s_[1:, 1::2], np.s_[2, :], np.s_[1, 2, ...], np.s_[:0, :]]
REVERSED = np.s_[::-1, ::-2]
CYCLES = 200_000_000  # a tenth of a second
LATE_COPY = f"""
extern "C" __global__ void late_copy(float *target, const float *source) {{
    for (long long start = clock64(); clock64() - start < {CYCLES};) {{}}
    target[threadIdx.x] = ((const volatile float *)source)[threadIdx.x];
}}
"""


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def jax():
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return pytest.importorskip("jax")


@pytest.fixture
def late_copy():
    """Queues a copy of 32 floats that happens a long while later."""
    kernel = extensions.jit(LATE_COPY, "late_copy")
    kernel(filled(0), filled(0), grid=1, block=32)
    extensions.evaluate(filled(0) + 1)  # loading a kernel waits for the device, so do it now
    extensions.synchronize()
    return lambda target, source: kernel(target, source, grid=1, block=32)


def filled(value):
    return dev(np.full(32, value, np.float32))


def address(x):
    return for_read(x).address


def described(**changes):
    """An object whose only protocol is the CUDA array interface of 32 floats, with changes."""
    x = filled(1)
    interface = x.__cuda_array_interface__ | changes
    return type("Described", (), {"__cuda_array_interface__": interface, "owner": x})()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("protocol", [xp.from_dlpack, xp.asarray])
def test_torch_shares_every_dtype_and_layout(torch, dtype, protocol):
    values = np.arange(24).reshape(4, 6).astype(dtype)
    ours, theirs = dev(values), torch.from_numpy(values).cuda()
    for key in FORWARD:
        exported, imported = torch.from_dlpack(ours[key]), protocol(theirs[key], copy=False)
        np.testing.assert_array_equal(exported.cpu().numpy(), values[key], strict=True)
        same(imported, values[key])
        if imported.size:
            assert exported.data_ptr() == address(ours[key])
            assert address(imported) == theirs[key].data_ptr()
    same(xp.from_dlpack(theirs.T), values.T)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_torch_shares_the_narrow_floats(torch, name):
    ours = dev([1, -2, 0.5], getattr(extensions, name))
    theirs = torch.from_dlpack(ours)
    assert (theirs.dtype, theirs.float().tolist()) == (getattr(torch, name), [1, -2, 0.5])
    back = xp.from_dlpack(theirs)
    assert (back.dtype, address(back)) == (ours.dtype, address(ours))


def test_torch_on_the_host_and_in_pinned_memory(torch):
    for theirs in (torch.arange(1 << 20), torch.arange(1 << 20).pin_memory()):
        assert address(xp.from_dlpack(theirs)) == theirs.data_ptr()
        uploaded = xp.from_dlpack(theirs, device="cuda")
        theirs.zero_()
        same(uploaded, np.arange(1 << 20))
    assert torch.from_dlpack(uploaded[:3], device="cpu").tolist() == [0, 1, 2]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("protocol", ["from_dlpack", "asarray"])
def test_cupy_shares_every_dtype_and_layout(cupy, dtype, protocol):
    values = np.arange(24).reshape(4, 6).astype(dtype)
    ours, theirs = dev(values), cupy.asarray(values)
    for key in (*FORWARD, REVERSED):
        exported = getattr(cupy, protocol)(ours[key])
        imported = getattr(xp, protocol)(theirs[key], copy=False)
        assert (exported.dtype, exported.shape) == (dtype, values[key].shape)
        same(imported, values[key])
        if imported.size:
            assert exported.data.ptr == address(ours[key])
            assert address(imported) == theirs[key].data.ptr
        if imported.size > 1:
            assert exported.strides == values[key].strides


def test_jax_shares_every_dtype(jax):
    narrow = [extensions.bfloat16, extensions.float8_e4m3fn, extensions.float8_e5m2]
    with jax.enable_x64(True):
        for dtype in (*DTYPES, *narrow):
            values = np.arange(24).reshape(4, 6).astype(dtype)
            ours, theirs = dev(values), jax.device_put(values)
            exported, imported = jax.dlpack.from_dlpack(ours), xp.from_dlpack(theirs, copy=False)
            assert exported.dtype == imported.dtype == dtype
            assert np.asarray(exported).tobytes() == host(imported).tobytes() == values.tobytes()
            assert exported.unsafe_buffer_pointer() == address(ours)
            assert address(imported) == theirs.unsafe_buffer_pointer()
        ours = dev(np.arange(6.0).reshape(2, 3))
        assert jax.numpy.from_dlpack(ours.T).tolist() == [[0, 3], [1, 4], [2, 5]]


def test_numba_shares_every_dtype_and_writes_in_place():
    cuda = pytest.importorskip("numba.cuda")
    for dtype in DTYPES:
        values = np.arange(24).reshape(4, 6).astype(dtype)
        ours, theirs = dev(values), cuda.to_device(values)
        exported, imported = cuda.as_cuda_array(ours), xp.asarray(theirs[1:, 1::2], copy=False)
        np.testing.assert_array_equal(exported.copy_to_host(), values, strict=True)
        same(imported, values[1:, 1::2])
        assert exported.__cuda_array_interface__["data"][0] == address(ours)
        assert address(xp.asarray(theirs)) == theirs.__cuda_array_interface__["data"][0]

    x = filled(1) + 1
    before = x + 1
    cuda.as_cuda_array(x[:16]).copy_to_device(np.full(16, 4, np.float32))
    same(x, [4] * 16 + [2] * 16, np.float32)
    same(before, [3] * 32, np.float32)


def test_writes_by_another_library_are_seen_in_program_order(torch):
    x = filled(1)
    before = x * 2
    theirs = torch.from_dlpack(x)
    between = x * 3
    theirs += 10
    after = x * 4
    theirs += 100
    assert [float(y[0]) for y in (before, between, after, x)] == [2, 3, 44, 111]


@pytest.mark.parametrize("protocol", ["from_dlpack", "asarray"])
@pytest.mark.parametrize("ours", [lambda: Stream(0), Stream], ids=["default", "own"])
def test_an_export_waits_for_our_slow_kernel(cupy, late_copy, protocol, ours):
    x, source, stream = filled(0), filled(7), ours()
    with stream:
        late_copy(x, source)
        with cupy.cuda.Stream(non_blocking=True):
            assert not stream.query()
            assert (getattr(cupy, protocol)(x).get() == 7).all()


def test_an_export_to_torch_waits_without_blocking_the_host(torch, late_copy):
    x, source, theirs = filled(0), filled(7), torch.cuda.Stream()
    with Stream() as stream:
        late_copy(x, source)
    with torch.cuda.stream(theirs):
        exported = torch.from_dlpack(x)
        assert not stream.query()
        assert exported.tolist() == [7] * 32


def test_stream_minus_one_does_not_wait(torch, late_copy):
    x, source, theirs = filled(0), filled(7), torch.cuda.Stream()
    extensions.synchronize()
    late_copy(x, source)
    with torch.cuda.stream(theirs):
        assert torch.from_dlpack(x.__dlpack__(stream=-1)).tolist() == [0] * 32


@pytest.mark.parametrize("protocol", [xp.from_dlpack, xp.asarray])
@pytest.mark.parametrize("ours", [lambda: Stream(0), Stream], ids=["default", "own"])
def test_an_import_waits_for_their_slow_kernel(cupy, protocol, ours):
    theirs, source = (cupy.asarray(np.full(32, value, np.float32)) for value in (0, 7))
    cupy.cuda.Device().synchronize()
    with ours(), cupy.cuda.Stream(non_blocking=True) as stream:
        cupy.RawKernel(LATE_COPY, "late_copy")((1,), (32,), (theirs, source))
        imported = protocol(theirs)
        assert not stream.done
        same(imported, [7] * 32, np.float32)


@pytest.mark.parametrize("protocol", [xp.from_dlpack, xp.asarray])
@pytest.mark.parametrize("ours", [0, 2, None], ids=["default", "per-thread", "own"])
def test_an_import_waits_for_torchs_stream(torch, protocol, ours):
    theirs = torch.zeros(32, device="cuda")
    theirs.fill_(0), torch.cuda._sleep(1), torch.cuda.synchronize()  # which loads the kernels
    with Stream(ours), torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(CYCLES)
        theirs.fill_(7)
        same(protocol(theirs), [7] * 32, np.float32)


def test_an_interface_without_a_stream_waits_for_the_device(torch):
    theirs = torch.zeros(32, device="cuda")
    theirs.fill_(0), torch.cuda._sleep(1), torch.cuda.synchronize()
    bare = type("Bare", (), {"__cuda_array_interface__": theirs.__cuda_array_interface__})()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(CYCLES)
        theirs.fill_(7)
        same(xp.asarray(bare), [7] * 32, np.float32)


def test_asarray_waits_for_jax_and_never_writes_to_it(jax):
    @jax.jit
    def slow(start):
        return jax.lax.fori_loop(0, 2000, lambda _, a: jax.numpy.roll(a, 1) + 1, start)

    start = jax.numpy.zeros(1 << 22, "float32")
    slow(start - 5).block_until_ready()
    imported = xp.asarray(slow(start), copy=False)
    assert (host(imported) == 2000).all()
    with pytest.raises(ValueError, match="read-only"):
        imported += 1


@pytest.mark.parametrize("protocol", [xp.from_dlpack, xp.asarray])
def test_torchs_lazy_signs_are_refused_until_they_are_resolved(torch, protocol):
    conjugate = torch.tensor([1 + 2j], device="cuda").conj()
    for lazy, expected in ((conjugate, 1 - 2j), (conjugate.imag, -2)):
        with pytest.raises(BufferError, match="resolve_conj"):
            protocol(lazy)
        assert complex(protocol(lazy.resolve_conj().resolve_neg())[0]) == expected


def test_an_upload_on_the_per_thread_stream_keeps_its_place(late_copy):
    ones, source = np.ones(16 << 20, np.float32), filled(7)
    host(xp.asarray(ones))  # which starts the threads that copy
    with Stream(2):
        x = xp.empty(ones.size, dtype=xp.float32)
        for start in range(0, x.size, x.size // 8):
            late_copy(x[start + (1 << 20) :], source)
        del x  # the upload gets its memory
        y = xp.asarray(ones)
    extensions.synchronize()
    assert (host(y) == 1).all()


def test_a_stream_that_numba_took_outlives_its_block():
    pytest.importorskip("numba.cuda")
    code = """
    import gc
    from numba import cuda
    with E.Stream():
        x = xp.arange(1000, dtype=xp.float32)
        theirs = cuda.as_cuda_array(x)
    float(xp.sum(x)), E.synchronize(), E.empty_cache(), gc.collect()
    litter = [bytes([255]) * size for size in range(16, 4096, 8) for _ in range(8)]
    print((theirs.copy_to_host() == np.arange(1000)).all())
    """
    assert finish(script(code, GPKIT_DEVICE="cuda"))[0] == "True\n"


def test_an_array_that_is_taken_back_follows_the_consumers_queued_work(cupy, default_mode):
    x, source = filled(0), cupy.asarray(np.full(32, 7, np.float32))
    kernel = cupy.RawKernel(LATE_COPY, "late_copy")
    kernel.compile(), extensions.evaluate(filled(0) + 1), extensions.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        kernel((1,), (32,), (cupy.from_dlpack(x), source))
    before = counter("launches")
    result = x + 1
    assert counter("launches") == before
    assert not stream.done
    same(result, [8] * 32, np.float32)


@pytest.mark.parametrize("protocol", ["from_dlpack", "asarray"])
def test_round_trips_keep_no_array_between(cupy, protocol):
    x = filled(0)
    first = address(x)
    for _ in range(20_000):  # a chain this long would overflow the stack when it is freed
        x = getattr(xp, protocol)(getattr(cupy, protocol)(x))
    assert (address(x), for_read(x).buffer.handle) == (first, None)  # no foreign owner


@pytest.mark.parametrize("protocol", [xp.from_dlpack, xp.asarray])
def test_an_import_fuses_inside_exclusive_and_torch_finds_the_result(torch, default_mode, protocol):
    values = np.arange(48.0).reshape(6, 8)
    theirs = torch.from_numpy(values).cuda()
    x, before = protocol(theirs[:, 1:]), counter("launches")
    with extensions.exclusive(x):
        x *= 2
        x[1:-1, :] = x[2:, :] * x[:-2, :]
        result = x + 1
        assert counter("launches") == before
    values[:, 1:] *= 2
    values[1:-1, 1:] = values[2:, 1:] * values[:-2, 1:]
    np.testing.assert_array_equal(theirs.cpu().numpy(), values)
    theirs.zero_()
    same(result, values[:, 1:] + 1)


def test_exported_memory_is_not_reused_while_their_stream_reads_it(cupy):
    result, kernel = cupy.asarray(np.zeros(32, np.float32)), cupy.RawKernel(LATE_COPY, "late_copy")
    with cupy.cuda.Stream(non_blocking=True):
        kernel((1,), (32,), (result, cupy.from_dlpack(filled(7))))
        others = [filled(-1) for _ in range(64)]
        assert (result.get() == 7).all()
    del others


def test_imported_memory_lives_until_our_kernel_has_read_it(torch, late_copy):
    result, before = filled(0), torch.cuda.memory_allocated()
    with Stream():
        late_copy(result, xp.from_dlpack(torch.full((32,), 7.0, device="cuda")))
    assert torch.cuda.memory_allocated() > before
    torch.full((32,), -1.0, device="cuda")
    same(result, [7] * 32, np.float32)
    assert torch.cuda.memory_allocated() == before


def test_exported_memory_lives_until_another_thread_drops_it(torch):
    gc.collect()
    extensions.synchronize()
    before = counter("bytes_in_use")
    kept = [torch.from_dlpack(filled(7))[1:]]
    assert counter("bytes_in_use") > before
    assert kept[0].tolist() == [7] * 31
    thread = threading.Thread(target=kept.clear)
    thread.start()
    thread.join()
    assert counter("bytes_in_use") == before


def test_exit_while_both_sides_hold_memory(cupy):
    code = """
    import cupy
    x, theirs = xp.ones(1000), cupy.asarray(np.ones(1000))
    cycle = [cupy.from_dlpack(x), cupy.asarray(x), xp.from_dlpack(theirs), xp.asarray(theirs)]
    cycle.append(cycle)
    """
    assert "Error" not in finish(script(code, GPKIT_DEVICE="cuda"))[1]


def test_our_streams_run_side_by_side_and_events_join_them(late_copy):
    x, source, other, slow = filled(0), filled(7), filled(1), Stream()
    start = Event().record(slow)
    with slow:
        late_copy(x, source)
    end = Event().record(slow)
    with Stream() as quick:
        same(other + 1, [2] * 32, np.float32)
        assert quick.query()
        assert not end.query()
        quick.wait_event(end)
        assert not quick.query()
    same(x, [7] * 32, np.float32)  # the default stream waits for the one that wrote it
    assert start.elapsed_time(end) > 10


def test_the_pool_does_not_hand_memory_in_use_to_another_stream(late_copy):
    result = filled(0)
    with Stream():
        source = filled(7)
        freed = address(source)
        late_copy(result, source)
        del source
    with Stream():
        others = []
        while not others or address(others[-1]) != freed:
            others.append(filled(-1))
    same(result, [7] * 32, np.float32)


def test_a_wrapped_stream_carries_our_work_and_may_then_be_destroyed(torch, cupy, late_copy):
    x, source, theirs = filled(0), filled(7), torch.cuda.Stream()
    with Stream(theirs):
        late_copy(x, source)
    assert not theirs.query()
    handle = cupy.cuda.runtime.streamCreateWithFlags(1)
    with Stream(handle):
        y = x + 1
    cupy.cuda.runtime.streamDestroy(handle)
    same(y, [8] * 32, np.float32)
    ours, shared = Stream(), cupy.cuda.Stream()
    assert Stream(shared).__cuda_stream__() == (0, shared.ptr)
    assert cupy.cuda.Stream.from_external(ours).ptr == ours.__cuda_stream__()[1]


@pytest.mark.parametrize(
    "changes",
    [
        {"data": (np.ones(32).ctypes.data, False)},
        {"data": (0, False)},
        {"data": None},
        {"shape": (1 << 50,)},
        {"shape": (-1,)},
        {"strides": (4, 4)},
        {"typestr": "<U3"},
        {"typestr": ">f4"},
        {"mask": object()},
        {"stream": 0},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_a_malformed_interface_is_refused(changes):
    with pytest.raises((BufferError, TypeError, ValueError), match="asarray"):
        xp.asarray(described(**changes))
    same(xp.asarray(described()), [1] * 32, np.float32)


def test_the_interface_carries_read_only_and_unaligned_memory():
    x = dev(np.arange(40, dtype=np.uint8))
    frozen = xp.asarray(described(**xp.broadcast_to(x, (2, 40)).__cuda_array_interface__))
    with pytest.raises(ValueError, match="read-only"):
        frozen[0, 0] = 1
    shifted = described(data=(address(x) + 1, False), shape=(4,), typestr="<i4")
    same(xp.asarray(shifted), host(x)[1:17].view(np.int32))
