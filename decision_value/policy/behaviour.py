"""Fit the policy network to what players really did."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from decision_value import pitch
from decision_value.critic.features import stacked, state_features
from decision_value.critic.view import NOWHERE, SceneTensors, distances
from decision_value.critic.xg import ShotModel
from decision_value.football.scenes import Scenes
from decision_value.policy.cells import cell_channels
from decision_value.policy.channels import State
from decision_value.policy.network import CoarseInputs, PolicyNetwork
from decision_value.settings import ModelSettings
from decision_value.training.batches import ahead, random_rows
from decision_value.training.checkpoints import Metrics
from decision_value.training.loop import TrainingPlan, helper_plan
from decision_value.training.supervised import fit_chance, fit_supervised

BATCH, NEGATIVES = 64, 63
DRAWN_TOGETHER = 4  # batches, which is a third quicker than one by one
VALIDATION_PASSES = 4000


class Plays(NamedTuple):
    """Passes and shots: rows of episodes, and their scenes."""

    table: pl.DataFrame
    scenes: Scenes

    def where(self, condition: pl.Expr) -> "Plays":
        rows = self.table.select(condition).to_series().to_numpy()
        return Plays(self.table.filter(rows), self.scenes[rows])

    def with_mirror(self) -> "Plays":
        table = pl.concat([self.table, self.table.with_columns(end_y=pitch.WIDTH - pl.col("end_y"))])
        return Plays(table, Scenes.join([self.scenes, self.scenes.mirrored()]))

    def end_cells(self) -> Tensor:
        """(N, 2) centre of the cell where each ended."""
        return torch.tensor(
            np.stack(pitch.cell_of(self.table.select("end_x", "end_y").to_numpy()), axis=-1) + 0.5
        ).float()

    def column(self, values: pl.Expr) -> Tensor:
        return torch.tensor(self.table.select(values.cast(pl.Float32).fill_null(0)).to_series().to_numpy())


def contrast_cells(state: State, ends: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each true end cell, then `count` cells drawn from where passes tend to go; and the log-chance of drawing each.

    A softmax over these, less that log-chance, estimates the softmax over all 7,140 cells.
    """
    view = state.view
    centres = torch.cat([view.ball[:, None].expand(-1, 3, -1), view.mates], dim=1)
    spreads = ends.new_tensor([6.0, 18.0, 60.0] + [3.5] * view.mates.shape[1])
    near = (view.mates[..., 0] > NOWHERE[0]) / (10 + distances(view.ball[:, None], view.mates)[..., 0])
    weights = torch.cat(
        [ends.new_tensor([0.15, 0.25, 0.1]).expand(len(ends), -1), 0.5 * near / (near.sum(1, keepdim=True) + 1e-9)],
        dim=1,
    )
    weights = weights / weights.sum(1, keepdim=True)
    drawn = torch.multinomial(weights, count, replacement=True)
    cells, chance = [], weights[..., None]
    for axis, size in enumerate((pitch.LENGTH, pitch.WIDTH)):
        offsets = (torch.arange(size).to(ends) + 0.5 - centres[..., axis, None]) / spreads[:, None]
        spread = (-(offsets**2) / 2).clamp(min=-20).softmax(-1)
        # With the centres' cumulative chances end to end, one search finds a cell of the centre that was drawn.
        found = torch.searchsorted(spread.flatten(1).cumsum(-1), drawn + torch.rand_like(drawn, dtype=ends.dtype))
        index = torch.cat([ends[:, axis, None].long(), (found - drawn * size).clamp(0, size - 1)], dim=1)
        chance = chance * spread.gather(2, index[:, None].expand(-1, spread.shape[1], -1))
        cells.append(index + 0.5)
    return torch.stack(cells, dim=-1), chance.sum(1).log()


class _SoftmaxBatch(NamedTuple):
    """Passes, each with its true end cell first among others, as the network reads them."""

    view: SceneTensors
    coarse_inputs: CoarseInputs
    places: Tensor
    cells: Tensor
    log_chance: Tensor

    def rows(self, rows: slice) -> "_SoftmaxBatch":
        coarse_inputs = CoarseInputs(*(part[rows] for part in self.coarse_inputs))
        return _SoftmaxBatch(self.view.rows(rows), coarse_inputs, *(part[rows] for part in self[2:]))


def _batch_drawer(passes: Plays, velocities: bool, device: str) -> Callable[[Tensor], _SoftmaxBatch]:
    """A way to draw contrast cells for any rows of the passes."""
    every, ends = State.of(passes.scenes, velocities, device), passes.end_cells().to(device)

    def draw(rows: Tensor) -> _SoftmaxBatch:
        rows = rows.to(device)
        state = every.rows(rows)
        places, log_chance = contrast_cells(state, ends[rows], NEGATIVES)
        return _SoftmaxBatch(state.view, CoarseInputs.of(state), places, cell_channels(state, places), log_chance)

    return draw


def _selection_loss(network: PolicyNetwork, batch: _SoftmaxBatch) -> Tensor:
    logits = network.selection(network.encode(batch.view, batch.coarse_inputs), batch.places, batch.cells)
    return -(logits - batch.log_chance).log_softmax(-1)[:, 0].mean()


def _fit_selection(
    network: PolicyNetwork, train: Plays, validation: Plays, plan: TrainingPlan, device: str
) -> list[Metrics]:
    draw, draw_held = (_batch_drawer(plays, network.velocities, device) for plays in (train, validation))
    held_rows = torch.arange(0, len(validation.table), len(validation.table) // VALIDATION_PASSES + 1)
    held = [draw_held(rows) for rows in held_rows.split(256)]

    def batches(random: np.random.Generator, steps: int) -> Iterator[_SoftmaxBatch]:
        rows = random_rows(len(train.table), BATCH * DRAWN_TOGETHER)(random, math.ceil(steps / DRAWN_TOGETHER))
        starts = range(0, BATCH * DRAWN_TOGETHER, BATCH)
        return islice((drawn.rows(slice(i, i + BATCH)) for drawn in ahead(draw, rows) for i in starts), steps)

    def validate(model: PolicyNetwork) -> Metrics:
        total = sum(len(batch.places) * _selection_loss(model, batch).item() for batch in held)
        return {"validation_error": total / len(held_rows)}

    return fit_supervised(network, batches, _selection_loss, validate, plan, learning_rate=8e-3, weight_decay=0.03)


def _fit_success(
    network: PolicyNetwork, train: Plays, validation: Plays, plan: TrainingPlan, device: str
) -> list[Metrics]:
    def examples(plays: Plays) -> tuple[Tensor, Tensor]:
        state, ends = State.of(plays.scenes, network.velocities, device), plays.end_cells().to(device)[:, None]
        cells = torch.cat([cell_channels(state.rows(rows), ends[rows]) for rows in torch.arange(len(ends)).split(4096)])
        return cells, plays.column(pl.col("completed")).to(device)

    (cells, completed), held = examples(train), examples(validation)

    def loss(head: nn.Module, rows: Tensor) -> Tensor:
        noisy = cells[rows] + 0.08 * torch.randn_like(cells[rows])
        return binary_cross_entropy_with_logits(head(noisy)[:, 0], completed[rows])

    def validate(head: nn.Module) -> Metrics:
        return {"validation_error": binary_cross_entropy_with_logits(head(held[0])[:, 0], held[1]).item()}

    return fit_supervised(
        network.succeed, random_rows(len(cells), 512), loss, validate, plan, learning_rate=6e-3, weight_decay=0.15
    )


def _fit_shooting(network: PolicyNetwork, train: Plays, validation: Plays, plan: TrainingPlan, device: str) -> None:
    both = Plays(pl.concat([train.table, validation.table]), Scenes.join([train.scenes, validation.scenes]))
    view = SceneTensors.of(both.scenes, device)
    parts = [view.rows(rows) for rows in torch.arange(len(both.table)).split(4096)]
    states = torch.cat([stacked(state_features(part, network.threat)) for part in parts])
    shot = both.column(pl.col("type") == "shot").to(device)
    training = torch.arange(len(shot), device=device) < len(train.table)
    network.scale_state.fit(states[training])
    fit_chance(network.shoot, network.scale_state(states), shot, training, ~training, plan)


def fit_network(
    settings: ModelSettings, shots: ShotModel, train: Plays, validation: Plays, plan: TrainingPlan, device: str = "cpu"
) -> tuple[PolicyNetwork, dict[str, list[Metrics]]]:
    """The network, on the CPU, and the curves of its selection and success heads."""
    torch.manual_seed(settings.seed)
    network = PolicyNetwork(settings.policy_width, shots, settings.policy_velocities).to(device)
    short = helper_plan(settings)
    _fit_shooting(network, train, validation, short, device)
    passes, held = (plays.where(pl.col("type") == "pass") for plays in (train, validation))
    passes = passes.with_mirror()
    curves = {
        "success": _fit_success(network, passes, held, short, device),
        "selection": _fit_selection(network, passes, held, plan, device),
    }
    return network.cpu(), curves
