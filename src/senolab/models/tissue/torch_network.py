"""The tissue network in torch, to train it or to run it on a GPU."""

import threading
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from senolab.errors import InputError
from senolab.features.weights import mismatched, read_weights
from senolab.models.tissue import shape
from senolab.models.tissue.shape import PLACE_TOKENS, WIDTH
from senolab.store.files import PathLike
from senolab.store.model_file import Arrays

_BLOCK_NAMES = {
    "norm1": "norm1",
    "mix": "attention.output.dense",
    "norm2": "norm2",
    "widen": "mlp.fc1",
    "narrow": "mlp.fc2",
}
"""Our name for each part of a block, and DINOv2's."""


def _norm() -> nn.LayerNorm:
    return nn.LayerNorm(WIDTH, eps=shape.NORM_EPSILON)


class Block(nn.Module):
    def __init__(self, attended: int, neurons: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = _norm(), _norm()
        self.qkv, self.mix = nn.Linear(WIDTH, 3 * attended), nn.Linear(attended, WIDTH)
        self.widen, self.narrow = nn.Linear(WIDTH, neurons), nn.Linear(neurons, WIDTH)
        self.gain1, self.gain2 = nn.Parameter(torch.ones(WIDTH)), nn.Parameter(torch.ones(WIDTH))

    def forward(self, tokens: Tensor) -> Tensor:
        qkv = self.qkv(self.norm1(tokens)).unflatten(2, (3, -1, shape.ATTENTION_HEAD_WIDTH))
        attended = functional.scaled_dot_product_attention(*qkv.permute(2, 0, 3, 1, 4))
        tokens = tokens + self.gain1 * self.mix(attended.transpose(1, 2).flatten(2))
        return tokens + self.gain2 * self.narrow(functional.gelu(self.widen(self.norm2(tokens))))


class Screen(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, coarse = shape.SCREEN_WIDTH, shape.SCREEN_HEAD_WIDTH
        self.first = nn.Conv2d(3, fine, 4, stride=2, padding=1)
        self.second = nn.Conv2d(fine, fine, 3, padding=1)
        self.third = nn.Conv2d(2 * fine, coarse, 3, padding=1)
        self.fourth = nn.Conv2d(coarse, coarse, 3, padding=1)
        self.last = nn.Conv2d(coarse, 1, 1)

    def forward(self, rgb: Tensor) -> Tensor:
        """A logit for each token."""
        fine = self.second(self.first(_standardised(rgb).permute(0, 3, 1, 2)).relu()).relu()
        side = shape.TOKEN_PX // 2
        pooled = [functional.max_pool2d(fine, side), functional.avg_pool2d(fine, side)]
        return self.last(self.fourth(self.third(torch.cat(pooled, 1)).relu()).relu())[:, 0]


def _standardised(rgb: Tensor) -> Tensor:
    mean = torch.tensor(shape.PIXEL_MEAN, device=rgb.device)
    return (rgb - mean) / torch.tensor(shape.PIXEL_SPREAD, device=rgb.device)


class MapperNetwork(nn.Module):
    """Unless `strict`, the parts that `weights` lack, such as the head, start at random."""

    def __init__(self, weights: Arrays, strict: bool = False) -> None:
        super().__init__()
        self.embed = nn.Linear(3 * shape.TOKEN_PX**2, WIDTH)
        self.places = nn.Parameter(torch.zeros(PLACE_TOKENS, PLACE_TOKENS, WIDTH))
        self.class_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.blocks = nn.ModuleList()
        for number in range(shape.BLOCKS):
            mix, narrow = (weights[f"blocks.{number}.{name}.weight"] for name in ("mix", "narrow"))
            self.blocks.append(Block(mix.shape[1], narrow.shape[1]))
        self.early_norm, self.late_norm = _norm(), _norm()
        self.hidden = nn.Linear(2 * WIDTH, shape.HEAD_WIDTH)
        self.output = nn.Linear(shape.HEAD_WIDTH, shape.OUTPUTS)
        self.screen = Screen()
        self.load_state_dict({name: torch.tensor(x) for name, x in weights.items()}, strict)

    def forward(self, rgb: Tensor, corner: tuple[int, int] = (1, 1)) -> tuple[Tensor, Tensor]:
        """Each token's logits and features, from square images no larger than a window.

        `corner` is the row and column of `places` at which the images are taken to lie.
        """
        side, (top, left) = rgb.shape[1] // shape.TOKEN_PX, corner
        pixels = _standardised(rgb).view(-1, side, shape.TOKEN_PX, side, 3 * shape.TOKEN_PX)
        tokens = self.embed(pixels.transpose(2, 3).flatten(3))
        tokens = tokens + self.places[top : top + side, left : left + side]
        tokens = torch.cat([self.class_token.expand(len(rgb), -1, -1), tokens.flatten(1, 2)], 1)
        for number, block in enumerate(self.blocks):
            tokens = block(tokens)
            if number == shape.EARLY_BLOCK:
                early = self.early_norm(tokens)
        late = self.late_norm(tokens)
        logits = self.output(functional.gelu(self.hidden(torch.cat([early, late], 2))))
        return logits[:, 1:].unflatten(1, (side, side)), late[:, 1:].unflatten(1, (side, side))

    def weights(self) -> Arrays:
        return {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}


def torch_device(device: str) -> torch.device:
    if not device.startswith("cuda"):
        return torch.device("cpu")
    if (torch.device(device).index or 0) >= torch.cuda.device_count():
        raise InputError(f"torch finds no GPU {device!r} on this machine. Use --device cpu.")
    return torch.device(device)


def window_runner(
    weights: Arrays, device: str
) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    place = torch_device(device)
    network, turn = MapperNetwork(weights, strict=True).to(place).eval(), threading.Lock()

    def run(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        half = torch.autocast("cuda", torch.float16, enabled=place.type == "cuda")
        with turn, torch.inference_mode(), half:
            logits, features = network(torch.tensor(windows, device=place))
            return logits.float().cpu().numpy(), features.float().cpu().numpy()

    return run


def pretrained_weights(folder: PathLike | None, blocks: int = shape.BLOCKS) -> Arrays:
    """DINOv2-small under our names. It has nothing for the head."""
    try:
        return _renamed(read_weights(shape.BACKBONE, folder)[0], blocks)
    except (KeyError, ValueError, RuntimeError) as error:
        raise mismatched(shape.BACKBONE) from error


def _renamed(theirs: Arrays, blocks: int) -> Arrays:
    places = theirs["embeddings.position_embeddings"][0]
    side = round((len(places) - 1) ** 0.5)
    grid = torch.tensor(places[1:]).T.reshape(1, WIDTH, side, side)
    grid = functional.interpolate(grid, PLACE_TOKENS, mode="bicubic")
    kernels = theirs["embeddings.patch_embeddings.projection.weight"]
    ours = {
        "embed.weight": kernels.transpose(0, 2, 3, 1).reshape(WIDTH, -1),
        "embed.bias": theirs["embeddings.patch_embeddings.projection.bias"],
        "places": grid[0].permute(1, 2, 0).numpy(),
        "class_token": theirs["embeddings.cls_token"] + places[0],
    }
    for number in range(blocks):
        block, layer = f"blocks.{number}", f"encoder.layer.{number}"
        for part in ("weight", "bias"):
            for name, their_name in _BLOCK_NAMES.items():
                ours[f"{block}.{name}.{part}"] = theirs[f"{layer}.{their_name}.{part}"]
            names = (f"{layer}.attention.attention.{x}.{part}" for x in ("query", "key", "value"))
            ours[f"{block}.qkv.{part}"] = np.concatenate([theirs[name] for name in names])
        for half in (1, 2):
            ours[f"{block}.gain{half}"] = theirs[f"{layer}.layer_scale{half}.lambda1"]
    return ours
