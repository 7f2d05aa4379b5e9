"""The `with` blocks that change what a thread does by default.

They are compiled because Python raises `KeyboardInterrupt` at the start of any Python function,
an `__exit__` included, and the thread would then stay inside the block.
"""

from cpython.pythread cimport PyThread_get_thread_ident

from contextlib import ContextDecorator, suppress

from .._backends import backends_in_use, get_backend, override
from .._core import flush
from .._runtime import host_copies, trace
from .._spec.errors import DeviceError


cdef class QueueScope:
    """Sends this thread's work on a backend to `queue`. Threads may enter it at the same time."""

    cdef object backend, control, queue
    cdef dict outer  # by thread, the queues to go back to

    def __init__(self, control, queue):
        self.backend, self.control, self.queue = control.backend, control, queue
        self.outer = {}

    def __enter__(self):
        flush(self.backend)
        self.control.enter(self.queue)
        outer = self.outer.setdefault(PyThread_get_thread_ident(), [])
        outer.append(self.backend.set_queue(self.queue))
        return self

    def __exit__(self, *exception):
        thread = PyThread_get_thread_ident()
        if thread not in self.outer:
            raise RuntimeError("Stream: this thread has not entered the stream that it leaves")
        try:
            flush(self.backend)
        finally:
            self.backend.set_queue(self.outer[thread].pop())
            if not self.outer[thread]:
                del self.outer[thread]
            self.leave_queue()

    cdef int leave_queue(self) except -1:
        try:
            self.control.leave(self.queue)
        except KeyboardInterrupt:
            self.control.leave(self.queue)
            raise
        return 0


class DeviceScope(ContextDecorator):
    """Makes `device` the default of this thread or task, in a block or a decorated function."""

    def __init__(self, device):
        self._device = device
        self._tokens = []

    def _recreate_cm(self):
        return DeviceScope(self._device)  # threads may call a decorated function at the same time

    def __enter__(self):
        backend = get_backend(self._device)
        self._tokens.append(override.set(backend))
        return backend.device

    def __exit__(self, *exception):
        override.reset(self._tokens.pop())


class HostCopiesScope(ContextDecorator):
    """Sets what a download does in this thread or task, in a block or a decorated function."""

    def __init__(self, mode):
        self._mode = mode
        self._tokens = []

    def _recreate_cm(self):
        return HostCopiesScope(self._mode)

    def __enter__(self):
        self._tokens.append(host_copies.mode.set(self._mode))

    def __exit__(self, *exception):
        host_copies.mode.reset(self._tokens.pop())


class RecordingScope(ContextDecorator):
    """Has a new recorder listen to the devices, in a block or a decorated function."""

    def __init__(self, new_recorder):
        self._new_recorder = new_recorder
        self._recorders = []

    def _recreate_cm(self):
        return RecordingScope(self._new_recorder)

    def __enter__(self):
        recorder = self._new_recorder()
        _flush_all()
        self._recorders.append(recorder)
        trace.listeners.append(recorder)
        return recorder.report

    def __exit__(self, kind, error, traceback):
        recorder = self._recorders.pop()
        try:
            if kind is None:
                _flush_all()
        finally:
            trace.listeners.remove(recorder)
        if kind is None:
            recorder.read_times()
        elif issubclass(kind, Exception):  # Ctrl-C does not wait for the device
            with suppress(DeviceError):
                recorder.read_times()


cdef _flush_all():
    for backend in backends_in_use():
        flush(backend)
