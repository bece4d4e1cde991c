"""The first stage: where epithelium may be. It sees each field with a margin."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress
from typing import TYPE_CHECKING, Self

import numpy as np

from senolab.extras import missing_extra
from senolab.features.stains import Stains
from senolab.models.familiarity import Familiarity
from senolab.models.method import Runtime
from senolab.models.scores import Answer, Field, Layer
from senolab.models.tissue.quantised import dequantise
from senolab.models.tissue.screening import Screening
from senolab.models.tissue.shape import (
    FIELD_PX,
    MARGIN_PX,
    MARGIN_TOKENS,
    MPP,
    OWN_TOKENS,
    SPOT_PX,
    TOKEN_PX,
    WINDOW_PX,
    WINDOW_TOKENS,
)
from senolab.models.tissue.verdict import Verdict
from senolab.store.model_file import Arrays

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

RunWindows = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From windows to the logits and the features of their tokens."""

_GPU_BATCH = 64


@dataclass(frozen=True, eq=False)
class Mapper:
    """`network` and `screen` are the bytes of ONNX graphs, so a file holds its own architecture."""

    network: np.ndarray
    screen: np.ndarray
    verdict: Verdict
    mpp: float
    margin_px: int
    familiarity: Familiarity | None = None

    tells_classes = True

    @classmethod
    def of(cls, weights: Arrays, verdict: Verdict) -> Self:
        from senolab.models.tissue.graph import mapper_graph, screen_graph  # slow to import

        network, screen = (np.frombuffer(x(weights), "u1") for x in (mapper_graph, screen_graph))
        return cls(network, screen, verdict, MPP, MARGIN_PX)

    def weights(self) -> Arrays:
        """In full precision, for torch."""
        from senolab.models.tissue.graph import weights_in

        return dequantise(weights_in(self.network.tobytes()) | weights_in(self.screen.tobytes()))

    def open(self, runtime: Runtime) -> "MapperScorer":
        from senolab.features.runtime import open_stored_graph  # slow to import

        if runtime.device.startswith("cpu"):
            chosen = self if runtime.device == "cpu" else self.of(self.weights(), self.verdict)
            return self.run_by(open_stored_graph(chosen.network))
        try:
            from senolab.models.tissue.torch_network import window_runner
        except ImportError as error:
            raise missing_extra("torch", f"--device {runtime.device}") from error
        batch_size = _GPU_BATCH if runtime.device.startswith("cuda") else 1
        run = window_runner(self.weights(), runtime.device)
        return MapperScorer(self, run, Screening(self.verdict, self._screener(), None), batch_size)

    def run_by(self, session: "InferenceSession") -> "MapperScorer":
        runner = _OnnxRunner(session)
        screening = Screening(self.verdict, self._screener(), runner.glance)
        return MapperScorer(self, runner.run, screening, 1)

    def _screener(self) -> Callable[[np.ndarray], np.ndarray]:
        from senolab.features.runtime import open_stored_graph

        session = open_stored_graph(self.screen)
        return lambda window: session.run(None, {"rgb": window})[0][0, 0]


@dataclass(frozen=True)
class _OnnxRunner:
    session: "InferenceSession"

    def run(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        answers = [self._answer(window, np.arange(WINDOW_TOKENS**2)) for window in windows]
        grid = (len(windows), WINDOW_TOKENS, WINDOW_TOKENS, -1)
        logits, features = (np.stack(part).reshape(grid) for part in zip(*answers, strict=True))
        return logits, features

    def glance(self, window: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """The logits of these tokens, numbered along the rows, as if there were no others."""
        return self._answer(window, tokens)[0]

    def _answer(self, window: np.ndarray, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inputs = {"rgb": window, "tokens": tokens.astype(np.int64)}
        logits, features = self.session.run(None, inputs)
        return logits[0, 1:], features[0, 1:]


@dataclass(frozen=True, eq=False)
class MapperScorer:
    method: Mapper
    run: RunWindows
    screening: Screening
    batch_size: int

    def answer(
        self, fields: Sequence[Field], stains: Stains | None, features: bool = False
    ) -> list[Answer]:
        is_busy = [features or not self._is_clear(field) for field in fields]
        found = iter(self._examined(list(compress(fields, is_busy))))
        return [
            next(found) if busy else _clear(_spots_of(field))
            for field, busy in zip(fields, is_busy, strict=True)
        ]

    def _is_clear(self, field: Field) -> bool:
        grid = windows_of(field)
        return all(self.screening.is_clear(grid[place]) for place in np.ndindex(grid.shape[:2]))

    def _examined(self, fields: Sequence[Field]) -> list[Answer]:
        grids = [windows_of(field) for field in fields]
        windows = [grid[place] for grid in grids for place in np.ndindex(grid.shape[:2])]
        logits, features = list[np.ndarray](), list[np.ndarray]()
        for start in range(0, len(windows), self.batch_size):
            found = self.run(np.stack(windows[start : start + self.batch_size]))
            logits.extend(found[0])
            features.extend(found[1][:, OWN_TOKENS, OWN_TOKENS].mean(axis=(1, 2)))
        answers, start = [], 0
        for field, grid in zip(fields, grids, strict=True):
            own = slice(start, start + grid.shape[0] * grid.shape[1])
            joined = join_windows(logits[own], *grid.shape[:2])
            answers.append(self._answer(field, joined, np.mean(features[own], axis=0)))
            start = own.stop
        return answers

    def _answer(self, field: Field, logits: np.ndarray, features: np.ndarray) -> Answer:
        answer = answer_from(logits, field, self.method.verdict)
        familiarity = self.method.familiarity
        is_unfamiliar = familiarity is not None and familiarity.is_unfamiliar(features)
        return replace(answer, features=features, is_unfamiliar=is_unfamiliar)


def _spots_of(field: Field) -> tuple[int, int]:
    height, width = field.own_rgb.shape[:2]
    return max(1, round(height / SPOT_PX)), max(1, round(width / SPOT_PX))


@lru_cache(1)
def _clear(spots: tuple[int, int]) -> Answer:
    return Answer.of(np.zeros((len(Layer), *spots)), None)


def answer_from(logits: np.ndarray, field: Field, verdict: Verdict) -> Answer:
    first = MARGIN_PX // SPOT_PX
    rows, columns = _spots_of(field)
    maps = verdict.maps_percent(logits)[:, first : first + rows, first : first + columns]
    return Answer.of(maps, field.weights_on((rows, columns)))


def windows_of(field: Field) -> np.ndarray:
    """Rows and columns of windows that cover the field. What it lacks of them is mirrored."""
    if field.margin_px == MARGIN_PX and field.rgb.shape[:2] == (WINDOW_PX, WINDOW_PX):
        return field.rgb[None, None]  # as is every field of a slide
    before = MARGIN_PX - field.margin_px
    padding = [(before, before + -side % FIELD_PX) for side in field.own_rgb.shape[:2]]
    padded = np.pad(field.rgb, [*padding, (0, 0)], mode="symmetric")
    every = np.lib.stride_tricks.sliding_window_view(padded, (WINDOW_PX, WINDOW_PX, 3))
    return every[::FIELD_PX, ::FIELD_PX, 0]


def join_windows(logits: Sequence[np.ndarray], rows: int, columns: int) -> np.ndarray:
    """One grid of tokens, margin and all. Where windows overlap, one fades into the next."""
    step = FIELD_PX // TOKEN_PX
    along = np.minimum(np.arange(WINDOW_TOKENS), np.arange(WINDOW_TOKENS)[::-1]) + 0.5
    fade = np.outer(*[np.minimum(along, 2 * MARGIN_TOKENS)] * 2)[..., None]
    size = (rows * step + 2 * MARGIN_TOKENS, columns * step + 2 * MARGIN_TOKENS)
    sums, weights = np.zeros((*size, logits[0].shape[2])), np.zeros((*size, 1))
    for (row, column), window in zip(np.ndindex(rows, columns), logits, strict=True):
        top, left = row * step, column * step
        sums[top : top + WINDOW_TOKENS, left : left + WINDOW_TOKENS] += fade * window
        weights[top : top + WINDOW_TOKENS, left : left + WINDOW_TOKENS] += fade
    return sums / weights
