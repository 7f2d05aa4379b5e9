"""Interfaces of the primitives beyond map and reduce, one module per family."""
