"""Reports downloads that the program did not ask for by name, if it wants to hear of them."""

import os
import sys
import sysconfig
import warnings
from contextvars import ContextVar
from types import FrameType

from .._spec.errors import HostCopyError, HostCopyWarning
from .view import View

MODES = ("allow", "warn", "error")
FEW = 16  # so many elements pass, as a scalar, a pair of bounds or a list of classes must

mode: ContextVar[str | None] = ContextVar("gpkit_xp.host_copies", default=None)

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def report(view: View, cause: str) -> None:
    """Warn or raise, as the mode says, because `view` is about to be downloaded for `cause`."""
    if view.size <= FEW or view.backend.kind == "cpu":
        return
    chosen = mode.get() or os.environ.get("GPKIT_HOST_COPIES") or "allow"
    if chosen == "allow":
        return
    if chosen not in MODES:
        raise ValueError(f"GPKIT_HOST_COPIES must be allow, warn or error, got {chosen!r}")
    frames = _callers()
    asker = next((frame for frame in frames if not _is_in(frame, _PACKAGE)), frames[0])
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    user = next((frame for frame in frames if not _is_in(frame, _PACKAGE, *libraries)), asker)
    through = "" if user is asker else f", through {_line_of(asker)}"
    message = (
        f"{cause} copies {view.dtype}{list(view.shape)} from {view.backend.device} to the host, "
        f"at {_line_of(user)}{through}; if that is meant, call xp.extensions.to_numpy(x) first"
    )
    if chosen == "error":
        raise HostCopyError(message)
    warnings.warn(message, HostCopyWarning, stacklevel=frames.index(user) + 1)


def _callers() -> list[FrameType]:
    """Return the caller's frame, and those above it."""
    frames = [sys._getframe(1)]
    while (above := frames[-1].f_back) is not None:
        frames.append(above)
    return frames


def _is_in(frame: FrameType, *folders: str) -> bool:
    return frame.f_code.co_filename.startswith(folders)


def _line_of(frame: FrameType) -> str:
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"
