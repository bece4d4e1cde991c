import numpy as np
import pytest
import shapely

from senolab.errors import InputError
from senolab.slides.geometry.shapes import enclosed
from senolab.slides.geometry.tiling import field_size_px, square, tile


@pytest.mark.parametrize("seed", range(25))
def test_shares_equal_cutting_each_field_by_itself(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, 1000, (8, 2))
    if seed % 2:  # edges along the grid, and through its corners
        points = points.round(-2)
    bed = enclosed(points) - shapely.Point(rng.uniform(300, 700, 2)).buffer(rng.uniform(5, 200))
    tiling, found = tile(bed, 100), np.zeros((11, 11))
    found[tiling.row, tiling.column] = tiling.share
    expected = [[(bed & square(c, r, 100)).area / 1e4 for c in range(11)] for r in range(11)]
    np.testing.assert_allclose(found, expected, atol=1e-8)
    for place in tiling.pieces:
        assert tiling.inside(place).any()
        assert tiling.inside(place).mean() == pytest.approx(tiling.share[place], abs=0.02)


def test_inside_has_rows_first():
    inside = tile(shapely.box(100, 200, 125, 300), 100).inside(0)
    assert inside[:, :4].all()
    assert not inside[:, 4:].any()


@pytest.mark.parametrize(
    ("mpp", "side_px"), [(0.5, 512), (0.499, 512), (0.2527, 1024), (0.46, 557), (0.194, 1320)]
)
def test_a_field_has_its_size_at_any_resolution(mpp, side_px):
    assert field_size_px(256, mpp) == side_px


def test_a_bed_past_the_limit_is_refused():
    with pytest.raises(InputError, match="250,000 fields"):
        tile(shapely.box(0, 0, 1e8, 1e8), 512)
