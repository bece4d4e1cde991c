"""The training loop. It keeps its state on disk, and a run that was killed goes on from there."""

import copy
import time
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from senolab.models.fine_tuning import follow, optimiser_of, set_rates
from senolab.models.tissue.shape import BLOCKS, PLACE_TOKENS
from senolab.models.tissue.torch_network import MapperNetwork, torch_device
from senolab.progress import track
from senolab.store.files import write_bytes
from senolab.store.model_file import Arrays
from senolab.threads import thread_count
from senolab.tissue.crops import Crops
from senolab.tissue.loss import screen_loss, tissue_loss

_CROP_TOKENS = (10, 12, 10, 16)
_TOKENS_A_STEP = 1800
_FROZEN_BLOCKS = 3
_HEAD_RATE, _LAST_BLOCK_RATE, _RATE_A_BLOCK = 1e-3, 2e-4, 0.8
SCREEN_RATE = 3e-3
_SAVE_EVERY_S = 60


def train_mapper(
    start: Arrays, crops: Crops, steps: int, seed: int, device: str, state_file: Path
) -> Arrays:
    """Return a running average of the weights, which is steadier than the last step's."""
    torch.set_num_threads(thread_count())
    torch.manual_seed(seed)
    place = torch_device(device)
    network = MapperNetwork(start).to(place)
    average, optimiser = copy.deepcopy(network), _optimiser(network)
    done = _restore(state_file, network, average, optimiser) if state_file.exists() else 0
    saved_at = time.monotonic()
    for step in track(range(done, steps), "Training", steps, done):
        set_rates(optimiser, step, steps)
        rng, tokens = np.random.default_rng([seed, step]), _CROP_TOKENS[step % len(_CROP_TOKENS)]
        drawn = [crops.draw(tokens, rng) for _ in range(_TOKENS_A_STEP // tokens**2)]
        rgb, weights = (torch.tensor(np.stack(x), device=place) for x in zip(*drawn, strict=True))
        top, left = rng.integers(PLACE_TOKENS - tokens + 1, size=2).tolist()
        with torch.autocast(place.type, torch.bfloat16, enabled=has_bfloat16(place)):
            logits = network(rgb, (top, left))[0]
        tissue_loss(logits.float(), weights).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        screen_loss(network.screen(rgb), logits).backward()
        torch.nn.utils.clip_grad_norm_(network.screen.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        follow(average, network, step)
        if time.monotonic() - saved_at > _SAVE_EVERY_S or step + 1 == steps:
            _save(state_file, network, average, optimiser, step + 1)
            saved_at = time.monotonic()
    return average.weights()


def has_bfloat16(place: torch.device) -> bool:
    """It halves the time where the processor has it, and is very slow where it has not."""
    if place.type == "cuda":
        return True
    can_tell = hasattr(torch.cpu, "get_capabilities")
    return can_tell and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _optimiser(network: MapperNetwork) -> torch.optim.Optimizer:
    """Early blocks learn slowly or not at all, which keeps what DINOv2 knows and saves time."""
    network.requires_grad_(False)
    head = (network.early_norm, network.late_norm, network.hidden, network.output)
    rates = [(part, _HEAD_RATE) for part in head] + [
        (network.blocks[number], _LAST_BLOCK_RATE * _RATE_A_BLOCK ** (BLOCKS - 1 - number))
        for number in range(_FROZEN_BLOCKS, BLOCKS)
    ]
    rates.append((network.screen, SCREEN_RATE))
    return optimiser_of(rates)


def _save(
    path: Path,
    network: MapperNetwork,
    average: MapperNetwork,
    optimiser: torch.optim.Optimizer,
    done: int,
) -> None:
    state = {"steps_done": torch.tensor(done)}
    state |= network.state_dict(prefix="network/") | average.state_dict(prefix="average/")
    for number, moments in optimiser.state_dict()["state"].items():
        state |= {f"{number}/{name}": tensor for name, tensor in moments.items()}
    write_bytes(path, safetensors.torch.save(state))


def _restore(
    path: Path, network: MapperNetwork, average: MapperNetwork, optimiser: torch.optim.Optimizer
) -> int:
    state = safetensors.torch.load_file(path)
    done = int(state.pop("steps_done"))
    parts: dict[str, dict[str, torch.Tensor]] = {}
    for key, tensor in state.items():
        owner, name = key.split("/")
        parts.setdefault(owner, {})[name] = tensor
    network.load_state_dict(parts.pop("network"))
    average.load_state_dict(parts.pop("average"))
    moments = {int(number): values for number, values in parts.items()}
    optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})
    return done
