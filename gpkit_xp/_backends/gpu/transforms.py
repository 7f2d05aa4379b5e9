"""A device without maths libraries downloads its operands, and has the host transform them."""

from ..cpu.transforms import Implementation

__all__ = ["Implementation"]
