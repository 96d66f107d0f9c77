"""A training run on disk: plain arrays and JSON, so that loading one cannot run code."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from testbed import RunError
from testbed.designers.learning.experience import Arrays

FORMAT = 1
_HEADER = "header"


def save(path: Path, header: dict[str, Any], arrays: Arrays) -> None:
    """Write all or nothing, so that an interruption leaves the previous checkpoint whole."""
    text = np.array(json.dumps({"format": FORMAT, **header}).encode())
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **{_HEADER: text, **arrays})
    partial.replace(path)


def load(path: Path, arrays: Arrays) -> dict[str, Any]:
    """Fill `arrays` from a checkpoint and return its header."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            header: dict[str, Any] = json.loads(stored[_HEADER].item())
            if header["format"] != FORMAT:
                raise ValueError(f"its format is {header['format']}, and this one is {FORMAT}")
            for name, array in arrays.items():
                found = stored[name]
                if (found.shape, found.dtype) != (array.shape, array.dtype):
                    raise ValueError(f"{name} has another shape or type")
                array[...] = found
    except (OSError, EOFError, ValueError, TypeError, KeyError, zipfile.BadZipFile) as error:
        raise RunError(
            f"cannot resume from the checkpoint {path} ({error}); delete it to start afresh"
        ) from error
    return header
