"""Turns recorded work into kernels: planning, rendering, building and the cache."""
