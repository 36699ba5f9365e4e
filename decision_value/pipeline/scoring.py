"""The steps that set DV beside its peers on held-out matches."""

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.analysis.scorecard import calibration_table, scorecard_table
from decision_value.football.actions import SHOT, type_codes
from decision_value.football.scenes import Scenes
from decision_value.learning import aim
from decision_value.learning.checkpoints import weights_bytes
from decision_value.learning.critic import Critic
from decision_value.pipeline import vaep
from decision_value.pipeline.fitting import followed, split_tasks, threads
from decision_value.pipeline.matches import read_scenes, spadl_actions
from decision_value.pipeline.rewarding import aims_under, possession_value, rewards
from decision_value.pipeline.steps import Scope, Task, step
from decision_value.pipeline.training import read_critic, schedule_for, train_critic
from decision_value.pipeline.values import decisions, matches, tables
from decision_value.pipeline.valuing import decision_values
from decision_value.settings import ModelSettings
from decision_value.store import files
from decision_value.store.records import Product

FORWARD = 5.0  # metres that a pass must gain to count as forward


def _ablations(settings: ModelSettings) -> dict[str, ModelSettings]:
    """The model with hindsight, and without the frame. A CNN costs too much to train three times."""
    changes: dict[str, dict[str, object]] = {
        "dv_recorded_ends": {"aim": "recorded"},
        "dv_no_frame": {"use_frame": False},
    }
    changed = {name: settings.model_copy(update=change) for name, change in changes.items()}
    return {name: other for name, other in changed.items() if other != settings and settings.encoder == "geometry"}


def _train_ablation(job: tuple[Task, str]) -> bytes:
    task, name = job
    settings = _ablations(task.settings)[name]
    schedule = followed(task, "peer_models", name, schedule_for(task, settings))
    return weights_bytes(train_critic(task, settings, schedule)[0])


@step(Scope.MODEL, rewards, spadl_actions, possession_value)
def peer_models(task: Task) -> Product:
    names = list(_ablations(task.settings))
    jobs = [(task.on(None), name) for name in names]
    trained = (task.map if task.device == "cpu" else map)(_train_ablation, jobs)
    critics = {f"{name}.safetensors": weights for name, weights in zip(names, trained, strict=True)}
    return Product(critics | {"vaep.json": vaep.fit_on(task, split_tasks(task)[0])}, {"ablations": names})


def _probes(model: Critic, scenes: Scenes, table: pl.DataFrame) -> list[pl.Expr]:
    """Ask the critic about a shot instead of each decision, and about each with one more opponent."""
    types, aims = type_codes(table["type"])[:, None], table.select("aim_x", "aim_y").to_numpy()[:, None]

    def crowded(along: float) -> pitch.Array:
        extra = scenes.ball + along * (aims[:, 0] - scenes.ball)
        return model.values(scenes.with_opponent(extra), types, aims)[0][:, 0]

    shot = model.values(scenes, 0 * types + SHOT, 0 * aims + pitch.GOAL)[0][:, 0]
    starts, ends = table.select("x", "y").to_numpy(), table.select("end_x", "end_y").to_numpy()
    crude = np.abs(aim.crude_lengths(scenes, aim.directions_of(starts, ends)) - pitch.length_of(ends - starts))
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


@step(Scope.MODEL_MATCH, decision_values, spadl_actions, peer_models)
def peer_values(task: Task) -> Product:
    if task.match_id in task.manifest.seen:
        return Product(facts={"rows": 0})
    table, scenes = task.table(decision_values), read_scenes(task)
    types, starts, ends = (
        type_codes(table["type"]),
        table.select("x", "y").to_numpy(),
        table.select("end_x", "end_y").to_numpy(),
    )
    with threads():
        model = read_critic(task)
        ablated = {}
        for name, settings in _ablations(task.settings).items():
            q, _ = read_critic(task, name, settings).values(scenes, types[:, None], aims_under(task, settings)[:, None])
            ablated[name] = q[:, 0]
        result = table.select(
            "match_id", "action_id", *_probes(model, scenes, table), **ablated,
            xt_added=pl.when(pl.col("type").is_in(["pass", "carry"]) & pl.col("completed"))
            .then(pl.Series(model.threat.at(ends) - model.threat.at(starts))).otherwise(0.0),
            vaep=vaep.rate(task, files.read_json(task.path(peer_models, "vaep.json")), table),
            retention=(pl.col("outcome") == "kept").cast(pl.Float64),
        )  # fmt: skip
    return Product({"peer_values.parquet": result}, {"rows": len(result)})


def held_out(task: Task) -> list[Task]:
    return [match for match in task.each() if match.match_id not in task.manifest.seen]


def track(task: Task, table: pl.DataFrame, prefix: str) -> None:
    """Send a table of scores, with their intervals, to the observer."""
    task.observer.metrics({
        f"{prefix}/{row['competition_id']}-{row['season_id']}/{row['metric']}/{row['model']}{suffix}": row[column]
        for row in table.iter_rows(named=True)
        for column, suffix in (("value", ""), ("low", "_low"), ("high", "_high"))
    })  # fmt: skip


@step(Scope.SUMMARY, decisions, matches, peer_values)
def scorecard(task: Task) -> Product:
    rows = task.table(decisions).filter(split="held_out").with_columns(pl.col("xg").fill_null(0))
    if len(rows):
        peers = pl.concat(match.table(peer_values) for match in held_out(task))
        rows = rows.join(peers, on=["match_id", "action_id"], maintain_order="left")
    table = scorecard_table(rows, task.table(matches))
    track(task, table, "scorecard")
    return tables(task, scorecard=table, calibration=calibration_table(rows))
