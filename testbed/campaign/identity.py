"""Digests of what decides a result, and the seeds that follow from a campaign's own."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from testbed.campaign.schema import Purpose, Settings


def digest(*parts: object) -> str:
    """A path counts by its file's content, so that moving a campaign changes nothing."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seed_for(settings: Settings, purpose: Purpose, repetition: int) -> int:
    """The same for every topology and size, whatever else the campaign holds."""
    draw = repetition if purpose in settings.vary else 1
    return int(digest(settings.seed, purpose, draw), 16) % 2**31


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return file_digest(value)
    if isinstance(value, np.ndarray):
        return hashlib.sha256(np.ascontiguousarray(value, "<f8").data).hexdigest()
    if isinstance(value, BaseModel):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    return repr(value)
