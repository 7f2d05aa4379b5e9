"""Scaled FP8 arithmetic on CUDA."""
