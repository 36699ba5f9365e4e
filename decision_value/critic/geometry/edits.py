"""Real scenes with players added or taken away, which teach what logged play cannot: nobody passes to nobody."""

import torch
from torch import Tensor

from decision_value.critic.features import ActionTensors
from decision_value.critic.geometry.replay_buffer import GeometryBuffer
from decision_value.critic.view import NOWHERE, SceneTensors, distances, norm
from decision_value.football.actions import ANY, PASS
from decision_value.pitch import Array

EXAMPLES = 12_000
Edited = tuple[SceneTensors, ActionTensors]  # with one action in each scene


def _uniform(low: float, high: float, like: Tensor, *shape: int) -> Tensor:
    """Drawn on the CPU, so that a seed gives the same on any device."""
    return (low + (high - low) * torch.rand(len(like), *shape)).to(like)


def _sample(buffer: GeometryBuffer, among: Array) -> Edited:
    """Logged actions that were seen, half of them without their manner."""
    wanted = torch.tensor(among & buffer.examples.seen & buffer.encoder.reads_frames)
    rows = torch.multinomial(wanted + 1e-6, min(EXAMPLES, len(wanted)))
    view, actions = buffer.examples.tensors(buffer.encoder, rows.numpy())
    return view, actions._replace(manners=torch.where(_uniform(0, 1, view.ball, 1) < 0.5, ANY, actions.manners))


def _without(view: SceneTensors, mates: Tensor, opponents: Tensor) -> SceneTensors:
    """`mates` and `opponents` are (N, P, 1), and mark those who go."""
    nowhere = view.ball.new_tensor(NOWHERE)
    return view._replace(
        mates=torch.where(mates, nowhere, view.mates),
        onside=torch.where(mates, nowhere, view.onside),
        opponents=torch.where(opponents, nowhere, view.opponents),
        outfield=torch.where(opponents, nowhere, view.outfield),
    )


def _thinned(view: SceneTensors) -> SceneTensors:
    """Half of the scenes with most of their players gone, as sparse as those that people type."""
    sparse = _uniform(0, 1, view.ball, 1, 1) < 0.5
    sides = view.mates, view.opponents
    return _without(view, *(sparse & (_uniform(0, 1, side, side.shape[1], 1) < 0.7) for side in sides))


def _with_opponents(view: SceneTensors, extra: Tensor) -> SceneTensors:
    return view._replace(
        opponents=torch.cat([view.opponents, extra], dim=1),
        outfield=torch.cat([view.outfield, extra], dim=1),
        opponent_velocities=torch.cat([view.opponent_velocities, torch.zeros_like(extra)], dim=1),
    )


def with_and_without_an_opponent(buffer: GeometryBuffer) -> list[Edited]:
    """A sample of logged actions, and the same with one more opponent somewhere about their path."""
    view, actions = _sample(buffer, buffer.examples.seen)
    view, ball = _thinned(view), view.ball[:, None]
    scatter = 1.5 * torch.randn(len(ball), 1, 2).to(ball)
    extra = ball + _uniform(0, 1.2, ball, 1, 1) * (actions.aims - ball) + scatter
    return [(view, actions), (_with_opponents(view, extra), actions)]


def spoilt_passes(buffer: GeometryBuffer) -> list[Edited]:
    """Logged passes with every team-mate about their aim gone, and others with two or three opponents in their lane."""
    is_pass = buffer.examples.actions.types[:, 0] == PASS
    view, actions = _sample(buffer, is_pass)
    near = distances(actions.aims, view.mates) < _uniform(8, 30, view.ball, 1, 1)
    to_nobody = _without(view, near, torch.zeros_like(view.opponents[..., :1], dtype=torch.bool)), actions

    view, actions = _sample(buffer, is_pass)
    ball, way = view.ball[:, None], actions.aims - view.ball[:, None]
    # The place along the lane is drawn nearer to the receiver, where markers stand.
    short_by = 1 + (norm(*way.unbind(-1))[..., None] - 1) * _uniform(0, 1, ball, 1, 1) ** 3
    wall = actions.aims - way * short_by / norm(*way.unbind(-1))[..., None] + _uniform(-1, 1, ball, 3, 2)
    wall[:, 2] = torch.where(_uniform(0, 1, ball, 1) < 0.7, ball.new_tensor(NOWHERE), wall[:, 2])
    return [to_nobody, (_with_opponents(view, wall), actions)]
