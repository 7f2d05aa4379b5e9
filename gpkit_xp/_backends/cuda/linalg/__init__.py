"""Factorizations on CUDA."""
