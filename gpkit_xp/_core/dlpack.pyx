"""DLPack's structs and capsules: who owns a tensor, and when its deleter runs."""

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_Fetch, PyErr_Restore
from cpython.object cimport PyObject
from cpython.pycapsule cimport (
    PyCapsule_GetContext,
    PyCapsule_GetDestructor,
    PyCapsule_GetPointer,
    PyCapsule_IsValid,
    PyCapsule_New,
    PyCapsule_SetContext,
    PyCapsule_SetName,
)
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free

from .._spec import dtypes
from .._spec.shapes import MAX_NDIM


cdef extern from "Python.h":
    int Py_IsInitialized() nogil
    int Py_AddPendingCall(int (*function)(void *) noexcept, void *argument) nogil
    void *PyGILState_GetThisThreadState() nogil


cdef struct DLTensor:
    void *data
    int32_t device_type
    int32_t device_id
    int32_t ndim
    uint8_t code
    uint8_t bits
    uint16_t lanes
    int64_t *shape
    int64_t *strides
    uint64_t byte_offset


cdef struct Unversioned:
    DLTensor tensor
    void *context
    void (*deleter)(Unversioned *) noexcept nogil


cdef struct Versioned:
    uint32_t major
    uint32_t minor
    void *context
    void (*deleter)(Versioned *) noexcept nogil
    uint64_t flags
    DLTensor tensor


# One allocation per export. The shape and the strides follow it.
cdef struct Export:
    Versioned versioned
    Unversioned unversioned
    size_t number
    Export *next_dropped


cdef enum:
    MAJOR = 1
    MINOR = 1  # the first with FP8
    READ_ONLY = 1
    IS_COPIED = 2
    HOST = 1  # a device type

VERSION = (MAJOR, MINOR)

# DLPack's type code and bits for each of `dtypes.NAMES`.
cdef tuple TYPES = tuple(
    zip((6, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 5, 5, 2, 4, 10, 12), [8 * n for n in dtypes.ITEMSIZES])
)

# By number, the owner and the address of each export whose deleter has not run. A capsule has the
# number as its context, because the export may go first: PyTorch calls the deleter of a tensor that
# it refuses, and leaves the capsule unused.
cdef dict live = {}
cdef size_t last_number = 0

cdef PyThread_type_lock dropped_lock = PyThread_allocate_lock()
cdef Export *dropped = NULL


cdef void dispose(size_t number) noexcept:
    cdef PyObject *kind
    cdef PyObject *error
    cdef PyObject *traceback
    PyErr_Fetch(&kind, &error, &traceback)  # the consumer may be raising
    entry = live.pop(number, None)
    if entry is not None:
        free(<void *><uintptr_t>entry[1])
        entry = None
    PyErr_Restore(kind, error, traceback)


cdef int dispose_dropped(void *unused) noexcept:
    global dropped
    cdef Export *export
    cdef Export *following
    if dropped == NULL:
        return 0
    PyThread_acquire_lock(dropped_lock, WAIT_LOCK)
    following, dropped = dropped, NULL
    PyThread_release_lock(dropped_lock)
    while following != NULL:
        export, following = following, following.next_dropped
        dispose(export.number)
    return 0


cdef void drop(Export *export) noexcept nogil:
    global dropped
    if not Py_IsInitialized():
        return
    if PyGILState_GetThisThreadState() != NULL:
        with gil:
            dispose(export.number)
        return
    # A library's own thread, perhaps a driver callback: it may not wait for the GIL or call CUDA.
    PyThread_acquire_lock(dropped_lock, WAIT_LOCK)
    export.next_dropped, dropped = dropped, export
    PyThread_release_lock(dropped_lock)
    Py_AddPendingCall(dispose_dropped, NULL)


cdef void delete_versioned(Versioned *managed) noexcept nogil:
    drop(<Export *>managed.context)


cdef void delete_unversioned(Unversioned *managed) noexcept nogil:
    drop(<Export *>managed.context)


cdef void destroy_capsule(object capsule) noexcept:
    # A consumer renames the capsule, and then calls the deleter itself.
    if PyCapsule_IsValid(capsule, "dltensor_versioned") or PyCapsule_IsValid(capsule, "dltensor"):
        dispose_dropped(NULL)
        dispose(<size_t>PyCapsule_GetContext(capsule))


cdef object owner_of(capsule):
    """Return the owner of an unused capsule if we made it, and else None."""
    if PyCapsule_GetDestructor(capsule) != destroy_capsule:
        return None
    entry = live.get(<size_t>PyCapsule_GetContext(capsule))
    if entry is None:
        raise BufferError("from_dlpack: another library has already freed the capsule's tensor")
    return entry[0]


def collect():
    """Free the exports that were dropped on threads unknown to Python."""
    dispose_dropped(NULL)


def export(
    owner, view, uintptr_t data, uint64_t byte_offset, device, bint versioned, bint copied
):
    """Return a capsule that describes `view`, and keeps `owner` alive until its deleter runs."""
    cdef DLTensor tensor
    tensor.data, tensor.byte_offset = <void *>data, byte_offset
    tensor.device_type, tensor.device_id = device
    steps = None if view.is_contiguous else view.strides
    flags = READ_ONLY * view.readonly | IS_COPIED * copied
    return new_capsule(owner, tensor, view.dtype, view.shape, steps, versioned, flags)


def export_download(values, bint versioned):
    """Return a capsule that owns `values`, a contiguous NumPy copy of an array."""
    cdef DLTensor tensor
    cdef Py_buffer host
    PyObject_GetBuffer(values, &host, PyBUF_WRITABLE)
    tensor.data, tensor.byte_offset = host.buf, 0
    PyBuffer_Release(&host)
    tensor.device_type, tensor.device_id = HOST, 0
    return new_capsule(values, tensor, values.dtype, values.shape, None, versioned, IS_COPIED)


cdef object new_capsule(
    owner, DLTensor tensor, dtype, tuple extents, tuple steps, bint versioned, uint64_t flags
):
    """Complete `tensor`, which has its address and device. `steps` is None for C order."""
    global last_number
    cdef int axis
    cdef int64_t dense = 1
    dispose_dropped(NULL)
    tensor.code, tensor.bits = TYPES[dtypes.code_of(dtype)]
    tensor.lanes = 1
    tensor.ndim = len(extents)
    cdef Export *made = <Export *>calloc(1, sizeof(Export) + 2 * tensor.ndim * sizeof(int64_t))
    if made == NULL:
        raise MemoryError()
    tensor.shape = <int64_t *>(made + 1)
    tensor.strides = tensor.shape + tensor.ndim
    for axis in range(tensor.ndim - 1, -1, -1):
        tensor.shape[axis] = extents[axis]
        tensor.strides[axis] = dense if steps is None else steps[axis]
        # A stride that leads nowhere must not put off a consumer that refuses negative ones.
        if tensor.shape[axis] == 1 and tensor.strides[axis] <= 0:
            tensor.strides[axis] = dense
        dense *= max(tensor.shape[axis], 1)
    made.unversioned = Unversioned(tensor, made, delete_unversioned)
    made.versioned = Versioned(MAJOR, MINOR, made, delete_versioned, flags, tensor)
    last_number += 1
    made.number = last_number
    try:
        if versioned:
            capsule = PyCapsule_New(&made.versioned, "dltensor_versioned", destroy_capsule)
        else:
            capsule = PyCapsule_New(&made.unversioned, "dltensor", destroy_capsule)
        PyCapsule_SetContext(capsule, <void *>made.number)
        live[made.number] = owner, <uintptr_t>made
    except MemoryError:
        free(made)
        raise
    return capsule


cdef object malformed(str what):
    return BufferError(f"from_dlpack: the producer's tensor is malformed: {what}")


@cython.final
cdef class Tensor:
    """A tensor taken out of a capsule. Its producer keeps the memory until this object dies."""

    cdef Versioned *versioned
    cdef Unversioned *unversioned
    cdef readonly object address, device, dtype, shape
    cdef readonly object strides  # in elements; None means C order
    cdef readonly object exporter  # the owner, if the capsule is one of ours
    cdef readonly bint readonly, copied

    def __cinit__(self, capsule):
        # A capsule that is refused keeps its name, so that it still frees its tensor.
        cdef Versioned *versioned
        cdef Unversioned *unversioned
        dispose_dropped(NULL)
        if PyCapsule_IsValid(capsule, "dltensor_versioned"):
            self.exporter = owner_of(capsule)
            versioned = <Versioned *>PyCapsule_GetPointer(capsule, "dltensor_versioned")
            if versioned.major != MAJOR:
                raise BufferError(
                    f"from_dlpack: the producer gave DLPack {versioned.major}.{versioned.minor}, "
                    f"and gpkit_xp reads {MAJOR}.x"
                )
            self.read(&versioned.tensor)
            self.readonly = versioned.flags & READ_ONLY != 0
            self.copied = versioned.flags & IS_COPIED != 0
            PyCapsule_SetName(capsule, "used_dltensor_versioned")
            self.versioned = versioned
        elif PyCapsule_IsValid(capsule, "dltensor"):
            self.exporter = owner_of(capsule)
            unversioned = <Unversioned *>PyCapsule_GetPointer(capsule, "dltensor")
            self.read(&unversioned.tensor)
            PyCapsule_SetName(capsule, "used_dltensor")
            self.unversioned = unversioned
        else:
            raise BufferError(
                f"from_dlpack: __dlpack__ must return an unused DLPack capsule, got {capsule!r}"
            )

    def __dealloc__(self):
        if not Py_IsInitialized():  # at exit the producer may be gone already
            return
        if self.versioned != NULL and self.versioned.deleter != NULL:
            self.versioned.deleter(self.versioned)
        if self.unversioned != NULL and self.unversioned.deleter != NULL:
            self.unversioned.deleter(self.unversioned)

    cdef int read(self, DLTensor *tensor) except -1:
        cdef int axis
        if not 0 <= tensor.ndim <= MAX_NDIM:
            raise malformed(f"it has {tensor.ndim} axes, and an array has 0 to {MAX_NDIM}")
        if tensor.ndim and tensor.shape == NULL:
            raise malformed("it has no shape")
        if tensor.lanes != 1 or (tensor.code, tensor.bits) not in TYPES:
            raise BufferError(
                f"from_dlpack: gpkit_xp has no dtype for DLPack's type code {tensor.code} with "
                f"{tensor.bits} bits and {tensor.lanes} lanes"
            )
        self.dtype = dtypes.from_code(TYPES.index((tensor.code, tensor.bits)))
        self.device = tensor.device_type, tensor.device_id
        self.shape = tuple([tensor.shape[axis] for axis in range(tensor.ndim)])
        if tensor.strides != NULL:
            self.strides = tuple([tensor.strides[axis] for axis in range(tensor.ndim)])
        self.address = <object><uintptr_t>tensor.data
        if self.address:
            self.address += tensor.byte_offset
        return 0
