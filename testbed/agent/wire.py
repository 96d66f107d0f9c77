"""Messages between the orchestrator, the agent and the controller: JSON, then raw bytes."""

import json
import struct
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

_LENGTH = struct.Struct("!Q")
_PIECE = 1 << 20


class Message(NamedTuple):
    kind: str
    body: Any = None
    blobs: Mapping[str, bytes] = {}


def encode(message: Message) -> bytes:
    sizes = {name: len(blob) for name, blob in message.blobs.items()}
    head = json.dumps([message.kind, message.body, sizes], separators=(",", ":")).encode()
    return b"".join([_LENGTH.pack(len(head)), head, *message.blobs.values()])


def receive(read: Callable[[int], bytes]) -> Message:
    """The next message. `read` may give fewer bytes than asked, and gives none at the end."""

    def exactly(count: int) -> bytes:
        data = bytearray()
        while len(data) < count:
            if not (piece := read(min(count - len(data), _PIECE))):
                raise EOFError
            data += piece
        return bytes(data)

    kind, body, sizes = json.loads(exactly(*_LENGTH.unpack(exactly(_LENGTH.size))))
    return Message(kind, body, {name: exactly(size) for name, size in sizes.items()})
