import numpy as np
import pytest
import shapely

from senolab.export import class_outlines
from senolab.maps.cells import ClassGrid
from senolab.maps.fields import record_type
from senolab.models.scores import Layer

CELL_PX = 506 / 16


def fields_of(is_tumour):
    """Three fields by two, from column 5 and row 7."""
    fields = np.zeros(6, record_type(with_classes=True))
    fields["row"], fields["column"] = np.mgrid[7:9, 5:8].reshape(2, -1)
    fields["percent"] = 50
    maps = is_tumour.reshape(2, 16, 3, 16).swapaxes(1, 2).reshape(6, 16, 16)
    fields["class_maps"][:, Layer.INVASIVE] = 100 * maps
    return fields


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9, 1])
def test_the_outlines_hold_just_the_centres_of_the_cells_in_the_bed(share, monkeypatch):
    monkeypatch.setattr(class_outlines, "_BLOCK_CELLS", 20)
    is_tumour = np.random.default_rng(0).random((32, 48)) < share
    bed = shapely.Point(6.4 * 506, 8 * 506).buffer(600)
    found = class_outlines.class_polygons(ClassGrid.of(fields_of(is_tumour), 506), bed)
    assert shapely.is_valid(found[Layer.INVASIVE]).all()
    assert not len(found[Layer.BENIGN])
    rows, columns = np.indices(is_tumour.shape) + 0.5
    x, y = 5 * 506 + columns * CELL_PX, 7 * 506 + rows * CELL_PX
    is_held = shapely.intersects_xy(shapely.union_all(found[Layer.INVASIVE]), x, y)
    np.testing.assert_array_equal(is_held, is_tumour & shapely.contains_xy(bed, x, y))
