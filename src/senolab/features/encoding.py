"""How pixels become features, as data; and the networks that have a name of their own."""

from dataclasses import dataclass

from senolab.errors import InputError, choose


@dataclass(frozen=True)
class NamedNetwork:
    """A timm model on the hub, and the modules that Pei et al. pool."""

    repository: str
    layers: tuple[str, ...]


_VGG_RELUS = (1, 3, 6, 8, 11, 13, 15, 18, 20, 22, 25, 27, 29)
RESNET_BLOCKS = tuple(
    f"layer{stage}.{block}" for stage, count in enumerate((3, 4, 6, 3), 1) for block in range(count)
)
_MIXED_BLOCKS = ("5b", "5c", "5d", "6a", "6b", "6c", "6d", "6e", "7a", "7b", "7c")

NETWORKS = {
    "resnet50": NamedNetwork("timm/resnet50.a1_in1k", ("act1", *RESNET_BLOCKS)),
    "vgg16": NamedNetwork("timm/vgg16.tv_in1k", tuple(f"features.{n}" for n in _VGG_RELUS)),
    "inception-v3": NamedNetwork(
        "timm/inception_v3.tv_in1k", tuple(f"Mixed_{name}" for name in _MIXED_BLOCKS)
    ),
}
LIBRARIES = {
    "timm": "senolab.features.torch_models:timm_model",
    "hf": "senolab.features.torch_models:hf_model",
}
"""Each prefix of an encoder's name, with the function that loads its models."""


@dataclass(frozen=True)
class Encoding:
    """Features are layers' means over square cells, or over the image where `cell_px` is None.

    `layers` is empty for a `timm:` or `hf:` encoder, of which every stage is taken.
    """

    encoder: str
    layers: tuple[str, ...]
    mpp: float
    cell_px: int | None
    views: int
    precision: str
    normalisation: str


def encoder_name(name: str) -> str:
    """Check an encoder's name, and return its usual spelling."""
    library, colon, model = name.strip().partition(":")
    if not colon:
        return choose(name, [*NETWORKS, "timm:NAME", "hf:NAME"], "encoder")
    if not model:
        raise InputError(f"The encoder {name!r} lacks a model, as in timm:resnet18.a1_in1k.")
    return f"{choose(library, LIBRARIES, 'encoder library')}:{model}"
