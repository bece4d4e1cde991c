"""The same ResNet-50 in int8, and the calibration that fixes its scales."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto

from senolab.features.encoding import RESNET_BLOCKS
from senolab.features.resnet_graph import MEAN_RGB, SPREAD_RGB, FloatGraph
from senolab.features.runtime import open_session
from senolab.store.model_file import Arrays

_HEADROOM = 1.1
_PADDING_GREY = 115


def calibrate(weights: Arrays, layers: Sequence[str], images: Iterable[np.ndarray]) -> Arrays:
    """Each tensor's lowest, highest and mean value for each channel, as three rows."""
    graph, names = FloatGraph(weights), list[str]()
    for name in graph.walk():
        names.append(name)
        if set(layers) <= set(names):
            break
    session = open_session(graph.finish(names))
    seen: dict[str, list[Any]] = {name: [] for name in names}
    for rgb in images:
        for name, tensor in zip(names, session.run(None, {"rgb": rgb[None]}), strict=True):
            values = tensor.reshape(tensor.shape[1], -1)
            seen[name].append([values.min(axis=1), values.max(axis=1), values.mean(axis=1)])
    # Half precision keeps the model small, and hides most differences between processors.
    return {
        name: np.array([np.min(rows, 0)[0], np.max(rows, 0)[1], np.mean(rows, 0)[2]], np.float16)
        for name, rows in seen.items()
    }


class Scales:
    """A tensor's true value is (code − zero) × step × its channel's gain.

    The runtime allows one step for a whole tensor, which would leave weak channels a few codes.
    The gains even the channels out, and are folded into the weights on either side.
    """

    def __init__(self, calibration: Arrays) -> None:
        ranges = {name: rows.astype(np.float32) for name, rows in calibration.items()}
        self.gain: dict[str, np.ndarray] = {"pixels": 1 / SPREAD_RGB}
        self.mean = {"pixels": np.zeros(3, np.float32)}
        self.step_and_zero = {"pixels": (np.float32(1), np.uint8(_PADDING_GREY))}
        for name, (lowest, highest, mean) in ranges.items():
            peak = highest
            if "act" not in name:
                # Tensors that are added to each other must share their gains.
                stage = [rows[1] for key, rows in ranges.items() if _same_stage(key, name)]
                peak = np.max(stage or [np.ones_like(highest)], axis=0)
            gain = np.sqrt(np.maximum(peak / max(peak.max(), 1e-6), 0.05))
            low, high = min(0, (lowest / gain).min()), max((highest / gain).max(), 1e-6)
            zero = np.uint8(round(255 * -low / (high - low)))
            self.step_and_zero[name] = np.float32(_HEADROOM * (high - low) / 255), zero
            self.gain[name], self.mean[name] = gain, mean
        self.gain["maxpool"], self.mean["maxpool"] = self.gain["act1"], self.mean["act1"]
        self.step_and_zero["maxpool"] = self.step_and_zero["act1"]

    def units(self, layers: Sequence[str]) -> np.ndarray:
        """The true value of one code, for each pooled feature."""
        return np.concatenate([self.gain[name] * self.step_and_zero[name][0] for name in layers])


def _same_stage(block: str, name: str) -> bool:
    return block in RESNET_BLOCKS and block.partition(".")[0] == name.partition(".")[0]


class Int8Graph(FloatGraph):
    """Bytes go straight in, and codes come out. Clipping at a zero of 0 is the ReLU."""

    output_type = TensorProto.UINT8

    def __init__(self, weights: Arrays, scales: Scales, unsigned_weights: bool = False) -> None:
        super().__init__(weights)
        self.scales, self.unsigned_weights = scales, unsigned_weights

    def stem(self) -> str:
        pixels = self.node("Transpose", ["rgb"], "pixels", perm=[0, 3, 1, 2])
        return self.conv(pixels, "conv1", "bn1", "act1", 2)

    def convolve(
        self, x: str, kernel: np.ndarray, bias: np.ndarray, name: str, shape: dict[str, Any]
    ) -> str:
        gain, coding = self.scales.gain, self.scales.step_and_zero
        if x == "pixels":
            bias = bias + kernel.sum(axis=(2, 3)) @ ((_PADDING_GREY - MEAN_RGB) / SPREAD_RGB)
        kernel = kernel * gain[x][:, None, None] / gain[name][:, None, None, None]
        bias = bias / gain[name] / coding[x][0]
        # A dead channel's tiny weights must not push its bias past 32 bits.
        steps = np.maximum(np.abs(kernel).max(axis=(1, 2, 3)) / 127, np.abs(bias) / 2**29 + 1e-12)
        exact = kernel / steps[:, None, None, None]
        codes = np.rint(exact)
        # Rounding shifts each channel's mean; the bias takes that back.
        mean_code = self.scales.mean[x] / gain[x] / coding[x][0]
        shift = ((exact - codes).sum(axis=(2, 3), dtype=float) * mean_code).sum(axis=1)
        zero, kind = (128, np.uint8) if self.unsigned_weights else (0, np.int8)
        weights = (codes + zero).astype(kind), steps.astype("f4"), np.full(len(steps), zero, kind)
        bias_codes = np.rint(bias / steps + shift).astype(np.int32)
        inputs = [x, *coding[x], *weights, *coding[name], bias_codes]
        return self.node("QLinearConv", inputs, name, **shape)

    def add(self, x: str, y: str, name: str) -> str:
        coding = self.scales.step_and_zero
        inputs = [x, *coding[x], y, *coding[y], *coding[name]]
        return self.node("QLinearAdd", inputs, name, domain="com.microsoft")

    def pool(self, x: str, side: int | None) -> str:
        """A convolution of ones, which stays in bytes and so costs almost nothing."""
        if side is None:
            raise ValueError("int8 pools over cells: one code is too coarse for a whole image")
        count, coding = self.channels[x], self.scales.step_and_zero[x]
        ones = np.ones((count, 1, side, side), np.int8), np.float32(side**-2), np.int8(0)
        inputs = [x, *coding, *ones, *coding]
        return self.node("QLinearConv", inputs, group=count, strides=[side] * 2)


def signed_weights_saturate() -> bool:
    """Without VNNI, x86 adds pairs of byte products in 16 bits. Unsigned weights avoid that."""
    graph = FloatGraph({})
    graph.output_type = TensorProto.UINT8
    one, zero = np.float32(1), np.uint8(0)
    pixels = graph.node("Transpose", ["rgb"], perm=[0, 3, 1, 2])
    kernel = np.full((16, 3, 3, 3), 127, np.int8), one, np.int8(0)
    step_for_200 = np.float32(27 * 255 * 127 / 200)
    sums = graph.node("QLinearConv", [pixels, one, zero, *kernel, step_for_200, zero])
    white = np.full((1, 8, 8, 3), 255, np.uint8)
    return bool((open_session(graph.finish([sums])).run(None, {"rgb": white})[0] != 200).any())
