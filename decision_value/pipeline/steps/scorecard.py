"""The steps that set DV beside its peers on held-out matches."""

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.analysis.scorecard import calibration_table, scorecard_table
from decision_value.critic import aims as aiming
from decision_value.critic.creation import critic_bytes, load_critic
from decision_value.critic.protocol import Critic
from decision_value.football.actions import SHOT, places, type_codes
from decision_value.football.scenes import Scenes
from decision_value.pipeline import vaep
from decision_value.pipeline.step import Output, Scope, Until, step
from decision_value.pipeline.steps.critic import CRITIC_INPUTS, critic, plan_for, read_critic, train_critic
from decision_value.pipeline.steps.matches import episodes, freeze_frames, read_scenes, spadl_actions
from decision_value.pipeline.steps.rewards import aims_under, rewards
from decision_value.pipeline.steps.tables import decisions, matches, tables
from decision_value.pipeline.steps.values import decision_values
from decision_value.pipeline.training import monitored
from decision_value.pipeline.workspace import Workspace
from decision_value.settings import ModelSettings
from decision_value.store.manifests import Split
from decision_value.training.threads import threads

FORWARD = 5.0  # metres that a pass must gain to count as forward


def _ablations(settings: ModelSettings) -> dict[str, ModelSettings]:
    """The model with hindsight, and without the frame. A CNN costs too much to train three times."""
    changes: dict[str, dict[str, object]] = {
        "dv_recorded_ends": {"aim": "recorded"},
        "dv_no_frame": {"use_frame": False},
    }
    changed = {name: settings.model_copy(update=change) for name, change in changes.items()}
    return {name: other for name, other in changed.items() if other != settings and settings.encoder == "geometry"}


def _train_ablation(job: tuple[Workspace, str]) -> bytes:
    work, name = job
    settings = _ablations(work.settings)[name]
    plan = monitored(work, name, plan_for(work, settings))
    return critic_bytes(train_critic(work, settings, plan)[0])


@step(Scope.MODEL, *CRITIC_INPUTS, spadl_actions)
def peer_models(work: Workspace) -> Output:
    """VAEP, and the critic again on recorded ends and without the frame."""
    names = list(_ablations(work.settings))
    jobs = [(work.on(None), name) for name in names]
    trained = (work.map if work.device == "cpu" else map)(_train_ablation, jobs)
    critics = {f"{name}.safetensors": weights for name, weights in zip(names, trained, strict=True)}
    return Output(critics | {"vaep.json": vaep.fit_on(work, work.split()[0])}, {"ablations": names})


def _probes(model: Critic, scenes: Scenes, table: pl.DataFrame) -> list[pl.Expr]:
    """Ask the critic about a shot instead of each decision, and about each with one more opponent."""
    types, aims = type_codes(table["type"])[:, None], places(table, "aim_")[:, None]

    def crowded(along: float) -> pitch.Array:
        extra = scenes.ball + along * (aims[:, 0] - scenes.ball)
        return model.values(scenes.with_opponent(extra), types, aims)[0][:, 0]

    shot = model.values(scenes, 0 * types + SHOT, 0 * aims + pitch.GOAL)[0][:, 0]
    starts, ends = places(table), places(table, "end_")
    crude = np.abs(aiming.crude_lengths(scenes, aiming.directions_of(starts, ends)) - pitch.length_of(ends - starts))
    passes, dv = pl.col("type") == "pass", pl.col("dv")
    forward, arrived = passes & (pl.col("aim_x") > pl.col("x") + FORWARD), passes & pl.col("completed")
    probes: dict[str, tuple[pl.Expr, pl.Expr | pl.Series]] = {
        "own_half_pass_below_shot": (arrived & (pl.col("x") < pitch.LENGTH / 2), dv < pl.Series(shot)),
        "middle_third_best_is_clearance": (
            pl.col("zone").str.starts_with("middle"),
            pl.col("best_type") == "clearance",
        ),
        "opponent_in_lane_lowers": (forward, dv > pl.Series(crowded(0.5)) + 1e-7),
        "opponent_at_target_lowers": (forward, dv > pl.Series(crowded(1.0)) + 1e-7),
        "aim_error_m": (arrived, pl.Series(pitch.length_of(aims[:, 0] - ends))),
        "crude_aim_error_m": (arrived, pl.Series(crude)),
    }
    return [pl.when(where).then(value).cast(pl.Float64).alias(name) for name, (where, value) in probes.items()]


@step(Scope.MODEL_MATCH, decision_values, episodes, freeze_frames, rewards, spadl_actions, critic, peer_models)
def peer_values(work: Workspace) -> Output:
    """One row per held-out decision: its peers' values, and probes of the critic."""
    if work.match_id in work.manifest.seen:
        return Output(metadata={"rows": 0})
    table = work.table(decision_values)
    scenes = read_scenes(work, table)
    types, starts, ends = (
        type_codes(table["type"]),
        places(table),
        places(table, "end_"),
    )
    with threads():
        model = read_critic(work)
        ablated = {}
        for name, settings in _ablations(work.settings).items():
            peer = load_critic(settings, work.path(peer_models, f"{name}.safetensors").read_bytes())
            q, _ = peer.values(scenes, types[:, None], aims_under(work, settings)[:, None])
            ablated[name] = q[:, 0]
        result = table.select(
            "match_id",
            "action_id",
            *_probes(model, scenes, table),
            **ablated,
            xt_added=pl.when(pl.col("type").is_in(["pass", "carry"]) & pl.col("completed"))
            .then(pl.Series(model.threat.at(ends) - model.threat.at(starts)))
            .otherwise(0.0),
            vaep=vaep.rate(work, work.json(peer_models, "vaep.json"), table),
            retention=(pl.col("outcome") == "kept").cast(pl.Float64),
        )
    return Output({"peer_values.parquet": result}, {"rows": len(result)})


def track(work: Workspace, table: pl.DataFrame, prefix: str) -> None:
    """Send a table of scores, with their intervals, to the tracker."""
    figures: dict[str, float] = {}
    for row in table.iter_rows(named=True):
        name = f"{prefix}/{row['competition_id']}-{row['season_id']}/{row['metric']}/{row['model']}"
        figures |= {name: row["value"], f"{name}_low": row["low"], f"{name}_high": row["high"]}
    work.tracker.metrics(figures)


@step(Scope.SUMMARY, decisions, matches, peer_values, until=Until.SCORECARD)
def scorecard(work: Workspace) -> Output:
    """One row per season, model and metric on held-out matches, with an interval; and `calibration`."""
    rows = work.table(decisions).filter(split=Split.HELD_OUT).with_columns(pl.col("xg").fill_null(0))
    if len(rows):
        peers = pl.concat(match.table(peer_values) for match in work.held_out())
        rows = rows.join(peers, on=["match_id", "action_id"], maintain_order="left")
    table = scorecard_table(rows, work.table(matches))
    track(work, table, "scorecard")
    return tables(scorecard=table, calibration=calibration_table(rows))
