"""Two things that football knows and the logged actions cannot show, as penalties on the critic."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from decision_value import pitch
from decision_value.critic.aims import fixed_aims
from decision_value.critic.geometry.replay_buffer import GeometryBuffer
from decision_value.critic.networks import ValueNetworks
from decision_value.critic.options import CLEARING_LIMIT
from decision_value.critic.replay_buffer import split_action
from decision_value.critic.shots import SHOT_RANGE
from decision_value.football.actions import CLEARANCE, SHOT, action_vector

EXAMPLES, BATCH = 20_000, 48
UNSUPPORTED_WEIGHT, CROWDING_WEIGHT = 0.02, 1.0


def _unsupported(buffer: GeometryBuffer, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Far shots and attacking clearances, which nobody plays, and the cost of losing the ball on the spot."""
    ball = buffer.view.ball[rows].cpu().numpy()
    far = pitch.length_of(pitch.GOAL - ball) > SHOT_RANGE + 10
    chosen = far | (ball[:, 0] > CLEARING_LIMIT + 5)
    rows, ball, types = rows[torch.tensor(chosen)], ball[chosen], np.where(far, SHOT, CLEARANCE)[chosen]
    vectors = torch.tensor(action_vector(types, fixed_aims(ball, types, 0 * ball)), device=rows.device)
    return buffer.state(rows), buffer.action(rows, vectors), -buffer.encoder.threat.against(buffer.view.ball[rows])


def _crowded(buffer: GeometryBuffer, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The logged actions again, with one more opponent somewhere about their path."""
    view = buffer.view.rows(rows)
    kinds, aims = split_action(torch.tensor(buffer.transitions.actions, device=rows.device)[rows, None])
    along, scatter = 1.2 * torch.rand(len(rows), 1, 1), 1.5 * torch.randn(len(rows), 1, 2)
    extra = view.ball[:, None] + along.to(aims) * (aims - view.ball[:, None]) + scatter.to(aims)
    view = view._replace(
        opponents=torch.cat([view.opponents, extra], dim=1), line=torch.maximum(view.line, extra[:, 0, 0])
    )
    state = buffer.encoder.state(view)
    return state, buffer.encoder.action(view, state, kinds, aims)[:, 0]


def football_losses(buffer: GeometryBuffer, networks: ValueNetworks) -> Callable[[], dict[str, Tensor]]:
    """Losses that are zero when an unsupported action is worth what losing the ball is, and no extra opponent helps."""
    rows = torch.randperm(len(buffer.view.ball))[:EXAMPLES].to(buffer.view.ball.device)
    with torch.no_grad():
        states, actions, given_away = _unsupported(buffer, rows)
        crowded_states, crowded_actions = _crowded(buffer, rows)

    def losses() -> dict[str, Tensor]:
        odd, busy = (torch.randint(len(part), (BATCH,)).to(rows.device) for part in (states, rows))
        values = networks.q(
            torch.cat([states[odd], crowded_states[busy], buffer.state(rows[busy])]),
            torch.cat([actions[odd], crowded_actions[busy], buffer.logged_action(rows[busy])]),
        )
        unplayed, crowded, logged = values.split(BATCH)
        return {
            "unsupported_action_loss": UNSUPPORTED_WEIGHT * (unplayed - given_away[odd]).abs().mean() / networks.unit,
            "extra_opponent_loss": CROWDING_WEIGHT * (crowded - logged).relu().mean() / networks.unit,
        }

    return losses
