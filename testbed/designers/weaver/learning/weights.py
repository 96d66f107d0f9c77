"""Files of weights: plain arrays and JSON, tied to the catalogue that they were trained for."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from testbed import InputError
from testbed.designers.weaver.catalogue import Catalogue
from testbed.designers.weaver.encoding import VERSION, Encoder
from testbed.designers.weaver.learning.guide import Learned, Retrying
from testbed.designers.weaver.learning.network import Weights, shapes
from testbed.designers.weaver.learning.settings import Settings
from testbed.inputs.files import MAX_FILE_BYTES, read_bytes, write_bytes

SHIPPED = Path(__file__).with_name("shipped.npz")
FORMAT = 1
_HEADER = "header"
_REMEDY = "make weights with `testbed weave train`"


class Header(BaseModel):
    format: Literal[1] = 1
    catalogue: str
    digest: str
    encoding: int
    usual_cost: float = Field(gt=0, allow_inf_nan=False)  # the unit of the costs that they predict
    settings: Settings  # all that is needed to train them again


def save(
    path: Path, catalogue: Catalogue, settings: Settings, usual_cost: float, weights: Weights
) -> None:
    header = Header(
        catalogue=catalogue.name,
        digest=catalogue.digest,
        encoding=VERSION,
        usual_cost=usual_cost,
        settings=settings,
    )
    content = io.BytesIO()
    text = np.array(header.model_dump_json().encode())
    np.savez(content, allow_pickle=False, **{_HEADER: text, **weights})
    write_bytes(path, content.getvalue())


def load_guide(catalogue: Catalogue, path: Path | None = None) -> Retrying:
    """The guide that these weights make; by default, the shipped ones."""
    header, weights = read(path or SHIPPED)
    encoder = Encoder(catalogue)
    subject = f"{path}: these weights" if path else "the shipped weights"
    if header.digest != catalogue.digest:
        other = "other rules of" if header.catalogue == catalogue.name else "the catalogue"
        raise InputError(
            f"{subject} were trained for {other} {header.catalogue!r}, and do not fit "
            f"this catalogue, {catalogue.name!r}; {_REMEDY}"
        )
    found = {name: array.shape for name, array in weights.items()}
    if header.encoding != VERSION or found != shapes(encoder, header.settings):
        raise InputError(f"{subject} are for another network than this release's; {_REMEDY}")
    return Retrying(Learned(encoder, weights, header.settings, header.usual_cost))


def fits(catalogue: Catalogue) -> bool:
    """Whether the shipped weights do."""
    return read(SHIPPED)[0].digest == catalogue.digest


def read(path: Path) -> tuple[Header, Weights]:
    content = io.BytesIO(read_bytes(path))
    try:
        with zipfile.ZipFile(content) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise ValueError("too large")
        with np.lib.npyio.NpzFile(content, allow_pickle=False) as stored:
            weights = {name: np.asarray(array) for name, array in stored.items()}
        data = json.loads(weights.pop(_HEADER).item())
        if data["format"] > FORMAT:
            raise InputError(
                f"{path}: weights of a later format, {data['format']}; upgrade testbed"
            )
        if not all(
            part.dtype == np.float32 and np.isfinite(part).all() for part in weights.values()
        ):
            raise ValueError("not numbers")
        return Header.model_validate(data), weights
    except (
        ValueError,
        TypeError,
        KeyError,
        EOFError,
        MemoryError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{path}: not a file of weights, or a damaged one; {_REMEDY}") from error
