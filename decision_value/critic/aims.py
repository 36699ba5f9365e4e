"""The aim: the best evidence of where a player meant the ball to go. The same intent has the same aim.

A completed pass aims where it arrived, and a failed one where its intended receiver was. Only where the provider does
not say is a length inferred, from the direction and the frame.
"""

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from decision_value import pitch
from decision_value.critic.view import (
    HALFWAY,
    MIDDLE,
    NOWHERE,
    SceneTensors,
    along_and_across,
    distances,
    fade,
    is_in_view,
    lane_threats,
    soft_step,
)
from decision_value.football.actions import CARRY, CLEARANCE, PASS, SHOT, TAKE_ON, places, type_codes
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array
from decision_value.rules import RULES
from decision_value.training.batches import random_rows
from decision_value.training.checkpoints import Metrics
from decision_value.training.layers import Standardise, mlp
from decision_value.training.loop import TrainingPlan
from decision_value.training.supervised import fit_supervised

TYPICAL_PASS = 15.0
_SEEN = 9  # among the ray features
STILL = 0.05  # metres; a ball that moved less has no direction
BLOCKED = 8.0  # metres within which a high pass can still be charged down
NEAR = 5.0  # metres; a pass's confidence is the chance that it was meant to stop this close to the aim
# The lengths that a pass may have been meant to go are the intervals between these.
EDGES = torch.cat([torch.arange(1.0, 31.0, 1.5), torch.arange(31.0, 80.0, 3.0)])
_SIZE = 32


def fixed_aims(ball: Array, types: Array, directions: Array) -> Array:
    """Aims of everything but passes. A take-on and a clearance have no recorded direction of their own."""
    kind = types[..., None]
    aims = np.select(
        [kind == SHOT, kind == TAKE_ON, kind == CLEARANCE],
        [
            pitch.GOAL,
            ball + RULES.take_on_length * pitch.unit(pitch.GOAL - ball),
            ball + np.array([RULES.clearance_length, 0]),
        ],
        ball + RULES.carry_length * directions,
    )
    return pitch.clip(aims)


def crude_lengths(scenes: Scenes, directions: Array) -> Array:
    """A pass goes as far as the team-mate best in line with it, or 15 m with nobody ahead."""
    offsets = scenes.mates - scenes.ball[:, None]
    in_line = np.nan_to_num((pitch.unit(offsets) * directions[:, None]).sum(-1), nan=-1)
    best = pitch.length_of(offsets)[np.arange(len(scenes)), in_line.argmax(axis=1)]
    return np.where(in_line.max(axis=1) > 0, best, TYPICAL_PASS)


def _ray_features(view: SceneTensors, directions: Tensor) -> Tensor:
    """(N, lengths, _SIZE): what speaks for each length along the pass's line."""
    edges = EDGES.to(directions.device)
    lengths = ((edges[1:] + edges[:-1]) / 2).expand(len(directions), -1)
    ball = view.ball[:, None]
    spots = ball + lengths[..., None] * directions[:, None]
    along, across, _ = along_and_across(ball, ball + directions[:, None], view.mates)
    beyond = lengths[:, None] - along
    offside = (view.mates[..., :1] > view.line[:, None, None]).float()
    # An empty slot stands far behind the ball, where it would be exactly in line with a pass backwards.
    angle = torch.where(view.mates[..., :1] > NOWHERE[0], torch.atan2(across, along), torch.pi)
    # Each length is judged by the two team-mates who fit it best.
    fit, who = (beyond**2 + 2 * across**2).topk(2, dim=1, largest=False)
    paired = [part.expand_as(beyond).gather(1, who) for part in (beyond.clamp(-15, 15), across.clamp(max=15), offside)]
    from_halfway, from_middle = (spots[..., 0] - HALFWAY).abs(), (spots[..., 1] - MIDDLE).abs()
    outside = torch.maximum(from_halfway - HALFWAY, from_middle - MIDDLE)
    opponents = distances(spots, view.opponents)
    context = view.named_context()
    features = [
        lengths,
        lengths.log(),
        edges.diff(),
        spots[..., 0],
        from_middle,
        outside.clamp(-10, 3),
        view.sees(spots),
        directions[:, :1],
        view.ball[:, :1],
        view.seen[:, None],
        *(context[name] for name in ("high_ball", "is_keeper", "after_carry", "throw_in", "corner", "goal_kick")),
        *fade(fit.sqrt(), 4).unbind(1),
        *(column for part in paired for column in part.unbind(1)),
        (fade(angle**2, 0.02) * fade(beyond**2, 9)).sum(1),
        (fade(angle**2, 0.15) * fade(beyond**2, 36)).sum(1),
        (fade(angle**2, 0.04) * soft_step(beyond - 4)).sum(1),
        fade(angle.amin(1), 0.2),
        fade(opponents.amin(1), 4),
        fade(opponents, 6).sum(1),
        lane_threats(ball, spots, view.opponents)[0].sum(1),
        (spots[..., 0] - view.line[:, None]).clamp(-10, 15),
    ]
    return torch.stack([feature.expand_as(lengths) for feature in features], dim=-1)


def ray_features(scenes: Scenes, directions: Array) -> Tensor:
    view, towards = SceneTensors.of(scenes), torch.tensor(directions, dtype=torch.float32)
    chunks = (slice(start, start + 256) for start in range(0, max(len(scenes), 1), 256))
    return torch.cat([_ray_features(view.rows(rows), towards[rows]) for rows in chunks])


class AimModel(nn.Module):
    """A distribution over a pass's intended length, learned from completed passes, whose ends are their aims."""

    def __init__(self) -> None:
        super().__init__()
        self.standardise = Standardise(_SIZE)
        self.score = mlp(_SIZE, 48, 1)

    def forward(self, features: Tensor) -> Tensor:
        return self.score(self.standardise(features))[..., 0]

    @property
    def reads_frames(self) -> bool:
        return not self.standardise.was_always_zero(_SEEN)

    @torch.no_grad()
    def lengths(self, scenes: Scenes, directions: Array, at_least: Array | None = None) -> tuple[Array, Array]:
        """Each pass's intended length, and the chance that the true one lies within `NEAR` of it."""
        logits = self(ray_features(scenes, directions))
        if at_least is not None:
            logits = logits.masked_fill(EDGES[1:] < torch.tensor(at_least).clamp(max=EDGES[-2])[:, None], -1e4)
        # The median moves smoothly with the direction. Sharpening keeps it from falling between two team-mates.
        sharp = (2 * logits - EDGES.diff().log()).softmax(-1)
        below = ((0.5 - (sharp.cumsum(-1) - sharp)) / sharp.clamp(min=1e-9)).clamp(0, 1)
        length = EDGES[0] + (below * EDGES.diff()).sum(-1, keepdim=True)
        overlap = (torch.minimum(EDGES[1:], length + NEAR) - torch.maximum(EDGES[:-1], length - NEAR)).clamp(min=0)
        return length[:, 0].numpy(), (logits.softmax(-1) * overlap / EDGES.diff()).sum(-1).numpy()


def directions_of(ball: Array, ends: Array) -> Array:
    moves = ends - ball
    return np.where(pitch.length_of(moves)[:, None] > STILL, pitch.unit(moves), 0.0)


def fit_aim_model(
    train: tuple[Scenes, Array], validation: tuple[Scenes, Array], plan: TrainingPlan
) -> tuple[AimModel, list[Metrics]]:
    """Fit on (scenes, recorded ends) of completed passes."""

    def examples(scenes: Scenes, ends: Array) -> tuple[Tensor, Tensor]:
        lengths = torch.tensor(pitch.length_of(ends - scenes.ball), dtype=torch.float32)
        return ray_features(scenes, directions_of(scenes.ball, ends)), torch.bucketize(lengths, EDGES[1:-1])

    torch.manual_seed(plan.seed)
    model, (features, targets), held = AimModel(), examples(*train), examples(*validation)
    model.standardise.fit(features[:5000])

    def loss(network: AimModel, rows: Tensor) -> Tensor:
        return nn.functional.cross_entropy(network(features[rows]), targets[rows])

    def validate(network: AimModel) -> Metrics:
        return {"validation_error": nn.functional.cross_entropy(network(held[0]), held[1]).item()}

    return model, fit_supervised(model, random_rows(len(targets), 128), loss, validate, plan, learning_rate=6e-3)


def _inferred(failed: pl.DataFrame, scenes: Scenes, rule: str, model: AimModel) -> tuple[Array, Array]:
    """Aims and confidence of failed passes whose receiver is unknown: beyond where each was cut out, along its line."""
    starts, ends = places(failed), places(failed, "end_")
    directions, travelled = directions_of(starts, ends), pitch.length_of(ends - starts)
    ran_out = (np.abs(ends - pitch.SIZE / 2) > pitch.SIZE / 2 - 0.3).any(axis=1)  # overhit, so it may have been shorter
    at_least = np.where(ran_out, 0, travelled)
    lengths, chance = model.lengths(scenes, directions, at_least)
    if rule == "crude":
        lengths = crude_lengths(scenes, directions)
    # Nobody cuts out a high ball once it is up, so it came down about where it was meant to.
    flew = (failed["height"] == "high").fill_null(False).to_numpy() & (travelled > BLOCKED) & ~ran_out
    lengths, chance = np.where(flew, travelled, np.maximum(lengths, at_least)), np.where(flew, RULES.confident, chance)
    aims = pitch.clip(starts + lengths[:, None] * directions)
    in_view = is_in_view(scenes, aims[:, None])[:, 0]
    # A ball that was blocked at the foot shows little even of its direction.
    return aims, chance * np.clip((travelled - 1) / 3, 0, 1) * np.where(in_view, 1, 0.4)


def _agreement(starts: Array, ends: Array, aims: Array) -> Array:
    """From 1 where a pass went towards its aim, to 0 where it went far wide of it or far beyond.

    A pass that was cut out short of its aim agrees with it, and one blocked at the foot may have gone anywhere.
    """
    travelled, direction, meant = pitch.length_of(ends - starts), directions_of(starts, ends), aims - starts
    along = (meant * direction).sum(axis=-1)
    stray = pitch.length_of(meant - np.maximum(along, travelled)[:, None] * direction)
    return np.where(travelled > BLOCKED, np.clip(1.5 - stray / RULES.stray, 0, 1), 1)


def infer_aims(decisions: pl.DataFrame, scenes: Scenes, rule: str, model: AimModel) -> tuple[Array, Array]:
    """(N, 2) aims by the rule 'learned', 'crude' or 'recorded', and their confidence from 0 to 1."""
    starts, ends, types = places(decisions), places(decisions, "end_"), type_codes(decisions["type"])
    if rule == "recorded":
        return pitch.clip(ends), np.ones(len(types))
    aims = fixed_aims(pitch.clip(starts), types, directions_of(starts, ends))
    travelled = pitch.length_of(ends - starts)
    confidence = np.select([types == CARRY, types == CLEARANCE], [np.clip(travelled / 3, 0, 1), 0.25], 1.0)
    meant = np.where(decisions["completed"].to_numpy()[:, None], ends, places(decisions, "target_"))
    passes, unknown = types == PASS, (types == PASS) & np.isnan(meant[:, 0])
    aims[passes] = pitch.clip(meant[passes])
    if unknown.any():
        aims[unknown], confidence[unknown] = _inferred(decisions.filter(unknown), scenes[unknown], rule, model)
    return aims, np.where(passes, np.minimum(confidence, _agreement(starts, ends, aims)), confidence)
