import numpy as np
import pytest
from PIL import Image

from senolab import InputError, mammograms
from senolab.mammograms import describing
from senolab.mammograms.breast import Breast
from senolab.mammograms.features import mark_features
from senolab.phantoms.mammograms import draw_breast

Y, X = np.mgrid[:300, :240]
SPOT = np.array([[80.0, 130]])
DISTANCE_MM, ANGLE = 0.4 * np.hypot(X - 80, Y - 130), np.arctan2(Y - 130, X - 80)
PLAIN = 0.5 * (np.hypot(X, Y - 150) < 200)


def features(pixels, other=None, spot=SPOT, pixel_mm=0.4):
    breast, opposite = (
        None if image is None else Breast.of(image.astype("f4"), (pixel_mm, pixel_mm), "")
        for image in (pixels, other)
    )
    found = mark_features(breast, opposite, breast.to_grid(spot))
    return {name: float(values[0]) for name, values in found.items()}


def test_a_disc_has_its_size_contrast_and_place():
    found = features(PLAIN + 0.5 * (DISTANCE_MM < 8))
    assert found["outline_radius_mm"] == pytest.approx(8, abs=0.5)
    assert found["outline_irregularity"] < 0.05
    assert found["contrast_8mm"] == pytest.approx(0.5, abs=0.03)
    assert found["least_convergence_8mm"] > 0.9
    assert found["chest_wall_mm"] == pytest.approx(32)
    assert found["skin_mm"] == pytest.approx(0.4 * (200 - np.hypot(80, 20)), abs=2)
    assert found["nipple_mm"] == pytest.approx(0.4 * np.hypot(120, 20), abs=3)
    assert np.isnan(found["denser_than_other_8mm"])


def test_spicules_point_at_the_mark_and_rings_do_not():
    star = features(PLAIN + 0.05 * np.cos(20 * ANGLE) * (DISTANCE_MM < 28))
    rings = features(PLAIN + 0.05 * np.cos(2 * DISTANCE_MM) * (DISTANCE_MM < 28))
    assert star["spiculation_8mm"] > 0.5 > -0.5 > rings["spiculation_8mm"]


def test_a_mass_in_both_breasts_is_no_asymmetry():
    mass = PLAIN + 0.5 * (DISTANCE_MM < 8)
    assert features(mass, mass[:, ::-1])["denser_than_other_5mm"] == pytest.approx(0, abs=0.01)
    assert features(mass, PLAIN[:, ::-1])["denser_than_other_5mm"] > 0.4


def test_side_resolution_and_grey_scale_change_nothing():
    pixels = draw_breast(np.random.default_rng(0), [(80, 130, 14)]).astype(float)
    plain = features(pixels, pixels)
    mirrored = features(16 * pixels[:, ::-1] + 100, pixels, np.array([[199 - 80, 130]]))
    assert mirrored == pytest.approx(plain, abs=2e-3)
    finer = features(np.kron(pixels, np.ones((2, 2))), spot=2 * SPOT + 0.5, pixel_mm=0.2)
    for name in ("contrast_5mm", "blob_5mm", "outline_radius_mm", "skin_mm"):
        assert finer[name] == pytest.approx(plain[name], rel=0.03)


@pytest.mark.parametrize(
    "pixels",
    [np.random.default_rng(0).random((26, 26)), DISTANCE_MM < 1, X < 7, Y > 290, X + Y],
    ids=["tiny", "a speck", "a sliver", "a strip", "a ramp"],
)
def test_any_picture_gives_finite_features(pixels):
    assert np.isfinite(list(features(pixels, pixels, np.zeros((1, 2))).values())).all()


def test_a_negative_is_refused():
    with pytest.raises(InputError, match="white background"):
        features(1 - PLAIN * (np.hypot(X, Y - 150) < 140))


@pytest.fixture
def marks(tmp_path):
    pixels = draw_breast(np.random.default_rng(0), [])
    for name, image in (("a", pixels), ("b", pixels[:, ::-1]), ("c", pixels)):
        Image.fromarray(image).save(tmp_path / f"{name}.jpg")
    (tmp_path / "d.jpg").write_bytes(b"damaged")
    rows = ["p,a,80,130", "q,d,80,130", "q,c,80,130", "q,e,80,130", "p,a,900,130"]
    (tmp_path / "marks.csv").write_text("\n".join(["patient,image,x,y", *rows]))
    return tmp_path / "marks.csv"


def test_a_bad_image_or_mark_costs_only_its_own_rows(marks, tmp_path):
    listed = {"patient": list("ppqqq"), "image": list("abcde")}
    result = mammograms.describe_marks(marks, tmp_path, pixel_mm=0.5, image_list=listed)
    reasons = ["ok", "damaged", "ok", "no file", "outside"]
    assert all(reason in status for reason, status in zip(reasons, result.status, strict=True))
    # The first has the other breast, though that has no mark; the third lacks its six features.
    assert np.isnan(result.marks.features).sum(axis=1).tolist() == [0, 96, 6, 96, 96]


@pytest.mark.parametrize(("pixel_mm", "message"), [(None, "--pixel-mm"), (50, "no mammogram")])
def test_an_unknown_or_implausible_pixel_size_is_refused(marks, tmp_path, pixel_mm, message):
    with pytest.raises(InputError, match=message):
        mammograms.describe_marks(marks, tmp_path, pixel_mm=pixel_mm)


def test_an_interrupted_run_resumes(marks, tmp_path, monkeypatch):
    monkeypatch.setenv("SENOLAB_THREADS", "1")
    monkeypatch.setenv("SENOLAB_CACHE", str(tmp_path / ".cache"))
    describe, calls = describing.describe_patient, []

    def fails_once(shots):
        calls.append(len(shots))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return describe(shots)

    monkeypatch.setattr(describing, "describe_patient", fails_once)
    with pytest.raises(KeyboardInterrupt):
        mammograms.describe_marks(marks, tmp_path, pixel_mm=0.5)
    assert mammograms.describe_marks(marks, tmp_path, pixel_mm=0.5).status[0] == "ok"
    assert calls == [1, 3, 3]


def test_a_negative_that_is_cropped_to_the_breast_is_refused():
    cropped = (PLAIN + 0.2 * np.sin(X / 5) * (PLAIN > 0))[:, :220]
    features(cropped)
    with pytest.raises(InputError, match="white background"):
        features(1 - cropped)


def test_a_negative_with_air_only_in_two_corners_is_refused():
    drawn = draw_breast(np.random.default_rng(0), []).astype(np.float32) / 255
    cropped = np.ascontiguousarray(drawn[40:240, :145])
    assert 0.01 < (cropped < 0.05).mean() < 0.08
    Breast.of(cropped, (0.5, 0.5), "a.png")
    with pytest.raises(InputError, match="white background"):
        Breast.of(1 - cropped, (0.5, 0.5), "a.png")
