"""A home's values beside what it did not make: counted net xG, PFF FC's analysts' labels, and typed scenes."""

import json
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks import Row
from decision_value.analysis import bootstrap, measures
from decision_value.analysis.scorecard import GROUPS
from decision_value.analysis.verdicts import PROMISE_KEPT
from decision_value.football.actions import IS_OPEN_PLAY, IS_SEEN
from decision_value.football.moment import Moment
from decision_value.results import Results

NEAR_NAMED = 7.0  # metres


def _interval(draws: measures.Draws, digits: int = 3) -> str:
    value, low, high = bootstrap.summarise(draws[0])
    return "–" if value is None else f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def _apart(first: str, second: str) -> pl.Expr:
    return (
        (pl.col(f"{first}_x") - pl.col(f"{second}_x")) ** 2 + (pl.col(f"{first}_y") - pl.col(f"{second}_y")) ** 2
    ).sqrt()


def _auc(rows: pl.DataFrame) -> str:
    flagged, regret = rows["better_option"].is_not_null().to_numpy(), rows["regret"].to_numpy()
    resamples = np.random.default_rng(0).integers(len(rows), size=(200, len(rows)))
    draws = np.array([roc_auc_score(flagged[i], regret[i]) for i in (slice(None), *resamples)])
    return f"{_interval((draws, len(rows)), 2)}; {flagged.sum()} flagged of {len(rows):,}"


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


def against_counts(decisions: pl.DataFrame, moves: pl.DataFrame) -> Iterator[Row]:
    yield "r of dv with net_xg", _interval(measures.net_xg_correlation(decisions.filter(IS_OPEN_PLAY), "dv"))
    shots = decisions.filter(IS_OPEN_PLAY, IS_SEEN, type="pass").select((pl.col("best_type") == "shot").mean()).item()
    yield "Passes whose best option is a shot", f"{shots:.2%}"
    came_off = (pl.col("spell_xg") >= PROMISE_KEPT * pl.col("best_dv")).sum()
    for name, rows in (
        ("listed as mistakes", moves.filter(verdict="mistake")),
        ("whatever their verdict", moves.drop_nulls("regret")),
    ):
        yield (
            f"Of the 100 costliest moves {name}, those that made 80% of the promise",
            rows.top_k(100, by="regret").select(came_off).item(),
        )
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
    yield from against_graders(decisions, pl.read_parquet(data / "graders" / "grades.parquet"))
    yield from against_counts(decisions, moves)
    yield from against_scenes(results, data / "scenes.json")
