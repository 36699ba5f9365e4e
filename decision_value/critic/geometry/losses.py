"""The geometry critic's own losses: those that teach the parts of a value, and what football knows but no log shows."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from decision_value import pitch
from decision_value.critic.actions import Actions
from decision_value.critic.aims import fixed_aims
from decision_value.critic.geometry.encoder import EncodedAction, EncodedState
from decision_value.critic.geometry.network import ActionBody, Parts
from decision_value.critic.geometry.replay_buffer import GeometryBuffer
from decision_value.critic.options import CLEARING_LIMIT
from decision_value.critic.view import NOWHERE, SceneTensors
from decision_value.critic.xg import SHOT_RANGE
from decision_value.football.actions import ANY, CLEARANCE, SHOT

EXAMPLES, BATCH = 12_000, 32
PARTS_WEIGHT, UNSUPPORTED_WEIGHT, EXTRA_OPPONENT_WEIGHT = 12.0, 0.1, 2.0
Encoded = tuple[Tensor, Tensor]  # rows of states, and of one action in each


def _thinned(view: SceneTensors) -> SceneTensors:
    """Half of the scenes with most of their players gone, as sparse as those that people type."""
    sparse = torch.rand(len(view.ball), 1, 1) < 0.5

    def gone(players: Tensor) -> Tensor:
        return (sparse & (torch.rand(*players.shape[:2], 1) < 0.7)).to(players.device)

    nowhere, mates, opponents = view.ball.new_tensor(NOWHERE), gone(view.mates), gone(view.opponents)
    return view._replace(
        onside=torch.where(mates, nowhere, view.onside),
        opponents=torch.where(opponents, nowhere, view.opponents),
        outfield=torch.where(opponents, nowhere, view.outfield),
    )


def with_and_without_an_opponent(buffer: GeometryBuffer) -> list[Encoded]:
    """A sample of logged actions, and the same with one more opponent somewhere about their path."""
    encoder, seen = buffer.encoder, torch.tensor(buffer.examples.seen & buffer.encoder.use_frame)
    rows = torch.multinomial(seen + 1e-6, min(EXAMPLES, len(seen)))
    view, actions = buffer.examples.tensors(encoder, rows.numpy())
    view, unsaid = _thinned(view), (torch.rand(len(rows), 1) < 0.5).to(buffer.device)
    actions = actions._replace(manners=torch.where(unsaid, ANY, actions.manners))
    along, scatter = 1.2 * torch.rand(len(rows), 1, 1), 1.5 * torch.randn(len(rows), 1, 2)
    extra = view.ball[:, None] + along.to(view.ball) * (actions.aims - view.ball[:, None]) + scatter.to(view.ball)
    crowded = view._replace(
        opponents=torch.cat([view.opponents, extra], dim=1),
        outfield=torch.cat([view.outfield, extra], dim=1),
        opponent_velocities=torch.cat([view.opponent_velocities, torch.zeros_like(extra)], dim=1),
    )
    states = [encoder.state(scenes) for scenes in (view, crowded)]
    return [
        (state, encoder.action(scenes, state, actions)[:, 0])
        for scenes, state in zip((view, crowded), states, strict=True)
    ]


def _unsupported(buffer: GeometryBuffer) -> Encoded:
    """Far shots and attacking clearances, which nobody plays."""
    examples, rows = buffer.examples, torch.randperm(len(buffer.transitions))[:EXAMPLES].numpy()
    ball = examples.scenes.ball[examples.scene_row[rows]]
    far = pitch.length_of(pitch.GOAL - ball) > SHOT_RANGE + 10
    chosen = far | (ball[:, 0] > CLEARING_LIMIT + 5)
    rows, ball, types = rows[chosen], ball[chosen], np.where(far, SHOT, CLEARANCE)[chosen]
    actions = Actions.imagined(types[:, None], fixed_aims(ball, types, np.zeros_like(ball))[:, None])
    (view, _), state = examples.tensors(buffer.encoder, rows), buffer.state(torch.tensor(rows, device=buffer.device))
    return state, buffer.encoder.action(view, state, actions.tensors(buffer.device))[:, 0]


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
        stakes = encoded.threat + encoded.danger + EncodedState.of(state).threat
        weights = weights * (body.unit / stakes)[:, None]
    return (weights * ((predicted - target[:, None]) / body.unit) ** 2).mean()


def geometry_losses(
    buffer: GeometryBuffer, bodies: list[ActionBody], is_iql: bool
) -> Callable[[Tensor, Tensor], dict[str, Tensor]]:
    """The named losses of a batch's rows and their targets."""
    with torch.no_grad():
        unplayed = _unsupported(buffer)
        free, crowded = with_and_without_an_opponent(buffer)

    def parts_loss(body: ActionBody, rows: Tensor, target: Tensor) -> Tensor:
        # IQL's own loss has just put these very actions through the body.
        parts = body.latest if is_iql else body.parts(buffer.state(rows), buffer.logged_action(rows))
        return _parts_loss(body, parts, buffer, rows, target)

    def losses(rows: Tensor, target: Tensor) -> dict[str, Tensor]:
        named = {"parts_loss": PARTS_WEIGHT * torch.stack([parts_loss(body, rows, target) for body in bodies]).sum()}
        if not bodies[0].in_goals:
            return named
        odd, busy = (torch.randint(len(part[0]), (BATCH,)).to(rows.device) for part in (unplayed, free))
        states, actions = (
            torch.cat([u[odd], f[busy], c[busy]]) for u, f, c in zip(unplayed, free, crowded, strict=True)
        )
        given_away, without, with_one_more = torch.cat([body(states, actions) for body in bodies], dim=1).split(BATCH)
        ball_lost = -EncodedAction.of(actions[:BATCH]).danger[:, None] / bodies[0].unit
        return named | {
            "unsupported_action_loss": UNSUPPORTED_WEIGHT * (given_away - ball_lost).abs().mean(),
            "extra_opponent_loss": EXTRA_OPPONENT_WEIGHT * (with_one_more - without).relu().mean(),
        }

    return losses
