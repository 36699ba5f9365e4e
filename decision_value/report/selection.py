"""The tables behind a report: the stored ones, or the same ratings over fewer matches."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from decision_value.errors import SettingsError
from decision_value.ratings import build_up, contributions, styles
from decision_value.ratings import means as ratings
from decision_value.ratings.impact_weights import Weights
from decision_value.ratings.profiles import PLAYERS, TEAMS, Played, ranked_profiles, unshrunk_profiles
from decision_value.ratings.standings import SEASON, team_results
from decision_value.ratings.strengths import SIDES
from decision_value.results import Results
from decision_value.settings import SeasonKey
from decision_value.store.schemas import SCHEMAS

Tables = dict[str, pl.DataFrame]
_DECISION_COLUMNS = list(dict.fromkeys([*contributions.NEEDED, *build_up.NEEDED, *styles.NEEDED, "action_id"]))
_NOT_SHOWN = ("surface_baselines", "passes", "possessions", "challenges")


@dataclass(frozen=True)
class Window:
    """Dates, both included, and then each team's last matches within them."""

    last: int | None = None
    since: datetime.date | None = None
    until: datetime.date | None = None

    def describe(self) -> str:
        parts = {
            f"each team's last {self.last} matches": self.last,
            f"from {self.since}": self.since,
            f"to {self.until}": self.until,
        }
        return ", ".join(text for text, given in parts.items() if given)

    def folder(self) -> str:
        return "-".join(f"{name}-{value}" for name, value in vars(self).items() if value)


def sides_in(results: Results, window: Window) -> pl.DataFrame:
    """One row for each team and valued match that a report covers, in the order they were played."""
    valued = results.matches.filter(pl.col("decisions") > 0).select(
        *SEASON, "match_id", "date", team_id=pl.concat_list("home_team_id", "away_team_id")
    )
    played = valued.explode("team_id")
    if window.since or window.until:
        played = played.filter(
            pl.col("date").is_between(window.since or datetime.date.min, window.until or datetime.date.max)
        )
    if window.last:
        played = played.filter(pl.int_range(pl.len()).reverse().over("team_id") < window.last)
    if played.is_empty():
        first, last = valued["date"].min(), valued["date"].max()
        raise SettingsError(f"No valued match is {window.describe()}. They run from {first!s} to {last!s}.")
    return played


def _rated_again(tables: Tables, played: pl.DataFrame, weights: Weights) -> tuple[Tables, pl.DataFrame]:
    """The ratings over these sides' matches alone, and the decisions that they faced there."""

    def of(table: pl.DataFrame, side: str = "team_id") -> pl.DataFrame:
        return table.join(
            played, left_on=[side, "match_id"], right_on=["team_id", "match_id"], how="semi", maintain_order="left"
        )

    own, faced, minutes = of(tables["decisions"]), of(tables["decisions"], "opponent_id"), of(tables["minutes"])
    # A profile reads each decision beside its neighbours, so it is made from both sides of these matches.
    whole = tables["decisions"].join(played, on="match_id", how="semi", maintain_order="left")
    # An opponent for whom the match is outside the window is allowed for, but under other ids.
    others = tables["appearances"].join(played, on="match_id", how="semi").join(played, on=SIDES, how="anti")
    sides = pl.concat([of(tables["appearances"]), others.with_columns(pl.col("team_id", "player_id") * -1 - 1)])
    by_player, by_team = (
        ranked_profiles(
            unshrunk_profiles(Played(whole, minutes, sides.sort(*SIDES, "player_id")), weights, subject), subject
        )
        for subject in (PLAYERS, TEAMS)
    )
    teams = ratings.team_table(by_team, ratings.team_records(faced, of(team_results(tables["matches"]))))
    rated = {
        "profiles": by_player,
        "team_profiles": by_team,
        "build_up": build_up.build_up_table(own),
        "pass_links": build_up.link_table(own),
        "decisions": own,
        "teams": SCHEMAS["teams"].known_columns(teams),
        "strengths": of(tables["strengths"]),
        "players": ratings.player_table(ratings.player_means(own, minutes), by_player),
        "player_actions": ratings.player_action_table(own),
        "zones": ratings.zone_table(own),
        "conceded": ratings.conceded_table(faced),
    }
    return rated, faced


def season_tables(results: Results, season: SeasonKey) -> Tables:
    """The season's rows of every table that its pages read."""
    return {
        name: results.snapshot.table(name, _DECISION_COLUMNS if name == "decisions" else None, season)
        for name in results.table_names
        if name not in _NOT_SHOWN
    }


def report_tables(results: Results, tables: Tables, played: pl.DataFrame | None) -> Tables:
    """One season's tables, rated again if only these sides `played`; `styles`; and `zones` and `conceded` by phase."""
    rated, faced = ({}, tables["decisions"]) if played is None else _rated_again(tables, played, results.impact_weights)
    tables = tables | rated | {"styles": styles.style_table(tables["decisions"], played)}
    tables["profiles"] = tables["profiles"].with_columns(peers=pl.col("rank").count().over("position"))
    tables["results"] = team_results(tables["matches"].filter(status="ok")).join(
        tables["decisions"], on=SIDES, how="semi"
    )
    own = tables["decisions"]
    if "possession_steps" in tables:
        phases = tables["possession_steps"].select("match_id", "action_id", "phase")
        own, faced = (table.join(phases, on=["match_id", "action_id"], maintain_order="left") for table in (own, faced))
        if len(own) and len(faced):  # a season without frames has no phases
            tables |= {
                "phases": ratings.zone_table(own, "phase"),
                "conceded_phases": ratings.conceded_table(faced, "phase"),
            }
    return {name: table.with_columns(simulated=results.simulated) for name, table in tables.items()}


def rows_of(tables: dict[str, pl.DataFrame], row: dict[str, Any], keys: list[str]) -> dict[str, pl.DataFrame]:
    """Of the tables that have these keys, the rows that agree with `row` on them."""
    return {
        name: table.filter(**{key: row[key] for key in keys})
        for name, table in tables.items()
        if set(keys) <= set(table.columns)
    }


def split_by(tables: dict[str, pl.DataFrame], keys: list[str]) -> Callable[[dict[str, Any]], dict[str, pl.DataFrame]]:
    """`rows_of` for when it is asked for every team or match: each table is gone through once."""
    parts = {name: table.partition_by(keys, as_dict=True) for name, table in tables.items()}
    return lambda row: {name: parts[name].get(tuple(row[key] for key in keys), tables[name].clear()) for name in tables}
