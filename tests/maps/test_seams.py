import numpy as np
import pytest
import shapely

from senolab.maps.fields import record_type, unscored_fields
from senolab.maps.seams import without_seams
from senolab.models.scores import Answer, Layer, Score
from senolab.slides.geometry.tiling import CELLS, tile
from senolab.store.checkpoints import Checkpoints

FIELD_PX = 256


class Ramp:
    """A slide whose grey says where it is, and a mapper that reads that back as benign."""

    mpp, margin_px, looks = 1.0, 0, 0
    trained = method = property(lambda self: self)

    def read(self, box, width_px, height_px):
        y, x = np.mgrid[box[1] : box[3], box[0] : box[2]]
        return np.dstack([20 + x / 20 + y / 40] * 3)

    def score(self, turns, read):
        for turn in turns:
            self.looks += 1
            yield Score(0, 0, 0, 0, answer=Answer.of(self.maps(read(turn).rgb), None))

    def maps(self, rgb):
        maps = np.zeros((len(Layer), CELLS, CELLS))
        maps[Layer.BENIGN] = rgb[..., 0].reshape(CELLS, 16, CELLS, 16).mean(axis=(1, 3))
        return maps


@pytest.fixture
def fields():
    fields = unscored_fields(tile(shapely.box(0, 0, 768, 768), FIELD_PX), record_type(True))
    for record in fields:
        left, top = record["column"] * FIELD_PX, record["row"] * FIELD_PX
        record["class_maps"] = np.rint(
            Ramp().maps(Ramp().read((left, top, left + 256, top + 256), 0, 0))
        )
    return fields


def blended(fields, ramp):
    return without_seams(ramp, ramp, FIELD_PX, fields, Checkpoints(), lambda _: None).astype(int)


def test_a_second_look_lands_on_the_cells_that_it_saw(fields):
    assert np.abs(blended(fields, Ramp()) - fields["class_maps"]).max() <= 1


def test_a_field_that_was_missed_is_filled_most_where_it_ends(fields):
    truth = fields["class_maps"][4, Layer.BENIGN].copy()
    fields["class_maps"][4] = 0
    found = blended(fields, Ramp())[4, Layer.BENIGN] / truth
    assert found[0, 0] > 0.9
    assert found.mean() == pytest.approx(0.5, abs=0.05)


def test_plain_invasion_and_empty_tissue_get_no_second_look(fields):
    for percent in (0, 60):
        fields["class_maps"], ramp = 0, Ramp()
        fields["class_maps"][:, Layer.INVASIVE] = percent
        assert (blended(fields, ramp) == fields["class_maps"]).all()
        assert ramp.looks == 0
