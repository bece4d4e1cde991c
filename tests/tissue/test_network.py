import json
import lzma
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from senolab import cellularity
from senolab.images.pictures import resize
from senolab.models.method import Runtime
from senolab.models.model import FORMAT, KIND
from senolab.models.scores import Field, Layer
from senolab.models.tissue import shape
from senolab.models.tissue.mapper import join_windows, windows_of
from senolab.models.tissue.screening import Screening
from senolab.models.tissue.verdict import Verdict
from senolab.phantoms.patches import draw_phantom
from senolab.store.model_file import read_model, write_model

FORMATS = Path(__file__).parents[1] / "formats"
WINDOW = resize(draw_phantom(50, 0).rgb, shape.WINDOW_PX, shape.WINDOW_PX)[None]


def test_the_backbone_is_dinov2_as_transformers_runs_it():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from senolab.models.tissue.torch_network import MapperNetwork, pretrained_weights

    ours = MapperNetwork(pretrained_weights(None))
    theirs = transformers.AutoModel.from_pretrained(shape.BACKBONE)
    side_px = shape.PLACE_TOKENS * shape.TOKEN_PX
    rgb = resize(WINDOW[0], side_px, side_px)[None]
    pixels = torch.tensor((rgb - shape.PIXEL_MEAN) / shape.PIXEL_SPREAD).permute(0, 3, 1, 2)
    with torch.no_grad():
        tokens = theirs(pixels.float(), output_hidden_states=True).hidden_states[shape.BLOCKS]
        expected = torch.nn.functional.layer_norm(tokens[:, 1:], [shape.WIDTH], eps=1e-6)
        found = ours(torch.tensor(rgb), (0, 0))[1].flatten(1, 2)
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_the_judges_encoder_is_dinov2_as_transformers_runs_it():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from senolab.models.tissue.windows import CentredWindow

    theirs = transformers.AutoModel.from_pretrained(shape.BACKBONE)
    pixels = torch.tensor((WINDOW - shape.PIXEL_MEAN) / shape.PIXEL_SPREAD).permute(0, 3, 1, 2)
    with torch.no_grad():
        states = theirs(pixels.float(), output_hidden_states=True).hidden_states
    encoder = cellularity.load_model().trained.judge.encoder
    found = encoder.features(CentredWindow(WINDOW[0], np.ones((16, 16)))).reshape(
        -1, 3, shape.WIDTH
    )
    for block, (mean, _, spread) in zip(shape.JUDGED_BLOCKS, found, strict=True):
        tokens = torch.nn.functional.layer_norm(states[block + 1][0, 1:], [shape.WIDTH]).numpy()
        # Its weights have 7 bits, and its places are the middle of a slightly larger grid.
        assert np.corrcoef(mean, tokens.mean(axis=0))[0, 1] > 0.98
        assert np.corrcoef(spread, tokens.std(axis=0))[0, 1] > 0.9


def test_onnx_runtime_agrees_with_torch():
    pytest.importorskip("torch")
    method = cellularity.load_model("tissue").trained.method
    expected, exact, quantised = (
        method.open(Runtime(device=device)).run(WINDOW)[0]
        for device in ("torch-cpu", "cpu-fp32", "cpu")
    )
    np.testing.assert_allclose(exact, expected, atol=2e-3)
    assert np.abs(quantised - expected).mean() < 0.1 * expected.std()


@pytest.mark.parametrize("size", [(196, 196), (40, 500), (393, 197)])
def test_windows_cover_an_image_and_join_again_without_a_seam(size):
    rgb = np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)
    windows, step = windows_of(Field(rgb)), shape.TOKEN_PX
    sampled = [windows[place][::step, ::step] for place in np.ndindex(windows.shape[:2])]
    joined = join_windows(sampled, *windows.shape[:2])[shape.MARGIN_TOKENS :, shape.MARGIN_TOKENS :]
    expected = rgb[::step, ::step]
    np.testing.assert_allclose(joined[: len(expected), : expected.shape[1]], expected)


@pytest.mark.parametrize(
    ("chances", "expected"),
    [
        ((0.96, 0.02, 0.02), (0, 0, 100, 0)),
        ((0.75, 0.02, 0.23), (100, 0, 0, 100)),
        ((0.05, 0.90, 0.05), (0, 100, 0, 0)),
        ((0.05, 0.05, 0.90), (100, 0, 0, 0)),
    ],
)
def test_epithelium_is_benign_only_where_the_network_is_confident(chances, expected):
    logits = np.broadcast_to([9, 9, 9, 9, *np.log(chances)], (4, 4, shape.OUTPUTS))
    assert Verdict().maps_percent(logits).mean(axis=(1, 2)) == pytest.approx(expected, abs=0.01)


def test_the_interval_reaches_down_to_what_is_left_without_the_uncertain():
    from senolab.features.quality import Quality
    from senolab.models.scores import Answer, ClassMaps

    maps = np.zeros((len(Layer), 2, 2))
    maps[[Layer.INVASIVE, Layer.UNCERTAIN]] = 80
    answer = Answer(80, maps[0], ClassMaps.of(maps, None))
    score = cellularity.load_model("tissue").trained.score(answer, Quality(False))
    assert (score.low_percent, score.percent) == pytest.approx((0, 80))


def test_the_screen_in_onnx_runtime_agrees_with_torch():
    torch = pytest.importorskip("torch")
    from senolab.models.tissue.torch_network import MapperNetwork

    scorer = cellularity.load_model("tissue").prepare()
    screen = MapperNetwork(scorer.method.weights()).screen
    with torch.no_grad():
        expected = screen(torch.tensor(WINDOW))
    np.testing.assert_allclose(scorer.screening.screen(WINDOW[0]), expected[0], atol=1e-3)


def test_only_a_field_that_screening_clears_is_spared_the_network():
    scorer, windows = cellularity.load_model("tissue").prepare(), []
    counted = replace(scorer, run=lambda batch: windows.append(batch) or scorer.run(batch))
    pink = np.full((shape.FIELD_PX, shape.FIELD_PX, 3), (235, 190, 215), np.uint8)
    clear, tumour = counted.answer([Field(pink), Field(WINDOW[0], None, shape.MARGIN_PX)], None)
    assert len(windows) == 1
    assert clear.percent == 0 < tumour.percent
    assert counted.answer([Field(pink)], None, features=True)[0].features is not None


@pytest.fixture
def format_2(tmp_path):
    """A small network with generated weights, as the release of that format wrote it."""
    packed = (FORMATS / "cellularity-2/tissue.safetensors.xz").read_bytes()
    (tmp_path / "format-2.safetensors").write_bytes(lzma.decompress(packed))
    return tmp_path / "format-2.safetensors"


def test_a_model_of_format_2_answers_as_it_did_and_so_does_an_altered_copy(format_2, tmp_path):
    expected = json.loads((FORMATS / "cellularity-2/tissue-answers.json").read_text())
    model = cellularity.load_model(format_2)
    assert model.fingerprint == expected.pop("fingerprint")
    assert model.trained.seen.tolist() == [0, 1, 2]
    model.with_caveat("Altered.").save(tmp_path / "copy")
    for one in (model, tmp_path / "copy"):
        [found] = cellularity.predict(FORMATS / "cellularity-1/patch.png", one, mpp=1.0)
        # Processors round the integer steps differently.
        assert {name: getattr(found, name) for name in expected} == pytest.approx(expected, abs=0.7)


def test_the_weights_come_back_out_of_a_graph(format_2):
    from senolab.models.tissue.quantised import dequantise

    old = cellularity.load_model(format_2).trained.method
    np.testing.assert_equal(old.as_mapper().weights(), dequantise(old.weights))


def test_a_model_stored_without_a_glance_takes_none(format_2, tmp_path):
    stored = read_model(format_2, KIND, FORMAT)
    verdict = stored.content["parameters"]["method"]["parameters"]["verdict"]["parameters"]
    assert verdict.pop("least_glanced_chance") > 0
    write_model(tmp_path / "old.safetensors", KIND, *stored)
    old = cellularity.load_model(tmp_path / "old.safetensors").trained.method
    assert old.verdict.least_glanced_chance == 0


def test_a_glance_at_all_tokens_in_any_order_is_the_whole_answer():
    scorer = cellularity.load_model("tissue", device="cpu-fp32").prepare()
    order = np.random.default_rng(0).permutation(shape.WINDOW_TOKENS**2)
    whole = scorer.run(WINDOW)[0].reshape(-1, shape.OUTPUTS)
    np.testing.assert_allclose(scorer.screening.glance(WINDOW[0], order), whole[order], atol=2e-3)


@pytest.mark.parametrize(
    ("suspects", "has_epithelium", "least_glanced_chance", "is_clear"),
    [
        (np.s_[:0], True, 0.15, True),
        (np.s_[12, 3], False, 0.15, True),
        (np.s_[12, 3], True, 0.15, False),
        (np.s_[12, 3], False, 0, False),
        (np.s_[8:], False, 0.15, False),
    ],
    ids=["nothing suspected", "acquitted", "confirmed", "no glance", "too much for a glance"],
)
def test_screening_clears_a_suspect_only_after_a_glance_at_it(
    suspects, has_epithelium, least_glanced_chance, is_clear
):
    screened = np.full((shape.WINDOW_TOKENS,) * 2, -9.0)
    screened[suspects] = 2
    logits = np.full((*screened.shape, shape.OUTPUTS), -9.0)
    logits[12, 3, 1] = 2 if has_epithelium else -9
    screening = Screening(
        Verdict(least_glanced_chance=least_glanced_chance),
        lambda _: screened,
        lambda _, tokens: logits.reshape(-1, shape.OUTPUTS)[tokens],
    )
    assert screening.is_clear(WINDOW[0]) == is_clear
