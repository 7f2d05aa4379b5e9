from .._runtime.runtime cimport Runtime
from .keys cimport Selection


cdef bint replay(Runtime runtime, Selection selection, tuple steps, object reason) except -1
