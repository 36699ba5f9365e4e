"""The thesis's findings, asked of a model on its held-out matches.

Its Figures 5.20 to 5.24 are single scenes whose places it does not give, so each is asked of every real scene like it.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks import Row
from benchmarks.comparison import held_out
from benchmarks.edits import scenes_of, without_receivers
from benchmarks.homes import with_interval
from decision_value import pitch
from decision_value.critic.actions import Actions
from decision_value.critic.aims import fixed_aims
from decision_value.estimation import bootstrap
from decision_value.football.actions import CLEARANCE, PASS, SHOT, TAKE_ON, places
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array
from decision_value.results import Results
from decision_value.scorecard import measures

MOST_SCENES = 2000
KEEPERS_DECISIONS, ZONES_DECISIONS = 100, 20


def _teams(results: Results, decisions: pl.DataFrame) -> Iterator[Row]:
    kept = pl.col("kept").cast(pl.Float64)
    teams = decisions.group_by("team_name").agg(pl.mean("dv"), kept.mean()).sort("dv", descending=True)
    yield "Table 5.3: teams' mean DV", f"{teams['dv'].max():.3f} to {teams['dv'].min():.3f}", *teams["team_name"][:3]
    yield "  its r with the share of balls kept", teams.select(pl.corr("dv", "kept")).item()
    counted = decisions.with_columns(pl.col("xg").fill_null(0))
    for name in ("dv", "xg", "xg_difference"):
        yield (
            f"Table 5.4: {name} with points",
            with_interval(measures.points_spearman(counted, name, results.matches)[0], 2),
        )
    keepers = decisions.filter(position="goalkeeper").group_by("known_as").agg(pl.mean("dv"), kept.mean(), n=pl.len())
    keepers = keepers.filter(pl.col("n") >= KEEPERS_DECISIONS).sort("dv", descending=True)
    yield (
        f"Table 5.5: {len(keepers)} keepers",
        f"{keepers['dv'].max():.3f} to {keepers['dv'].min():.3f}",
        *keepers["known_as"][:5],
    )
    yield "  its r with the share of balls kept", keepers.select(pl.corr("dv", "kept")).item()


def _zones(decisions: pl.DataFrame) -> Row:
    """Whether a team's map, its zones against the league's and against its own mean, repeats in its other matches."""
    half = pl.col("match_id").rank("dense").over("team_id") % 2
    cells = decisions.with_columns(half=half).group_by("team_id", "zone", "half").agg(pl.mean("dv"), n=pl.len())
    cells = cells.filter(pl.col("n") >= ZONES_DECISIONS).sort("team_id", "zone", "half")
    for level in ("zone", "team_id"):
        cells = cells.with_columns(pl.col("dv") - pl.mean("dv").over(level, "half"))
    pairs = cells.filter(half=0).join(cells.filter(half=1), on=["team_id", "zone"], maintain_order="left")
    team = pairs["team_id"].rank("dense").to_numpy().astype(int) - 1
    draws = bootstrap.correlation(
        *pairs.select("dv", "dv_right").to_numpy().T, team, bootstrap.resample(team.max() + 1)
    )
    return "Figures 5.26, 5.27: r of a team's map between halves of its matches", with_interval(draws, 2)


def _scenarios(results: Results, decisions: pl.DataFrame) -> Iterator[Row]:
    def sample(*conditions: pl.Expr) -> tuple[Scenes, Array]:
        rows = decisions.filter(*conditions)
        rows, scenes = scenes_of(results, rows[:: len(rows) // MOST_SCENES + 1])
        return scenes, places(rows, "aim_")

    def value(scenes: Scenes, kind: int, aims: Array) -> Array:
        return results.critic.values(scenes, Actions.imagined(np.full((len(aims), 1), kind), aims[:, None])).dv[:, 0]

    def share(question: str, higher: Array, lower: Array) -> Row:
        return (
            question,
            f"{(higher > lower).mean():.0%} of {len(lower):,}",
            f"median gap {np.median(higher - lower):.4f}",
        )

    arrived = (pl.col("type") == "pass") & pl.col("completed")
    scenes, aims = sample(arrived, pl.col("aim_x") > pl.col("x") + 5)
    as_played = value(scenes, PASS, aims)
    yield share(
        "5.20: a forward pass is worth less with nobody there",
        as_played,
        value(without_receivers(scenes, aims), PASS, aims),
    )
    yield share("5.21: and with one more opponent at its end", as_played, value(scenes.with_opponent(aims), PASS, aims))

    scenes, _ = sample(arrived, pl.col("x").is_between(60, 80))
    room = np.nan_to_num(pitch.length_of(scenes.mates[:, :, None] - scenes.opponents[:, None]), nan=np.inf).min(axis=2)
    near, ahead = pitch.length_of(scenes.mates - scenes.ball[:, None]) < 25, scenes.mates[..., 0] > scenes.ball[:, :1]
    marked, free = near & ahead & (room < 2), near & ~ahead & (room > 6)
    both = marked.any(axis=1) & free.any(axis=1)
    scenes, rows = scenes[both], np.arange(both.sum())
    to_free, to_marked = (value(scenes, PASS, scenes.mates[rows, who[both].argmax(axis=1)]) for who in (free, marked))
    yield share("5.22: back to a free man beats forward to a marked one", to_free, to_marked)

    scenes, _ = sample(pl.col("type") == "shot", pl.col("x") > 88.5, pl.col("body_part") == "foot")
    shot, take_on = (value(scenes, k, fixed_aims(scenes.ball, np.full(len(scenes), k), 0)) for k in (SHOT, TAKE_ON))
    yield share("5.23: where he shot from the box, that beats a take-on", shot, take_on)

    scenes, _ = sample(pl.col("position") == "goalkeeper", pl.col("under_pressure"))
    scenes = scenes[np.isfinite(scenes.opponents[:, 0, 0])]
    far = np.column_stack([np.full(len(scenes), 50.0), scenes.ball[:, 1]])
    clearances = (value(scenes, CLEARANCE, aims) for aims in (far, scenes.opponents[:, 0]))
    yield share("5.24: a pressed keeper's clearance to halfway beats one to an opponent", *clearances)


def findings(results: Results) -> Iterator[Row]:
    decisions = held_out(results)
    yield "Mean DV; mean return", *decisions.select(pl.mean("dv", "realised_return")).row(0)
    yield from _teams(results, decisions)
    yield from _scenarios(results, decisions)
    yield _zones(decisions)
