"""Two things that football knows and the logged actions cannot show, as penalties on the critic."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from decision_value import pitch
from decision_value.football.actions import CLEARANCE, SHOT, action_vector
from decision_value.learning.aim import fixed_aims
from decision_value.learning.banks import GeometryBank, split_action
from decision_value.learning.networks import ValueNetworks
from decision_value.learning.shots import SHOT_RANGE
from decision_value.learning.support import CLEARING_LIMIT

EXAMPLES, BATCH = 20_000, 48
UNSUPPORTED_WEIGHT, CROWDING_WEIGHT = 0.02, 1.0


def _unsupported(bank: GeometryBank, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Far shots and attacking clearances, which nobody plays, and the cost of losing the ball on the spot."""
    ball = bank.view.ball[rows].cpu().numpy()
    far = pitch.length_of(pitch.GOAL - ball) > SHOT_RANGE + 10
    chosen = far | (ball[:, 0] > CLEARING_LIMIT + 5)
    rows, ball, types = rows[torch.tensor(chosen)], ball[chosen], np.where(far, SHOT, CLEARANCE)[chosen]
    vectors = torch.tensor(action_vector(types, fixed_aims(ball, types, 0 * ball)), device=rows.device)
    return bank.state(rows), bank.action(rows, vectors), -bank.encoder.threat.against(bank.view.ball[rows])


def _crowded(bank: GeometryBank, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The logged actions again, with one more opponent somewhere about their path."""
    view = bank.view.rows(rows)
    kinds, aims = split_action(torch.tensor(bank.transitions.actions, device=rows.device)[rows, None])
    along, scatter = 1.2 * torch.rand(len(rows), 1, 1), 1.5 * torch.randn(len(rows), 1, 2)
    extra = view.ball[:, None] + along.to(aims) * (aims - view.ball[:, None]) + scatter.to(aims)
    view = view._replace(
        opponents=torch.cat([view.opponents, extra], dim=1), line=torch.maximum(view.line, extra[:, 0, 0])
    )
    state = bank.encoder.state(view)
    return state, bank.encoder.action(view, state, kinds, aims)[:, 0]


def prior_penalty(bank: GeometryBank, networks: ValueNetworks) -> Callable[[], Tensor]:
    """A loss that is zero when an unsupported action is worth what losing the ball is, and no extra opponent helps."""
    rows = torch.randperm(len(bank.view.ball))[:EXAMPLES].to(bank.view.ball.device)
    with torch.no_grad():
        states, actions, given_away = _unsupported(bank, rows)
        crowded_states, crowded_actions = _crowded(bank, rows)

    def penalty() -> Tensor:
        odd, busy = (torch.randint(len(part), (BATCH,)).to(rows.device) for part in (states, rows))
        values = networks.q(
            torch.cat([states[odd], crowded_states[busy], bank.state(rows[busy])]),
            torch.cat([actions[odd], crowded_actions[busy], bank.logged_action(rows[busy])]),
        )
        unplayed, crowded, logged = values.split(BATCH)
        loss = UNSUPPORTED_WEIGHT * (unplayed - given_away[odd]).abs().mean()
        return (loss + CROWDING_WEIGHT * (crowded - logged).relu().mean()) / networks.unit

    return penalty
