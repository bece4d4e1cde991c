"""The slides of the Pathology Atlas: Deep Zoom trees, read straight from their git repositories."""

import csv
import hashlib
import io
import math
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from defusedxml import ElementTree
from PIL import Image


@dataclass(frozen=True)
class DeepZoom:
    """`mpp` is that of the top level."""

    repository: Path
    commit: str
    dzi: str
    mpp: float

    def _files(self, paths):
        """Each file's bytes, which are none where it is missing."""
        asked = "".join(f"{self.commit}:{path}\n" for path in paths).encode()
        command = ["git", "-C", self.repository, "cat-file", "--batch=%(objectsize)"]
        stream = io.BytesIO(
            subprocess.run(command, input=asked, capture_output=True, check=True).stdout
        )
        for _ in paths:
            size = stream.readline().strip()
            yield stream.read(int(size) + 1)[:-1] if size.isdigit() else b""

    @cached_property
    def _layout(self):
        root = ElementTree.fromstring(next(self._files([self.dzi])))
        return root.attrib | root[0].attrib

    @property
    def size_um(self):
        return tuple(int(float(self._layout[side]) * self.mpp) for side in ("Width", "Height"))

    def read(self, left_um, top_um, width_um, height_um, mpp, fineness=0.7):
        """From the coarsest level within `fineness` × `mpp`. What it lacks is white."""
        tile_px, overlap_px = int(self._layout["TileSize"]), int(self._layout["Overlap"])
        top_level = math.ceil(math.log2(max(float(self._layout[x]) for x in ("Width", "Height"))))
        halvings = max(0, math.floor(math.log2(fineness * mpp / self.mpp)))
        box = np.array([left_um, top_um, left_um + width_um, top_um + height_um])
        box = box / (self.mpp * 2**halvings)
        first, last = (box[:2] // tile_px).astype(int), (box[2:] // tile_px).astype(int)
        tiles = [first + step for step in np.ndindex(*(last - first + 1))]
        folder = f"{self.dzi.removesuffix('.dzi')}_files/{top_level - halvings}"
        paths = [f"{folder}/{column}_{row}.{self._layout['Format']}" for column, row in tiles]
        canvas = Image.new("RGB", tuple((last - first + 1) * tile_px), "white")
        for tile, data in zip(tiles, self._files(paths), strict=True):
            if data:
                corner = (tile - first) * tile_px - overlap_px * (tile > 0)
                canvas.paste(Image.open(io.BytesIO(data)), tuple(corner))
        size = round(width_um / mpp), round(height_um / mpp)
        within = tuple(box - np.tile(first, 2) * tile_px)
        return np.asarray(canvas.resize(size, Image.Resampling.LANCZOS, within))

    def tissue_shares(self, side_um):
        """The share of each square of a grid that is stained."""
        columns, rows = (side // side_um for side in self.size_um)
        coarse = self.read(0, 0, columns * side_um, rows * side_um, side_um / 24).astype(int)
        return (np.ptp(coarse, axis=2) > 15).reshape(rows, 24, columns, 24).mean(axis=(1, 3))


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def atlas_slides(data, clones):
    """Each listed slide whose repository has a clone of its name, with its row and a name."""
    for row in read_csv(data / "atlas-slides.csv"):
        if (clone := clones / row["repository"].split("/")[1]).exists():
            name = f"{row['specimen']}_{row['dzi'].removesuffix('.dzi').replace('/', '-')}"
            yield name, row, DeepZoom(clone, row["commit"], row["dzi"], float(row["mpp"]))


def held_out_specimens(data):
    """A quarter of each kind, by the hash of the name, of those that gave no training image."""
    images = read_csv(data / "tissue/labels.csv")
    used = {row["patient"] for row in images if row["source"] == "atlas"} | {"anthracosis"}
    kinds = {}
    for row in read_csv(data / "atlas-slides.csv"):
        kind = row["carcinoma"] == "yes", row["epithelium"] == "none"
        kinds.setdefault(kind, set()).add(row["specimen"])
    held_out = set()
    for names in kinds.values():
        unused = sorted(names - used, key=lambda name: hashlib.sha256(name.encode()).digest())
        held_out.update(unused[: math.ceil(len(names) / 4)])
    return held_out
