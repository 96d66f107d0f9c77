"""YAML (and so JSON) into plain values that remember their lines, within limits.

Scalars follow YAML 1.2, so `no`, `010` and `1:30` stay as typed, and no tag builds an object.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from testbed.errors import InputError
from testbed.inputs.files import MAX_DEPTH, TOO_DEEP, shown

MAX_VALUES = 200_000  # with every alias counted as all that it stands for

Lines = dict[tuple[int, Any], int]  # (id of a mapping or list, key or index) -> line

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_FLOAT = re.compile(r"[-+]?(?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))(?:[eE][-+]?[0-9]+)?")
_HINTS = {
    "\t": "indent with spaces, not tabs",
    "```": "remove the Markdown fence",
    "\u00a0": "replace the file's non-breaking spaces with plain ones",
}
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}


class _AsTyped(float):
    """A number that prints as it was typed, so that the names 1.1 and 1.10 stay apart."""

    text: str

    def __str__(self) -> str:
        return self.text


class _Anchored(NamedTuple):
    value: Any
    values: int
    height: int


def parse_yaml(text: str, source: str, any_keys: bool = False) -> tuple[Any, Lines]:
    """The one document in the text, which is None if there is none.

    With `any_keys`, a key that is a list or a mapping is taken as its text.
    """
    builder = _Builder(yaml.parse(text, Loader=_LOADER), source, any_keys)
    try:
        return builder.document(), builder.lines
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, and has its own limit
            raise InputError(f"{source}:{line}: {TOO_DEEP}") from None
        since = (
            f" ({error.context} from line {mark.line + 1})" if (mark := error.context_mark) else ""
        )
        typed = "".join(text.splitlines()[line - 1 : line])
        hints = (hint for mark, hint in _HINTS.items() if mark in (text if mark > "~" else typed))
        remedy = next(hints, "check indents and quotes")
        raise InputError(
            f"{source}:{line}: {shown(typed)}: not valid YAML: {error.problem}{since}; {remedy}"
        ) from None
    except (yaml.YAMLError, UnicodeError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{source}: not valid YAML: {reason}; save it as UTF-8 text") from None


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if event.style or (event.tag or "").endswith(":str"):
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    if not _FLOAT.fullmatch(text):
        return _WORDS.get(text.lower(), text)
    if str(float(text)) == text:
        return float(text)
    number = _AsTyped(text)
    number.text = text
    return number


class _Builder:
    def __init__(self, events: Iterator[Any], source: str, any_keys: bool) -> None:
        self.events = events
        self.source = source
        self.any_keys = any_keys
        self.lines: Lines = {}
        self.anchors: dict[str, _Anchored] = {}
        self.values = 0
        self.deepest = 0

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, 0)
                if found is not None and value is not None:
                    raise self._fault(event, "a second document; keep one in each file")
                found = value if found is None else found
        return found

    def _fault(self, event: Any, message: str) -> InputError:
        return InputError(f"{self.source}:{_line(event)}: {message}")

    def _count(self, event: Any, values: int, depth: int) -> None:
        self.values += values
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise self._fault(event, TOO_DEEP)
        if self.values > MAX_VALUES:
            raise self._fault(
                event,
                f"more than the limit of {MAX_VALUES:,} values, with aliases expanded; "
                "put large graphs and matrices in files of their own",
            )

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if (known := self.anchors.get(str(event.anchor))) is None:
                raise self._fault(event, f"the alias *{event.anchor} has no complete anchor above")
            self._count(event, known.values, depth + known.height)
            return known.value
        if event.tag and not re.fullmatch(r"tag:yaml\.org,2002:\w+", event.tag):
            raise self._fault(event, f"the tag {shown(event.tag)} means nothing here; remove it")
        before, outer_deepest, self.deepest = self.values, self.deepest, depth
        self._count(event, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._list(depth + 1)
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = _Anchored(
                value, self.values - before, self.deepest - depth
            )
        self.deepest = max(self.deepest, outer_deepest)
        return value

    def _list(self, depth: int) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            self.lines[id(items), len(items)] = _line(event)
            items.append(self._value(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: list[Any] = []
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            is_word = isinstance(event, yaml.ScalarEvent)
            if not (is_word or self.any_keys):
                raise self._fault(event, "a key must be a word or a number")
            key = event.value if is_word else str(self._value(event, depth))
            value = self._value(next(self.events), depth)
            if key == "<<":
                merged += (others := value if isinstance(value, list) else [value])
                if not all(isinstance(other, dict) for other in others):
                    raise self._fault(event, "`<<` takes a mapping or a list of them")
            elif key in mapping:
                first = self.lines[id(mapping), key]
                raise self._fault(event, f"{shown(key)} is also on line {first}; keep one")
            else:
                mapping[key] = value
                self.lines[id(mapping), key] = _line(event)
        for other in merged:
            for key in [key for key in other if key not in mapping]:
                mapping[key] = other[key]
                self.lines[id(mapping), key] = self.lines[id(other), key]
        return mapping
