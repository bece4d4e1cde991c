"""The tissue network as an ONNX graph for one window. Matrices in int8 are multiplied in int8."""

from collections.abc import Callable

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from senolab.features.runtime import open_session
from senolab.models.tissue import shape
from senolab.models.tissue.shape import TOKEN_PX, WIDTH, WINDOW_PX, WINDOW_TOKENS
from senolab.store.model_file import Arrays

_RUNTIME_OPERATORS = ("DynamicQuantizeMatMul", "MultiHeadAttention", "Gelu")
_RUNTIME_DOMAIN = "com.microsoft"


class OnnxRunner:
    def __init__(self, weights: Arrays) -> None:
        self._session = open_session(Graph(weights).network())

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
        logits, features = self._session.run(None, inputs)
        return logits[0, 1:], features[0, 1:]


def screen_runner(weights: Arrays) -> Callable[[np.ndarray], np.ndarray]:
    session = open_session(Graph(weights).screen())
    return lambda window: session.run(None, {"rgb": window})[0][0, 0]


class Graph:
    def __init__(self, weights: Arrays) -> None:
        self._weights = weights
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        pixels = [WINDOW_PX, WINDOW_PX, 3]
        self._inputs = [helper.make_tensor_value_info("rgb", TensorProto.UINT8, pixels)]

    def network(self) -> bytes:
        """From some `tokens` of `rgb` to their `logits` and `features`, after a class token's."""
        self._inputs.append(helper.make_tensor_value_info("tokens", TensorProto.INT64, ["count"]))
        tokens = self._embedded("rgb", "tokens")
        for number in range(shape.BLOCKS):
            tokens = self._block(tokens, f"blocks.{number}")
            if number == shape.EARLY_BLOCK:
                early = self._norm(tokens, "early_norm")
        late = self._norm(tokens, "late_norm")
        hidden = self._linear(self._add("Concat", early, late, axis=2), "hidden")
        return self._built(logits=self._linear(self._add("Gelu", hidden), "output"), features=late)

    def screen(self) -> bytes:
        """From `rgb` to a logit for each token."""
        planes = self._add(
            "Unsqueeze", self._add("Transpose", "rgb", perm=[2, 0, 1]), np.array([0])
        )
        fine = self._add("Relu", self._convolved(self._standardised(planes, (3, 1, 1)), "first", 2))
        fine = self._add("Relu", self._convolved(fine, "second"))
        side = [TOKEN_PX // 2] * 2
        pooled = [
            self._add(pool, fine, kernel_shape=side, strides=side)
            for pool in ("MaxPool", "AveragePool")
        ]
        coarse = self._add("Relu", self._convolved(self._add("Concat", *pooled, axis=1), "third"))
        coarse = self._add("Relu", self._convolved(coarse, "fourth"))
        return self._built(logits=self._convolved(coarse, "last"))

    def _built(self, **outputs: str) -> bytes:
        self._nodes += [helper.make_node("Identity", [x], [name]) for name, x in outputs.items()]
        graph = helper.make_graph(
            self._nodes,
            "tissue",
            self._inputs,
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString()

    def _embedded(self, rgb: str, chosen: str) -> str:
        rows = np.array([WINDOW_TOKENS, TOKEN_PX, WINDOW_TOKENS, 3 * TOKEN_PX])
        pixels = self._add("Transpose", self._add("Reshape", rgb, rows), perm=[0, 2, 1, 3])
        pixels = self._add("Reshape", pixels, np.array([1, WINDOW_TOKENS**2, -1]))
        pixels = self._add("Gather", pixels, chosen, axis=1)
        tokens = self._linear(self._standardised(pixels, (3 * TOKEN_PX**2,)), "embed")
        places = self._weights["places"][1:-1, 1:-1].reshape(1, -1, WIDTH)
        tokens = self._add("Add", tokens, self._add("Gather", places, chosen, axis=1))
        return self._add("Concat", self._weights["class_token"], tokens, axis=1)

    def _standardised(self, pixels: str, colours_shape: tuple[int, ...]) -> str:
        mean, spread = (
            np.resize(np.array(values, np.float32), colours_shape)
            for values in (shape.PIXEL_MEAN, shape.PIXEL_SPREAD)
        )
        centred = self._add("Sub", self._add("Cast", pixels, to=TensorProto.FLOAT), mean)
        return self._add("Mul", centred, 1 / spread)

    def _convolved(self, planes: str, name: str, stride: int = 1) -> str:
        kernels, bias = (self._weights[f"screen.{name}.{part}"] for part in ("weight", "bias"))
        pads = [(kernels.shape[-1] - 1) // 2] * 4
        return self._add("Conv", planes, kernels, bias, strides=[stride] * 2, pads=pads)

    def _block(self, tokens: str, block: str) -> str:
        normed = self._norm(tokens, f"{block}.norm1")
        thirds = [f"{block}.{name}" for name in ("query", "key", "value")]
        qkv = self._linear(normed, f"{block}.qkv")
        self._nodes.append(helper.make_node("Split", [qkv], thirds, axis=2, num_outputs=3))
        heads = self._weights[f"{block}.mix.weight"].shape[1] // shape.ATTENTION_HEAD_WIDTH
        attended = self._add("MultiHeadAttention", *thirds, num_heads=heads)
        mixed = self._linear(attended, f"{block}.mix", self._weights[f"{block}.gain1"])
        tokens = self._add("Add", tokens, mixed)
        wide = self._add(
            "Gelu", self._linear(self._norm(tokens, f"{block}.norm2"), f"{block}.widen")
        )
        narrow = self._linear(wide, f"{block}.narrow", self._weights[f"{block}.gain2"])
        return self._add("Add", tokens, narrow)

    def _norm(self, tokens: str, name: str) -> str:
        weight, bias = (self._weights[f"{name}.{part}"] for part in ("weight", "bias"))
        return self._add("LayerNormalization", tokens, weight, bias, epsilon=shape.NORM_EPSILON)

    def _linear(self, tokens: str, name: str, gain: np.ndarray | int = 1) -> str:
        matrix, bias = self._weights[f"{name}.weight"].T, self._weights[f"{name}.bias"] * gain
        if matrix.dtype != np.int8:
            return self._add("Add", self._add("MatMul", tokens, matrix * gain), bias)
        scale = self._weights[f"{name}.weight.scale"] * gain
        return self._add("DynamicQuantizeMatMul", tokens, matrix, scale, "", bias)

    def _add(self, operator: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        output = f"value{len(self._nodes)}"
        domain = _RUNTIME_DOMAIN if operator in _RUNTIME_OPERATORS else ""
        node = helper.make_node(operator, names, [output], domain=domain)
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self._nodes.append(node)
        return output

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name
