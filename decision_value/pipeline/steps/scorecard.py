"""The steps that set DV beside its peers on held-out matches."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from decision_value import deferred, pitch
from decision_value.football.actions import IS_OPEN_PLAY, IS_SEEN, SHOT, places
from decision_value.football.scenes import Scenes
from decision_value.pipeline import vaep
from decision_value.pipeline.step import Output, Scope, Until, step
from decision_value.pipeline.steps.critic import CRITIC_INPUTS, critic, plan_for, read_critic, train_critic
from decision_value.pipeline.steps.impact import appearances, impact_weights, read_weights, strengths
from decision_value.pipeline.steps.matches import freeze_frames, read_scenes, spadl_actions
from decision_value.pipeline.steps.rewards import aim_model, rewards, with_aims
from decision_value.pipeline.steps.tables import decisions, matches
from decision_value.pipeline.steps.values import decision_values
from decision_value.pipeline.summaries import tables
from decision_value.pipeline.training import monitored
from decision_value.pipeline.workspace import Workspace
from decision_value.scorecard.scoring import NEEDED, calibration_table, foretelling_table, scorecard_table
from decision_value.settings import ModelSettings
from decision_value.store.manifests import Split
from decision_value.training.threads import threads

if TYPE_CHECKING:
    from decision_value.critic.protocol import Critic

FORWARD = 5.0  # metres that a pass must gain to count as forward


def _with_hindsight(settings: ModelSettings) -> ModelSettings | None:
    """The same model on recorded ends. A CNN costs too much to train twice."""
    wanted = settings.aim != "recorded" and settings.encoder == "geometry"
    return settings.model_copy(update={"aim": "recorded"}) if wanted else None


@step(Scope.MODEL, *CRITIC_INPUTS, spadl_actions)
def peer_models(work: Workspace) -> Output:
    """VAEP, and the critic again on recorded ends."""
    stored: dict[str, object] = {"vaep.json": vaep.fit_on(work, work.split()[0])}
    if settings := _with_hindsight(work.settings):
        model, _ = train_critic(work, settings, monitored(work, "dv_recorded_ends", plan_for(work, settings)))
        stored["dv_recorded_ends.safetensors"] = deferred.critic_bytes(model)
    return Output(stored)


def _probes(model: "Critic", scenes: Scenes, table: pl.DataFrame) -> list[pl.Expr]:
    """Ask the critic about a shot instead of each decision, and about each with one more opponent."""
    played = deferred.Actions.played(table)

    def lowered(along: float) -> pl.Expr:
        extra = scenes.ball + along * (played.aims[:, 0] - scenes.ball)
        return pl.col("dv") > pl.Series(model.values(scenes.with_opponent(extra), played).dv[:, 0]) + 1e-7

    shots = deferred.Actions.imagined(np.full_like(played.types, SHOT), np.full_like(played.aims, pitch.GOAL))
    shot = model.values(scenes, shots).dv[:, 0]
    passes = (pl.col("type") == "pass") & IS_OPEN_PLAY
    forward = passes & IS_SEEN & (pl.col("aim_x") > pl.col("x") + FORWARD)
    probes = {
        "own_half_pass_below_shot": (
            passes & pl.col("completed") & (pl.col("x") < pitch.LENGTH / 2),
            pl.col("dv") < pl.Series(shot),
        ),
        "middle_third_best_is_clearance": (
            pl.col("zone").str.starts_with("middle"),
            pl.col("best_type") == "clearance",
        ),
        "pass_with_shot_as_best": (passes, pl.col("best_type") == "shot"),
        "opponent_in_lane_lowers": (forward, lowered(0.5)),
        "opponent_at_target_lowers": (forward, lowered(1.0)),
    }
    return [pl.when(where).then(value).cast(pl.Float64).alias(name) for name, (where, value) in probes.items()]


def _ablated(work: Workspace, model: "Critic", scenes: Scenes) -> dict[str, pitch.Array]:
    """DV with hindsight, and from the same critic with the frame hidden."""
    settings, table, found = work.settings, work.table(rewards), {}
    if hindsight := _with_hindsight(settings):
        peer = deferred.load_critic(hindsight, work.path(peer_models, "dv_recorded_ends.safetensors").read_bytes())
        found["dv_recorded_ends"] = peer.values(scenes, deferred.Actions.played(with_aims(work, table, hindsight))).dv[
            :, 0
        ]
    if settings.use_frame and settings.encoder == "geometry":
        blind = with_aims(work, table, settings.model_copy(update={"use_frame": False}))
        found["dv_no_frame"] = model.values(scenes.without_frame(), deferred.Actions.played(blind)).dv[:, 0]
    return found


def _from_events(match: Workspace, table: pl.DataFrame) -> dict[str, pl.Expr | pitch.Array]:
    """xT added and VAEP, for each of a match's decisions."""
    threat, moved = read_critic(match).threat, pl.col("type").is_in(["pass", "carry"]) & pl.col("completed")
    xt_added = pl.Series(threat.at(places(table, "end_")) - threat.at(places(table)))
    return {
        "xt_added": pl.when(moved).then(xt_added).otherwise(0.0),
        "vaep": vaep.rate(match, match.json(peer_models, "vaep.json"), table),
    }


@step(
    Scope.MODEL_MATCH,
    *(decision_values, freeze_frames, rewards, spadl_actions, aim_model, critic, peer_models),
    revision=2,
)
def peer_values(work: Workspace) -> Output:
    """Each player's sums of xT added and VAEP. For a held-out match also one row per decision, with its peers' values
    and probes of the critic."""
    if (table := work.table(decision_values)).is_empty():
        return Output(metadata={"rows": 0})
    peers = table.select("match_id", "player_id", **_from_events(work, table))
    stored = {"peer_sums.parquet": peers.group_by("match_id", "player_id", maintain_order=True).sum()}
    if work.match_id not in work.manifest.seen:
        scenes, model = read_scenes(work, table), read_critic(work)
        with threads():
            stored["peer_values.parquet"] = table.select(
                "match_id",
                "action_id",
                *_probes(model, scenes, table),
                **_ablated(work, model, scenes),
                xt_added=peers["xt_added"],
                vaep=peers["vaep"],
                retention=(pl.col("outcome") == "kept").cast(pl.Float64),
            )
    return Output(stored, {"rows": len(table)})


def _of_peers(matches: Iterable[Workspace], name: str) -> pl.DataFrame:
    return pl.concat(match.table(peer_values, name) for match in matches if match.metadata(peer_values)["rows"])


@step(
    Scope.SUMMARY,
    *(decisions, matches, appearances, strengths, impact_weights, peer_values),
    until=Until.SCORECARD,
    by_season=True,
)
def scorecard(work: Workspace) -> Output:
    """One row per season, model and metric on held-out matches, with an interval; and `calibration`."""
    rows = work.table(decisions, columns=NEEDED).filter(split=Split.HELD_OUT).with_columns(pl.col("xg").fill_null(0))
    if len(rows):
        rows = rows.join(_of_peers(work.held_out(), "peer_values"), on=["match_id", "action_id"], maintain_order="left")
    table = scorecard_table(rows, work.table(matches))
    if len(rows):
        sums = _of_peers(work.each(), "peer_sums")
        played = work.table(appearances).join(sums, on=["match_id", "player_id"], how="left", maintain_order="left")
        played = played.with_columns(pl.col("xt_added", "vaep").fill_null(0))
        table = pl.concat([table, foretelling_table(played, work.table(strengths), read_weights(work))])
    return tables(scorecard=table, calibration=calibration_table(rows))
