"""Every surface that the trained policies give for one moment."""

from typing import NamedTuple, Self

import numpy as np

from decision_value import pitch
from decision_value.critic.threat import Threat
from decision_value.critic.xg import ShotModel
from decision_value.football.moment import Moment
from decision_value.pitch import Array
from decision_value.policy.logged import log_ratios
from decision_value.policy.network import PolicyNetwork
from decision_value.policy.optimal import PolicyHeads
from decision_value.policy.phase_rewards import pressure_centroids, retained_reward
from decision_value.policy.possessions import phase_at
from decision_value.policy.surfaces import SHOOT, grids, sector_of
from decision_value.settings import ModelSettings
from decision_value.training.checkpoints import load_weights

TeamHeads = dict[str, dict[str, list[float]] | None]


class TrainedPolicy(NamedTuple):
    """How players behave, the league's optimal policy, and each team's own by season, "C/S", and team id."""

    network: PolicyNetwork
    heads: PolicyHeads
    teams: TeamHeads

    @classmethod
    def load(cls, settings: ModelSettings, network: bytes, heads: bytes, teams: TeamHeads) -> Self:
        blank = PolicyNetwork(settings.policy_width, ShotModel(Threat.blank()), settings.policy_velocities)
        policy = cls(blank, PolicyHeads(Threat.blank()), teams)
        load_weights(policy.network, network)
        load_weights(policy.heads, heads)
        return policy

    def surfaces(
        self, moment: Moment, in_transition: bool, success: Array | None, shot: float | None
    ) -> dict[str, Array]:
        """`success`, and how often players take the `shot`, replace the network's own where they are given."""
        scene, real, cells = moment.scene(), moment.decision, pitch.cell_centres()
        choices, found = grids(self.network, scene)
        found["success"] = found["success"] if success is None else success
        season = self.teams.get(f"{real.get('competition_id')}/{real.get('season_id')}") or {}
        team = season.get(str(real.get("team_id")))
        outputs = self.heads.outputs(choices)
        ratios = np.exp(log_ratios(choices.chance, outputs.team_tilt(np.array(team)) if team else outputs.tilt))[0]
        optimal = found["selection"] * ratios[sector_of(cells - scene.ball[0])]
        ours, theirs = map(int, real.get("score", "0-0").split("-"))
        phase = phase_at(moment.ball[0], in_transition)
        centroids = pressure_centroids(scene.opponents[0], scene.opponent_velocities[0])
        usual = choices.chance[0, SHOOT]
        shot = usual if shot is None else shot
        tilted = shot * ratios[SHOOT] * (1 - usual)  # the optimal policy moves the odds of a shot by the same factor
        return found | {
            "reward": retained_reward(phase, cells, found["success"], found["xg"], centroids, leading=ours > theirs),
            "optimal": optimal / optimal.sum(),
            "shot_probability": np.array(shot),
            "optimal_shot_probability": np.array(tilted / (tilted + (1 - shot) * (1 - usual * ratios[SHOOT]) + 1e-12)),
        }
