"""The disk cache of built kernels. It is only ever a saving: every fault in it reads as a miss.

An entry is one file, named by its key and published by rename, that starts with a checksum.
Workers import this: see `worker.py`.
"""

import contextlib
import fcntl
import hashlib
import io
import os
import stat
import threading
import time
from pathlib import Path

LIMIT = 256 << 20  # bytes; the entries that were used longest ago go first

_DIGEST_SIZE = hashlib.sha256().digest_size
_written: dict[Path, int] = {}  # bytes stored in each folder since this process last pruned it


def key(*parts: str) -> str:
    """Return the key for `parts`, which must cover everything that the entry depends on."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def directory() -> Path:
    """Return the folder of the entries. Each user has one, even under a shared GPKIT_CACHE_DIR."""
    root = os.environ.get("GPKIT_CACHE_DIR") or os.path.join(
        os.environ.get("XDG_CACHE_HOME") or "~/.cache", "gpkit-xp"
    )
    return Path(os.path.expanduser(root), f"kernels-{os.geteuid()}")


def load(key: str) -> bytes | None:
    """Return what was stored under `key`, or None if it is missing or damaged."""
    folder = directory()
    try:
        _require_private(folder)
        entry = (folder / key).read_bytes()
    except OSError:
        return None
    payload = entry[_DIGEST_SIZE:]
    if entry[:_DIGEST_SIZE] != _checksum(key, payload):
        return None
    with contextlib.suppress(OSError):
        os.utime(folder / key)
    return payload


def has(key: str) -> bool:
    """Whether there is an entry. It is neither checked nor counted as used."""
    return os.path.exists(directory() / key)


def discard(key: str) -> None:
    """Remove the entry, if there is one."""
    with contextlib.suppress(OSError):
        (directory() / key).unlink()


def claim(key: str, patience: float = 0.0) -> io.FileIO | None:
    """Tell other processes that this one is at work on `key`, until it closes the result or ends.

    Return None if the disk does not allow that, or if another process still has the claim after
    `patience` seconds. A process holds one claim at a time.
    """
    deadline = time.monotonic() + patience
    with contextlib.suppress(OSError), contextlib.ExitStack() as unless_claimed:
        prepare()
        claims = unless_claimed.enter_context(io.FileIO(directory() / "claims", "a"))
        while not _lock_byte(claims, int(key[:12], 16)):
            if time.monotonic() >= deadline:
                return None
            time.sleep(0.01)
        unless_claimed.pop_all()
        return claims
    return None


def store(key: str, payload: bytes) -> None:
    """Store `payload` under `key`, if the disk allows."""
    folder = directory()
    draft = folder / f"{key}.{os.getpid()}.{threading.get_ident()}"
    with contextlib.suppress(OSError):
        prepare()
        try:
            draft.write_bytes(_checksum(key, payload) + payload)
            os.replace(draft, folder / key)
        finally:
            draft.unlink(missing_ok=True)
        # Listing the folder takes a while, so prune ahead and then store that much unchecked.
        slack = LIMIT // 16
        _written[folder] = _written.get(folder, slack) + _DIGEST_SIZE + len(payload)
        if _written[folder] > slack:
            _written[folder] = 0
            _prune(LIMIT - slack)


def prepare() -> None:
    """Make the folder, or raise an `OSError` that says why it cannot serve."""
    folder = directory()
    if folder.parts[0] == "~":
        raise OSError("there is no home directory")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _require_private(folder)


def entries() -> list[tuple[float, int, str]]:
    """Return the time of last use, the size and the path of each entry, oldest first."""
    found = []
    with contextlib.suppress(OSError), os.scandir(directory()) as listing:
        for item in listing:
            with contextlib.suppress(OSError):  # another process pruned it
                status = item.stat(follow_symlinks=False)
                found.append((status.st_mtime, status.st_size, item.path))
    return sorted(found)


def _lock_byte(file: io.FileIO, position: int) -> bool:
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, position)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _prune(limit: int) -> None:
    listing = entries()
    total = sum(size for _, size, _ in listing)
    for _, size, path in listing:
        if total <= limit:
            return
        with contextlib.suppress(OSError):
            os.unlink(path)
        total -= size


def _require_private(folder: Path) -> None:
    # Entries are code that we run, so nobody else may be able to plant one.
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise PermissionError(f"{folder} is not a folder that only this user can write to")


def _checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()
