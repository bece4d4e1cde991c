"""The model file: safetensors arrays, a versioned JSON header, and a checksum over both."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from senolab import __version__
from senolab.errors import InputError
from senolab.store.files import PathLike, check_readable, write_bytes

MAX_MODEL_MB = 1000

Arrays = dict[str, np.ndarray]


class StoredModel(NamedTuple):
    content: dict[str, Any]
    arrays: Arrays
    format: int


def checksum(header: object, arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True, allow_nan=False).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def write_model(
    path: PathLike, kind: str, content: dict[str, Any], arrays: Arrays, format: int = 1
) -> None:
    header = {"format": format, "kind": kind, "senolab": __version__, "content": content}
    # safetensors silently scrambles arrays that are not in C order.
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    # One entry only: safetensors writes several in random order, and files should be repeatable.
    metadata = {"senolab": json.dumps({**header, "checksum": checksum(header, arrays)})}
    write_bytes(path, safetensors.numpy.save(arrays, metadata))


def read_model(path: PathLike, kind: str, newest_format: int = 1) -> StoredModel:
    """Read and check a model of this kind. Each kind numbers its own formats."""
    path = check_readable(path, MAX_MODEL_MB)
    damaged = InputError(
        f"{path} is damaged, or is not a senolab model. Copy it again, or train it again."
    )
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["senolab"])
            is_newer = header["format"] > newest_format
            is_other_kind = header.get("kind", kind) != kind
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        intact = header.pop("checksum", None) == checksum(header, arrays)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise damaged from error
    if is_newer and not is_other_kind:
        raise InputError(
            f"{path} has model format {header['format']}, from a newer senolab; this one reads up "
            f"to format {newest_format}. Upgrade senolab."
        )
    if not intact:
        raise damaged
    if is_other_kind:
        raise InputError(f"{path} is a {header['kind']} model. Give a {kind} model here.")
    return StoredModel(header["content"], arrays, header["format"])
