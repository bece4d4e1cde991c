"""ResNet-50 as an ONNX graph in fp32. Tensors carry the names of timm's modules."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from senolab.features.encoding import RESNET_BLOCKS
from senolab.store.model_file import Arrays

MEAN_RGB = 255 * np.array([0.485, 0.456, 0.406], np.float32)
SPREAD_RGB = 255 * np.array([0.229, 0.224, 0.225], np.float32)
_BATCH_NORM_EPSILON = 1e-5


class FloatGraph:
    """Takes one image as bytes, (1, height, width, 3), and gives layers' means, channels last."""

    output_type = TensorProto.FLOAT

    def __init__(self, weights: Arrays) -> None:
        self.weights = weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.stride_px: dict[str, int] = {}
        self.channels: dict[str, int] = {}

    def build(self, layers: Sequence[str], cell_px: int | None) -> bytes:
        """Pool `layers` over cells of `cell_px`, or over the whole image."""
        pooled = {}
        for name in self.walk():
            if name in layers:
                side = None if cell_px is None else cell_px // self.stride_px[name]
                pooled[name] = self.pool(name, side)
            if len(pooled) == len(layers):
                break
        joined = self.node("Concat", [pooled[name] for name in layers], axis=1)
        return self.finish([self.node("Transpose", [joined], perm=[0, 2, 3, 1])])

    def walk(self) -> Iterator[str]:
        """Add the network step by step, yielding the name of each new tensor."""
        yield (x := self.stem())
        x = self.node("MaxPool", [x], "maxpool", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        self.stride_px[x], self.channels[x] = 4, 64
        for block in RESNET_BLOCKS:
            first = block.endswith(".0")
            stride = 2 if first and block != "layer1.0" else 1
            yield (y := self.conv(x, f"{block}.conv1", f"{block}.bn1", f"{block}.act1"))
            yield (y := self.conv(y, f"{block}.conv2", f"{block}.bn2", f"{block}.act2", stride))
            yield (y := self.conv(y, f"{block}.conv3", f"{block}.bn3", f"{block}.bn3"))
            if first:
                side = f"{block}.downsample"
                yield (x := self.conv(x, f"{side}.0", f"{side}.1", side, stride))
            self.stride_px[block], self.channels[block] = self.stride_px[y], self.channels[y]
            yield (x := self.add(x, y, block))

    def stem(self) -> str:
        x = self.node("Cast", ["rgb"], to=TensorProto.FLOAT)
        x = self.node("Transpose", [x], perm=[0, 3, 1, 2])
        x = self.node("Sub", [x, MEAN_RGB[:, None, None]])
        x = self.node("Div", [x, SPREAD_RGB[:, None, None]])
        return self.conv(x, "conv1", "bn1", "act1", 2)

    def conv(self, x: str, conv: str, norm: str, name: str, stride: int = 1) -> str:
        """A convolution with its batch norm folded in, and a ReLU where `name` says act."""
        w = self.weights
        gain = w[f"{norm}.weight"] / np.sqrt(w[f"{norm}.running_var"] + _BATCH_NORM_EPSILON)
        kernel = w[f"{conv}.weight"] * gain[:, None, None, None]
        bias = w[f"{norm}.bias"] - w[f"{norm}.running_mean"] * gain
        self.stride_px[name], self.channels[name] = self.stride_px.get(x, 1) * stride, len(bias)
        shape = {"strides": [stride] * 2, "pads": [kernel.shape[2] // 2] * 4}
        return self.convolve(x, kernel, bias, name, shape)

    def convolve(
        self, x: str, kernel: np.ndarray, bias: np.ndarray, name: str, shape: dict[str, Any]
    ) -> str:
        if "act" not in name:
            return self.node("Conv", [x, kernel, bias], name, **shape)
        return self.node("Relu", [self.node("Conv", [x, kernel, bias], **shape)], name)

    def add(self, x: str, y: str, name: str) -> str:
        return self.node("Relu", [self.node("Add", [y, x])], name)

    def pool(self, x: str, side: int | None) -> str:
        if side is None:
            return self.node("GlobalAveragePool", [x])
        return self.node("AveragePool", [x], kernel_shape=[side] * 2, strides=[side] * 2)

    def node(self, kind: str, inputs: Sequence[Any], name: str = "", **attributes: Any) -> str:
        """Add a node, whose inputs are tensors' names or arrays; return its output's name."""
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        name = name or f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def finish(self, outputs: Sequence[str]) -> bytes:
        graph = helper.make_graph(
            self.nodes,
            "resnet50",
            [helper.make_tensor_value_info("rgb", TensorProto.UINT8, [1, "height", "width", 3])],
            [helper.make_tensor_value_info(name, self.output_type, None) for name in outputs],
            self.constants,
        )
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString()
