"""What an NVIDIA GPU can do, and the tuning that follows from that."""

import os
from typing import NamedTuple

from ..._runtime.tuning import HOPPER, Tuning
from ..._spec.errors import DeviceError
from ..._spec.shapes import floor_pow2

# For tests: `sm_86` here gives every GPU the routes and the limits of `typical((8, 6))`.
SWITCH = "_GPKIT_PLAN_AS"

_KB, _MB = 1 << 10, 1 << 20


class Card(NamedTuple):
    """The figures that a driver gives for a GPU. Routes ask these, and never the capability."""

    capability: tuple[int, int]
    units: int  # multiprocessors
    shared_bytes: int  # the most shared memory that a block may ask for
    l2_bytes: int
    double_ratio: int  # how many times as fast as float64 it runs float32

    @property
    def has_fast_float64(self) -> bool:
        return self.double_ratio <= 4

    @property
    def has_float64_tensor_cores(self) -> bool:
        """Other cards accept those instructions too, but run them at their usual float64 rate."""
        return self.capability >= (8, 0) and self.has_fast_float64

    @property
    def has_16_bit_rounding(self) -> bool:
        """Whether one instruction rounds a pair of floats to float16 or to bfloat16."""
        return self.capability >= (8, 0)

    @property
    def has_fp8_tensor_cores(self) -> bool:
        return self.capability >= (8, 9)

    @property
    def has_clusters(self) -> bool:
        return self.capability >= (9, 0)

    @property
    def has_bulk_copies(self) -> bool:
        return self.capability >= (9, 0)

    @property
    def has_early_starts(self) -> bool:
        """Whether it has programmatic dependent launches."""
        return self.capability >= (9, 0)

    @property
    def has_warpgroup_products(self) -> bool:
        """Whether it has `wgmma`, which later architectures dropped again."""
        return self.capability == (9, 0)


_TYPICAL = (
    Card((7, 5), 40, 64 * _KB, 4 * _MB, 32),  # T4
    Card((8, 0), 108, 163 * _KB, 40 * _MB, 2),  # A100
    Card((8, 6), 82, 99 * _KB, 6 * _MB, 64),  # RTX 3090
    Card((8, 9), 58, 99 * _KB, 48 * _MB, 64),  # L4
    Card((9, 0), 132, 227 * _KB, 50 * _MB, 2),  # H100
    Card((10, 0), 148, 227 * _KB, 126 * _MB, 2),  # B200
    Card((12, 0), 170, 99 * _KB, 96 * _MB, 64),  # RTX 5090
)


def typical(capability: tuple[int, int]) -> Card:
    """Return a common card of this capability, or one like those of the capability before it."""
    earlier = [card for card in _TYPICAL if card.capability <= capability]
    return earlier[-1]._replace(capability=capability)


def planned_as(real: Card) -> Card:
    """Return `real`, or the card that the switch names, within the limits of `real`."""
    name = os.environ.get(SWITCH)
    if not name:
        return real
    named = {"sm_{}{}".format(*card.capability): card for card in _TYPICAL}
    if name not in named:
        raise DeviceError(f"{SWITCH} must be one of {', '.join(named)}, got {name!r}")
    card = named[name]
    return card._replace(
        units=min(card.units, real.units), shared_bytes=min(card.shared_bytes, real.shared_bytes)
    )


def tuning_for(card: Card) -> Tuning:
    """Return Hopper's record, which alone was measured, fitted to what `card` has."""
    fusion, scan, skinny, norm = HOPPER.fusion, HOPPER.scan, HOPPER.skinny, HOPPER.norm
    # What is fetched ahead must stay in the cache, beside what is being read and written. The
    # distance is part of a kernel's source, so cards of much the same size share one.
    ahead = min(norm.prefetch_ahead_bytes, floor_pow2(card.l2_bytes // 3))
    tiles_ahead = scan.chained_prefetch_tiles * ahead // norm.prefetch_ahead_bytes
    missing_shared = max(typical((9, 0)).shared_bytes - card.shared_bytes, 0)
    fitted = HOPPER._replace(
        has_fast_float64=card.has_fast_float64,
        fusion=fusion._replace(
            double_slots=card.double_ratio, cache_bytes=min(fusion.cache_bytes, card.l2_bytes // 3)
        ),
        scan=scan._replace(chained_prefetch_tiles=max(tiles_ahead, 1)),
        skinny=skinny._replace(
            enabled=card.has_float64_tensor_cores, staged_bytes=skinny.staged_bytes - missing_shared
        ),
        norm=norm._replace(
            max_cluster=norm.max_cluster if card.has_clusters else 1, prefetch_ahead_bytes=ahead
        ),
    )
    is_measured = card.capability == (9, 0) and fitted == HOPPER
    return HOPPER if is_measured else fitted._replace(measured_on=None)
