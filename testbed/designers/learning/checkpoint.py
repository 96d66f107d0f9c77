"""A training run on disk: plain arrays and JSON, so that loading one cannot run code."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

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


@contextmanager
def reading(path: Path) -> Iterator[tuple[dict[str, Any], Mapping[str, NDArray[Any]]]]:
    """A checkpoint's header and arrays. A fault in using them is reported as the file's."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            header = json.loads(stored[_HEADER].item())
            if header["format"] != FORMAT:
                raise ValueError(
                    f"its format is {header['format']}, and this release's is {FORMAT}"
                )
            yield header, stored
    except (OSError, EOFError, ValueError, TypeError, KeyError, zipfile.BadZipFile) as error:
        raise RunError(
            f"cannot resume from the checkpoint {path} ({error}); delete it to start afresh"
        ) from error


def fill(arrays: Arrays, stored: Mapping[str, NDArray[Any]]) -> None:
    for name, array in arrays.items():
        found = stored[name]
        if (found.shape, found.dtype) != (array.shape, array.dtype):
            raise ValueError(f"{name} has another shape or type")
        array[...] = found
