"""The tables behind a report: the stored ones, or the same ratings over fewer matches."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from decision_value.analysis import ratings
from decision_value.analysis.build_up import build_up_table, link_table
from decision_value.analysis.profiles import PLAYERS, TEAMS, profile_table
from decision_value.analysis.standings import team_results
from decision_value.errors import SettingsError
from decision_value.results import Results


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


def report_tables(results: Results, window: Window) -> dict[str, pl.DataFrame]:
    """Every stored table, and `zones` and `conceded` again by phase."""
    tables = {name: results.table(name) for name in results.table_names}
    own = faced = tables["decisions"]
    if window.describe():
        dated = pl.col("date").is_between(window.since or datetime.date.min, window.until or datetime.date.max)
        played = own.filter(dated).select("team_id", "match_id").unique(maintain_order=True)
        if window.last:
            played = played.group_by("team_id", maintain_order=True).tail(window.last)
        if played.is_empty():
            raise SettingsError(
                f"No valued match is {window.describe()}. They run from {own['date'].min()!s} to {own['date'].max()!s}."
            )
        points, minutes, own = (
            table.join(played, on=["team_id", "match_id"], how="semi", maintain_order="left")
            for table in (team_results(tables["matches"]), tables["minutes"], own)
        )
        faced = faced.join(
            played.rename({"team_id": "opponent_id"}), on=["opponent_id", "match_id"], how="semi", maintain_order="left"
        )
        # A profile reads each decision beside its neighbours, so it is made from both sides of these matches.
        whole = tables["decisions"].join(played, on="match_id", how="semi", maintain_order="left")
        by_player, by_team = (profile_table(whole, minutes, subject) for subject in (PLAYERS, TEAMS))
        tables |= {
            "profiles": by_player,
            "team_profiles": by_team,
            "build_up": build_up_table(own),
            "pass_links": link_table(own),
            "decisions": own,
            "restarts": ratings.restart_table(own),
            "teams": ratings.team_table(own, faced, points, by_team),
            "players": ratings.player_table(own, minutes, by_player),
            "player_actions": ratings.breakdown(own, ratings.PLAYER, ["position", "type"]),
            "zones": ratings.zone_table(own),
            "conceded": ratings.conceded_table(faced),
        }
    if "possession_steps" in tables:
        phases = tables["possession_steps"].select("match_id", "action_id", "phase")
        own, faced = (table.join(phases, on=["match_id", "action_id"], maintain_order="left") for table in (own, faced))
    if "possession_steps" in tables and len(own) and len(faced):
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
