"""Primitives built on the kernels of `csrc/portable/`, shared by every GPU backend."""
