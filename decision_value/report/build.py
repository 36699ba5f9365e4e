"""The whole report, as files by name."""

from collections.abc import Callable, Iterable
from typing import Any

import polars as pl

from decision_value.analysis.ratings import TEAM
from decision_value.analysis.shortlist import in_order
from decision_value.analysis.standings import SEASON
from decision_value.errors import SettingsError
from decision_value.report.league import season_section
from decision_value.report.selection import Window, report_tables, rows_of
from decision_value.report.site import Site
from decision_value.report.team import TeamJob, moments_of, page_name, team_page
from decision_value.report.trust import trust_page
from decision_value.results import Results

CREDITS = {"statsbomb": "StatsBomb (Hudl)", "statsperform": "Stats Perform"}
_TEAM_TABLES = (
    "teams",
    "zones",
    "conceded",
    "phases",
    "conceded_phases",
    "players",
    "propensities",
    "team_epo",
    "team_profiles",
    "build_up",
    "pass_links",
)


def common(results: Results, window: str = "", menu: bool = True) -> dict[str, Any]:
    valued = results.matches.filter(status="ok")
    caveat = results.provider_caveat(valued["provider"].to_list()).removesuffix(".")
    return {
        "version": results.version,
        "simulated": results.simulated,
        "unit": results.unit,
        "window": window,
        "menu": menu,
        "credit": ", ".join(CREDITS.get(name, name.title()) for name in sorted(set(valued["provider"]))),
        "caveats": [*valued["notes"].drop_nulls().unique(maintain_order=True), *filter(None, [caveat])],
    }


def build_report(
    results: Results,
    window: Window | None = None,
    team_id: int | None = None,
    mapper: Callable[..., Iterable[Any]] = map,
) -> dict[str, bytes]:
    """The league pages, the trust page, and a page for each team or for `team_id` alone."""
    window = window or Window()
    tables, site = report_tables(results, window), Site(common(results, window.describe()))
    teams = [row for row in tables["teams"].rows(named=True) if team_id in (None, row["team_id"])]
    if not teams:
        raise SettingsError(f"That team has no valued match {window.describe()}.")
    jobs = []
    for team in teams:
        mine = rows_of({name: tables[name] for name in (*_TEAM_TABLES, "moves") if name in tables}, team, TEAM)
        moments = moments_of(results, mine.pop("moves"))
        squad = mine.pop("players").select(*SEASON, "player_id")
        mine["profiles"] = in_order(tables["profiles"]).join(squad, on=squad.columns, how="semi", maintain_order="left")
        jobs.append(TeamJob(site.common, mine, moments))
    for pages in mapper(team_page, jobs):
        site.files |= pages
    latest_first = tables["decisions"].group_by(SEASON).agg(pl.col("date").max()).sort("date", *SEASON, descending=True)
    sections = [
        season_section(site, rows_of(tables, season, SEASON), set(map(page_name, teams)))
        for season in latest_first.rows(named=True)
    ]
    trust_page(site, results, report_tables(results, Window()) if window.describe() else tables)
    site.page("index", "index", seasons=sections)
    return site.files
