"""ResNet-50 on ONNX Runtime: the network that needs no torch."""

import numpy as np

from senolab.features.encoding import Encoding
from senolab.features.resnet_graph import FloatGraph
from senolab.features.resnet_int8 import Int8Graph, Scales, signed_weights_saturate
from senolab.features.runtime import open_session
from senolab.store.model_file import Arrays


class OnnxNetwork:
    """In int8 where `scales` are given, and then it answers in codes; otherwise in fp32."""

    batch_size = 1

    def __init__(self, encoding: Encoding, weights: Arrays, scales: Scales | None) -> None:
        graph = FloatGraph(weights)
        if scales is not None:
            graph = Int8Graph(weights, scales, signed_weights_saturate())
        self._session = open_session(graph.build(encoding.layers, encoding.cell_px))

    def __call__(self, images: np.ndarray) -> np.ndarray:
        return np.concatenate([self._session.run(None, {"rgb": rgb[None]})[0] for rgb in images])
