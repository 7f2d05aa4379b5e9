"""The exceptions that have no fitting built-in class, and the one switch for strictness."""

import os

import numpy as np


class DeviceError(RuntimeError):
    """A device is missing or unusable, or its driver or a maths library reported a failure."""

    __module__ = "gpkit_xp.extensions"


class CompileError(DeviceError):
    """A kernel did not build. The message ends with the compiler's log."""

    __module__ = "gpkit_xp.extensions"


class LinAlgError(np.linalg.LinAlgError):
    """A matrix is singular, indefinite or not finite, or its factorization did not converge."""

    __module__ = "gpkit_xp.extensions"


class HostCopyError(RuntimeError):
    """An array was about to be copied to the host under `host_copies("error")`."""

    __module__ = "gpkit_xp.extensions"


class HostCopyWarning(RuntimeWarning):
    """An array is copied to the host under `host_copies("warn")`."""

    __module__ = "gpkit_xp.extensions"


def allow_extra(error: type[Exception], name: str, what: str, portable: str) -> None:
    """Permit `what`, one of the documented extras, or raise `error` under `GPKIT_STRICT=1`."""
    if os.environ.get("GPKIT_STRICT", "0") not in ("", "0"):
        raise error(
            f"{name}: {what} is not in the Array API standard, and GPKIT_STRICT=1 refuses it; "
            f"{portable}"
        )
