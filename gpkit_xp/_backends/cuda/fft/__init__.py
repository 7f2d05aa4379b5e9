"""Fourier transforms on CUDA."""
