"""The model file: safetensors arrays, a versioned JSON header, and a checksum over both."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from senolab import __version__
from senolab.errors import InputError
from senolab.store.files import PathLike, check_readable, write_bytes

FORMAT_VERSION = 1
MAX_MODEL_MB = 1000

Arrays = dict[str, np.ndarray]


def checksum(header: Any, arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True, allow_nan=False).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def write_model(path: PathLike, kind: str, content: dict[str, Any], arrays: Arrays) -> None:
    header = {"format": FORMAT_VERSION, "kind": kind, "senolab": __version__, "content": content}
    # safetensors silently scrambles arrays that are not in C order.
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    # One entry only: safetensors writes several in random order, and files should be repeatable.
    metadata = {"senolab": json.dumps({**header, "checksum": checksum(header, arrays)})}
    write_bytes(path, safetensors.numpy.save(arrays, metadata))


def read_model(path: PathLike, kind: str) -> tuple[dict[str, Any], Arrays]:
    """Return the content and arrays of a model of this kind, after checking them."""
    path = check_readable(path, MAX_MODEL_MB)
    damaged = InputError(
        f"{path} is damaged, or is not a senolab model. Copy it again, or train it again."
    )
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["senolab"])
            newer = header["format"] > FORMAT_VERSION
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        intact = header.pop("checksum", None) == checksum(header, arrays)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise damaged from error
    if newer:
        raise InputError(
            f"{path} has model format {header['format']}, from a newer senolab; this one reads up "
            f"to format {FORMAT_VERSION}. Upgrade senolab."
        )
    if not intact:
        raise damaged
    if header["kind"] != kind:
        raise InputError(f"{path} is a {header['kind']} model. Give a {kind} model here.")
    return header["content"], arrays
