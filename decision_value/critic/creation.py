"""Making, storing and loading the critic that a model's settings ask for."""

import math
from typing import cast

import torch
from torch import nn

from decision_value.critic.geometry.critic import GeometryCritic
from decision_value.critic.geometry.migration import load_any_format
from decision_value.critic.protocol import Critic
from decision_value.critic.raster.critic import RasterCritic
from decision_value.critic.threat import Threat
from decision_value.critic.xg import ShotModel
from decision_value.settings import ModelSettings
from decision_value.training.checkpoints import weights_bytes
from decision_value.training.loop import TrainingPlan

MIN_STEPS = 1500  # that rewards need to travel back along an episode
_KINDS: dict[str, type[GeometryCritic | RasterCritic]] = {"geometry": GeometryCritic, "cnn": RasterCritic}


def feature_names(encoder: str) -> tuple[str, ...]:
    return _KINDS[encoder].feature_names


def new_critic(settings: ModelSettings, shots: ShotModel) -> Critic:
    """An untrained critic, seeded by the settings."""
    torch.manual_seed(settings.seed)
    return _KINDS[settings.encoder](settings, shots)


def critic_bytes(critic: Critic) -> bytes:
    return weights_bytes(cast(nn.Module, critic), critic.feature_names)


def load_critic(settings: ModelSettings, data: bytes) -> Critic:
    critic = _KINDS[settings.encoder](settings, ShotModel(Threat.blank()))
    load_any_format(critic, data, critic.feature_names)
    return critic


def critic_plan(settings: ModelSettings, decisions: int) -> TrainingPlan:
    """Validation on a few matches is too noisy to stop overfitting alone, so passes over the data are limited too."""
    enough = max(settings.max_passes * decisions / settings.batch_size, MIN_STEPS)
    steps = min(settings.max_steps, math.ceil(enough / settings.steps_per_epoch) * settings.steps_per_epoch)
    warm_up = MIN_STEPS if steps >= MIN_STEPS else 0
    return TrainingPlan(steps, settings.steps_per_epoch, settings.patience, settings.seed, 0.998, warm_up)
