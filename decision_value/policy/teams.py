"""A team's own optimal policy, as a step away from the league's."""

import numpy as np

from decision_value.pitch import Array
from decision_value.policy.logged import Logged, log_ratios, possession_weights, scale_within, tilted
from decision_value.policy.optimal import HIDDEN, HeadOutputs, PolicyHeads, advantages

TEAM_PRIOR = 4000  # passes and shots, about nine matches, at which a team's own evidence counts for half
TEAM_FOLDS = 3


def fit_team(heads: PolicyHeads, outputs: HeadOutputs, logged: Logged, reward: str, max_kl: float) -> Array:
    """A team's head: one natural-gradient step from the league's policy, shortened where its steps are few."""
    behaviour, tilt, trunk = logged.choices.chance, outputs.tilt, outputs.trunk
    policy, price = tilted(behaviour, tilt).astype(trunk.dtype), float(heads.price)
    centred = trunk - policy[:, None] @ trunk
    flat, weighted = centred.reshape(-1, HIDDEN), (policy[..., None] * centred).reshape(-1, HIDDEN)
    gains = possession_weights(logged, tilt) * advantages(heads, outputs, logged, reward)
    gradient = gains @ logged.taken(centred) / price
    gradient -= log_ratios(behaviour, tilt).astype(trunk.dtype).reshape(-1) @ weighted
    fisher = (weighted.T @ flat).astype(float)
    pull = TEAM_PRIOR / len(policy) * (fisher + (np.trace(fisher) / HIDDEN + 1e-9) * np.eye(HIDDEN))
    head = np.append(np.linalg.solve(fisher + pull, gradient), 1.0)
    head[-1] = scale_within(behaviour, outputs.team_tilt(head), max_kl)
    return head


def cross_fitted_tilt(heads: PolicyHeads, outputs: HeadOutputs, logged: Logged, reward: str, max_kl: float) -> Array:
    """One team's tilt at each of its steps, from a head that never saw that step's match."""
    fold = np.unique(logged.column("match_id"), return_inverse=True)[1] % TEAM_FOLDS
    tilt = outputs.tilt.copy()
    for held in (fold == index for index in np.unique(fold)):
        if not held.all():
            head = fit_team(heads, outputs.rows(~held), logged[~held], reward, max_kl)
            tilt[held] = outputs.rows(held).team_tilt(head)
    return tilt
