"""Scaled FP8 arithmetic on CUDA."""

from .products import Implementation

__all__ = ["Implementation"]
