"""The simulator's rules. Many matches advance together, one action at a time, each seen from the side with the ball."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit, softmax

from decision_value import pitch
from decision_value.football.actions import CARRY, CLEARANCE, PASS, SHOT, TAKE_ON
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array

FORMATION = {
    "Goalkeeper": (4, 34),
    "Right Back": (31, 9),
    "Right Center Back": (25, 25),
    "Left Center Back": (25, 43),
    "Left Back": (31, 59),
    "Center Defensive Midfield": (39, 34),
    "Right Center Midfield": (49, 22),
    "Left Center Midfield": (49, 46),
    "Right Wing": (62, 11),
    "Left Wing": (62, 57),
    "Center Forward": (66, 34),
}
_ANCHORS = np.array(list(FORMATION.values()), dtype=float)
_CARRIES = pitch.unit(np.array([[1, 0], [1, 1], [1, -1], [0, 1], [0, -1]], dtype=float))
# The options, in order: a pass to each of the eleven, five carries, a take-on, a clearance and a shot.
OPTION_TYPES = np.array([PASS] * 11 + [CARRY] * len(_CARRIES) + [TAKE_ON, CLEARANCE, SHOT])
_COST_OF_THREAT = np.where(OPTION_TYPES == TAKE_ON, 0.7, 2.3)  # in log-odds of keeping the ball
OPEN_PLAY, KICK_OFF, GOAL_KICK, THROW_IN, CORNER, FREE_KICK, PENALTY = range(7)
PENALTY_XG = 0.78
KEEPERS_SAY = 0.25  # of his defending, in a shot's log-odds. Real keepers differ by about a tenth of the goals
# Log-weights of options that nobody takes. Both are finite, so that one is taken where there is no other.
_UNTHINKABLE, _FORBIDDEN = -50, -1e3
_SETTLING = 6.0  # seconds in which a player covers most of the way to where they want to be

# Log-weights that a policy adds to the home players' own: (scenes, (M, options, 2) aims) → (M, options).
Tilt = Callable[[Scenes, Array], Array]


class Step(NamedTuple):
    """One action in each of M matches."""

    side: Array  # 0 where the home team acts
    seconds: Array
    actor: Array
    ours: Array  # (M, 11, 2)
    theirs: Array
    our_velocities: Array  # the truth, which StatsBomb's format cannot hold
    their_velocities: Array
    kind: Array
    receiver: Array
    end: Array
    success: Array
    xg: Array
    duration: Array
    restart: Array  # OPEN_PLAY, or which restart it is
    challenger: Array  # the opponent who was the greatest threat to it


def _distances(places: Array, players: Array) -> Array:
    return pitch.length_of(places[:, :, None] - players[:, None])


def shot_quality(places: Array, theirs: Array) -> Array:
    """(M, K) chance of scoring: it falls with distance, angle and pressure."""
    to_goal = pitch.GOAL - places
    pressure = np.exp(-_distances(places, theirs[:, 1:]) / 2.5).sum(-1)
    return expit(0.3 - 0.15 * pitch.length_of(to_goal) - 0.04 * np.abs(to_goal[..., 1]) - 0.6 * pressure)


def place_value(places: Array) -> Array:
    """The players' own idea of what the ball at a place is worth."""
    return 0.004 + 0.22 * np.exp(-pitch.length_of(pitch.GOAL - places) / 14)


def _risk_apart_from_worth(risk: Array, worth: Array, chances: Array) -> Array:
    """(M, options) the risk, less its trend with worth, so that a taste for it is no skill."""

    def mean(values: Array) -> Array:
        return (chances * values).sum(axis=1, keepdims=True)

    risk, worth = risk - mean(risk), worth - mean(worth)
    return np.clip(risk - worth * mean(risk * worth) / (mean(worth**2) + 1e-12), -0.5, 0.5)


@dataclass
class Matches:
    """M matches in progress. Each quality is (M, 2, 11): the home side's players, then the away side's."""

    choice: Array  # the share of decisions that are thought through; the rest follow habit
    execution: Array  # added to the log-odds of keeping the ball
    risk: Array  # the taste for risky options, among those that are worth the same
    defending: Array  # the log of the threat that he is to a ball near him
    random: np.random.Generator
    tilt: Tilt | None = None

    def __post_init__(self) -> None:
        count = len(self.choice)
        self.rows, self.side, self.seconds = np.arange(count), np.zeros(count, dtype=int), np.zeros(count)
        self.places, self.velocities, self.wander = (np.zeros((count, 2, 11, 2)) for _ in range(3))
        self.actor, self.restart = np.zeros(count, dtype=int), np.zeros(count, dtype=int)

    def start_period(self, side: int) -> None:
        self.seconds[:], self.side[:] = 0, side
        self._kick_off(np.ones(len(self.rows), dtype=bool))

    def _kick_off(self, where: Array) -> None:
        self.places[where], self.velocities[where] = _ANCHORS * [0.72, 1], 0
        self.actor[where], self.restart[where] = 10, KICK_OFF
        self.places[self.rows[where], self.side[where], 10] = pitch.SIZE / 2

    def _options(self, ours: Array, theirs: Array, ball: Array) -> tuple[Array, Array, Array, Array]:
        """Each option's aim, log-odds of success between average teams, and habit; and each opponent's threat to it."""
        ball = ball[:, None]
        fixed = [
            ball + 5 * _CARRIES,
            ball + 3 * pitch.unit(pitch.GOAL - ball),
            ball + np.array([28, 0]),
            np.broadcast_to(pitch.GOAL, ball.shape),
        ]
        aims = pitch.clip(np.concatenate([ours, *fixed], axis=1))
        length, direction = pitch.length_of(aims - ball), pitch.unit(aims - ball)
        offsets = (theirs - ball)[:, None]
        along = np.clip((offsets * direction[:, :, None]).sum(-1), 0, length[..., None])
        gap = pitch.length_of(offsets - along[..., None] * direction[:, :, None])
        threats = np.exp(-((gap / (1.2 + 0.1 * along)) ** 2)) + 0.8 * np.exp(-_distances(aims, theirs) / 3)
        odds = np.where(OPTION_TYPES == TAKE_ON, 1.0, 3.9 - 0.04 * length) - _COST_OF_THREAT * threats.sum(-1)

        pressed, far = _distances(ball, theirs).min(-1), pitch.length_of(pitch.GOAL - ball)
        line = np.maximum(np.sort(theirs[..., 0], axis=1)[:, -2:-1], np.maximum(ball[..., 0], pitch.LENGTH / 2))
        line = np.where(np.isin(self.restart, (GOAL_KICK, THROW_IN, CORNER))[:, None], pitch.LENGTH, line)
        passes = OPTION_TYPES == PASS
        habit = np.select(
            [passes, OPTION_TYPES == CARRY, OPTION_TYPES == TAKE_ON, OPTION_TYPES == CLEARANCE],
            [
                np.where(
                    (length > 2) & (aims[..., 0] <= line), 1.9 - length / 10 + 0.8 * direction[..., 0], _UNTHINKABLE
                ),
                -1.2 + 0.5 * direction[..., 0],
                np.where(pressed < 3.5, -0.8, _UNTHINKABLE),
                np.where((pressed < 5) & (ball[..., 0] < 35), -0.3, _UNTHINKABLE),
            ],
            np.where(far < 30, 2.6 - far / 6, _UNTHINKABLE),
        )
        allowed = np.where((self.restart == PENALTY)[:, None], OPTION_TYPES == SHOT, passes)
        habit = np.where((self.restart != OPEN_PLAY)[:, None] & ~allowed, _FORBIDDEN, habit)
        return aims, odds, habit, threats

    def _choose(
        self, ours: Array, theirs: Array, ball: Array, aims: Array, odds: Array, habit: Array, xg: Array
    ) -> Array:
        keep = np.where(OPTION_TYPES == CLEARANCE, 0, expit(odds))
        worth = keep * place_value(aims) - (1 - keep) * (place_value(pitch.rotate(aims)) + 0.004)
        worth[:, -1] = xg
        stakes = 0.12 * (place_value(ball) + place_value(pitch.rotate(ball)))[:, None]
        share, taste = (quality[self.rows, self.side, self.actor][:, None] for quality in (self.choice, self.risk))
        thought = np.where(habit > _UNTHINKABLE, habit + worth / stakes, 10 * _FORBIDDEN)
        chances = share * softmax(thought, axis=1) + (1 - share) * softmax(habit, axis=1)
        chances = chances * np.exp(taste * _risk_apart_from_worth(1 - keep, worth, chances))
        chances /= chances.sum(axis=1, keepdims=True)
        if self.tilt and (home := self.side == 0).any():
            mates = np.where((np.arange(11) == self.actor[:, None])[..., None], np.nan, ours)
            weights = np.ones_like(chances)
            weights[home] = np.exp(self.tilt(Scenes.of(ball, mates, theirs, keeper=theirs[:, 0])[home], aims[home]))
            # A policy shares out the passes and the shot; how often players carry stays as it is.
            governed = np.isin(OPTION_TYPES, (PASS, SHOT)) & (self.restart == OPEN_PLAY)[:, None]
            mean = (chances * weights * governed).sum(1) / np.maximum((chances * governed).sum(1), 1e-300)
            chances = np.where(governed, chances * weights / np.maximum(mean, 1e-300)[:, None], chances)
        return (np.log(chances + 1e-300) + self.random.gumbel(size=chances.shape)).argmax(axis=1)

    def step(self) -> Step:
        rows, side, random = self.rows, self.side.copy(), self.random
        ours, theirs = self.places[rows, side], pitch.rotate(self.places[rows, 1 - side])
        ball = ours[rows, self.actor]
        aims, odds, habit, threats = self._options(ours, theirs, ball)
        xg = np.where(self.restart == PENALTY, PENALTY_XG, shot_quality(ball[:, None], theirs)[:, 0])
        option = self._choose(ours, theirs, ball, aims, odds, habit, xg)
        kind, aim = OPTION_TYPES[option], aims[rows, option]
        defending, usual_threat = self.defending[rows, 1 - side], threats[rows, option]
        threat = usual_threat * np.exp(defending)
        skill = self.execution[rows, side, self.actor] - _COST_OF_THREAT[option] * (threat - usual_threat).sum(axis=1)
        scores = expit(logit(xg) - KEEPERS_SAY * defending[:, 0])
        chance = np.select([kind == SHOT, kind == CLEARANCE], [scores, 0], expit(odds[rows, option] + skill))
        success = random.random(len(rows)) < chance

        # A lost pass stops on its own line, level with whoever cut it out.
        winner = np.where(kind == SHOT, 0, threat.argmax(axis=1))
        aim = aim + (kind == PASS)[:, None] * random.normal(0, 0.8, aim.shape)
        direction, length = pitch.unit(aim - ball), pitch.length_of(aim - ball)
        reach = np.clip(((theirs[rows, winner] - ball) * direction).sum(-1), np.minimum(1.5, length), length)
        end = pitch.clip(ball + direction * np.where((kind == PASS) & ~success, reach, length)[:, None])
        duration = 1.0 + pitch.length_of(end - ball) / np.where(kind == PASS, 14, np.where(kind == SHOT, 25, 5))
        taken = Step(
            side,
            self.seconds.copy(),
            self.actor.copy(),
            ours,
            theirs,
            self.velocities[rows, side],
            -self.velocities[rows, 1 - side],
            kind,
            option,
            end,
            success,
            xg,
            duration,
            self.restart.copy(),
            winner,
        )

        self._play_on(taken, winner)
        return taken

    def _play_on(self, taken: Step, winner: Array) -> None:
        """Give the ball to whoever has it next, in open play or for a restart."""
        kind, success, end, luck = taken.kind, taken.success, taken.end, self.random.random(len(self.rows))
        missed, fouled = (kind == SHOT) & ~success, np.isin(kind, (CARRY, TAKE_ON)) & success & (luck < 0.08)
        wide = np.abs(end[:, 1] - pitch.WIDTH / 2)
        in_box = (end[:, 0] > pitch.LENGTH - 16.5) & (wide < 20.16)
        self.restart = np.select(
            [
                missed & (luck < 0.25),
                missed,
                fouled & in_box & (luck < 0.02),
                fouled & ~in_box,
                ~success & (wide > 22) & (luck < 0.5),
            ],
            [CORNER, GOAL_KICK, PENALTY, FREE_KICK, THROW_IN],
        )
        lost = (~success | (kind == SHOT)) & (self.restart != CORNER)
        ball = np.where(lost[:, None], pitch.rotate(end), end)
        on_the_line = np.column_stack([ball[:, 0], np.where(ball[:, 1] > pitch.WIDTH / 2, pitch.WIDTH - 0.1, 0.1)])
        spots: dict[int, ArrayLike] = {
            CORNER: (104.9, 0.1),
            GOAL_KICK: (5.5, 34),
            PENALTY: (94, 34),
            THROW_IN: on_the_line,
        }
        for restart, spot in spots.items():
            ball = np.where((self.restart == restart)[:, None], spot, ball)
        self.side = np.where(lost, 1 - taken.side, taken.side)
        self.actor = np.where(lost, winner, np.where(kind == PASS, taken.receiver, taken.actor))
        self._move(ball, np.where((kind == SHOT) | (self.restart != OPEN_PLAY), 15.0, taken.duration))
        self._kick_off((kind == SHOT) & success)

    def _move(self, ball: Array, seconds: Array) -> None:
        """Both teams drift towards their shape around the ball, and the nearest defenders close it down."""
        self.seconds += seconds
        memory = np.exp(-seconds / 12)[:, None, None, None]
        self.wander = memory * self.wander + np.sqrt(1 - memory**2) * self.random.normal(0, 6, self.wander.shape)
        attacking = (np.arange(2) == self.side[:, None])[..., None, None]
        seen = np.where(attacking, ball[:, None, None], pitch.rotate(ball)[:, None, None])
        shape = np.where(attacking, _ANCHORS + np.array([9, 0]), (_ANCHORS - [25, 34]) * [0.75, 0.7] + [33, 34])
        targets = shape + (seen - pitch.SIZE / 2) * [0.62, 0.25] + self.wander
        pull = ~attacking * np.exp(-pitch.length_of(self.places - seen) / 9)[..., None]
        targets = targets + 1.2 * pull * (seen - targets)
        targets[:, :, 0] = _ANCHORS[0] + (seen[:, :, 0] - [0, 34]) * [0.06, 0.1]
        targets = np.clip(targets, 2, pitch.SIZE - 2)
        self.places = targets + (self.places - targets) * np.exp(-seconds / _SETTLING)[:, None, None, None]
        self.velocities = (targets - self.places) / _SETTLING
        self.places[self.rows, self.side, self.actor] = ball


def play(matches: Matches, actions_per_half: int) -> list[list[Step]]:
    """Both halves."""
    halves = []
    for side in (0, 1):
        matches.start_period(side)
        halves.append([matches.step() for _ in range(actions_per_half)])
    return halves
