"""The steps that fit the policy network and the optimal policy, and read each match with them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from decision_value import deferred, files, pitch
from decision_value.football.actions import in_play, places
from decision_value.football.scenes import Scenes
from decision_value.pipeline.step import Output, Scope, step
from decision_value.pipeline.steps.matches import episodes, freeze_frames, match_columns, raw_match, read_scenes
from decision_value.pipeline.steps.rewards import possession_value, read_threat, read_xg_model, rewards, xg_model
from decision_value.pipeline.training import monitored
from decision_value.pipeline.workspace import Workspace
from decision_value.policy.phase_rewards import pressure_centroids, retained_reward
from decision_value.policy.possessions import IS_PLAY, possession_steps
from decision_value.training.threads import threads

if TYPE_CHECKING:
    from decision_value.policy.behaviour import Plays
    from decision_value.policy.logged import Logged
    from decision_value.policy.network import PolicyNetwork
    from decision_value.policy.optimal import PolicyHeads

IS_PASS = pl.col("type") == "pass"
MOST_MATCHES = 120  # that the policy's networks train on, spread evenly; more would only cost memory
RECEIVER_RANGE = 8.0  # metres from a completed pass's end within which the nearest team-mate is taken as its receiver


def read_plays(matches: list[Workspace]) -> "Plays":
    """The matches' passes and shots, with their scenes."""
    tables = [match.table(episodes).filter(IS_PLAY) for match in matches]
    scenes = [read_scenes(match, table) for match, table in zip(matches, tables, strict=True)]
    return deferred.Plays(pl.concat(tables), Scenes.join(scenes))


def _has_plays(match: Workspace) -> bool:
    return not match.table(episodes, columns=["type", "restart", "view"]).filter(IS_PLAY, IS_PASS).is_empty()


def _at_most(count: int, matches: list[Workspace]) -> list[Workspace]:
    return [matches[i] for i in np.linspace(0, len(matches) - 1, min(count, len(matches))).round().astype(int)]


def seen_split(work: Workspace) -> tuple[list[Workspace], list[Workspace]]:
    """The training and validation matches that have frames or tracking. Both are empty unless two have.

    The paper's networks read where everyone stood, so a model that learned from events alone has none of them.
    """
    train, validation = ([match for match in part if _has_plays(match)] for part in work.split())
    train, validation = _at_most(MOST_MATCHES, train), _at_most(MOST_MATCHES // 4, validation)
    if train and validation:
        return train, validation
    both = train + validation
    return (both[1:], both[:1]) if len(both) > 1 else ([], [])


def with_plays(matches: Iterable[Workspace]) -> list[Workspace]:
    """The matches that the policy network has read."""
    return [match for match in matches if match.metadata(pass_surfaces)["rows"]]


def nothing() -> Output:
    return Output(metadata={"rows": 0})


@step(Scope.MODEL, episodes, freeze_frames, xg_model)
def surface_models(work: Workspace) -> Output:
    """The policy network: selection, success and xG surfaces, and the chance of shooting."""
    split = seen_split(work)
    if not split[0]:
        return nothing()
    settings, (train, validation) = work.settings, map(read_plays, split)
    plan = deferred.TrainingPlan(
        settings.policy_steps, max(settings.policy_steps // 10, 1), settings.patience, settings.seed
    )
    with threads():
        network, curves = deferred.fit_network(
            settings,
            read_xg_model(work),
            train,
            validation,
            monitored(work, "selection", plan),
            work.device,
        )
    table = pl.concat(pl.DataFrame(rows).with_columns(head=pl.lit(head)) for head, rows in curves.items())
    metadata = {
        "parameters": sum(p.numel() for p in network.parameters()),
        "rows": len(train.table),
        "device": work.device,
    }
    best = {f"{head}_validation_error": min(row["validation_error"] for row in rows) for head, rows in curves.items()}
    stored = {"surfaces.safetensors": deferred.weights_bytes(network), "surface_curves.parquet": table}
    return Output(stored, metadata | best)


def read_network(work: Workspace) -> "PolicyNetwork":
    network = deferred.PolicyNetwork(
        work.settings.policy_width, deferred.ShotModel(deferred.Threat.blank()), work.settings.policy_velocities
    )
    deferred.load_weights(network, work.path(surface_models, "surfaces.safetensors").read_bytes())
    return network


@step(Scope.MODEL_MATCH, raw_match, episodes, freeze_frames, rewards, surface_models)
def pass_surfaces(work: Workspace) -> Output:
    """One row per pass or shot: the surfaces at its end, and the choices that were open."""
    if not (work.metadata(surface_models)["rows"] and _has_plays(work)):
        return nothing()
    table, scenes = read_plays([work])
    starts, ends = places(table), places(table, "end_")
    table = table.drop("xg").join(
        work.table(rewards, columns=["action_id", "xg", "episode", "aim_x", "aim_y"]),
        on="action_id",
        maintain_order="left",
    )
    aims = places(table, "aim_")
    with threads():
        prediction = deferred.surfaces.read(read_network(work), scenes, np.stack([ends, aims], axis=1))
    choice = np.where(table["type"] == "shot", deferred.surfaces.SHOOT, deferred.surfaces.sector_of(ends - starts))
    to_mates = np.nan_to_num(pitch.length_of(scenes.mates - ends[:, None]), nan=np.inf)
    in_view = deferred.is_in_view(scenes, np.stack([starts, ends], axis=1)).all(axis=1)
    result = table.select(
        *match_columns(work),
        "action_id",
        "event_id",
        "episode",
        "team_id",
        "player_id",
        "type",
        "completed",
        "x",
        "y",
        "end_x",
        "end_y",
        "xg",
        choice=choice,
        length=pitch.length_of(ends - starts),
        in_view=in_view,
        by_foot=pl.col("body_part").eq_missing("foot"),
        selection_log_prob=prediction.log_selection[:, 0].astype(float),
        success_probability=prediction.success[:, 0].astype(float),
        success_at_aim=prediction.success[:, 1].astype(float),
        success_by_direction=prediction.choices.success[np.arange(len(choice)), choice].astype(float),
        xg_at_end=prediction.xg[:, 0].astype(float),
        model_xg=prediction.choices.xg[:, deferred.surfaces.SHOOT].astype(float),
        shot_probability=prediction.choices.chance[:, deferred.surfaces.SHOOT].astype(float),
        receiver_predicted=pl.when(pl.col("completed") & pl.Series(to_mates.min(axis=1) < RECEIVER_RANGE)).then(
            pl.Series(to_mates.argmin(axis=1) == prediction.likeliest_mate)
        ),
    )
    return Output({"pass_surfaces.parquet": result, "choices.npz": vars(prediction.choices)}, {"rows": len(result)})


def _phase_rewards(steps: pl.DataFrame, scenes: Scenes, lost_cost: pitch.Array) -> list[float]:
    earned = []
    for row, step_ in enumerate(steps.iter_rows(named=True)):
        if step_["type"] == "shot" or not step_["completed"]:
            earned.append(step_["model_xg"] if step_["type"] == "shot" else -lost_cost[row])
            continue
        transition = step_["phase"] == "transition"
        centroids = (
            pressure_centroids(scenes.opponents[row], scenes.opponent_velocities[row])
            if transition
            else np.empty((0, 2))
        )
        end = pitch.clip(np.array([step_["end_x"], step_["end_y"]]))
        earned.append(
            retained_reward(
                step_["phase"], end, step_["success_probability"], step_["xg_at_end"], centroids, step_["leading"]
            )
        )
    return [float(value) for value in earned]


@step(Scope.MODEL_MATCH, raw_match, freeze_frames, episodes, rewards, pass_surfaces, possession_value)
def phase_rewards(work: Workspace) -> Output:
    """One row per step of a possession: its phase, its phase reward and its reward in goals."""
    if not with_plays([work]):
        return nothing()
    threat, (table, scenes) = read_threat(work), read_plays([work])
    plays = (
        work.table(pass_surfaces)
        .with_row_index("play")
        .with_columns(leading=table["goals_for"] > table["goals_against"])
    )
    # A provider may give no xG, so the shots' is the one that the critic's rewards use.
    actions = work.table(raw_match, "actions").update(work.table(rewards, columns=["action_id", "xg"]), on="action_id")
    steps = possession_steps(in_play(actions), threat).join(plays, on="action_id", maintain_order="left")
    rows = steps["play"].to_numpy()
    lost_cost = threat.at(pitch.rotate(places(table, "next_")[rows]))
    result = steps.select(
        *match_columns(work),
        "action_id",
        "event_id",
        "team_id",
        "play",
        "possession_id",
        "step",
        "last",
        "phase",
        "leading",
        "choice",
        "completed",
        "length",
        "reward_goals",
        reward_phases=pl.Series(_phase_rewards(steps, scenes[rows], lost_cost), dtype=pl.Float64),
        lane=pitch.lane_of(steps["y"].to_numpy()),
    )
    return Output({"phase_rewards.parquet": result}, {"rows": len(result), "possessions": int(result["last"].sum())})


def read_logged(matches: list[Workspace]) -> "Logged":
    def of(match: Workspace) -> deferred.Logged:
        steps = match.table(phase_rewards)
        return deferred.Logged(
            steps,
            deferred.surfaces.Choices(**files.read_arrays(match.path(pass_surfaces, "choices.npz")))[
                steps["play"].to_numpy()
            ],
            match.settings.gamma,
        )

    return deferred.Logged.join([of(match) for match in matches])


@step(Scope.MODEL, episodes, phase_rewards, pass_surfaces, possession_value)
def optimal_policy(work: Workspace) -> Output:
    """The league's optimal policy, by off-policy policy gradient on the training matches."""
    split = seen_split(work)
    if not split[0]:
        return nothing()
    settings, (train, validation) = work.settings, map(read_logged, split)
    with threads():
        heads = deferred.fit_league(
            train,
            validation,
            read_threat(work),
            settings.policy_reward,
            settings.policy_max_kl,
            deferred.helper_plan(settings),
        )
        kl = deferred.divergence(validation.choices.chance, heads.tilt(validation.choices))
    return Output(
        {"policy.safetensors": deferred.weights_bytes(heads)},
        {"rows": len(train.steps), "validation_kl": kl, "reward": settings.policy_reward},
    )


def read_heads(work: Workspace) -> "PolicyHeads":
    heads = deferred.PolicyHeads(deferred.Threat.blank())
    deferred.load_weights(heads, work.path(optimal_policy, "policy.safetensors").read_bytes())
    return heads


@step(Scope.MODEL, episodes, freeze_frames)
def baseline_models(work: Workspace) -> Output:
    """Naive, logistic and boosted baselines for selection and success."""
    train, _ = seen_split(work)
    if not train:
        return nothing()
    with threads():
        passes = read_plays(train).where(IS_PASS)
        return Output(
            {"baselines.json": deferred.baselines.fit_baselines(passes, work.settings.policy_velocities)},
            {"rows": len(passes.table)},
        )
