"""Impact, defending and strength beside what they did not make: outsiders' labels, later results and planted truth."""

import json
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks import Row
from benchmarks.usage import dv
from decision_value import load
from decision_value.ratings.standings import SEASON, points_for
from decision_value.results import Results
from decision_value.simulation.league import League, two_leagues

CREDIT = (
    "Labels: `overall` is EA Sports' (FIFA 17 and 19), and market values are Transfermarkt's. "
    "Events: Wyscout (Pappalardo et al. 2019, CC BY 4.0) and StatsBomb (Hudl)."
)
LEAGUES = {364: "England", 795: "Spain", 426: "Germany"}
STATSBOMB_LEAGUE, WORLD_CUP = 2, 28
MEASURES = ["impact", "rating", "value_added_per_90", "moves_per_90"]
AT_THE_WORLD_CUP = 180  # minutes
ROUNDS = (4, 15)
_IN_LEAGUES = pl.col("competition_id").is_in(LEAGUES)


def valued(home: Path, sources: list[Path], model: str) -> Results:
    dv("model", "import", model, "--home", home)
    dv("run", *(f"--source={source}" for source in sources), "--until", "values", "--home", home)
    return load(home)


def _spearman(players: pl.DataFrame, measure: str, label: str, peers: list[str], within_teams: bool = False) -> str:
    """Pearson's r of percentiles among the peers; within teams, each less its team's mean."""
    pair = pl.col(measure, label)
    ranks = players.drop_nulls([measure, label]).with_columns(((pair.rank() - 0.5) / pl.len()).over(peers))
    if within_teams:
        ranks = ranks.with_columns(pair - pair.mean().over(*SEASON, "team_id"))
    return f"{ranks.select(pl.corr(measure, label)).item():.2f}"


def against_labels(results: Results, labels: pl.DataFrame) -> Iterator[Row]:
    providers = results.matches.select(*SEASON, "provider").unique()
    moves = results.appearances.group_by(*SEASON, "player_id").agg(
        moves_per_90=90 * pl.sum("moves") / pl.sum("minutes")
    )
    at_the_cup = results.profiles.filter(pl.col("minutes") >= AT_THE_WORLD_CUP, competition_id=WORLD_CUP)
    players = (
        results.profiles.filter("enough_minutes", pl.col("position") != "goalkeeper")
        .join(providers, on=SEASON)
        .join(moves, on=[*SEASON, "player_id"])
        .join(labels, on=["provider", "provider_player_id"], how="left")
        .join(at_the_cup.select("player_id", at_the_cup="value_added_per_90"), on="player_id", how="left")
    )
    leagues, peers = players.filter(_IN_LEAGUES), [*SEASON, "position"]
    questions = {
        "England, Spain and Germany, with `overall`": (leagues, "overall", peers, False),
        "… with market value": (leagues, "market_value_eur", peers, False),
        "… with `overall`, within teams": (leagues, "overall", peers, True),
        **{
            f"{name}, with `overall`": (leagues.filter(competition_id=key), "overall", peers, False)
            for key, name in LEAGUES.items()
        },
        "StatsBomb's league, with `overall`": (
            players.filter(competition_id=STATSBOMB_LEAGUE),
            "overall",
            peers,
            False,
        ),
        "With his value added at the World Cup 2018": (leagues, "at_the_cup", ["position"], False),
    }
    yield "Spearman within position", "Players", *MEASURES
    for question, (rows, label, *how) in questions.items():
        yield question, rows[label].count(), *(_spearman(rows, name, label, *how) for name in MEASURES)
    for name, rows in (
        ("Wyscout's leagues", leagues),
        ("StatsBomb's", players.filter(competition_id=STATSBOMB_LEAGUE)),
    ):
        backs = rows.filter(position="centre-back")
        figure = _spearman(backs, "defending_per_90", "overall", peers)
        yield f"Centre-backs' `defending_per_90` with `overall`, {name}", backs["overall"].count(), figure


def against_results(results: Results) -> Iterator[Row]:
    so_far = pl.col("xg_margin").cum_sum().shift().over(*SEASON, "team_id") / pl.col("played_before")
    sides = results.strengths.with_columns(so_far=so_far)
    leads = pl.col("strength", "so_far")
    matches = sides.with_columns(leads * 2 - leads.sum().over("match_id")).filter(
        "at_home", (pl.col("played_before") + 1).is_between(*ROUNDS)
    )
    season = sides.group_by(*SEASON, "team_id").agg(pl.mean("xg_margin"), points=points_for(pl.col("margin")).mean())
    teams = season.join(results.teams.select(*SEASON, "team_id", "strength", "dv"), on=[*SEASON, "team_id"])
    names = LEAGUES | {STATSBOMB_LEAGUE: "StatsBomb's league"}
    groups = {name: pl.col("competition_id") == key for key, name in names.items()}
    yield f"r with the margins of rounds {ROUNDS[0]} to {ROUNDS[1]}", "Matches", "Strength", "xG difference so far"
    for name, wanted in ({"England, Spain and Germany": _IN_LEAGUES} | groups).items():
        rows = matches.filter(wanted)
        learned_from = rows["match_id"].is_in(list(results.manifest.seen)).mean()
        yield (
            f"{name}, {learned_from:.0%} in training",
            len(rows),
            *(f"{r:.3f}" for r in rows.select(pl.corr(n, "margin") for n in ("strength", "so_far")).row(0)),
        )
    yield "Spearman with points in the same season", "Teams", "Strength", "xG difference", "Mean DV"
    for name, wanted in (groups | {"World Cup 2018": pl.col("competition_id") == WORLD_CUP}).items():
        rows = teams.filter(wanted)
        found = rows.select(pl.corr(n, "points", method="spearman") for n in ("strength", "xg_margin", "dv")).row(0)
        yield name, len(rows), *(f"{r:.2f}" for r in found)


def against_planted_truth(seed: int, folder: Path, model: str) -> Row:
    lower, upper = two_leagues(League(seed, rounds=14, actions_per_half=600, frames=False))
    sources = [lower.write(folder / "lower"), upper.write(folder / "upper")]
    results = valued(folder / "home", sources, model)
    planted = pl.DataFrame(
        [p for team in json.loads((sources[0] / "planted.json").read_text()) for p in team["players"]]
    )
    players = results.profiles.filter(competition_id=lower.competition_id).join(
        planted, left_on="player_id", right_on="id"
    )
    outfield = players.filter(pl.col("position") != "goalkeeper")
    defending = outfield.select(pl.corr("defending_per_90", "defending", method="spearman")).item()
    other = results.levels.row(-1, named=True)  # the first is the reference
    sign = 1 if other["competition_id"] == upper.competition_id else -1
    gap = f"{sign * other['level']:.2f} ± {other['level_high'] - other['level']:.2f}"
    return f"Simulated, seed {seed}", f"{defending:.2f}", gap, f"{upper.lead_over(lower):.2f}"
