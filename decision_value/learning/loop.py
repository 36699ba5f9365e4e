"""The training loop that every network shares: seeded epochs, weight averaging, early stopping and resuming."""

import copy
import json
import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss

from decision_value.errors import TrainingError
from decision_value.store.files import write_bytes

Metrics = dict[str, float]
Part = nn.Module | torch.optim.Optimizer


def _silent(metrics: Metrics, step: int) -> None:
    """Report nothing."""


@dataclass(frozen=True)
class Schedule:
    max_steps: int
    steps_per_epoch: int
    patience: int
    seed: int
    averaging: float = 0.99  # decay of the weights' moving average, which is what gets validated and kept
    checkpoint: Path | None = None
    report: Callable[[Metrics, int], None] = _silent


def weights_bytes(module: nn.Module) -> bytes:
    """A module's weights as safetensors."""
    return safetensors.torch.save({name: value.cpu().contiguous() for name, value in module.state_dict().items()})


def read_weights(path: Path) -> dict[str, Tensor]:
    return safetensors.torch.load(path.read_bytes())


def mlp(inputs: int, hidden: int, outputs: int | None = None) -> nn.Sequential:
    """Two hidden layers, and a linear one to `outputs` if that is given."""
    layers = [nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, hidden), nn.SiLU()]
    return nn.Sequential(*layers, *([] if outputs is None else [nn.Linear(hidden, outputs)]))


class Standardise(nn.Module):
    """Shifts and scales features by statistics that are stored with the weights."""

    mean: Tensor
    scale: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))

    def fit(self, features: Tensor) -> None:
        flat = features.reshape(-1, features.shape[-1])
        if len(flat) > 1:
            self.mean.copy_(flat.mean(0))
            # A feature that never varied in training is ignored, since its weights never learned anything.
            self.scale.copy_(torch.where(flat.std(0) > 1e-6, 1 / flat.std(0), 0))

    def forward(self, features: Tensor) -> Tensor:
        return ((features - self.mean) * self.scale).clamp(-12, 12)


def _save(path: Path, parts: dict[str, Part], curves: list[Metrics]) -> None:
    tensors: dict[str, Tensor] = {}
    for name, part in parts.items():
        state: dict[str, Any] = part.state_dict()
        if not isinstance(part, nn.Module):
            state = {f"{i}:{key}": value for i, values in state["state"].items() for key, value in values.items()}
        tensors |= {f"{name}/{key}": value.detach().cpu().clone() for key, value in state.items()}
    write_bytes(path, safetensors.torch.save(tensors, {"curves": json.dumps(curves)}))


def _restore(path: Path, parts: dict[str, Part]) -> list[Metrics]:
    """Load the last epoch's state. An absent or damaged checkpoint means starting afresh."""
    states: dict[str, dict[str, Tensor]] = defaultdict(dict)
    curves = []
    with suppress(FileNotFoundError, safetensors.SafetensorError), safetensors.safe_open(path, "pt") as file:
        for key in file.keys():  # noqa: SIM118 - the file is no mapping
            name, _, rest = key.partition("/")
            states[name][rest] = file.get_tensor(key).clone()
        curves = json.loads(file.metadata()["curves"])
    for name, part in parts.items() if curves else ():
        if isinstance(part, nn.Module):
            part.load_state_dict(states[name])
        else:
            moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
            for key, value in states[name].items():
                moments[int(key.partition(":")[0])][key.partition(":")[2]] = value
            part.load_state_dict({"state": moments, "param_groups": part.state_dict()["param_groups"]})
    return curves


def train(
    network: nn.Module,
    parts: dict[str, Part],
    update: Callable[[np.random.Generator, int], Metrics],
    validate: Callable[[Any], Metrics],
    schedule: Schedule,
) -> list[Metrics]:
    """Train until `validate`'s "validation_error" stops falling; leave the best averaged weights in `network`.

    `parts` is the rest of the state that `update` changes. Each epoch has its own seed, so a run that resumes from
    a checkpoint ends with the same weights as one that was never interrupted. Returns one row per epoch.
    """
    average, best = copy.deepcopy(network), copy.deepcopy(network)
    parts = {**parts, "network": network, "average": average, "best": best}
    curves = _restore(schedule.checkpoint, parts) if schedule.checkpoint else []
    live, averaged = list(network.parameters()), list(average.parameters())

    def epochs_since_best() -> int:
        return len(curves) - 1 - int(np.argmin([row["validation_error"] for row in curves])) if curves else 0

    while (first := len(curves) * schedule.steps_per_epoch) < schedule.max_steps:
        if epochs_since_best() >= schedule.patience:
            break
        random = np.random.default_rng([schedule.seed, len(curves)])
        torch.manual_seed(int(random.integers(2**31)))
        last = min(first + schedule.steps_per_epoch, schedule.max_steps)
        losses: dict[str, list[float]] = defaultdict(list)
        for step in range(first, last):
            for name, value in update(random, step).items():
                losses[name].append(value)
            with torch.no_grad():
                for mean, weight in zip(averaged, live, strict=True):
                    mean.lerp_(weight, max(1 - schedule.averaging, 9 / (step + 10)))
        with torch.no_grad():
            metrics = {name: float(np.mean(values)) for name, values in losses.items()} | validate(average)
        if not all(map(math.isfinite, metrics.values())):
            raise TrainingError(f"Training diverged by step {last}. Lower the learning rate.")
        curves.append(metrics | {"step": last})
        if epochs_since_best() == 0:
            best.load_state_dict(average.state_dict())
        if schedule.checkpoint:
            _save(schedule.checkpoint, parts, curves)
        schedule.report(metrics, last)
    network.load_state_dict(best.state_dict())
    return curves


def fit_supervised(
    network: nn.Module,
    loss: Callable[[Any, np.random.Generator], Tensor],
    validate: Callable[[Any], Metrics],
    schedule: Schedule,
    learning_rate: float = 3e-3,
    weight_decay: float = 0.05,
) -> list[Metrics]:
    """`train` with AdamW on a cosine schedule. `loss` draws its own batch."""
    optimiser = torch.optim.AdamW(network.parameters(), learning_rate, weight_decay=weight_decay, fused=True)

    def update(random: np.random.Generator, step: int) -> Metrics:
        optimiser.param_groups[0]["lr"] = learning_rate * (1 + math.cos(math.pi * step / schedule.max_steps)) / 2
        optimiser.zero_grad()
        value = loss(network, random)
        value.backward()
        optimiser.step()
        return {"loss": value.item()}

    return train(network, {"optimiser": optimiser}, update, validate, schedule)


def sample_rows(random: np.random.Generator, count: int, size: int) -> Tensor:
    return torch.from_numpy(random.integers(count, size=size))


def fit_chance(
    network: nn.Module,
    features: Tensor,
    targets: Tensor,
    train: Tensor,
    validation: Tensor,
    schedule: Schedule,
    learning_rate: float = 3e-3,
    weight_decay: float = 0.3,
) -> list[Metrics]:
    """Fit a network's logit to chances or outcomes on the `train` rows, stopping on the `validation` rows."""
    if not train.any():
        return []
    rows, held = train.nonzero()[:, 0], validation if validation.any() else train

    def loss(model: nn.Module, random: np.random.Generator) -> Tensor:
        batch = rows[sample_rows(random, len(rows), 512)]
        return log_loss(model(features[batch])[:, 0], targets[batch])

    def validate(model: nn.Module) -> Metrics:
        return {"validation_error": log_loss(model(features[held])[:, 0], targets[held]).item()}

    return fit_supervised(network, loss, validate, schedule, learning_rate, weight_decay)
