"""A team's page, and the moments that it and the match review draw."""

from typing import Any, NamedTuple

import polars as pl
from msgspec.structs import replace

from decision_value import plots
from decision_value.analysis.verdicts import Verdict, listed
from decision_value.football.moment import Moment
from decision_value.policy.possessions import PHASES
from decision_value.report import sentences
from decision_value.report.site import Site
from decision_value.results import Results

MOMENTS, LINKS, FEWEST_PASSES = 3, 6, 5


class TeamJob(NamedTuple):
    """One team's rows of each table, small enough to send to a worker."""

    common: dict[str, Any]
    tables: dict[str, pl.DataFrame]
    moments: dict[str, list[Moment]]


def page_name(team: dict[str, Any]) -> str:
    """Ids, never names, make file names."""
    return f"team-{team['competition_id']}-{team['season_id']}-{team['team_id']}"


def notable(moves: pl.DataFrame, count: int = MOMENTS) -> dict[str, pl.DataFrame]:
    return {"best": listed(moves, Verdict.GOOD, count), "costliest": listed(moves, Verdict.MISTAKE, count)}


def moments_of(results: Results, moves: pl.DataFrame) -> dict[str, list[Moment]]:
    found = {
        name: [results.moment(match_id=m, action_id=a) for m, a in rows.select("match_id", "action_id").rows()]
        for name, rows in notable(moves).items()
    }
    return {
        name: [replace(m, decision=m.decision | {"simulated": results.simulated}) for m in found[name]]
        for name in found
    }


def drawn(site: Site, moments: dict[str, list[Moment]]) -> dict[str, list[dict[str, Any]]]:
    def card(moment: Moment) -> dict[str, Any]:
        real = moment.decision
        picture = site.picture(
            f"moment-{real['match_id']}-{real['action_id']}",
            plots.decision(moment),
            f"{real['known_as']} at {real['clock']}",
        )
        return real | {"picture": picture}

    return {name: [card(moment) for moment in group] for name, group in moments.items()}


def advises(estimate: dict[str, Any]) -> bool:
    """Whether a policy may give advice: its gain, estimated on matches that it never saw, is above zero."""
    return not estimate["in_sample_share"] and (estimate["gain"] or 0) > 0


def team_page(job: TeamJob) -> dict[str, bytes]:
    site, tables, unit = Site(job.common), job.tables, job.common["unit"]
    team = tables["teams"].row(0, named=True)
    name = page_name(team)
    maps = {
        "dv": ("zones", "dv", "What their decisions are worth", unit, True),
        "advantage": ("zones", "advantage", "How well they choose", unit, True),
        "conceded": ("conceded", "dv", "Value that opponents make against them", unit, False),
        "errors": ("zones", "turnover", "How often they lose the ball", "losses per 100 decisions", False),
    }
    pictures = {
        key: site.picture(f"{name}-{key}", plots.zones(tables[table], value, title, units, good), title)
        for key, (table, value, title, units, good) in maps.items()
    }
    profile = tables["team_profiles"].row(0, named=True)
    pictures["profile"] = site.picture(f"{name}-profile", plots.profile(profile), "The team's profile")
    estimates = tables["team_epo"].filter(estimator="doubly_robust").rows(named=True) if "team_epo" in tables else []
    epo = {row["reward"]: row for row in estimates}
    if "goals" in epo and advises(epo["goals"]):
        for view in ("lane", "phase"):
            pictures[view] = site.picture(
                f"{name}-{view}", plots.propensities(tables["propensities"], view), f"Actual and optimal play by {view}"
            )
    phases = [
        {"phase": phase, "own": own, "conceded": conceded}
        for phase in (PHASES if "phases" in tables else ())
        for own in tables["phases"].filter(phase=phase).rows(named=True)
        for conceded in tables["conceded_phases"].filter(phase=phase).rows(named=True)
    ]
    site.page(
        name,
        "team",
        team=team,
        pictures=pictures,
        phases=phases,
        epo=epo,
        players=tables["profiles"].rows(named=True),
        profile=profile,
        build_up=tables["build_up"].filter(pl.col("passes") >= FEWEST_PASSES).rows(named=True),
        links=tables["pass_links"].head(LINKS).rows(named=True),
        moments=drawn(site, job.moments),
        on_the_ball=sentences.on_the_ball(tables["teams"], tables["zones"], unit),
        off_the_ball=sentences.off_the_ball(
            [tables[key] for key in ("conceded", "conceded_phases") if key in tables], unit
        )
        + sentences.errors(tables["zones"], tables.get("phases")),
        downloads={
            key: site.download(f"{name}-{key}", tables[key])
            for key in (
                "zones",
                "conceded",
                "phases",
                "conceded_phases",
                "profiles",
                "build_up",
                "pass_links",
                "propensities",
            )
            if key in tables
        },
    )
    return site.files
