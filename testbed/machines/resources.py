"""This computer's cores and memory, which its VMs share."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_reservations: list[int] = []
_released = threading.Condition()


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def host_memory_mb() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20


@contextmanager
def reserved(memory_mb: int) -> Iterator[None]:
    """A large network waits until the VMs beside it leave it room."""
    room_mb = max(0.8 * host_memory_mb() - memory_mb, 0)
    with _released:
        _released.wait_for(lambda: sum(_reservations) <= room_mb)
        _reservations.append(memory_mb)
    try:
        yield
    finally:
        with _released:
            _reservations.remove(memory_mb)
            _released.notify_all()
