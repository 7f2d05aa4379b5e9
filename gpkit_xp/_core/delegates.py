"""What the array needs from the layer above it. `gpkit_xp/__init__.py` hands it over."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Delegates(NamedTuple):
    """The functions behind some of the array's methods. Each takes the method's arguments."""

    advise: Callable[[str], str]  # on a missing attribute
    cuda_interface: Callable[..., Any]
    describe: Callable[..., str]  # repr
    dlpack_device: Callable[..., Any]
    export_dlpack: Callable[..., Any]
    get_indexed: Callable[..., Any]  # with a mask or an integer array in the key
    matmul: Callable[..., Any]
    namespace: Callable[..., Any]
    pickle: Callable[..., Any]
    set_indexed: Callable[..., None]
    to_device: Callable[..., Any]
