"""A device without maths libraries downloads its operands, and has the host factorize them."""

from ..cpu.factorizations import Implementation

__all__ = ["Implementation"]
