"""Draw the picture of the tissue model's card, from generated patches."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

from senolab import cellularity
from senolab.images.pictures import rescale
from senolab.models.scores import Field
from senolab.phantoms.patches import draw_phantom

PICTURE = Path(__file__).parents[1] / "docs/tissue-failures.jpg"


def examples():
    sparse, dense = draw_phantom(4, 1), draw_phantom(45, 2)
    yield "Sparse", sparse, sparse.rgb
    yield "Dense", dense, dense.rgb
    yield "Out of focus", dense, gaussian_filter(dense.rgb, 6, axes=(0, 1))
    yield "Faded", dense, (255 - 0.3 * (255 - dense.rgb)).astype(np.uint8)


def main():
    model, figure = cellularity.load_model("tissue"), Figure((9, 5), layout="constrained")
    for (above, below), (name, phantom, rgb) in zip(
        figure.subplots(2, 4).T, examples(), strict=True
    ):
        [score] = model.score_fields([Field(rescale(rgb, 0.5 / model.mpp))])
        above.imshow(rgb)
        above.contour(phantom.mask, [0.5], colors="black", linewidths=0.8)
        above.set_title(f"{name}: drawn with {phantom.cellularity_percent:.0f}%", size=10)
        below.imshow(score.answer.map_percent, cmap="Greys", vmin=0, vmax=100)
        below.set_title(f"Mapped as carcinoma: {score.percent:.0f}%", size=10)
        for axes in above, below:
            axes.set(xticks=[], yticks=[])
    figure.savefig(PICTURE, dpi=100)


if __name__ == "__main__":
    main()
