"""DLPack on every device, with NumPy and with a producer that is written here from the C header."""

import ctypes
import gc
import threading
import weakref
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64
from ctypes import c_void_p as pointer

import numpy as np
import pytest
from helpers import counter, dev, host, same
from processes import run

import gpkit_xp as xp
from gpkit_xp import extensions

DTYPES = [*xp.__array_namespace_info__().dtypes(device="cpu").values(), extensions.float16]
LAYOUTS = [
    np.s_[...],
    np.s_[::-1, 1::2],
    np.s_[1:2, ::-1],
    np.s_[:0, :],
    np.s_[1, 2, ...],
    np.s_[None, :, 3],
]
READ_ONLY, IS_COPIED = 1, 2
DELETER = ctypes.CFUNCTYPE(None, pointer)


class Versioned(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("context", pointer),
        ("deleter", DELETER),
        ("flags", c_uint64),
        ("data", pointer),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


def python_api(name, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


new_capsule = python_api("PyCapsule_New", ctypes.py_object, pointer, c_char_p, pointer)
capsule_pointer = python_api("PyCapsule_GetPointer", pointer, ctypes.py_object, c_char_p)
rename_capsule = python_api("PyCapsule_SetName", ctypes.c_int, ctypes.py_object, c_char_p)


def look_into(capsule):
    return Versioned.from_address(capsule_pointer(capsule, b"dltensor_versioned"))


def integers(*values):
    return (c_int64 * len(values))(*values)


class Producer:
    """Offers the float64 values 0 to 5 on the host, as a 2 x 3 tensor with some fields replaced."""

    def __init__(self, **fields):
        self.values, self.deleted = np.arange(6.0), 0
        usual = {"major": 1, "device_type": 1, "ndim": 2, "code": 2, "bits": 64, "lanes": 1}
        usual |= {"data": self.values.ctypes.data, "shape": integers(2, 3)}
        self.tensor = Versioned(**usual | {"deleter": DELETER(self._delete)} | fields)

    def _delete(self, _):
        self.deleted += 1

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, **_):
        return new_capsule(ctypes.addressof(self.tensor), b"dltensor_versioned", None)


class Old:
    """A producer from before DLPack 1.0."""

    def __init__(self, array):
        self.array, self.__dlpack_device__ = array, array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("disguise", [lambda x: x, Old], ids=["versioned", "old"])
def test_numpy_shares_every_dtype_and_layout(device, dtype, disguise):
    values = np.arange(24).reshape(4, 6).astype(dtype)
    for key in LAYOUTS:
        x = xp.from_dlpack(disguise(values[key]), copy=False)
        back = np.from_dlpack(disguise(x))
        same(x, values[key])
        np.testing.assert_array_equal(back, values[key], strict=True)
        assert np.shares_memory(back, values) or not back.size


def test_numpy_downloads_from_any_device(device):
    values = np.arange(24.0).reshape(4, 6)
    for key in LAYOUTS:
        found = np.from_dlpack((dev(values) + 1)[key], device="cpu")
        np.testing.assert_array_equal(found, values[key] + 1, strict=True)
        assert found.flags.writeable


def test_the_producers_device_is_kept_unless_one_is_named(device):
    values = np.arange(3.0)
    assert str(xp.from_dlpack(values).device) == "cpu"
    moved = xp.from_dlpack(values, device=device)
    assert moved.device == extensions.Device(device)
    same(xp.from_dlpack(Old(moved), device="cpu"), values)
    downloader = Old(values)
    downloader.__dlpack__ = lambda **_: moved.__dlpack__(dl_device=(1, 0))
    same(xp.from_dlpack(downloader), values)


@pytest.mark.parametrize("name", ["float32", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_our_own_capsules_share_memory(device, name):
    dtype = getattr(xp, name, None) or getattr(extensions, name)
    x = dev([1, 2, 4], dtype)
    alias = xp.from_dlpack(Old(x[1:]))
    alias[...] = dev([8, 16], dtype)
    assert alias.dtype == dtype
    assert host(x).astype(float).tolist() == [1, 8, 16]


def test_the_capsule_describes_the_array(device):
    x = dev(np.zeros((4, 6), np.complex64))[::-1, ::2]
    assert '"dltensor"' in repr(x.__dlpack__())
    assert '"dltensor"' in repr(x.__dlpack__(max_version=(0, 8)))
    capsule = x.__dlpack__(max_version=(2, 0))
    tensor = look_into(capsule)
    assert (tensor.major, tensor.flags, tensor.code, tensor.bits, tensor.lanes) == (1, 0, 5, 64, 1)
    assert (tensor.shape[:2], tensor.strides[:2]) == ([4, 3], [-6, 2])
    kind = {"cpu": 1, "cuda": 2, "opencl": 4}[device.partition(":")[0]]
    assert (tensor.device_type, tensor.device_id) == x.__dlpack_device__()
    assert tensor.device_type == kind


def test_copy_is_obeyed_and_flagged(device):
    x = dev([1.0, 2.0])
    capsule = x.__dlpack__(max_version=(1, 0), copy=True)
    assert look_into(capsule).flags == IS_COPIED
    xp.from_dlpack(x, copy=True)[...] = 9.0
    np.from_dlpack(x, device="cpu", copy=True)[...] = 9
    same(x, [1.0, 2.0])
    capsule = x.__dlpack__(max_version=(1, 0), dl_device=(1, 0))
    assert look_into(capsule).flags == (0 if device == "cpu" else IS_COPIED)
    if device != "cpu":
        for refused in (
            lambda: np.from_dlpack(x, device="cpu", copy=False),
            lambda: xp.from_dlpack(x, device="cpu", copy=False),
            lambda: xp.from_dlpack(np.ones(2), device=device, copy=False),
        ):
            with pytest.raises(BufferError, match="copy=False"):
                refused()


def test_read_only_survives_the_trip(device):
    x = dev([1.0, 2.0])
    wide = xp.broadcast_to(x, (3, 2))
    capsule = wide.__dlpack__(max_version=(1, 0))
    assert look_into(capsule).flags == READ_ONLY
    with pytest.raises(BufferError, match="read-only"):
        wide.__dlpack__(copy=False)
    xp.from_dlpack(Old(wide))[...] = 9.0  # an old capsule cannot say read-only, so it holds a copy
    same(x, [1.0, 2.0])


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("fields", [{"flags": READ_ONLY}, {"strides": integers(1, 1)}])
def test_read_only_and_overlapping_imports_refuse_writes(fields):
    producer = Producer(**fields)
    x = xp.from_dlpack(producer)
    with pytest.raises(ValueError, match="read-only"):
        x += 1
    assert not np.from_dlpack(x).flags.writeable
    del x


def test_bad_export_options_are_refused(device):
    x = dev([1.0])
    for options, error in (
        ({"stream": 0}, ValueError),
        ({"stream": -2}, ValueError),
        ({"stream": 12}, ValueError),
        ({"stream": "1"}, (TypeError, ValueError)),
        ({"max_version": 1}, TypeError),
        ({"dl_device": "cpu"}, TypeError),
        ({"dl_device": (10, 0)}, BufferError),
        ({"dl_device": (3, 0)}, BufferError),  # pinned
        ({"dl_device": (13, 0)}, BufferError),  # managed
        ({"dl_device": (1, 1)}, BufferError),
        ({"dl_device": (2, 999)}, BufferError),
        ({"copy": "yes"}, TypeError),
    ):
        with pytest.raises(error, match=r"__dlpack__|stream"):
            x.__dlpack__(**options)
    assert hasattr(x, "__cuda_array_interface__") == device.startswith("cuda")


@pytest.mark.devices("cpu")
@pytest.mark.parametrize(
    "fields",
    [
        {"major": 2},
        {"ndim": -1},
        {"ndim": 65},
        {"shape": None},
        {"shape": integers(2, -3)},
        {"shape": integers(1 << 40, 1 << 40)},
        {"strides": integers(1 << 62, 1)},
        {"strides": integers(-(1 << 60), 1)},
        {"data": None},
        {"byte_offset": (1 << 64) - 8},
        {"code": 99},
        {"bits": 24},
        {"lanes": 4},
        {"device_type": 10},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_a_malformed_tensor_is_refused(fields):
    producer = Producer(**fields)
    with pytest.raises(BufferError, match="from_dlpack"):
        xp.from_dlpack(producer)
    gc.collect()
    assert producer.deleted <= 1  # else the capsule, which keeps its name, frees it


@pytest.mark.devices("cpu")
def test_what_is_no_producer_or_no_fresh_capsule_is_refused():
    with pytest.raises(AttributeError, match=r"use xp\.asarray"):
        xp.from_dlpack([1.0])
    producer, capsule = Old(np.ones(2)), np.ones(2).__dlpack__()
    producer.__dlpack__ = lambda **_: capsule
    same(xp.from_dlpack(producer), [1.0, 1.0])
    for capsule in (capsule, None):  # noqa: B007, B020
        with pytest.raises(BufferError, match="unused DLPack capsule"):
            xp.from_dlpack(producer)


@pytest.mark.devices("cpu")
def test_offsets_and_unaligned_memory():
    shifted = Producer(ndim=1, shape=integers(2), byte_offset=16, deleter=DELETER())
    same(xp.from_dlpack(shifted), [2.0, 3.0])
    unaligned = Producer(ndim=1, shape=integers(2), byte_offset=4)
    expected = np.frombuffer(unaligned.values, float, 2, offset=4)
    same(xp.from_dlpack(unaligned), expected)
    with pytest.raises(BufferError, match="not aligned"):
        xp.from_dlpack(unaligned, copy=False)
    gc.collect()
    assert unaligned.deleted == 2


@pytest.mark.devices("cpu")
def test_the_deleter_runs_once_when_the_last_view_dies():
    producer = Producer()
    x = xp.from_dlpack(producer)
    row, again = x[1, :], np.from_dlpack(x)
    del x, again
    assert producer.deleted == 0
    same(row, [3.0, 4.0, 5.0])
    del row
    assert producer.deleted == 1
    values = np.ones(3)
    watched, x = weakref.ref(values), xp.from_dlpack(values)
    del values
    assert watched() is not None
    del x
    assert watched() is None


def call_here(deleter, address):
    deleter(address)  # ctypes releases the GIL


def call_on_python_thread(deleter, address):
    thread = threading.Thread(target=deleter, args=(address,))
    thread.start()
    thread.join()


def call_on_native_thread(deleter, address):
    libc, thread = ctypes.CDLL(None), pointer()
    assert libc.pthread_create(ctypes.byref(thread), None, deleter, pointer(address)) == 0
    assert ctypes.PyDLL(None).pthread_join(thread, None) == 0  # with the GIL held all the while


@pytest.mark.parametrize("call", [call_here, call_on_python_thread, call_on_native_thread])
def test_our_deleter_frees_the_memory_from_any_thread(device, call):
    gc.collect()
    extensions.synchronize()
    before = counter("bytes_in_use")
    capsule = xp.empty(1000).__dlpack__(max_version=(1, 0))
    tensor = look_into(capsule)
    rename_capsule(capsule, b"used_dltensor_versioned")
    del capsule
    assert counter("bytes_in_use") > before
    call(tensor.deleter, ctypes.addressof(tensor))
    xp.empty(1000).__dlpack__()  # a capsule that nobody takes frees its own
    extensions.synchronize()
    assert counter("bytes_in_use") == before


@pytest.mark.parametrize("call", [call_here, call_on_native_thread])
def test_a_consumer_may_call_the_deleter_and_leave_the_capsule_unused(device, call):
    """PyTorch does, when it refuses a tensor."""
    x = dev([1.0, 2.0])
    capsule = x.__dlpack__(max_version=(1, 0))
    tensor = look_into(capsule)
    call(tensor.deleter, ctypes.addressof(tensor))
    later = [x.__dlpack__(max_version=(1, 0)) for _ in range(8)]  # one takes the freed address
    producer = Old(x)
    producer.__dlpack__ = lambda capsule=capsule, **_: capsule
    with pytest.raises(BufferError, match="already freed"):
        xp.from_dlpack(producer)
    del capsule
    for capsule in later:
        producer.__dlpack__ = lambda capsule=capsule, **_: capsule
        same(xp.from_dlpack(producer), [1.0, 2.0])


def test_our_deleter_may_run_after_python_has_ended(device):
    code = """
    import ctypes
    api, address = ctypes.pythonapi, ctypes.c_void_p
    api.PyCapsule_GetPointer.restype = address
    capsule = ctypes.py_object(xp.empty(3).__dlpack__(max_version=(1, 0)))
    tensor = api.PyCapsule_GetPointer(capsule, b"dltensor_versioned")
    api.PyCapsule_SetName(capsule, None)
    deleter = address.from_address(tensor + 16)
    print(getattr(ctypes.CDLL(None), "__cxa_atexit")(deleter, address(tensor), None))
    """
    assert run(code, GPKIT_DEVICE=device) == "0\n"
