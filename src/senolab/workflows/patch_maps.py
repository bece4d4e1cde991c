"""Predictions with a picture of each: where the cellularity lies, or the classified nuclei."""

from pathlib import Path

from PIL import Image

from senolab.cellularity.patches.given_images import Images, Patch
from senolab.cellularity.patches.image_files import MAP_ENDING
from senolab.cellularity.patches.prediction import Prediction, predict_each
from senolab.errors import notify
from senolab.models.loading import DEFAULT
from senolab.models.model import Model
from senolab.models.scores import Score
from senolab.report.field_map import explained
from senolab.store.files import PathLike, replacing


def map_patches(
    images: Images,
    maps: PathLike,
    model: Model | PathLike = DEFAULT,
    *,
    mpp: float | None = None,
    out: PathLike | None = None,
    format: str = "senolab",
) -> list[Prediction]:
    """As `cellularity.predict`, also writing `NAME.map.png` for each image into `maps`."""
    taken: set[str] = set()

    def draw(patch: Patch, score: Score) -> None:
        if (picture := explained(patch.rgb(), score.answer)) is None:
            notify("Some images get no map: they are empty, or the model's head gives none.")
            return
        name, number = patch.name.stem, 1
        while name.casefold() in taken:
            number += 1
            name = f"{patch.name.stem}-{number}"
        taken.add(name.casefold())
        with replacing(Path(maps, name + MAP_ENDING)) as draft:
            Image.fromarray(picture).save(draft, compress_level=1)

    return predict_each(images, model, mpp, out, format, draw)
