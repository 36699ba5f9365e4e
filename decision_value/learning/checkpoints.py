"""Weights and training state as safetensors, which hold no pickle."""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from decision_value.store.files import write_bytes

Metrics = dict[str, float]
Part = nn.Module | torch.optim.Optimizer


def weights_bytes(module: nn.Module) -> bytes:
    return safetensors.torch.save({name: value.cpu().contiguous() for name, value in module.state_dict().items()})


def read_weights(path: Path) -> dict[str, Tensor]:
    return safetensors.torch.load(path.read_bytes())


def save_epoch(path: Path, parts: dict[str, Part], curves: list[Metrics]) -> None:
    tensors: dict[str, Tensor] = {}
    for name, part in parts.items():
        state: dict[str, Any] = part.state_dict()
        if not isinstance(part, nn.Module):
            state = {f"{i}:{key}": value for i, values in state["state"].items() for key, value in values.items()}
        tensors |= {f"{name}/{key}": value.detach().cpu().clone() for key, value in state.items()}
    write_bytes(path, safetensors.torch.save(tensors, {"curves": json.dumps(curves)}))


def restore_epoch(path: Path, parts: dict[str, Part]) -> list[Metrics]:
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
