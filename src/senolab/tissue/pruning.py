"""Removing the attention heads and neurons that the network's answers depend on least.

What a removed unit gave is predicted from those that remain, by least squares, as in the Optimal
Brain Surgeon (Hassibi and Stork 1993). What that leaves over is weighed by how far it moves the
answers, and set against the time that the unit takes.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from senolab.models.tissue.shape import ATTENTION_HEAD_WIDTH, BLOCKS, SPOTS, WIDTH
from senolab.models.tissue.torch_network import Network
from senolab.store.model_file import Arrays

_GROUP = ATTENTION_HEAD_WIDTH
"""Units go a head at a time, or as many neurons."""
_FEEDERS = {"mix": "qkv", "narrow": "widen"}
_UNIT_TIME = {"mix": 4.25, "narrow": 1.0}
"""As measured in ONNX Runtime, where attention stays in fp32."""
_WHOLE_TIME = BLOCKS * WIDTH * (_UNIT_TIME["mix"] + 4 * _UNIT_TIME["narrow"])
_DAMPING = 1e-3


@dataclass(frozen=True, eq=False)
class _Cut:
    """A layer with fewer inputs, and the harm of the last step towards it."""

    harm: float
    kept: Tensor
    weight: Tensor
    bias: Tensor


class _Watch:
    """The moments of a layer's inputs, and of the gradients at its outputs."""

    def __init__(self, layer: nn.Linear) -> None:
        self.layer, self.count = layer, 0
        self.sums = torch.zeros(layer.in_features, dtype=torch.float64)
        self.products = torch.outer(self.sums, self.sums)
        self.sensitivity = torch.zeros(WIDTH, WIDTH, dtype=torch.float64)
        layer.register_forward_hook(self._note_inputs)

    def _note_inputs(self, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        rows = inputs[0].detach().flatten(0, 1)
        self.count += len(rows)
        self.sums += rows.sum(0)
        self.products += rows.T @ rows
        output.register_hook(self._note_gradients)

    def _note_gradients(self, gradients: Tensor) -> None:
        rows = gradients.flatten(0, 1)
        self.sensitivity += rows.T @ rows


def prune(weights: Arrays, batches: Iterable[Tensor], time_share: float) -> Arrays:
    """Cut the blocks down to this share of the time that DINOv2's take, judged on these images."""
    network = Network(weights).requires_grad_(False)
    network.class_token.requires_grad_()
    watches = {
        (number, name): _Watch(getattr(block, name))
        for number, block in enumerate(network.blocks)
        for name in _FEEDERS
    }
    for rgb in batches:
        _jolt(network(rgb)[0]).backward()
    cuts = {key: list(_cuts(watch, key[1] == "mix")) for key, watch in watches.items()}
    while _time(cuts) > time_share * _WHOLE_TIME:
        open_keys = [key for key in cuts if len(cuts[key]) > 1]
        cuts[min(open_keys, key=lambda key: cuts[key][1].harm / _UNIT_TIME[key[1]])].pop(0)

    pruned = dict(weights)
    for (number, name), (cut, *_) in cuts.items():
        layer, feeder = f"blocks.{number}.{name}", f"blocks.{number}.{_FEEDERS[name]}"
        inputs = weights[f"{layer}.weight"].shape[1]
        starts = range(0, len(weights[f"{feeder}.bias"]), inputs)  # query, key and value have three
        rows = torch.cat([start + cut.kept for start in starts]).numpy()
        for part, values in (("weight", cut.weight), ("bias", cut.bias)):
            pruned[f"{layer}.{part}"] = values.float().contiguous().numpy()
            pruned[f"{feeder}.{part}"] = weights[f"{feeder}.{part}"][rows]
    return pruned


def _time(cuts: dict[tuple[int, str], list[_Cut]]) -> float:
    return sum(_UNIT_TIME[name] * len(left[0].kept) for (_, name), left in cuts.items())


def _jolt(logits: Tensor) -> Tensor:
    """A random push on the answers, whose gradients' squares are their Fisher information."""
    spots, kinds = logits[..., : SPOTS**2], logits[..., SPOTS**2 :]
    chance, share = spots.detach().sigmoid(), kinds.detach().softmax(-1)
    push = _noise(kinds) * share.sqrt()
    push = (push - share * push.sum(-1, keepdim=True)) * chance.mean(-1, keepdim=True).sqrt()
    where = spots * (chance * (1 - chance)).sqrt() * _noise(spots[..., :1]) / SPOTS
    return where.sum() + (kinds * push).sum()


def _noise(like: Tensor) -> Tensor:
    """Neighbours share half of it, since errors that they share do not average out."""
    images, side, _, outputs = like.shape
    shared = functional.interpolate(torch.randn(images, outputs, 4, 4), side)
    return shared.permute(0, 2, 3, 1) + torch.randn_like(like)


def _cuts(watch: _Watch, by_head: bool) -> Iterator[_Cut]:
    """The whole layer, and then ever smaller ones."""
    mean = watch.sums / watch.count
    covariance = watch.products / watch.count - torch.outer(mean, mean)
    covariance += _DAMPING * covariance.diag().mean() * torch.eye(len(mean))
    precision, matrix = torch.linalg.inv(covariance), watch.layer.weight.T.double()
    mean_output, kept, harm = mean @ matrix + watch.layer.bias, torch.arange(len(mean)), 0.0

    def harm_of(units: Tensor) -> float:
        unexplained = torch.linalg.solve(precision[units][:, units], matrix[units])
        return float((matrix[units] @ watch.sensitivity * unexplained).sum())

    while len(kept) > _GROUP:
        yield _Cut(harm, kept, matrix.T, mean_output - mean[kept] @ matrix)
        if by_head:
            lost = min(torch.arange(len(kept)).split(_GROUP), key=harm_of)
        else:
            harms = (matrix @ watch.sensitivity * matrix).sum(1) / precision.diag()
            lost = harms.argsort()[:_GROUP]
        harm, stays = harm_of(lost), ~torch.isin(torch.arange(len(kept)), lost)
        across = precision[lost][:, stays]
        shift = torch.linalg.solve(precision[lost][:, lost], across).T
        matrix, kept = matrix[stays] - shift @ matrix[lost], kept[stays]
        precision = precision[stays][:, stays] - shift @ across
    yield _Cut(harm, kept, matrix.T, mean_output - mean[kept] @ matrix)
