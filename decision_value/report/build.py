"""The whole report, written season by season."""

from collections.abc import Callable
from functools import partial
from operator import call
from pathlib import Path
from typing import Any

import polars as pl

from decision_value import files
from decision_value.errors import SettingsError
from decision_value.ratings.means import TEAM
from decision_value.ratings.shortlist import PEERS, in_order, neighbours
from decision_value.ratings.standings import SEASON
from decision_value.report import video
from decision_value.report.briefing import write_briefing
from decision_value.report.league import season_section
from decision_value.report.match import write_match
from decision_value.report.moments import shown_moves
from decision_value.report.parts import Part
from decision_value.report.player import write_player
from decision_value.report.selection import Window, report_tables, season_tables, sides_in, split_by
from decision_value.report.site import Site, match_page, player_page, team_page
from decision_value.report.team import write_team
from decision_value.report.trust import trust_page
from decision_value.results import Results
from decision_value.settings import SeasonKey, season_label
from decision_value.store.checksums import has_checksum
from decision_value.store.records import code_version
from decision_value.store.snapshots import scenes_file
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


def _write_matches(site: Site, matches: list[Row], tables: dict[str, pl.DataFrame], earlier: Part) -> dict[str, str]:
    """Those whose pages are not on disk as their rows would make them. Returns each page's key."""
    of_match, keys = split_by(tables, ["match_id"]), {}
    for match in matches:
        name, own = f"{match_page(match)}.html", of_match(match)
        hashes = [files.checksum(rows.hash_rows().to_numpy().tobytes()) for rows in own.values()]
        keys[name] = files.fingerprint([code_version(), site.common, match, hashes])
        if earlier.match_keys.get(name) == keys[name] and has_checksum(site.folder / name, earlier.checksums[name]):
            site.checksums[name] = earlier.checksums[name]
        else:
            write_match(site, match, own)
    return keys


def _write_season(
    results: Results, folder: Path, window: Window, team_id: int | None, played: pl.DataFrame, earlier: Part
) -> Part:
    """The pages of the one season in which these sides `played`."""
    season = played.select(SEASON).row(0, named=True)
    site, stored = Site.of(results, folder, window.describe(), **season), season_tables(results, _season_of(played))
    tables = report_tables(results, stored, played if window.describe() else None)
    teams = tables["teams"] if team_id is None else tables["teams"].filter(team_id=team_id)
    shown = tables["decisions"].select(*TEAM, "match_id", "player_id").unique().join(teams, on=TEAM, how="semi")
    matches = stored["matches"].join(shown, on="match_id", how="semi", maintain_order="left").rows(named=True)
    ranked = tables["profiles"].drop_nulls("rank")
    site.pages |= {"trust", *map(match_page, matches)}
    site.pages |= {team_page(team, kind) for team in teams.rows(named=True) for kind in ("team", "briefing")}
    site.pages |= set(map(player_page, ranked.join(shown, on=[*SEASON, "player_id"], how="semi").rows(named=True)))

    moves = shown_moves(results, stored.pop("moves").join(shown, on="match_id", how="semi"), stored["goals"])
    clips = video.clips_of(moves, stored["goals"].join(shown, on="match_id", how="semi"), stored["matches"])
    of_matches = {"decisions": stored["decisions"], "goals": stored["goals"], "shown": moves}
    match_keys = _write_matches(site, matches, of_matches, earlier)
    tables["shown"] = moves.join(shown, on=["match_id", "team_id"], how="semi", maintain_order="left")
    _write_teams(site, tables, teams.rows(named=True), matches)
    _write_players(site, ranked, tables["shown"], clips, video.videos(stored["matches"], stored["decisions"]))
    section = season_section(site, tables)
    return Part(site.checksums, section, _key(results, played), match_keys)


def _write_trust(results: Results, folder: Path, window: Window) -> Part:
    site = Site.of(results, folder, window.describe())
    site.pages.add("trust")
    trust_page(site, results)
    return Part(site.checksums)


def _season_of(played: pl.DataFrame) -> SeasonKey:
    return played.select(SEASON).row(0)


def _key(results: Results, played: pl.DataFrame) -> str:
    """A fingerprint of all that a season's pages are made from."""
    index, label = results.snapshot.index, season_label(_season_of(played))
    rows = {step: record.seasons.get(label) for step, record in index.records.items()}
    scenes = [index.checksums[scenes_file(match_id)] for match_id in played["match_id"]]
    return files.fingerprint([code_version(), results.version, rows, scenes])


def write_report(
    results: Results,
    folder: Path,
    window: Window | None = None,
    team_id: int | None = None,
    spread: Callable[..., Any] = map,
    earlier: dict[str, Part] | None = None,
) -> dict[str, Part]:
    """Write the league and trust pages, and those of each team, match and ranked player, or of `team_id`'s alone,
    in the seasons that it played.

    Seasons are written one at a time, or side by side where `spread` maps over a pool. With what an `earlier` whole
    report in this folder returned, the seasons and matches that have not changed are left as they are.
    """
    window, earlier = window or Window(), earlier or {}
    played = sides_in(results, window)
    if team_id is not None and team_id not in played["team_id"]:
        raise SettingsError(f"That team has no valued match {window.describe()}.")
    if team_id is not None:
        played = played.filter((pl.col("team_id") == team_id).any().over(SEASON))
    latest_first = played.sort(pl.col("date").max().over(SEASON), *SEASON, descending=True).partition_by(SEASON)
    parts, due = dict[str, Part](), dict[str, Callable[[], Part]]()
    for season in latest_first:
        label = season_label(_season_of(season))
        before = parts[label] = earlier.get(label, Part())
        if before.key != _key(results, season) or not before.is_in(folder):
            due[label] = partial(_write_season, results, folder, window, team_id, season, before)
    due["trust"] = partial(_write_trust, results, folder, window)
    parts |= zip(due, spread(call, due.values()), strict=True)

    site = Site.of(results, folder, window.describe())
    site.pages.add("trust")
    site.scripts_and_styles()
    site.page("index", "index", seasons=[part.section for part in parts.values() if part.section])
    return parts | {"index": Part(site.checksums)}
