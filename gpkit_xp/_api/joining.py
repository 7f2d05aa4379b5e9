"""The functions that join arrays. Pickles of release 0.1.0 look for them in this module."""

from .._core.joining import concat, roll, stack, tile

__all__ = ["concat", "roll", "stack", "tile"]
