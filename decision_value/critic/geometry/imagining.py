"""The moment that an action leads to: the scene when the ball arrives, and the opponent's if he wins it."""

import torch
from torch import Tensor

from decision_value import pitch
from decision_value.critic.control import flight_seconds
from decision_value.critic.features import ActionTensors
from decision_value.critic.view import HALFWAY, NOWHERE, SceneTensors, distances, fade, lane_threats, norm, soft_step
from decision_value.football.actions import ANY, CARRY, CLEARANCE, HIGH, PASS, TAKE_ON, Restart
from decision_value.football.scenes import CONTEXT, KEEPERS_PLACE
from decision_value.rules import RULES

_CLOSEST = 1.0  # metres; an opponent who closes down stops this far from the ball
_OFF_HIS_LINE = 2.0  # metres from the goal's centre at which a keeper sets himself


def _length(vectors: Tensor) -> Tensor:
    return norm(*vectors.unbind(-1))


def _towards(players: Tensor, place: Tensor, metres: Tensor, short_by: float) -> Tensor:
    """(N, P, 2) players, each up to (N,) metres nearer to an (N, 2) place."""
    way = place[:, None] - players
    distance = _length(way)
    return players + way * (torch.minimum(metres[:, None], (distance - short_by).clamp(min=0)) / distance)[..., None]


def _is_there(players: Tensor) -> Tensor:
    return players[..., :1] > NOWHERE[0] / 2


def _is_nearest(players: Tensor, place: Tensor, within: float) -> Tensor:
    """(N, P, 1) marks the player who is nearest to each (N, 2) place, if he is that close."""
    apart = distances(place[:, None], players)
    return (torch.arange(players.shape[1], device=players.device)[:, None] == apart.argmin(1, keepdim=True)) & (
        apart <= within
    )


def _scene(
    view: SceneTensors, ball: Tensor, mates: Tensor, outfield: Tensor, keeper: Tensor, context: dict[str, Tensor]
) -> SceneTensors:
    """Players who stand still, with `view`'s `seen` and `empty_goal`. `context` replaces the defaults."""
    nowhere, seen = ball.new_tensor(NOWHERE), view.seen[:, None, None] > 0
    mates, outfield = (torch.where(seen & _is_there(side), side, nowhere) for side in (mates, outfield))
    keeper = torch.where(seen[:, 0], keeper, ball.new_tensor(KEEPERS_PLACE))
    keeper = torch.where(view.empty_goal[:, None] > 0, nowhere, keeper)
    opponents = torch.cat([outfield, keeper[:, None]], dim=1)
    defender = opponents[..., 0].topk(2, dim=1).values[:, 1]
    line = torch.maximum(defender, ball[:, 0]).clamp(min=HALFWAY) + RULES.offside_margin
    line = torch.where(defender > NOWHERE[0], line, torch.inf).clamp(max=pitch.LENGTH + 3)
    columns = [context.get(name, torch.full_like(line, default)) for name, default in CONTEXT.items()]
    return view._replace(
        ball=ball,
        mates=mates,
        onside=torch.where(mates[..., :1] > line[:, None, None], nowhere, mates),
        opponents=opponents,
        outfield=outfield,
        keeper=keeper,
        mate_velocities=torch.zeros_like(mates),
        opponent_velocities=torch.zeros_like(opponents),
        line=line,
        context=torch.stack(columns, dim=1),
    )


class Imagined:
    """K actions in each of N scenes, played out. Each result has N × K rows, scene by scene.

    Where the ball goes off camera, nobody about it is known, so the result is a moment without a frame.
    """

    def __init__(self, view: SceneTensors, actions: ActionTensors) -> None:
        count = actions.aims.shape[1]
        self.view = SceneTensors(*(part.repeat_interleave(count, dim=0) for part in view))
        self.kinds, self.aims, self.manners = (part.flatten(0, 1) for part in actions)
        self.before = {name: column[:, 0] for name, column in self.view.named_context().items()}
        self.released = torch.maximum(self.kinds[:, PASS], self.kinds[:, CLEARANCE])  # an actor mixes the types
        self.way = self.aims - self.view.ball
        flight = flight_seconds(_length(self.way))
        self.seconds = torch.where(self.released > 0.5, flight, RULES.carry_seconds)
        run_on = RULES.run_on * self.seconds[:, None, None]
        self.mates = self.view.mates + run_on * self.view.mate_velocities
        self.outfield = self.view.outfield + run_on * self.view.opponent_velocities

    def _seen_at(self, place: Tensor) -> SceneTensors:
        return self.view._replace(seen=self.view.seen * self.view.sees(place[:, None])[:, 0])

    def _in_the_air(self) -> Tensor:
        """The chance that the ball arrives high. Without a manner, the longer a pass is, the likelier."""
        lofted = torch.where(self.manners == ANY, soft_step((_length(self.way) - 32) / 6), self.manners == HIGH)
        return torch.maximum(self.kinds[:, PASS] * lofted, self.kinds[:, CLEARANCE])

    def kept(self) -> SceneTensors:
        """The receiver has the ball at the aim, the passer is a team-mate, and the opponents have closed in."""
        view, before, aims = self.view, self.before, self.aims
        nowhere, released = aims.new_tensor(NOWHERE), self.released[:, None, None] > 0.5
        receiver = released & _is_nearest(view.mates, aims, RULES.longest_run)
        passer = torch.where(released, view.ball[:, None], nowhere)
        mates = torch.cat([torch.where(receiver, nowhere, self.mates), passer], dim=1)
        outfield = _towards(self.outfield, aims, RULES.closing_speed * self.seconds, _CLOSEST)
        beaten = (self.kinds[:, TAKE_ON, None, None] > 0.5) & _is_nearest(view.outfield, view.ball, RULES.duel_range)
        outfield = torch.where(beaten, view.ball[:, None], outfield)
        goal = aims.new_tensor(pitch.GOAL).expand_as(aims)
        set_at = _towards(goal[:, None], aims, torch.full_like(self.seconds, _OFF_HIS_LINE), _CLOSEST)[:, 0]
        keeper = _towards(view.keeper[:, None], set_at, RULES.keeper_speed * self.seconds, 0)[:, 0]
        restarted = sum(before[name] for name in Restart) > 0
        came = self.way / _length(self.way).clamp(min=1)[:, None]
        in_own_box = soft_step(10 - aims[:, 0]) * soft_step(14 - (aims[:, 1] - pitch.WIDTH / 2).abs())
        context = {
            "high_ball": self._in_the_air(),
            "after_carry": self.kinds[:, CARRY],
            "after_take_on": self.kinds[:, TAKE_ON],
            "is_keeper": torch.lerp(before["is_keeper"], in_own_box * (1 - before["is_keeper"]), self.released),
            "seconds_held": (before["seconds_held"] + self.seconds).clamp(max=30),
            "spell_actions": before["spell_actions"] + 1,
            "spell_speed": 0.8 * before["spell_speed"] + 0.2 * self.way[:, 0] / self.seconds,
            "seconds_since_restart": (~restarted * before["seconds_since_restart"] + self.seconds).clamp(max=30),
            "progress": before["progress"] / 2 + self.way[:, 0],
            "seconds_since_last": self.seconds,
            "came_x": came[:, 0],
            "came_y": came[:, 1],
            "goal_difference": before["goal_difference"],
            "minute": before["minute"],
        }
        return _scene(self._seen_at(aims), aims, mates, outfield, keeper, context)

    def _where_lost(self) -> Tensor:
        """On the way to the aim, where opponents are nearest to the lane; with none near, at the aim."""
        threats, along = (
            part[..., 0] for part in lane_threats(self.view.ball[:, None], self.aims[:, None], self.view.outfield)
        )
        share = (along / _length(self.way)[:, None]).clamp(0, 1)
        threats = threats * (1 - self._in_the_air()[:, None] * (1 - fade(along.abs(), 3)))
        return self.view.ball + self.way * (((threats * share).sum(1) + 0.3) / (threats.sum(1) + 0.3))[:, None]

    def lost(self) -> SceneTensors:
        """The opponent's scene, from his side, as he wins the ball."""
        view, before, place = self.view, self.before, self._where_lost()
        nowhere, size = place.new_tensor(NOWHERE), place.new_tensor(pitch.SIZE)

        def turned(players: Tensor) -> Tensor:
            return torch.where(_is_there(players), size - players, nowhere)

        winner = _is_nearest(self.outfield, place, RULES.longest_run)
        ours = turned(torch.cat([self.mates, view.ball[:, None]], dim=1))
        # A frame does not say which team-mate keeps goal, so it is whoever is nearest to it, if he is in his box.
        is_keeper = _is_nearest(ours, place.new_tensor(pitch.GOAL).expand_as(place), 16.5)
        on_his_line = place.new_tensor(KEEPERS_PLACE)
        keeper = torch.where(is_keeper.any(1), (ours * is_keeper).sum(1), on_his_line)
        just_won = dict.fromkeys(["seconds_held", "spell_actions"], torch.zeros_like(self.seconds))
        context = just_won | {"goal_difference": -before["goal_difference"], "minute": before["minute"]}
        guarded = self._seen_at(place)._replace(empty_goal=torch.zeros_like(view.empty_goal))
        mates = turned(torch.where(winner, nowhere, self.outfield))
        return _scene(guarded, size - place, mates, torch.where(is_keeper, nowhere, ours), keeper, context)
