"""NVIDIA's driver: its functions, contexts, launches, copies, streams and events."""
