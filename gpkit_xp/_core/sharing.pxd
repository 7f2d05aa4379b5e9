from .._runtime.memory cimport Buffer
from .._runtime.view cimport View


cdef int share(Buffer buffer) except -1
cdef int take_back(Buffer buffer) except -1
cdef bint is_promised(View view) noexcept


cdef inline bint is_shared(View view) noexcept:
    """Whether another library may touch the elements of `view` before our next call."""
    return view.buffer.shared and not is_promised(view)
