"""Memory, views, queues, launches, tracing, and the interfaces of the primitives."""
