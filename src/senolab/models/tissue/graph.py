"""Vision transformers as ONNX graphs of standard operators, for one window at a time.

Every weight keeps its name in the graph, so that training can go on from a model file.
"""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import NodeProto, OperatorSetIdProto, TensorProto, helper, numpy_helper

from senolab.models.tissue import shape
from senolab.models.tissue.shape import TOKEN_PX, WIDTH, WINDOW_PX, WINDOW_TOKENS
from senolab.store.model_file import Arrays

_CONSTANT = "constant"


def mapper_graph(weights: Arrays, as_format_2: bool = False) -> bytes:
    """From some `tokens` of `rgb` to their `logits` and `features`, after a class token's."""
    graph = _Format2Graph(weights) if as_format_2 else _Graph(weights)
    blocks = graph.blocks(shape.BLOCKS)
    early = graph.norm(blocks[shape.EARLY_BLOCK], "early_norm")
    late = graph.norm(blocks[-1], "late_norm")
    hidden = graph.add("Gelu", graph.linear(graph.add("Concat", early, late, axis=2), "hidden"))
    return graph.built(logits=graph.linear(hidden, "output"), features=late)


def screen_graph(weights: Arrays) -> bytes:
    """From `rgb` to a logit for each token."""
    graph = _Graph(weights)
    planes = graph.add("Unsqueeze", graph.add("Transpose", "rgb", perm=[2, 0, 1]), np.array([0]))
    fine = graph.add("Relu", graph.convolved(graph.standardised(planes, (3, 1, 1)), "first", 2))
    fine = graph.add("Relu", graph.convolved(fine, "second"))
    side = [TOKEN_PX // 2] * 2
    pooled = [
        graph.add(pool, fine, kernel_shape=side, strides=side)
        for pool in ("MaxPool", "AveragePool")
    ]
    coarse = graph.add("Relu", graph.convolved(graph.add("Concat", *pooled, axis=1), "third"))
    coarse = graph.add("Relu", graph.convolved(coarse, "fourth"))
    return graph.built(logits=graph.convolved(coarse, "last"))


def encoder_graph(weights: Arrays, tapped_blocks: Sequence[int]) -> bytes:
    """From some `tokens` of `rgb` to their `features` after each of these blocks, from 0."""
    graph = _Graph(weights)
    blocks = graph.blocks(max(tapped_blocks) + 1)
    tapped = graph.add("Concat", *(blocks[number] for number in tapped_blocks), axis=0)
    return graph.built(features=graph.add("LayerNormalization", tapped, np.ones(WIDTH, "f4")))


def weights_in(graph: bytes) -> Arrays:
    tensors = onnx.load_model_from_string(graph).graph.initializer
    return {x.name: numpy_helper.to_array(x) for x in tensors if not x.name.startswith(_CONSTANT)}


class _Graph:
    versions: tuple[OperatorSetIdProto, ...] = (helper.make_opsetid("", 20),)

    def __init__(self, weights: Arrays) -> None:
        self._weights = weights
        self._nodes: list[NodeProto] = []
        self._tensors: dict[str, TensorProto] = {}
        pixels = [WINDOW_PX, WINDOW_PX, 3]
        self._inputs = [helper.make_tensor_value_info("rgb", TensorProto.UINT8, pixels)]

    def built(self, **outputs: str) -> bytes:
        self._nodes += [helper.make_node("Identity", [x], [name]) for name, x in outputs.items()]
        graph = helper.make_graph(
            self._nodes,
            "tissue",
            self._inputs,
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            list(self._tensors.values()),
        )
        model = helper.make_model(graph, opset_imports=self.versions, ir_version=9)
        return model.SerializeToString()

    def blocks(self, count: int) -> list[str]:
        """The tokens after each block."""
        tokens = [self._embedded()]
        for number in range(count):
            tokens.append(self._block(tokens[-1], f"blocks.{number}"))
        return tokens[1:]

    def _embedded(self) -> str:
        self._inputs.append(helper.make_tensor_value_info("tokens", TensorProto.INT64, ["count"]))
        rows = np.array([WINDOW_TOKENS, TOKEN_PX, WINDOW_TOKENS, 3 * TOKEN_PX])
        pixels = self.add("Transpose", self.add("Reshape", "rgb", rows), perm=[0, 2, 1, 3])
        pixels = self.add("Reshape", pixels, np.array([1, WINDOW_TOKENS**2, -1]))
        pixels = self.add("Gather", pixels, "tokens", axis=1)
        tokens = self.linear(self.standardised(pixels, (3 * TOKEN_PX**2,)), "embed")
        places = self.add("Slice", self._weight("places"), np.array([1, 1]), np.array([-1, -1]))
        places = self.add("Reshape", places, np.array([1, -1, WIDTH]))
        tokens = self.add("Add", tokens, self.add("Gather", places, "tokens", axis=1))
        return self.add("Concat", self._weight("class_token"), tokens, axis=1)

    def standardised(self, pixels: str, colours_shape: tuple[int, ...]) -> str:
        mean, spread = (
            np.resize(np.array(values, np.float32), colours_shape)
            for values in (shape.PIXEL_MEAN, shape.PIXEL_SPREAD)
        )
        centred = self.add("Sub", self.add("Cast", pixels, to=TensorProto.FLOAT), mean)
        return self.add("Mul", centred, 1 / spread)

    def convolved(self, planes: str, name: str, stride: int = 1) -> str:
        kernels, bias = (self._weight(f"screen.{name}.{part}") for part in ("weight", "bias"))
        pads = [(self._weights[kernels].shape[-1] - 1) // 2] * 4
        return self.add("Conv", planes, kernels, bias, strides=[stride] * 2, pads=pads)

    def _block(self, tokens: str, block: str) -> str:
        attended = self._attended(
            self.linear(self.norm(tokens, f"{block}.norm1"), f"{block}.qkv"), block
        )
        tokens = self.add("Add", tokens, self.linear(attended, f"{block}.mix", f"{block}.gain1"))
        wide = self.add("Gelu", self.linear(self.norm(tokens, f"{block}.norm2"), f"{block}.widen"))
        return self.add("Add", tokens, self.linear(wide, f"{block}.narrow", f"{block}.gain2"))

    def _attended(self, qkv: str, block: str) -> str:
        width, head_width = (
            self._weights[f"{block}.mix.weight"].shape[1],
            shape.ATTENTION_HEAD_WIDTH,
        )
        by_head = self.add("Reshape", qkv, np.array([-1, 3 * width // head_width, head_width]))
        by_head = self.add("Transpose", by_head, perm=[1, 0, 2])
        query, key, value = thirds = [f"{block}.{name}" for name in ("query", "key", "value")]
        self._nodes.append(helper.make_node("Split", [by_head], thirds, axis=0, num_outputs=3))
        scores = self.add("MatMul", query, self.add("Transpose", key, perm=[0, 2, 1]))
        shares = self.add("Softmax", self.add("Mul", scores, np.array(head_width**-0.5, "f4")))
        mixed = self.add("Transpose", self.add("MatMul", shares, value), perm=[1, 0, 2])
        return self.add("Reshape", mixed, np.array([1, -1, width]))

    def norm(self, tokens: str, name: str) -> str:
        weight, bias = (self._weight(f"{name}.{part}") for part in ("weight", "bias"))
        return self.add("LayerNormalization", tokens, weight, bias, epsilon=shape.NORM_EPSILON)

    def linear(self, tokens: str, name: str, gain: str | None = None) -> str:
        """ONNX Runtime works out the constants once, and fuses the integer steps into one."""

        def gained(values: str) -> str:
            return self.add("Mul", values, self._weight(gain)) if gain else values

        matrix = self.add("Transpose", self._weight(f"{name}.weight"))
        bias = gained(self._weight(f"{name}.bias"))
        if self._weights[f"{name}.weight"].dtype != np.int8:
            return self.add("Add", self.add("MatMul", tokens, gained(matrix)), bias)
        codes, step, zero = parts = [f"{name}.{part}" for part in ("codes", "step", "zero")]
        self._nodes.append(helper.make_node("DynamicQuantizeLinear", [tokens], parts))
        sums = self.add(
            "Cast", self.add("MatMulInteger", codes, matrix, zero), to=TensorProto.FLOAT
        )
        scale = self.add("Mul", step, gained(self._weight(f"{name}.weight.scale")))
        return self.add("Add", self.add("Mul", sums, scale), bias)

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        output = f"value{len(self._nodes)}"
        node = helper.make_node(operator, names, [output])
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self._nodes.append(node)
        return output

    def _weight(self, name: str) -> str:
        self._tensors[name] = numpy_helper.from_array(self._weights[name], name)
        return name

    def _constant(self, array: np.ndarray) -> str:
        name = f"{_CONSTANT}{len(self._tensors)}"
        self._tensors[name] = numpy_helper.from_array(array, name)
        return name


class _Format2Graph(_Graph):
    """With ONNX Runtime's own attention, which rounds otherwise: by up to half a point a field."""

    versions = (*_Graph.versions, helper.make_opsetid("com.microsoft", 1))

    def _attended(self, qkv: str, block: str) -> str:
        heads = self._weights[f"{block}.mix.weight"].shape[1] // shape.ATTENTION_HEAD_WIDTH
        thirds = [f"{block}.{name}" for name in ("query", "key", "value")]
        self._nodes.append(helper.make_node("Split", [qkv], thirds, axis=2, num_outputs=3))
        attended = self.add("MultiHeadAttention", *thirds, num_heads=heads)
        self._nodes[-1].domain = "com.microsoft"
        return attended
