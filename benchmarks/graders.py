"""A home's values beside what it did not make: counted net xG, PFF FC's analysts' labels, and typed scenes."""

import json
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks import Row
from benchmarks.homes import with_interval
from decision_value.estimation import bootstrap
from decision_value.football.actions import IS_OPEN_PLAY, IS_SEEN
from decision_value.football.moment import Moment
from decision_value.pitch import Array
from decision_value.results import Results
from decision_value.scorecard import measures
from decision_value.scorecard.scoring import GROUPS

NEAR_NAMED = 7.0  # metres


def _interval(draws: measures.Draws, digits: int = 3) -> str:
    return with_interval(draws[0], digits)


def _apart(first: str, second: str) -> pl.Expr:
    return (
        (pl.col(f"{first}_x") - pl.col(f"{second}_x")) ** 2 + (pl.col(f"{first}_y") - pl.col(f"{second}_y")) ** 2
    ).sqrt()


def regret_auc(rows: pl.DataFrame) -> Array:
    """Bootstrap draws of how well `regret` tells the decisions in which the analysts saw a better option."""
    flagged, regret = rows["better_option"].is_not_null().to_numpy(), rows["regret"].to_numpy()
    resamples = np.random.default_rng(0).integers(len(rows), size=(200, len(rows)))
    return np.array([roc_auc_score(flagged[i], regret[i]) for i in (slice(None), *resamples)])


def _auc(rows: pl.DataFrame) -> str:
    return f"{with_interval(regret_auc(rows), 2)}; {rows['better_option'].count()} flagged of {len(rows):,}"


def against_graders(decisions: pl.DataFrame, grades: pl.DataFrame) -> Iterator[Row]:
    labelled = decisions.filter(IS_OPEN_PLAY).join(grades, on=["match_id", "event_id"])
    judged = labelled.drop_nulls("regret")
    for kind in ("pass", "shot"):
        yield f"AUC of regret for the graders' better option: {kind}", _auc(judged.filter(type=kind))
    named = judged.drop_nulls("better_x")
    near = named.select((_apart("best", "better") <= NEAR_NAMED).mean()).item()
    yield f"The best option is within {NEAR_NAMED:g} m of the team-mate they named", f"{near:.1%} of {len(named)}"
    failed = labelled.filter(~pl.col("completed"), type="pass").drop_nulls("target_x")
    yield (
        "Failed passes: median distance of the aim from their target",
        f"{failed.select(_apart('aim', 'target').median()).item():.1f} m",
    )


def _share(rows: pl.DataFrame, condition: pl.Expr) -> str:
    return f"{rows.select(condition.fill_null(False).mean()).item() or 0:.1%} of {len(rows):,}"


def _punished(decisions: pl.DataFrame) -> pl.DataFrame:
    """Low passes lost in a team's own half, with an opponent's shot of 0.15 xG within 15 s."""
    lost = decisions.filter(pl.col("x") < 52.5, pl.col("height") != "high", ~pl.col("kept"), type="pass")
    shots = decisions.filter(pl.col("xg") >= 0.15).select("match_id", "period", opponent_id="team_id", at="seconds")
    pairs = lost.join(shots, on=["match_id", "period", "opponent_id"])
    return pairs.filter((pl.col("at") - pl.col("seconds")).is_between(0, 15)).unique(["match_id", "move"])


def lists(decisions: pl.DataFrame, moves: pl.DataFrame, grades: pl.DataFrame) -> Iterator[Row]:
    moves = moves.join(decisions.select("match_id", "action_id", "kept", "completed"), on=["match_id", "action_id"])
    graded_moves, grade = moves.join(grades, on=["match_id", "event_id"]), pl.col("grade")
    marked_down = (grade < 0) | pl.col("better_option").is_not_null()
    yield (
        "Mistakes that the graders marked down or flagged",
        _share(graded_moves.filter(verdict="mistake"), marked_down),
    )
    yield "  of all lost passes", _share(graded_moves.filter(~pl.col("kept"), type="pass"), marked_down)
    yield "Good moves that they marked up", _share(graded_moves.filter(verdict="good"), grade > 0)
    yield "  of all completed passes", _share(graded_moves.filter("completed", type="pass"), grade > 0)
    punished = moves.join(_punished(decisions), on=["match_id", "move"], how="semi")
    yield "Punished giveaways that are listed", _share(punished, pl.col("verdict") == "mistake")
    arrived = (pl.col("type") == "pass") & pl.col("completed")
    yield "Mistakes that are completed passes", _share(moves.filter(verdict="mistake"), arrived)


def _advantage_slope(rows: pl.DataFrame) -> str:
    """Of net xG on advantage, beside the state's value. Its interval is over matches."""
    columns = np.column_stack([rows["advantage", "state_value"].to_numpy(), np.ones(len(rows)), rows["net_xg"]])
    match = rows["match_id"].rank("dense").to_numpy() - 1
    products = np.stack([columns[match == i].T @ columns[match == i] for i in range(match.max() + 1)])
    drawn = np.random.default_rng(0).integers(len(products), size=(500, len(products)))
    sums = np.concatenate([products.sum(0)[None], products[drawn].sum(1)])
    return _interval((np.linalg.solve(sums[:, :3, :3], sums[:, :3, 3:])[:, 0, 0], len(rows)), 2)


def against_counts(decisions: pl.DataFrame) -> Iterator[Row]:
    yield "r of dv with net_xg", _interval(measures.net_xg_correlation(decisions.filter(IS_OPEN_PLAY), "dv"))
    yield "r of state_value", _interval(measures.net_xg_correlation(decisions.filter(IS_OPEN_PLAY), "state_value"))
    yield "Slope of net_xg on advantage", _advantage_slope(decisions.filter(IS_OPEN_PLAY))
    yield "  of passes", _advantage_slope(decisions.filter(IS_OPEN_PLAY, type="pass"))
    for view, mean in decisions.filter(IS_OPEN_PLAY).group_by("view").agg(pl.mean("advantage")).sort("view").rows():
        yield f"Mean advantage per 100 decisions, view {view}", f"{100 * mean:.4f}"
    shots = decisions.filter(IS_OPEN_PLAY, IS_SEEN, type="pass").select((pl.col("best_type") == "shot").mean()).item()
    yield "Passes whose best option is a shot", f"{shots:.2%}"
    yield "Group", "Decisions", "Mean dv", "Mean net_xg", "Ratio", "Slope"
    for name, condition in ({"all": pl.lit(True)} | GROUPS).items():
        if len(rows := decisions.filter(condition).with_columns(realised_return="net_xg")):
            ratio, _, _ = bootstrap.summarise(measures.calibration_ratio(rows, "dv")[0])
            yield (
                name,
                f"{len(rows):,}",
                f"{rows['dv'].mean():.4f}",
                _interval(measures.mean_of(rows, "net_xg"), 4),
                "–" if ratio is None else f"{ratio:.2f}",
                _interval(measures.calibration_slope(rows, "dv"), 2),
            )


def against_scenes(results: Results, path: Path) -> Iterator[Row]:
    cases, right = json.loads(path.read_text(encoding="utf-8")), 0
    for case in cases:
        better, worse = results.what_if(msgspec.convert(case["scene"], Moment), [case["better"], case["worse"]]).rows(
            named=True
        )
        holds = better["dv"] > worse["dv"] and better["supported"]
        right += holds
        yield (
            case["name"],
            f"{better['dv']:.3f} against {worse['dv']:.3f}",
            "holds" if holds else better["note"] or "fails",
        )
    yield "Typed scenes whose better action is worth more, and is supported", f"{right} of {len(cases)}"


def graded(results: Results, data: Path) -> Iterator[Row]:
    held_out = pl.col("split") == "held_out"
    decisions, moves = results.decisions.filter(held_out), results.moves.filter(held_out)
    fates = results.accounting.join(decisions, on="match_id", how="semi").filter(of="event")
    fates = dict(fates.group_by("fate").agg(pl.sum("count")).iter_rows())
    in_play = sum(count for fate, count in fates.items() if fate not in ("not_a_decision", "shoot_out"))
    yield "Passes, carries, take-ons, clearances and shots that are valued", f"{len(decisions) / in_play:.1%}"
    grades = pl.read_parquet(data / "graders" / "grades.parquet")
    yield from against_graders(decisions, grades)
    yield from lists(decisions, moves, grades)
    yield from against_counts(decisions)
    yield from against_scenes(results, data / "scenes.json")
