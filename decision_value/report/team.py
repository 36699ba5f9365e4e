"""A team's own page."""

import polars as pl

from decision_value import plots
from decision_value.policy.possessions import PHASES
from decision_value.presenting.wording import ordinal
from decision_value.report.findings import FEWEST_TEAMS, QUESTIONS, findings, worth_saying, zone_map
from decision_value.report.moments import notable
from decision_value.report.site import Site, team_page
from decision_value.store.table_schema import Row

MOMENTS, ADVICE = 6, 4
FORM = 5  # matches, from which it is drawn


def advises(estimate: Row) -> bool:
    """Whether a policy may give advice: its gain, estimated on matches that it never saw, is above zero."""
    return not estimate["in_sample_share"] and (estimate["gain"] or 0) > 0


def policy_gain(estimates: pl.DataFrame | None) -> Row | None:
    """The figure to believe."""
    rows = [] if estimates is None else estimates.filter(estimator="doubly_robust", reward="goals").rows(named=True)
    return next(iter(rows), None)


def standing(team: Row, teams: int) -> str:
    name = team["team_name"]
    if team["dv_rank"] is None:
        return f"{name} have played too little to be placed."
    by_value = f"{ordinal(team['dv_rank'])} of {teams} for the value of their play on the ball"
    said = f"{name} are {ordinal(team['rank'])} for strength, {by_value}" if team["rank"] else f"{name} are {by_value}"
    return f"{said}, and {ordinal(team['points_rank'])} for points per match." if team["points_rank"] else f"{said}."


def _advice(tables: dict[str, pl.DataFrame], gain: Row | None) -> list[Row]:
    if gain is None or not advises(gain):
        return []
    changes = tables["propensities"].filter(view="lane").drop_nulls("change")
    return changes.sort(pl.col("change").abs() * pl.col("decisions"), descending=True).head(ADVICE).rows(named=True)


def _by_phase(tables: dict[str, pl.DataFrame]) -> list[Row]:
    return [
        {"phase": phase, "own": own, "conceded": conceded}
        for phase in PHASES
        for own in tables["phases"].filter(phase=phase).rows(named=True)
        for conceded in tables["conceded_phases"].filter(phase=phase).rows(named=True)
    ]


def _form(site: Site, team: Row, tables: dict[str, pl.DataFrame]) -> list[dict[str, str]]:
    if len(strengths := tables.get("strengths", pl.DataFrame())) < FORM:
        return []
    return [site.picture(f"{team_page(team)}-form", plots.form(strengths), "Their strength before each match")]


def write_team(site: Site, tables: dict[str, pl.DataFrame], teams: int, matches: list[Row]) -> None:
    """`tables` hold this team's rows alone."""
    team, found = tables["teams"].row(0, named=True), findings(tables) if teams >= FEWEST_TEAMS else []
    (strengths, weaknesses), gain = worth_saying(found), policy_gain(tables.get("team_epo"))
    moments = notable(tables["shown"], MOMENTS)
    site.page(
        team_page(team),
        "team",
        team=team,
        standing=standing(team, teams),
        strengths=strengths,
        weaknesses=weaknesses,
        maps=[zone_map(found, question, strengths + weaknesses) for question in QUESTIONS if found],
        profile=tables["team_profiles"].row(0, named=True),
        players=tables["profiles"].rows(named=True),
        form=_form(site, team, tables),
        moments=moments,
        to_watch=next(iter(moments["good"] + moments["mistake"]), None),
        matches=matches,
        gain=gain,
        advice=_advice(tables, gain),
        phases=_by_phase(tables) if "phases" in tables else [],
        downloads={
            key: site.download(f"{team_page(team)}-{key}", tables[key])
            for key in ("zones", "conceded", "build_up", "propensities")
            if key in tables
        },
    )
