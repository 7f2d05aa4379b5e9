"""A bounded cache for what a primitive has worked out from the layouts of its operands."""

from typing import TypeVar

P = TypeVar("P")

LIMIT = 512


class Plans(dict[tuple[object, ...], P]):
    """A dict, so that a hit costs no Python call. A plan must keep no view, and so no memory."""

    def keep(self, key: tuple[object, ...], plan: P) -> P:
        """Store and return `plan`. A full cache starts afresh."""
        if len(self) >= LIMIT:
            self.clear()
        self[key] = plan
        return plan
