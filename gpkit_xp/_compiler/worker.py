"""Builds kernels in the background, one at a time, on a thread that lives while there is work."""

import atexit
import contextlib
import os
import threading
from collections import deque
from collections.abc import Callable

_tasks: deque[Callable[[], None]] = deque()
# Held by the thread that runs tasks. Nothing else records that thread, so Ctrl-C cannot lose it.
_turn = threading.Lock()
_closed = False


def submit(task: Callable[[], None]) -> None:
    """Run `task`, which must not raise, after the earlier ones. At exit it may never run."""
    _tasks.append(task)
    with contextlib.suppress(RuntimeError):  # out of threads, or the interpreter is shutting down
        threading.Thread(target=_work, name="gpkit_xp-compiler", daemon=True).start()


def finish() -> None:
    """Return when every submitted task has run."""
    with _turn:
        _run_tasks()
    _work()  # a thread that came meanwhile has left its task to this one


def _work() -> None:
    while _tasks and not _closed and _turn.acquire(blocking=False):
        try:
            _run_tasks()
        finally:
            _turn.release()


def _run_tasks() -> None:
    while _tasks and not _closed:
        _tasks.popleft()()


@atexit.register
def _close() -> None:
    # A compiler that is still running when its library's destructors run would crash the process.
    global _closed
    _closed = True
    finish()


def _after_fork() -> None:
    global _turn
    _turn = threading.Lock()
    _tasks.clear()


os.register_at_fork(after_in_child=_after_fork)
