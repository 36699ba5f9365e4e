"""Setting a choice against the options that were on."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from decision_value import pitch
from decision_value.critic.actions import Actions, ValuedOptions, Values
from decision_value.critic.options import nearest_option, options
from decision_value.critic.protocol import Critic
from decision_value.football.actions import CARRY, HEADER, PASS, SHOT
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array
from decision_value.rules import RULES


def stakes(state_value: Array) -> Array:
    """What is at stake in a moment, in goals. Gaps between options grow with it."""
    return np.abs(state_value) + RULES.stakes_floor


def offer(critic: Critic, scenes: Scenes, headed: Array, count: int | None) -> ValuedOptions:
    """The `count` likeliest options, or all."""
    return critic.value_options(scenes, *options(scenes, headed), count)


def was_on(offered: ValuedOptions) -> Array:
    """(N, K) whether players choose each option often enough to hold it against anyone. The likeliest always was."""
    least = np.where(offered.actions.types == SHOT, RULES.min_shot_propensity, RULES.min_propensity)
    return offered.propensity >= np.minimum(least, offered.propensity.max(axis=1, keepdims=True))


class Judgement(NamedTuple):
    """Per decision: the best of the choice and the options that were on, and how the choice stands among them."""

    best: Actions  # (N, 1)
    best_values: Values
    regret: Array
    regret_low: Array  # what is left of it after the model's own uncertainty
    beaten: Array  # the share of the other options that the choice beat, each weighed by how often it is chosen


def _same_choice(chosen: Actions, offered: ValuedOptions) -> Array:
    """(N, K) the options that only restate the choice: the same shot, the same way to run, a pass to the same spot."""
    apart = pitch.length_of(offered.actions.aims - chosen.aims)
    reach = np.select([chosen.types == PASS, chosen.types == CARRY], [RULES.beside, 3.0], np.inf)
    nearest, gap = nearest_option(chosen, offered.actions, offered.propensity > 0)
    is_nearest = (np.arange(apart.shape[1]) == nearest[:, None]) & (gap[:, None] <= 2 * reach)
    return (offered.actions.types == chosen.types) & ((apart <= reach) | is_nearest)


def judge(critic: Critic, scenes: Scenes, chosen: Actions, chosen_values: Values) -> Judgement:
    """Set (N, 1) choices and their values, in scenes that were seen, against their options."""
    offered = offer(critic, scenes, chosen.manners[:, 0] == HEADER, critic.options_considered)
    actions, values = chosen.beside(offered.actions), chosen_values.beside(offered.values)
    lead, doubt = values.dv - values.dv[:, :1], (values.members - values.members[:, :1]).std(axis=-1)
    other = ~_same_choice(chosen, offered)
    weights = np.sqrt(offered.propensity) * other
    # Of two options with the same lead, the better is the one that players see and play more often.
    best = (lead * np.insert(weights * was_on(offered), 0, 0, axis=1)).argmax(axis=1)[:, None]
    pick = np.arange(len(best))[:, None], best
    wins = expit(-lead[:, 1:] / (RULES.near_tie * stakes(values.state_value)[:, None]))
    return Judgement(
        best=actions.columns(best),
        best_values=values._replace(**{name: getattr(values, name)[pick] for name in Values._fields[:-1]}),
        regret=lead[pick][:, 0],
        regret_low=np.maximum(lead - RULES.sure * doubt, 0)[pick][:, 0],
        beaten=((weights * wins).sum(axis=1) + 1e-6) / (weights.sum(axis=1) + 2e-6),
    )
