"""From prepared matches to a trained critic."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
import torch

from decision_value.football.scenes import Scenes
from decision_value.learning.banks import Bank, GeometryBank, RasterBank, Transitions, split_action
from decision_value.learning.checkpoints import Metrics
from decision_value.learning.critic import Critic
from decision_value.learning.encoder import GeometryEncoder
from decision_value.learning.loop import Schedule, helper_schedule
from decision_value.learning.threat import Threat
from decision_value.pitch import Array
from decision_value.settings import ModelSettings

MIN_STEPS = 1500  # that rewards need to travel back along an episode


class TrainingMatch(NamedTuple):
    """A match's reward table, and ways to read its scenes and rasters when they are needed."""

    rewards: pl.DataFrame
    scenes: Callable[[], Scenes]
    rasters: Callable[[], Array]


def _geometry_banks(
    encoder: GeometryEncoder, train: list[TrainingMatch], validation: list[TrainingMatch], settings: ModelSettings
) -> list[Bank]:
    view = encoder.view(Scenes.join([match.scenes() for match in train + validation]))
    table = pl.concat([match.rewards for match in train + validation])
    count = sum(len(match.rewards) for match in train)

    def tensor(values: Array) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=view.ball.device)

    kinds, aims = split_action(tensor(Transitions.of(table).actions))
    kept, xg = tensor((table["ending"] != "turnover").to_numpy()), tensor(table["xg"].fill_null(0).to_numpy())
    encoder.fit(view, kinds, aims, kept, xg, tensor(np.arange(len(table))) < count, helper_schedule(settings))
    encoder.requires_grad_(False)
    return [
        GeometryBank(encoder, view.rows(rows), Transitions.of(table[rows]))
        for rows in (slice(count), slice(count, None))
    ]


def fit_critic(
    settings: ModelSettings,
    threat: Threat,
    train: list[TrainingMatch],
    validation: list[TrainingMatch],
    schedule: Schedule,
    device: str = "cpu",
) -> tuple[Critic, list[Metrics]]:
    """The critic, on the CPU, and its training curves."""
    from decision_value.learning.offline import fit_values  # d3rlpy takes seconds to import

    torch.manual_seed(settings.seed)
    critic = Critic(settings, threat).to(device)
    if critic.encoder:
        banks = _geometry_banks(critic.encoder, train, validation, settings)
    else:
        parts = ([(match.rasters, Transitions.of(match.rewards)) for match in part] for part in (train, validation))
        banks = [RasterBank(part, device) for part in parts]
    critic.networks, curves = fit_values(settings, banks[0], banks[1], schedule, device)
    return critic.cpu(), curves


def critic_schedule(settings: ModelSettings, decisions: int) -> Schedule:
    """Validation on a few matches is too noisy to stop overfitting alone, so passes over the data are limited too."""
    epochs = math.ceil(max(settings.max_passes * decisions / settings.batch_size, MIN_STEPS) / settings.steps_per_epoch)
    steps = min(settings.max_steps, epochs * settings.steps_per_epoch)
    return Schedule(steps, settings.steps_per_epoch, settings.patience, settings.seed, averaging=0.998)
