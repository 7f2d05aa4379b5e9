from .._compiler.tape cimport Interpreter
from .keys cimport Selection


cdef tuple write_tapes(Interpreter interpreter, Selection selection)
