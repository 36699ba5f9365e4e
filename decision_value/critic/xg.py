"""xG from any place, for the critic, the policy, and providers that give none."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from decision_value import pitch
from decision_value.critic.features import Features, place_features, stacked
from decision_value.critic.threat import Threat
from decision_value.critic.view import MIDDLE, SceneTensors, distances, fade, goal_geometry, soft_step
from decision_value.football.actions import ANY, HEADER
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array
from decision_value.rules import RULES
from decision_value.training.batches import random_rows
from decision_value.training.checkpoints import Metrics
from decision_value.training.layers import Standardise, mlp
from decision_value.training.loop import TrainingPlan
from decision_value.training.supervised import fit_supervised

LEEWAY = 1.0  # how far, in log-odds, the network may depart from the regression
SCATTER = 0.2  # radians by which a shot at an open goal strays; half as much again for a header
_POSTS = (MIDDLE - pitch.GOAL_WIDTH / 2, MIDDLE + pitch.GOAL_WIDTH / 2)


def in_range(places: Tensor) -> Tensor:
    """1 within shooting range, fading to 0 beyond it, where no xG model has seen a shot."""
    return soft_step((RULES.shot_range + 3 - goal_geometry(places)[0]) / 2)


def exposure(view: SceneTensors, places: Tensor) -> tuple[Tensor, Tensor]:
    """For shots from (N, K, 2) places: the share of the goal that the keeper cannot reach, and how surely he is out
    of it altogether, each from 0 to 1."""
    depth = (pitch.LENGTH - places[..., 0]).clamp(min=0.3)
    low, high = (torch.atan2(post - places[..., 1], depth) for post in _POSTS)
    dx, dy = (view.keeper[:, None] - places).unbind(-1)
    away = (dx**2 + dy**2 + 0.1).sqrt()
    # The further he is from the shot, the more time he has to dive.
    bearing, reach = torch.atan2(dy, dx), torch.atan((1 + 0.17 * away).clamp(max=5) / away)
    covered = (torch.minimum(high, bearing + reach) - torch.maximum(low, bearing - reach)).clamp(min=0)
    metres_wide = away * torch.maximum(low - bearing, bearing - high).clamp(0, math.pi / 2).sin()
    gone = view.empty_goal[:, None]
    return torch.maximum(1 - covered / (high - low), gone), torch.maximum(((metres_wide - 1) / 4).clamp(0, 1), gone)


def _features(view: SceneTensors, places: Tensor, place: Features, manners: Tensor) -> Features:
    """(N, K) each: a shot from each place past the outfield players. The keeper is dealt with apart."""
    distance, opening = goal_geometry(places)
    at_ball = fade(distances(places, view.ball[:, None])[:, 0], 2)
    context, seen = view.named_context(), view.seen[:, None].expand_as(distance)
    headed, unsaid = (manners == HEADER).float(), (manners == ANY).float()
    return {
        "distance": distance.clamp(1, 45),
        "log_opening": opening.clamp(0.05, 2).log(),
        "opening": opening.clamp(0, 2),
        "blockers": place["shot_blockers"].clamp(1e-4, 4).sqrt(),
        "pressure": fade(distances(places, view.outfield), 2).sum(1).clamp(max=1.5),
        "seen": seen,
        "seen_near": seen * fade(distance, 12),
        "high_ball": at_ball * context["high_ball"] * (1 - headed),
        "maybe_header": at_ball * context["high_ball"] * unsaid,
        "header": headed.expand_as(distance),
        "header_far": headed * distance.clamp(max=20),
        "after_carry": at_ball * context["after_carry"],
        "free_kick": at_ball * context["free_kick"],
        "after_restart": at_ball * fade(context["seconds_since_restart"], 3),
        "fast_attack": at_ball * context["progress"].clamp(0, 40),
        "opponents_goal_side": place["opponents_goal_side"],
    }


_ANY_SCENE = SceneTensors.of(Scenes.of([pitch.GOAL / 2], [], []).in_play())
_ANY_PLACE = _ANY_SCENE.ball[:, None]
XG_FEATURES = tuple(
    _features(_ANY_SCENE, _ANY_PLACE, place_features(_ANY_SCENE, _ANY_PLACE, Threat.blank()), torch.zeros(1, 1))
)


class ShotModel(nn.Module):
    """The chance of beating a keeper who is set, plus that of hitting the goal where he is not.

    The first is a logistic regression with a bounded correction: it is asked about every place where a player did not
    shoot, and a free network, fitted on the thousand where one did, finds sure goals by the corner flag. The second
    grows with the share of the goal that is open, so taking the keeper away can only help.
    """

    def __init__(self, threat: Threat) -> None:
        super().__init__()
        self.threat, self.standardise = threat, Standardise(len(XG_FEATURES))
        self.regression, self.correction = nn.Linear(len(XG_FEATURES), 1), mlp(len(XG_FEATURES), 24, 1)
        self.beaten = nn.Parameter(torch.tensor([math.log(6.0), 0.9]))  # log-slope and midpoint, in the open share
        nn.init.zeros_(self.regression.weight)
        nn.init.constant_(self.regression.bias, -2.8)

    def forward(
        self, view: SceneTensors, places: Tensor, manners: Tensor | None = None, place: Features | None = None
    ) -> Tensor:
        """(N, K) chance that a shot from each of (N, K, 2) places scores, in scenes that are `in_play`.

        `place` are those places' `place_features`, where the caller has them already.
        """
        manners = torch.full_like(places[..., 0], ANY) if manners is None else manners
        features = _features(view, places, place or place_features(view, places, self.threat), manners)
        scaled, near = self.standardise(stacked(features)), in_range(places)
        past_keeper = (self.regression(scaled) + LEEWAY * self.correction(scaled).tanh())[..., 0].sigmoid() * near
        slope, midpoint = self.beaten
        open_share, stranded = exposure(view, places)
        out_of_it = torch.maximum((slope.exp() * (open_share - midpoint)).sigmoid() * near, stranded)
        scatter = SCATTER * (1 + features["header"] / 2)
        on_target = 0.96 * torch.erf(features["opening"] / 2 / scatter / math.sqrt(2))
        unblocked = fade(features["blockers"] ** 2, 1.2) * (1 - 0.15 * features["pressure"])
        xg = past_keeper + (1 - past_keeper) * out_of_it * on_target * unblocked
        penalty = view.named_context()["penalty"] * (1 - view.empty_goal[:, None])
        return torch.where(penalty > 0, RULES.penalty_xg, xg)

    @property
    def reads_frames(self) -> bool:
        return not self.standardise.was_always_zero(XG_FEATURES.index("seen"))

    @torch.no_grad()
    def of_shots(self, scenes: Scenes, manners: Array) -> Array:
        """(N,) xG of a shot from the ball in each scene."""
        view = SceneTensors.of((scenes if self.reads_frames else scenes.without_frame()).in_play())
        return self(view, view.ball[:, None], torch.tensor(manners)[:, None])[:, 0].double().numpy()


Shots = tuple[Scenes, Array, Array]  # scenes, manners, and the xG or goals to learn


def fit_shot_model(threat: Threat, train: Shots, validation: Shots, plan: TrainingPlan) -> ShotModel:
    """Each shot is also shown without its frame and without its manner, since the model is asked in those ways too."""

    def examples(scenes: Scenes, manners: Array, xg: Array) -> tuple[SceneTensors, Tensor, Tensor]:
        shown = Scenes.join([scenes, scenes, scenes.without_frame(), scenes.without_frame()]).in_play()
        both = np.concatenate([manners, np.full_like(manners, ANY)])
        return SceneTensors.of(shown), torch.tensor(np.tile(both, 2))[:, None], torch.tensor(np.tile(xg, 4)).float()

    torch.manual_seed(plan.seed)
    model, (view, manners, xg) = ShotModel(threat), examples(*train)
    held_view, held_manners, held_xg = examples(*(validation if len(validation[0]) else train))
    place = place_features(view, view.ball[:, None], threat)
    model.standardise.fit(stacked(_features(view, view.ball[:, None], place, manners)))

    def log_loss(chance: Tensor, target: Tensor) -> Tensor:
        return nn.functional.binary_cross_entropy(chance[:, 0].clamp(1e-5, 1 - 1e-5), target)

    def loss(network: ShotModel, rows: Tensor) -> Tensor:
        shots = view.rows(rows)
        return log_loss(
            network(shots, shots.ball[:, None], manners[rows], {k: v[rows] for k, v in place.items()}), xg[rows]
        )

    def validate(network: ShotModel) -> Metrics:
        return {"validation_error": log_loss(network(held_view, held_view.ball[:, None], held_manners), held_xg).item()}

    fit_supervised(model, random_rows(len(xg), 256), loss, validate, plan, learning_rate=1e-2, weight_decay=0.01)
    return model
