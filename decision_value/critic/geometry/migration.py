"""A geometry critic of store format 2 as weights of today's network, which then gives the same values."""

import safetensors.torch
import torch
from torch import Tensor, nn

from decision_value.critic.geometry.encoder import ACTION_NAMES, STATE_NAMES
from decision_value.training.checkpoints import load_weights, stored_feature_names

Weights = dict[str, Tensor]
# What format 2 set by hand: a constant, and shares of xT and xG.
_ROUGH = {
    "made": (0.002, 0.6, 0.4),
    "conceded": (0.004, 0.2),
    "second_ball": (0.0004, 0.12, 0.08),
    "reply": (0.006, 0.5),
}
# It had none of these terms, so each is set to change nothing.
_ABSENT = {
    "keeps.control_weight": 0.0,
    "encoder.offside_called": 1.0,
    "encoder.keeper_horizon": torch.inf,
    "shooting.line": (-50.0, 0.0, 0.0),
    "arrives.line": (-50.0, 0.0, 0.0, 0.0),
    "lingers.line": (-50.0, 0.0),
    "turns_over.line": (-50.0, 0.0),
}


def _by_name(stored: Tensor, wanted: Tensor, features: list[str]) -> Tensor:
    """The last axis of `stored` as today's features, with zeros for those that it never read."""
    for names in (STATE_NAMES, ACTION_NAMES, STATE_NAMES + ACTION_NAMES):
        known = [name for name in features if name in names]
        if (len(known), len(names)) == (stored.shape[-1], wanted.shape[-1]):
            columns = torch.tensor([names.index(name) for name in known])
            return torch.zeros_like(wanted).index_copy(-1, columns, stored)
    raise ValueError("they read features that this release does not have")


def _from_format_2(stored: Weights, features: list[str], blank: Weights) -> Weights:
    """`features` are the names that were stored with the weights, and `blank` is today's network, untrained."""
    stored = {name.replace("encoder.keeps.", "encoder.keeps.correction."): value for name, value in stored.items()}
    # Its level moved what a team makes up, and what it concedes down. That is a bias of the last layer.
    for name in [name for name in stored if name.endswith(".level")]:
        layers = name.removesuffix("level") + "layers."
        bias = max(other for other in stored if other.startswith(layers) and other.endswith("bias"))
        stored[bias] = stored[bias] + stored.pop(name) * torch.tensor([1, -1]).repeat(stored[bias].shape[-1] // 2)

    def migrated(name: str) -> Tensor:
        *_, owner, own_name = name.split(".")
        if own_name == "log_coefficients":
            return torch.tensor(_ROUGH[owner]).log()
        if f"{owner}.{own_name}" in _ABSENT:
            return torch.tensor(_ABSENT[f"{owner}.{own_name}"])
        fits = stored[name].shape == blank[name].shape
        return stored[name] if fits else _by_name(stored[name], blank[name], features)

    return {name: migrated(name) for name in blank}


def load_any_format(critic: nn.Module, data: bytes, feature_names: tuple[str, ...]) -> None:
    if "networks.value.body.level" in (stored := safetensors.torch.load(data)):
        critic.load_state_dict(_from_format_2(stored, stored_feature_names(data), critic.state_dict()))
    else:
        load_weights(critic, data, feature_names)
