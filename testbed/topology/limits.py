"""The largest topology that is read or made."""

from testbed.errors import InputError

MAX_NODES = 20_000
MAX_LINKS = 1_000_000


def check_size(source: str, *, nodes: int = 0, links: int = 0) -> None:
    if nodes > MAX_NODES:
        raise InputError(f"{source}: more than the limit of {MAX_NODES:,} nodes")
    if links > MAX_LINKS:
        raise InputError(f"{source}: more than the limit of {MAX_LINKS:,} links")
