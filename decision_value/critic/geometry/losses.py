"""The geometry critic's own losses: those that teach the parts of a value, and what football knows but no log shows."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from decision_value import pitch
from decision_value.critic.actions import Actions
from decision_value.critic.aims import fixed_aims
from decision_value.critic.features import ActionTensors
from decision_value.critic.geometry.edits import EXAMPLES, with_and_without_an_opponent
from decision_value.critic.geometry.encoder import EncodedAction, EncodedState, GeometryEncoder
from decision_value.critic.geometry.network import ActionBody, Parts
from decision_value.critic.geometry.replay_buffer import GeometryBuffer
from decision_value.critic.view import SceneTensors
from decision_value.football.actions import CLEARANCE, SHOT
from decision_value.rules import RULES

BATCH = 32
PARTS_WEIGHT, UNSUPPORTED_WEIGHT, EXTRA_OPPONENT_WEIGHT, LEVEL_WEIGHT = 12.0, 0.1, 2.0, 10.0
Encoded = tuple[Tensor, Tensor]  # rows of states, and of one action in each


def _encoded(encoder: GeometryEncoder, view: SceneTensors, actions: ActionTensors) -> Encoded:
    state = encoder.state(view)
    return state, encoder.action(view, state, actions)[:, 0]


def _unsupported(buffer: GeometryBuffer) -> Encoded:
    """Far shots and attacking clearances, which nobody plays."""
    examples, rows = buffer.examples, torch.randperm(len(buffer.transitions))[:EXAMPLES].numpy()
    ball = examples.scenes.ball[examples.scene_row[rows]]
    far = pitch.length_of(pitch.GOAL - ball) > RULES.shot_range + 10
    chosen = far | (ball[:, 0] > RULES.clearing_limit + 5)
    rows, ball, types = rows[chosen], ball[chosen], np.where(far, SHOT, CLEARANCE)[chosen]
    actions = Actions.imagined(types[:, None], fixed_aims(ball, types, np.zeros_like(ball))[:, None])
    (view, _), state = examples.tensors(buffer.encoder, rows), buffer.state(torch.tensor(rows, device=buffer.device))
    return state, buffer.encoder.action(view, state, actions.tensors(buffer.device))[:, 0]


def _worth(xt: Tensor, xg: Tensor) -> Tensor:
    """About the size of a place's value. It only weighs errors, so it is no part of any value."""
    return 0.002 + (xt + xg) / 2


def _danger(action: EncodedAction) -> Tensor:
    return 0.006 + action.xt_against / 2


def _parts_loss(body: ActionBody, parts: Parts, buffer: GeometryBuffer, rows: Tensor, target: Tensor) -> Tensor:
    """Each member's value if kept, or if lost, against the algorithm's target, on its own resample of the episodes.

    Errors count for less where more is at stake, or those few moments would leave build-up play unlearned.
    """
    state, action = buffer.state(rows), buffer.logged_action(rows)
    encoded, kept = EncodedAction.of(action), buffer.kept[rows, None]
    # A shot's own xG is the xG model's to explain. What follows it is all put down to the shots that miss.
    after_shot = (1 - parts.keep) * parts.if_lost + buffer.xg[rows, None]
    predicted = torch.where(
        encoded.is_shot[:, None] > 0, after_shot, torch.where(kept > 0, parts.if_kept, parts.if_lost)
    )
    weights = buffer.resample[rows]
    if body.in_goals:
        moment = EncodedState.of(state)
        stakes = _worth(encoded.xt, encoded.xg) + _danger(encoded) + _worth(moment.xt, moment.xg)
        weights = weights * (body.unit / stakes)[:, None]
    return (weights * ((predicted - target[:, None]) / body.unit) ** 2).mean()


def geometry_losses(
    buffer: GeometryBuffer, bodies: list[ActionBody], is_iql: bool, is_mean: bool
) -> Callable[[Tensor, Tensor], dict[str, Tensor]]:
    """The named losses of a batch's rows and their targets. `is_mean` says that Q is to be the mean return."""
    mean_return = float(buffer.transitions.returns.mean())
    with torch.no_grad():
        unplayed = _unsupported(buffer)
        free, crowded = (_encoded(buffer.encoder, *edit) for edit in with_and_without_an_opponent(buffer))

    def parts_loss(body: ActionBody, rows: Tensor, target: Tensor) -> Tensor:
        # IQL's own loss has just put these very actions through the body.
        parts = body.latest if is_iql else body.parts(buffer.state(rows), buffer.logged_action(rows))
        return _parts_loss(body, parts, buffer, rows, target)

    def losses(rows: Tensor, target: Tensor) -> dict[str, Tensor]:
        named = {"parts_loss": PARTS_WEIGHT * torch.stack([parts_loss(body, rows, target) for body in bodies]).sum()}
        if not bodies[0].in_goals:
            return named
        if is_mean:  # a small bias in each step adds up along a spell, and this takes it out
            too_high = (bodies[0].latest.mean().value().mean() - mean_return) / bodies[0].unit
            named["level_loss"] = LEVEL_WEIGHT * too_high**2
        odd, busy = (torch.randint(len(part[0]), (BATCH,)).to(rows.device) for part in (unplayed, free))
        states, actions = (
            torch.cat([u[odd], f[busy], c[busy]]) for u, f, c in zip(unplayed, free, crowded, strict=True)
        )
        given_away, without, with_one_more = torch.cat([body(states, actions) for body in bodies], dim=1).split(BATCH)
        ball_lost = -_danger(EncodedAction.of(actions[:BATCH]))[:, None] / bodies[0].unit
        return named | {
            "unsupported_action_loss": UNSUPPORTED_WEIGHT * (given_away - ball_lost).abs().mean(),
            "extra_opponent_loss": EXTRA_OPPONENT_WEIGHT * (with_one_more - without).relu().mean(),
        }

    return losses
