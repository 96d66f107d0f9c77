"""Collecting everything that is wrong with a campaign, so that it can be told at once."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from testbed.errors import InputError
from testbed.inputs.documents import Document, Location

_MOST_LISTED = 100


class Faults:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.folder = (document.path.parent if document.path else Path()).absolute()
        self.messages: list[str] = []
        self.warnings: list[str] = []
        self.unusable: set[Location] = set()  # at fault already: their absence is no new fault

    def add(self, location: Location, message: str) -> None:
        self.messages.append(self.document.fault(location, message))

    def warn(self, location: Location, message: str) -> None:
        self.warnings.append(self.document.fault(location, message))

    @contextmanager
    def at(self, *location: str | int) -> Iterator[None]:
        """Note an InputError as a fault of this key, and go on after the block."""
        try:
            yield
        except InputError as error:
            for message in error.args:
                self.add(location, message)

    def error(self) -> InputError:
        messages = sorted(dict.fromkeys(self.messages), key=self._line_of)
        if (more := len(messages) - _MOST_LISTED) > 1:
            messages[_MOST_LISTED:] = [f"... and {more:,} more faults"]
        return InputError(*messages)

    def _line_of(self, message: str) -> float:
        line = message.removeprefix(f"{self.document.path}:").partition(":")[0]
        return int(line) if line.isdecimal() else math.inf
