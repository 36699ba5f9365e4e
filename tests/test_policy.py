import numpy as np
import polars as pl
import pytest
import torch

from decision_value import pitch
from decision_value.critic.threat import Threat
from decision_value.critic.xg import ShotModel
from decision_value.football.scenes import Scenes
from decision_value.pipeline.steps import policy
from decision_value.policy import channels, optimal, surfaces, teams
from decision_value.policy.behaviour import contrast_cells
from decision_value.policy.evaluation import evaluate
from decision_value.policy.logged import Logged, divergence, tilted
from decision_value.policy.network import BLOCK, PolicyNetwork
from decision_value.policy.phase_rewards import pressure_centroids, retained_reward
from decision_value.policy.surfaces import SHOOT, Choices
from decision_value.training.loop import TrainingPlan
from tests.kit import LAST, random_scenes

GAMMA = 0.99
THREAT = Threat(np.full((16, 12), 0.01))
CHANCE = np.append(np.full(32, 0.8 / 32), 0.2)
SUCCESS = np.append(np.linspace(0.5, 0.95, 32), 0)
PLANTED = np.append(np.linspace(-0.6, 0.6, 32), 0)


def true_value(tilt):
    """In a game of one state: a shot earns 0.1, a lost pass costs 0.02, and a completed one plays again."""
    policy = tilted(CHANCE, tilt)
    return (0.1 * policy[SHOOT] - 0.02 * policy[:SHOOT] @ (1 - SUCCESS[:SHOOT])) / (1 - GAMMA * policy @ SUCCESS)


def played(count, seed):
    random = np.random.default_rng(seed)
    choice = random.choice(33, count, p=CHANCE)
    choice[-1] = SHOOT
    completed = random.random(count) < SUCCESS[choice]
    reward = np.where(choice == SHOOT, 0.1, -0.02 * ~completed)
    possession = np.cumsum(np.roll(~completed, 1))
    steps = pl.DataFrame(
        {
            "choice": choice,
            "completed": completed,
            "last": ~completed,
            "possession_id": possession,
            "match_id": possession % 12,
            "team_id": 1,
        }
    ).with_columns(step=pl.int_range(pl.len()).over("possession_id"), reward_goals=reward, reward_phases=reward)
    rows = [np.full(2, 50), CHANCE, SUCCESS, np.full((33, 2), 50), np.full(33, 0.1), np.zeros(33)]
    return Logged(steps, Choices(*(np.repeat(row[None].astype(np.float32), count, axis=0) for row in rows)), GAMMA)


def test_all_three_estimators_cover_a_planted_gain():
    truth, covered = float(true_value(PLANTED) - true_value(0 * PLANTED)), []
    for seed in range(10):
        logged = played(20_000, seed)
        # Doubly robust must hold with a Q that is wrong.
        summary = evaluate(logged, np.tile(PLANTED, (20_000, 1)), np.tile(0.05 * SUCCESS, (20_000, 1)), "goals").summary
        assert (summary["gain_low"] > 0).all()
        assert (summary["effective_sample_size"] < summary["possessions"]).all()
        sampled = summary.filter(pl.col("estimator") != "model_based")
        covered.append((sampled["gain_low"] < truth) & (truth < sampled["gain_high"]))
        # The learned model of so plain a game is exact, so its interval has no width and its estimate is the truth.
        assert summary.filter(estimator="model_based")["gain"][0] == pytest.approx(truth, rel=1e-4)
    assert (np.mean(covered, axis=0) >= 0.8).all()


def true_q(tilt):
    return np.append(SUCCESS[:SHOOT] * GAMMA * true_value(tilt) - 0.02 * (1 - SUCCESS[:SHOOT]), 0.1)


def badly_copied(count, seed=0):
    """Real play, with a policy network that has the chances of each possession's first step wrong."""
    logged = played(count, seed)
    logged.choices.chance[logged.column("step") == 0] = tilted(CHANCE, -2 * PLANTED)
    return logged


def test_doubly_robust_survives_wrong_propensities_with_the_targets_values_alone():
    truth, tilt = true_value(PLANTED) - true_value(0 * PLANTED), np.tile(PLANTED, (10_000, 1))

    def bias(value):
        """Each estimator's mean miss over 30 seeds, in halves of its interval."""
        q = np.full((10_000, 33), value)
        runs = pl.concat(evaluate(badly_copied(10_000, seed), tilt, q, "goals", False).summary for seed in range(30))
        miss = (pl.col("gain") - truth) / (pl.col("gain_high") - pl.col("gain"))
        return dict(runs.group_by("estimator").agg(miss.mean().abs()).rows())

    right, wrong = bias(true_value(PLANTED)), bias(0.0)
    assert right["doubly_robust"] < 0.25 < 0.5 < min(right["importance_sampling"], wrong["doubly_robust"])


def test_a_policy_that_changes_nothing_gains_nothing():
    q = np.tile(true_q(0 * PLANTED), (2000, 1))
    summary = evaluate(badly_copied(2000), np.zeros((2000, 33)), q, "goals").summary
    np.testing.assert_allclose(summary["gain"], 0, atol=1e-9)


@pytest.fixture(scope="module")
def heads():
    return optimal.fit_league(played(6000, 0), played(1500, 1), THREAT, "goals", 0.05, TrainingPlan(800, 200, 4, 0))


def test_policy_gradient_earns_more_within_its_limit(heads):
    tilt = heads.tilt(played(1, 0).choices)[0]
    assert true_value(tilt) > 1.15 * true_value(0 * tilt)
    assert 0.02 < divergence(CHANCE, tilt) < 0.0501


def test_the_heads_hold_the_q_of_the_optimal_policy_beside_the_behavioural_one(heads):
    outputs = heads.outputs(played(1, 0).choices)
    policy, learned = tilted(CHANCE, outputs.tilt[0]), outputs.optimal_values("goals")[0]
    own, behavioural = (abs(policy @ (learned - true_q(tilt))) for tilt in (outputs.tilt[0], np.zeros(33)))
    assert own < behavioural


def test_a_team_head_never_sees_the_match_that_it_judges(heads):
    logged = played(3000, 2)
    first = logged.column("match_id") == 0
    changed = Logged(logged.steps.with_columns(pl.col("reward_goals") * np.where(first, -9, 1)), logged.choices, GAMMA)
    outputs = heads.outputs(logged.choices)
    before, after = (teams.cross_fitted_tilt(heads, outputs, data, "goals", 0.05) for data in (logged, changed))
    np.testing.assert_array_equal(before[first], after[first])
    assert not np.allclose(before[~first], after[~first])


def test_the_papers_channels():
    scene = Scenes.of([[50.5, 34]], [[[60.2, 10.7]]], [[[70, 40]]], mate_velocities=[[[3, -2]]])
    grid = channels.paper_channels(scene)[0]
    assert grid.shape == (12, 105, 68)
    assert grid[:6, 60, 10].tolist() == [1, 0, 3, -2, 0, 0]
    assert (grid[1, 70, 40], grid[11, 60, 10], grid[11, 70, 40]) == (1, 1, 0)
    np.testing.assert_allclose(grid[6:11, 80, 34], [30, 24.5, np.pi, -1, 0], atol=0.05)
    state = channels.State.of(random_scenes(5))
    pooled = torch.nn.functional.avg_pool2d(channels.player_channels(state), BLOCK, divisor_override=1)
    assert torch.equal(channels.player_channels(state, BLOCK), pooled)


def test_contrast_cells_know_their_own_chances():
    torch.manual_seed(0)
    state = channels.State.of(random_scenes(8))
    log_chance = contrast_cells(state, state.view.ball, 20_000)[1]
    assert (-log_chance).exp().mean().item() == pytest.approx(pitch.CELLS, rel=0.03)


def test_the_gpu_size_is_about_the_papers():
    assert 380_000 < sum(p.numel() for p in PolicyNetwork(184, ShotModel(THREAT), True).parameters()) < 460_000


def test_surfaces_are_distributions_and_agree_with_the_passes_table(results):
    row = results.passes.filter(match_id=LAST).row(40, named=True)
    grids = results.surfaces(results.moment(row["event_id"]))
    assert [grids[name].sum() for name in ("selection", "optimal")] == pytest.approx([1, 1], abs=1e-5)
    cell = pitch.cell_of(np.array([row["end_x"], row["end_y"]]))
    assert np.log(grids["selection"][cell]) == pytest.approx(row["selection_log_prob"], abs=1e-3)
    own = results._policy.surfaces(results.moment(row["event_id"]), in_transition=False, success=None, shot=None)
    assert own["success"][cell] == pytest.approx(row["success_probability"], abs=1e-4)
    assert results.passes.filter(split="held_out")["selection_log_prob"].mean() > -7.5


def test_choices_sum_to_one_and_aim_into_their_sectors(work):
    # From whole metres, cells on the diagonals would lie exactly between two sectors.
    scenes = Scenes.of([[50.2, 34.1], [105, 0]], [[[70, 30]], [[90, 20]]], [[], []])
    choices = surfaces.read(policy.read_network(work), scenes, scenes.ball[:, None]).choices
    np.testing.assert_allclose(choices.chance.sum(axis=1), 1, atol=1e-4)
    assert surfaces.sector_of(choices.aim[0, :SHOOT] - scenes.ball[0]).tolist() == list(range(32))


def test_true_velocities_of_a_typed_scene_are_used(results):
    still, running = (
        results.surfaces(results.scene((50, 34), [mate], [(70, 50)])) for mate in ((65, 30), (65, 30, 7, 0))
    )
    assert not np.allclose(still["selection"], running["selection"])


def test_the_four_phase_rewards():
    places, success, xg = np.array([[0.0, 34], [52.5, 34]]), np.full(2, 0.8), np.full(2, 0.1)
    centroids = np.array([[52.5, 34]] * 3)

    def reward(phase, leading=False):
        return retained_reward(phase, places, success, xg, centroids, leading).tolist()

    assert reward("transition") == pytest.approx([0.8 * 52.5 / np.hypot(105, 68), 0])
    assert reward("build-up") == pytest.approx([0.4, 0.8])
    assert reward("build-up", leading=True) == reward("established") == [0.8, 0.8]
    assert reward("attack") == pytest.approx([0.08, 0.08])


def test_pressure_clusters_are_the_three_lines():
    opponents = np.array([[x, y] for x in (20, 50, 80) for y in (30, 38)] + [[np.nan, np.nan]])
    assert pressure_centroids(opponents, opponents * np.nan).tolist() == [[20, 34], [50, 34], [80, 34]]


def test_the_coaches_tables_add_up(results):
    totals = results.propensities.group_by("team_id", "view", "where").agg(pl.col("actual", "optimal").sum())
    np.testing.assert_allclose(totals.select("actual", "optimal"), 1, atol=1e-6)
    assert totals["team_id"].n_unique() == 5  # four teams and the league
    assert results.team_epo.filter(reward="phases")["goals_per_match"].is_null().all()
    assert results.policy_evaluation["in_sample_share"].max() == 0
