"""Puts OpenSeadragon, the review page's viewer, into the package when that is built."""

import base64
import hashlib
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "openseadragon@6.1.1"
INTEGRITY = (
    "g4iKe2q8B642SaBT3+x4ZF3/8b1TxPPydyjmtrOLgDrlYWMKd9ZXM+1Cb/xa9DVySkvs/7l6HR1nHKfD5F3Tsw=="
)
"""The SHA-512 of the archive, as `npm view PACKAGE dist.integrity` prints it."""
MEMBERS = ("package/LICENSE.txt", "package/build/openseadragon/openseadragon.min.js")
VENDOR = "src/senolab/review/static/vendor"


def download(folder: Path) -> Path | None:
    """Through npm itself, so that the builder's own registry and proxy settings apply."""
    if (npm := shutil.which("npm")) is None:
        return None
    command = [npm, "pack", PACKAGE, "--silent", "--ignore-scripts", "--fetch-retries=1"]
    try:
        subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=180)
    except (OSError, subprocess.SubprocessError):
        return None
    return next(folder.glob("*.tgz"), None)


def unpack(archive: Path, vendor: Path) -> None:
    found = base64.b64encode(hashlib.sha512(archive.read_bytes()).digest()).decode()
    if found != INTEGRITY:
        raise RuntimeError(f"npm gave a {PACKAGE} with the hash {found}, not the pinned one.")
    vendor.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive) as package:
        for member in MEMBERS:
            (vendor / Path(member).name).write_bytes(package.extractfile(member).read())
    (vendor / "integrity.txt").write_text(INTEGRITY)


class ViewerHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        vendor = Path(self.root, VENDOR)
        record = vendor / "integrity.txt"
        if record.is_file() and record.read_text() == INTEGRITY:
            return
        shutil.rmtree(vendor, ignore_errors=True)
        with tempfile.TemporaryDirectory() as folder:
            if archive := download(Path(folder)):
                unpack(archive, vendor)
            else:
                self.app.display_warning(
                    f"npm is missing or could not fetch {PACKAGE}. Everything but the page of "
                    "`senolab review` will work."
                )
