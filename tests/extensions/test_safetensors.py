"""load_safetensors and save_safetensors, against files that are put together byte by byte."""

import json
import os
import sys

import numpy as np
import pytest
import safetensors
from helpers import dev, host, same

import gpkit_xp as xp
import gpkit_xp.numpy as gnp
from gpkit_xp import extensions as ext

CODES = {
    "BOOL": xp.bool, "C64": xp.complex64, "F32": xp.float32, "F64": xp.float64,
    "I8": xp.int8, "I16": xp.int16, "I32": xp.int32, "I64": xp.int64,
    "U8": xp.uint8, "U16": xp.uint16, "U32": xp.uint32, "U64": xp.uint64,
    "F16": ext.float16, "BF16": ext.bfloat16,
    "F8_E4M3": ext.float8_e4m3fn, "F8_E5M2": ext.float8_e5m2,
}  # fmt: skip
on_cpu = pytest.mark.devices("cpu")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def random_bits(shape, dtype):
    data = np.random.default_rng(0).bytes(int(np.prod(shape)) * dtype.itemsize)
    values = np.frombuffer(data, dtype).reshape(shape)
    return values.view(np.uint8) > 127 if dtype == xp.bool else values


def file_of(tensors):
    """The bytes of a file, given the code, the shape and the data of each tensor."""
    header, data = {}, b""
    for key, (code, shape, raw) in tensors.items():
        offsets = [len(data), len(data) + len(raw)]
        header[key] = {"dtype": code, "shape": shape, "data_offsets": offsets}
        data += raw
    text = json.dumps(header, sort_keys=True).encode()
    return len(text).to_bytes(8, "little") + text + data


@pytest.mark.parametrize("shape", [(3, 5), (), (0, 2)], ids=str)
def test_every_dtype_keeps_its_bits_both_ways(device, path, shape):
    tensors = {code: (code, shape, random_bits(shape, CODES[code]).tobytes()) for code in CODES}
    path.write_bytes(file_of(tensors))
    arrays = ext.load_safetensors(path)
    assert arrays.keys() == CODES.keys()
    for code, x in arrays.items():
        assert (x.dtype, x.shape, str(x.device)) == (CODES[code], shape, str(xp.ones(0).device))
        assert host(x).tobytes() == tensors[code][2]

    ext.save_safetensors(arrays, str(path))
    written = safetensors.deserialize(path.read_bytes())
    assert {key: (x["dtype"], tuple(x["shape"]), x["data"]) for key, x in written} == tensors


@pytest.mark.devices("cpu", "cuda")
def test_views_and_pending_arrays_of_either_kind_are_saved_with_metadata(device, path):
    values = np.arange(60, dtype=np.float32).reshape(6, 10)
    x = dev(values)
    arrays = {"view": x.T[::-2, :], "pending": x * 2, "größe": gnp.asarray(x)}
    with ext.host_copies("error"):
        ext.save_safetensors(arrays, path, metadata={"format": "pt"})
    with safetensors.safe_open(path, "numpy") as file:
        assert file.metadata() == {"format": "pt"}
    loaded = ext.load_safetensors(path, device="cpu")
    path.write_bytes(b"")
    assert loaded["view"].device == ext.Device("cpu")
    for key, want in zip(arrays, (values.T[::-2], values * 2, values), strict=True):
        same(loaded[key], want)


@on_cpu
def test_no_arrays_and_booleans_that_are_not_1(device, path):
    ext.save_safetensors({}, path, metadata={})
    assert ext.load_safetensors(path) == {}
    path.write_bytes(file_of({"mask": ("BOOL", [3], b"\x00\x01\xff")}))
    assert host(ext.load_safetensors(path)["mask"]).tobytes() == b"\x00\x01\x01"


WHOLE = file_of({"w": ("F32", [2], bytes(8))})
DAMAGED = {
    "empty": b"",
    "cut in the header": WHOLE[:20],
    "cut in the data": WHOLE[:-1],
    "too long": WHOLE + b"\0",
    "huge header": b"\xff" * 8 + WHOLE[8:],
    "no JSON": WHOLE.replace(b"{", b"?"),
    "wrong shape": file_of({"w": ("F32", [3], bytes(8))}),
    "text": b"version https://git-lfs.github.com/spec/v1\n",
}


@on_cpu
@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_file_is_named(device, path, damage):
    path.write_bytes(DAMAGED[damage])
    with pytest.raises(ValueError, match=r"load_safetensors: .*model\.safetensors' is damaged"):
        ext.load_safetensors(path)


@on_cpu
def test_a_missing_file_dtype_or_package_is_named(device, path, monkeypatch):
    with pytest.raises(FileNotFoundError, match=r"model\.safetensors"):
        ext.load_safetensors(path)
    path.write_bytes(file_of({"scales": ("F8_E8M0", [1], b"\0")}))
    with pytest.raises(TypeError, match=r"'scales' in .* is F8_E8M0"):
        ext.load_safetensors(path)
    monkeypatch.setitem(sys.modules, "safetensors.numpy", None)
    with pytest.raises(ImportError, match=r"gpkit-xp\[safetensors\]"):
        ext.load_safetensors(path)


@on_cpu
def test_a_refused_save_keeps_the_old_file(device, path):
    x = xp.ones(2)
    path.write_bytes(WHOLE)
    for error, message, arrays, metadata in [
        (TypeError, "must map names to arrays, got list", [x], None),
        (TypeError, "must be strings, got 1", {1: x}, None),
        (TypeError, "must be strings, got 3", {"x": x}, {"epoch": 3}),
        (TypeError, "metadata must map strings", {"x": x}, "pt"),
        (ValueError, "reserves the name", {"__metadata__": x}, None),
        (TypeError, r"arrays\['x'\] must be a gpkit_xp array", {"x": np.ones(2)}, None),
        (TypeError, "no complex128, the dtype of 'z'", {"x": x, "z": x * 1j}, None),
    ]:
        with pytest.raises(error, match=f"save_safetensors: .*{message}"):
            ext.save_safetensors(arrays, path, metadata=metadata)
    assert path.read_bytes() == WHOLE
    with pytest.raises(OSError, match="save_safetensors: cannot write"):
        ext.save_safetensors({"x": x}, path.parent / "absent" / path.name)


@on_cpu
@pytest.mark.parametrize("shape", [[0, 2**62], [1] * 64 + [0]], ids=["too large", "too deep"])
def test_a_shape_that_no_array_can_have_is_named(device, path, shape):
    path.write_bytes(file_of({"w": ("F32", shape, b"")}))
    with pytest.raises(ValueError, match=r"load_safetensors: 'w' in .*model\.safetensors"):
        ext.load_safetensors(path)


@on_cpu
def test_a_saved_file_has_the_permissions_of_any_other(device, path):
    previous = os.umask(0o027)
    try:
        ext.save_safetensors({"x": xp.ones(2)}, path)
    finally:
        os.umask(previous)
    assert path.stat().st_mode & 0o777 == 0o640
    path.chmod(0o664)
    ext.save_safetensors({"x": xp.ones(3)}, path)
    assert path.stat().st_mode & 0o777 == 0o664
    assert list(path.parent.iterdir()) == [path]
