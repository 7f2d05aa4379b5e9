"""Another library, which takes an array by DLPack and from then on knows only its address."""

import ctypes

import numpy as np

from .internals import copy_in, copy_out


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Consumer:
    """Shares the memory of `x`, which is writable and not empty, until it is dropped."""

    def __init__(self, x):
        self.capsule = x.__dlpack__()  # dropping it runs the deleter
        self.shape, self.dtype = x.shape, x.dtype
        tensor = DLTensor.from_address(_capsule_pointer(self.capsule, b"dltensor"))
        self.strides = [step * x.dtype.itemsize for step in tensor.strides[: x.ndim]]
        reaches = [(n - 1) * stride for n, stride in zip(x.shape, self.strides, strict=True)]
        # The elements lie in a span of `nbytes`, and the first is `first` bytes into it.
        self.nbytes = sum(map(abs, reaches)) + x.dtype.itemsize
        self.first = -sum(reach for reach in reaches if reach < 0)
        self.place = tensor.data, tensor.byte_offset - self.first

    def _download(self):
        span = np.empty(self.nbytes, np.uint8)
        copy_out(span, *self.place)
        return span, np.ndarray(self.shape, self.dtype, span, self.first, self.strides)

    def load(self):
        """Return the elements as they are in memory now."""
        return self._download()[1]

    def store(self, values):
        """Overwrite the elements."""
        span, elements = self._download()
        elements[...] = values
        copy_in(span, *self.place)
