"""The thesis's system, our departures from it and the five algorithms: trained on Euro 2020, scored on the World Cup.

Each row is a variant of one home, and so a run in its MLflow. What is already there is not trained again.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import polars as pl

from benchmarks import Row
from benchmarks.graders import regret_auc
from benchmarks.homes import with_interval
from benchmarks.usage import dv
from decision_value import load
from decision_value.estimation import bootstrap
from decision_value.football.actions import IS_OPEN_PLAY, IS_SEEN
from decision_value.pitch import Array
from decision_value.results import Results
from decision_value.scorecard import measures
from decision_value.settings import Algorithm
from decision_value.store.home import PRODUCTION, Home
from dv_assets.variants import PREFIX, VARIANT_TAG
from dv_resources.instance import open_instance
from dv_resources.tracking import MlflowResource

SEASONS = ["--seasons", "55/43,43/106", "--train", "55/43"]
# A reward comes with the aim, the discount and the expectile that define its value.
THESIS_VALUE = {"reward": "thesis", "aim": "recorded", "gamma": 0.99, "expectile": 0.7}
OUR_VALUE = {"reward": "goals", "aim": "learned", "gamma": 1.0, "expectile": 0.5}
MODELS: dict[str, dict[str, Any]] = {
    PRODUCTION: {},
    "thesis-fast": {"preset": "thesis-fast"},
    "thesis-reward": THESIS_VALUE,
    "goals-cnn": {"preset": "thesis-fast"} | OUR_VALUE,
    "rough": {"hidden": 0, "max_steps": 1},
    "regression": {"algorithm": "regression"},
    "expectile": {"expectile": 0.7},
}
TRIALS, TRIAL_STEPS = 10, 500
GRADED = 100  # passes and shots that a player needs
_TUNED = ("algorithm", "critic_learning_rate", "actor_learning_rate")


def train(home: Path, source: Path, name: str, settings: dict[str, Any]) -> None:
    flags = [f"--set={setting}={value}" for setting, value in settings.items()]
    variant = [] if name == PRODUCTION else ["--variant", name]
    dv("run", "--home", home, "--source", source, *SEASONS, "--until", "values", *variant, *flags)


def best_trials(home: Path, source: Path) -> pl.DataFrame:
    """Each algorithm's, by validation error."""
    dv("tune", "--home", home, "--source", source, *SEASONS, "--trials", TRIALS, "--steps", TRIAL_STEPS)
    trials = pl.read_parquet(home / "tuning" / "trials.parquet").sort("validation_error")
    return trials.unique("algorithm", keep="first").sort(pl.col("algorithm").cast(pl.Enum(get_args(Algorithm))))


def held_out(results: Results) -> pl.DataFrame:
    """The decisions that every model values."""
    return results.decisions.filter(IS_OPEN_PLAY, IS_SEEN, split="held_out")


def _training_seconds(home: Home, name: str) -> float:
    step = "critic" if name == PRODUCTION else PREFIX + "critic"
    with open_instance(home) as instance:
        runs = [run for run in instance.get_runs() if run.tags.get(VARIANT_TAG, PRODUCTION) == name]
        stats = [stat for run in runs for stat in instance.get_run_step_stats(run.run_id, [step])]
    return max(stat.end_time - stat.start_time for stat in stats if stat.end_time)


def _explained(decisions: pl.DataFrame) -> Array:
    """1 less the squared error over the return's variance."""
    value, counted = decisions["dv"].to_numpy(), decisions["realised_return"].to_numpy()
    units = bootstrap.units_of(decisions)
    error, spread = (bootstrap.sums((counted - guess) ** 2, *units) for guess in (value, counted.mean()))
    return 1 - error / spread


def _with_grades(graded: pl.DataFrame, ratings: pl.DataFrame) -> Array:
    """Spearman within position, of outfield players' `rating` with the mean grade that the analysts gave them."""
    grades = graded.group_by("player_id").agg(pl.mean("grade"), n=pl.len()).filter(pl.col("n") >= GRADED)
    players = ratings.join(grades, on="player_id").filter(pl.col("position") != "goalkeeper").sort("player_id")
    ranks = players.select(((pl.col("rating", "grade").rank() - 0.5) / pl.len()).over("position"))
    return bootstrap.rank_correlation(*ranks.to_numpy().T)


def _scores(results: Results, grades: pl.DataFrame) -> dict[str, Array]:
    """Bootstrap draws, which are paired between models."""
    decisions = held_out(results)
    graded = decisions.join(grades, on=["match_id", "event_id"], maintain_order="left")
    return {
        "net_xg_correlation": measures.net_xg_correlation(decisions, "dv")[0],
        "squared_error": measures.mean_of(
            decisions.with_columns(e=(pl.col("dv") - pl.col("realised_return")) ** 2), "e"
        )[0],
        "variance_explained": _explained(decisions),
        "points_spearman": measures.points_spearman(decisions, "dv", results.matches)[0],
        "grade_spearman": _with_grades(graded, results.profiles.filter(in_sample_share=0)),
        "better_option_auc": regret_auc(graded.filter(type="pass").drop_nulls("regret")),
    }


def _row(home: Path, name: str, grades: pl.DataFrame, default: dict[str, Array]) -> Row:
    results = load(home, name)
    scores, seconds = _scores(results, grades), _training_seconds(Home.at(home), name)
    figures = {f"comparison/{measure}": float(draws[0]) for measure, draws in scores.items()}
    MlflowResource().tracker(Home.at(home), results.version).metrics(figures | {"comparison/seconds": seconds})
    lead = scores["net_xg_correlation"] - default["net_xg_correlation"]
    digits = dict.fromkeys(["points_spearman", "grade_spearman", "better_option_auc"], 2) | {"squared_error": 5}
    cells = [with_interval(draws, digits.get(measure, 3)) for measure, draws in scores.items()]
    return name, *cells, with_interval(lead), f"{seconds:.0f} s"


def _plain_counts(results: Results, grades: pl.DataFrame) -> Row:
    """The share of balls kept, which needs no model, as a value and as a rating."""
    decisions = held_out(results).with_columns(pl.col("kept").cast(pl.Float64))
    shares = decisions.group_by("player_id").agg(rating=pl.mean("kept"))
    players = results.profiles.filter(in_sample_share=0).select("player_id", "position").join(shares, on="player_id")
    return (
        "share of balls kept",
        with_interval(measures.net_xg_correlation(decisions, "kept")[0]),
        *("", ""),
        with_interval(measures.points_spearman(decisions, "kept", results.matches)[0], 2),
        with_interval(_with_grades(decisions.join(grades, on=["match_id", "event_id"]), players), 2),
    )


def compared(home: Path, data: Path) -> Iterator[Row]:
    source, grades = data / "statsbomb", pl.read_parquet(data / "graders" / "grades.parquet")
    train(home, source, PRODUCTION, {})
    default = _scores(load(home), grades)
    yield "Model", *default, "Lead over the default in the first", "Training"
    yield _plain_counts(load(home), grades)
    for name, settings in MODELS.items():
        train(home, source, name, settings)
        yield _row(home, name, grades, default)
    trials = best_trials(home, source)
    for trial in trials.rows(named=True):
        budget = {"max_steps": TRIAL_STEPS, "steps_per_epoch": TRIAL_STEPS // 5, "actor_interval": 1}
        train(home, source, name := trial["algorithm"].replace("_", "-"), {key: trial[key] for key in _TUNED} | budget)
        yield _row(home, name, grades, default)
    columns = ["algorithm", "validation_error", "td_error", "critic_loss", "actor_loss", "seconds"]
    yield "Best trial (Table 5.2)", *columns[1:]
    yield from trials.select(columns).rows()
