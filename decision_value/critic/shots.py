"""xG from any place. It learns from StatsBomb's xG and not from goals, of which a tournament has too few."""

import torch
from torch import Tensor, nn

from decision_value import pitch
from decision_value.critic.features import place_features
from decision_value.critic.threat import Threat
from decision_value.critic.view import (
    NOWHERE,
    SceneTensors,
    along_and_across,
    distances,
    fade,
    goal_geometry,
    lane_threats,
    soft_step,
)
from decision_value.training.layers import Standardise, mlp
from decision_value.training.loop import TrainingPlan
from decision_value.training.supervised import fit_chance

SHOT_RANGE = 35.0  # metres from goal
SHOT_OPENING = 0.13  # radians between the posts; from further or wider, players hardly ever shoot
LEEWAY = 1.5  # how far, in log-odds, the network may depart from the regression
_CORE, _SIZE = 11, 32


def in_range(places: Tensor) -> Tensor:
    """1 within shooting range, fading to 0 beyond it, where no xG model has seen a shot."""
    return soft_step((SHOT_RANGE + 3 - goal_geometry(places)[0]) / 2)


def _features(view: SceneTensors, places: Tensor, threat: Threat) -> Tensor:
    """(N, K, _SIZE): a shot from each place, with everyone else standing where they do. The regression's come first."""
    distance, opening = goal_geometry(places)
    goal = places.new_tensor(pitch.GOAL).expand_as(places)
    along, across, _ = (part[:, 0] for part in along_and_across(places, goal, view.keeper[:, None]))
    keeper = (view.keeper[:, :1] > NOWHERE[0]).float()
    blockers = lane_threats(places, goal, view.opponents)[0].sum(1)
    at_ball = fade(distances(places, view.ball[:, None])[:, 0], 2)
    context = view.named_context()
    near = fade(distance, 12)
    features = [
        distance.clamp(1, 45),
        opening.clamp(0.05, 2).log(),
        opening.clamp(0, 2),
        blockers.clamp(max=4).sqrt(),
        fade(distances(places, view.opponents), 2).sum(1).clamp(max=1.5),
        at_ball * context["high_ball"],
        at_ball * context["header"],
        at_ball * context["after_carry"],
        keeper * near * across.clamp(max=3),
        keeper * fade(along.abs(), 5),
        keeper * near * (along / distance).clamp(0, 1),
        keeper.expand_as(distance),
        at_ball * fade(context["seconds_since_restart"], 3),
        *place_features(view, places, threat).values(),
    ]
    return torch.stack(features, dim=-1)


class _Logit(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.regression, self.rest = nn.Linear(_CORE, 1), mlp(_SIZE, 24, 1)
        nn.init.constant_(self.regression.bias, -2.5)

    def forward(self, features: Tensor) -> Tensor:
        return self.regression(features[..., :_CORE]) + LEEWAY * self.rest(features).tanh()


class ShotModel(nn.Module):
    """A logistic regression and a bounded correction.

    It is asked about every place where a player did not shoot. A free network, fitted on the thousand where one did,
    finds sure goals by the corner flag.
    """

    def __init__(self, threat: Threat) -> None:
        super().__init__()
        self.threat, self.standardise, self.logit = threat, Standardise(_SIZE), _Logit()

    def forward(self, view: SceneTensors, places: Tensor) -> Tensor:
        """(N, K) chance that a shot from each of (N, K, 2) places scores."""
        return self.logit(self.standardise(_features(view, places, self.threat)))[..., 0].sigmoid() * in_range(places)

    def fit(self, shots: SceneTensors, xg: Tensor, training: Tensor, plan: TrainingPlan) -> None:
        features = _features(shots, shots.ball[:, None], self.threat)[:, 0]
        self.standardise.fit(features[training])
        fit_chance(self.logit, self.standardise(features), xg, training, ~training, plan, 1e-2, 0.03)
