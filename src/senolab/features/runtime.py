"""ONNX Runtime, set up for one image on each of many threads."""

import numpy as np
import onnxruntime

from senolab.errors import InputError

onnxruntime.disable_telemetry_events()  # on Windows, older versions ignore ORT_DISABLE_TELEMETRY


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # An image a core is faster than all cores on one image, and leaves no thread spinning.
    options.intra_op_num_threads = 1
    # A plan for each image size would hold memory without bound.
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def open_stored_graph(graph: np.ndarray) -> onnxruntime.InferenceSession:
    """A graph from a model file, which may come from anyone, and so must name no other file."""
    import onnx  # slow to import
    from google.protobuf.message import DecodeError

    try:
        parsed = onnx.load_model_from_string(graph.tobytes())
    except DecodeError as error:
        raise InputError("The model file holds a damaged network. Copy it again.") from error
    nodes, tensors = parsed.graph.node, parsed.graph.initializer
    plain = onnx.AttributeProto.INT, onnx.AttributeProto.INTS, onnx.AttributeProto.FLOAT
    nests = any(attribute.type not in plain for node in nodes for attribute in node.attribute)
    extends = parsed.functions or parsed.graph.sparse_initializer or any(x.domain for x in nodes)
    if nests or extends or any(tensor.external_data for tensor in tensors):
        raise InputError(
            "The model file's network has external data or custom operators, which senolab does "
            "not run. Use a file from `senolab tissue train`."
        )
    return open_session(graph.tobytes())
