"""Weights and training state as safetensors, which hold no pickle."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from decision_value.errors import StoreError
from decision_value.files import write_bytes

Metrics = dict[str, float]
Part = nn.Module | torch.optim.Optimizer | torch.optim.lr_scheduler.LRScheduler


def _on_cpu(tensor: Tensor) -> Tensor:
    return tensor.detach().cpu().clone().contiguous()


def weights_bytes(module: nn.Module, feature_names: Sequence[str] = ()) -> bytes:
    """The module's weights, with the names of the features that they read."""
    tensors = {name: _on_cpu(value) for name, value in module.state_dict().items()}
    return safetensors.torch.save(tensors, {"features": json.dumps(list(feature_names))})


def stored_feature_names(data: bytes) -> list[str]:
    """safetensors gives metadata only from a path, so its header is read here: a length, then that much JSON."""
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return json.loads(header["__metadata__"]["features"])


def load_weights(module: nn.Module, data: bytes, feature_names: Sequence[str] = ()) -> None:
    """Fill the module from `weights_bytes`, unless those weights were trained on other features."""
    tensors = safetensors.torch.load(data)
    if stored_feature_names(data) != list(feature_names):
        raise StoreError("These weights were trained on other features than this release's. `dv run` trains new ones.")
    module.load_state_dict(tensors)


def save_epoch(path: Path, parts: dict[str, Part], curves: list[Metrics]) -> None:
    """Everything that training needs to go on: tensors as tensors, and the rest as JSON beside them."""
    tensors: dict[str, Tensor] = {}
    plain: dict[str, Any] = {"curves": curves}
    for name, part in parts.items():
        state = part.state_dict()
        if isinstance(part, nn.Module):
            tensors |= {f"{name}/{key}": _on_cpu(value) for key, value in state.items()}
        elif isinstance(part, torch.optim.Optimizer):
            plain[name] = state["param_groups"]
            for index, moments in state["state"].items():
                tensors |= {f"{name}/{index}:{key}": _on_cpu(value) for key, value in moments.items()}
        else:
            plain[name] = state
    write_bytes(path, safetensors.torch.save(tensors, {"plain": json.dumps(plain)}))


def restore_epoch(path: Path, parts: dict[str, Part]) -> list[Metrics]:
    """Load the last epoch's state, and return the curves so far. An absent or damaged checkpoint means none."""
    states: dict[str, dict[str, Tensor]] = defaultdict(dict)
    try:
        with safetensors.safe_open(path, "pt") as file:
            plain = json.loads(file.metadata()["plain"])
            for key in file.keys():  # noqa: SIM118 - the file is no mapping
                name, _, rest = key.partition("/")
                states[name][rest] = file.get_tensor(key).clone()
    except (FileNotFoundError, safetensors.SafetensorError):
        return []
    for name, part in parts.items():
        if isinstance(part, nn.Module):
            part.load_state_dict(states[name])
        elif isinstance(part, torch.optim.Optimizer):
            moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
            for key, value in states[name].items():
                index, _, moment = key.partition(":")
                moments[int(index)][moment] = value
            part.load_state_dict({"state": moments, "param_groups": plain[name]})
        else:
            part.load_state_dict(plain[name])
    return plain["curves"]
