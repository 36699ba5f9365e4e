"""The whole report, as files by name."""

from collections.abc import Callable
from functools import partial
from operator import call
from typing import Any

import polars as pl

from decision_value.errors import SettingsError
from decision_value.ratings.means import TEAM
from decision_value.ratings.shortlist import PEERS, in_order, neighbours
from decision_value.ratings.standings import SEASON
from decision_value.report import video
from decision_value.report.briefing import write_briefing
from decision_value.report.league import season_section
from decision_value.report.match import write_match
from decision_value.report.moments import shown_moves
from decision_value.report.player import write_player
from decision_value.report.selection import Window, report_tables, season_tables, sides_in, split_by
from decision_value.report.site import Site, match_page, player_page, team_page
from decision_value.report.team import write_team
from decision_value.report.trust import trust_page
from decision_value.results import Results
from decision_value.store.table_schema import Row

SIMILAR = 5
_TEAM_TABLES = (
    *("teams", "team_profiles", "players", "zones", "conceded", "phases", "conceded_phases", "build_up"),
    *("pass_links", "propensities", "team_epo", "strengths", "styles", "results", "decisions", "shown"),
)


def _write_teams(site: Site, tables: dict[str, pl.DataFrame], teams: list[Row], matches: list[Row]) -> None:
    of_team = split_by({name: tables[name] for name in _TEAM_TABLES if name in tables}, TEAM)
    profiles = in_order(tables["profiles"])
    for team in teams:
        mine = of_team(team)
        mine["profiles"] = profiles.join(mine["players"], on=[*SEASON, "player_id"], how="semi", maintain_order="left")
        played = set(mine["decisions"]["match_id"].unique())
        rivals = len(tables["teams"].filter(**{key: team[key] for key in SEASON}))
        write_team(site, mine, rivals, [match for match in matches if match["match_id"] in played])
        write_briefing(site, mine, rivals)


def _write_players(
    site: Site, ranked: pl.DataFrame, shown: pl.DataFrame, clips: pl.DataFrame, videos: dict[int, Row]
) -> None:
    moves = shown.rows_by_key([*SEASON, "player_id"], named=True, include_key=True)
    for peers in ranked.partition_by(PEERS):
        for player, similar in zip(peers.rows(named=True), neighbours(peers, SIMILAR), strict=True):
            if player_page(player) in site.pages:
                own = moves.get((player["competition_id"], player["season_id"], player["player_id"]), [])
                his = video.clips_of_player(clips, player["player_id"])
                write_player(site, player, similar, own, video.offer(his, videos, site.common["simulated"]))


def _season_pages(results: Results, window: Window, team_id: int | None, played: pl.DataFrame) -> tuple[Site, Row]:
    """The pages of the one season in which these sides `played`, and its section of the front page."""
    season = played.select(SEASON).row(0, named=True)
    site, stored = Site.of(results, window.describe(), **season), season_tables(results, played.select(SEASON).row(0))
    tables = report_tables(results, stored, played if window.describe() else None)
    teams = tables["teams"] if team_id is None else tables["teams"].filter(team_id=team_id)
    shown = tables["decisions"].select(*TEAM, "match_id", "player_id").unique().join(teams, on=TEAM, how="semi")
    matches = stored["matches"].join(shown, on="match_id", how="semi", maintain_order="left").rows(named=True)
    ranked = tables["profiles"].drop_nulls("rank")
    site.pages |= {"trust", *map(match_page, matches)}
    site.pages |= {team_page(team, kind) for team in teams.rows(named=True) for kind in ("team", "briefing")}
    site.pages |= set(map(player_page, ranked.join(shown, on=[*SEASON, "player_id"], how="semi").rows(named=True)))

    moves = stored["moves"].join(shown, on="match_id", how="semi")
    moves = shown_moves(results, moves, stored["goals"])
    clips = video.clips_of(moves, stored["goals"].join(shown, on="match_id", how="semi"), stored["matches"])
    of_match = split_by({"decisions": stored["decisions"], "goals": stored["goals"], "shown": moves}, ["match_id"])
    for match in matches:
        write_match(site, match, of_match(match))
    tables["shown"] = moves.join(shown, on=["match_id", "team_id"], how="semi", maintain_order="left")
    _write_teams(site, tables, teams.rows(named=True), matches)
    _write_players(site, ranked, tables["shown"], clips, video.videos(stored["matches"], stored["decisions"]))
    return site, season_section(site, tables)


def _trust_pages(results: Results, window: Window) -> tuple[Site, Row]:
    site = Site.of(results, window.describe())
    site.pages.add("trust")
    trust_page(site, results)
    return site, {}


def build_report(
    results: Results, window: Window | None = None, team_id: int | None = None, spread: Callable[..., Any] = map
) -> dict[str, bytes]:
    """The league and trust pages, and those of each team, match and ranked player, or of `team_id`'s alone.

    Seasons are written one at a time, or side by side where `spread` maps over a pool.
    """
    window = window or Window()
    played, site = sides_in(results, window), Site.of(results, window.describe())
    if team_id is not None and team_id not in played["team_id"]:
        raise SettingsError(f"That team has no valued match {window.describe()}.")
    seasons = played.sort(pl.col("date").max().over(SEASON), *SEASON, descending=True).partition_by(SEASON)
    parts = [partial(_season_pages, results, window, team_id, season) for season in seasons]
    sections = []
    for made, section in spread(call, [*parts, partial(_trust_pages, results, window)]):
        site.files |= made.files
        site.pages |= made.pages
        sections += [section] if section else []
    site.page("index", "index", seasons=sections)
    return site.files
