"""A slide's features as HDF5, in the layout that CLAM and Trident read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from senolab.maps.scoring import AddFeatures
from senolab.slides.geometry.tiling import Tiling
from senolab.slides.slide import Slide
from senolab.store.files import replacing


@contextmanager
def feature_writer(path: Path, slide: Slide, tiling: Tiling) -> Iterator[AddFeatures]:
    """Yield a function that takes a field's index and its features. Glass has none: no row."""
    import h5py

    corners: list[tuple[int, int]] = []
    with replacing(path) as draft, h5py.File(draft, "w") as file:

        def add(index: int, features: np.ndarray | None) -> None:
            if features is None:
                return
            width = len(features)
            if not corners:
                file.create_dataset(
                    "features", (0, width), "f4", maxshape=(None, width), chunks=(8, width)
                )
            corners.append(tiling.corner_px(index))
            file["features"].resize(len(corners), axis=0)
            file["features"][-1] = features

        yield add
        if not corners:
            file.create_dataset("features", (0, 0), "f4")
        # Those tools count from OpenSlide's corner, not from that of the scanned area.
        file["coords"] = np.array(corners, np.int64).reshape(-1, 2) + slide.offset_px
        side = tiling.field_px
        file["coords"].attrs.update(
            patch_size=side, patch_level=0, patch_size_level0=side, mpp=slide.mpp
        )
