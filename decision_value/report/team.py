"""A team's own page."""

import polars as pl

from decision_value import plots
from decision_value.policy.possessions import PHASES
from decision_value.presenting.wording import number, ordinal
from decision_value.report import habits
from decision_value.report.findings import FEWEST_TEAMS
from decision_value.report.moments import notable
from decision_value.report.site import Site, team_page
from decision_value.report.zone_maps import QUESTIONS, zone_map
from decision_value.store.table_schema import Row

MOMENTS, ADVICE, PLAYERS = 6, 4, 3
FORM = 5  # matches
_RESULTS = {"W": "won", "D": "drew", "L": "lost"}


def advises(estimate: Row | None) -> bool:
    """Whether a policy may give advice: its gain, estimated on matches that it never saw, is clear."""
    return estimate is not None and not estimate["in_sample_share"] and estimate["verdict"] == "gain"


def last_results(results: pl.DataFrame) -> pl.DataFrame:
    """Of one team's rows of `team_results`, the latest, each with its `letter`."""
    letter = pl.col("points").replace_strict({3: "W", 1: "D", 0: "L"}, return_dtype=pl.String)
    return results.sort("date", "match_id", nulls_last=True).tail(FORM).with_columns(letter=letter)


def best_players(profiles: pl.DataFrame) -> list[Row]:
    """The ranked players with the most impact, if it is above their position's average."""
    ranked = profiles.filter(pl.col("rank").is_not_null(), pl.col("impact") > 0)
    return ranked.sort("impact", descending=True).head(PLAYERS).rows(named=True)


def policy_gain(estimates: pl.DataFrame | None) -> Row | None:
    """The doubly robust figure, which is the soundest."""
    rows = [] if estimates is None else estimates.filter(estimator="doubly_robust", reward="goals").rows(named=True)
    return next(iter(rows), None)


def standing(team: Row, teams: int) -> str:
    name = team["team_name"]
    if team["dv_rank"] is None:
        return f"{name} have played too little to be placed."
    by_value = f"{ordinal(team['dv_rank'])} of {teams} for the value of their play on the ball"
    said = f"{name} are {ordinal(team['rank'])} for strength, {by_value}" if team["rank"] else f"{name} are {by_value}"
    return f"{said}, and {ordinal(team['points_rank'])} for points per match." if team["points_rank"] else f"{said}."


def _trend(tables: dict[str, pl.DataFrame]) -> str:
    letters = last_results(tables["results"])["letter"].to_list()
    if len(letters) < 2:
        return "".join(f"They {_RESULTS[letter]} their only match here." for letter in letters)
    won, drew, lost = map(letters.count, "WDL")
    said = f"Of their last {len(letters)} matches they won {won}, drew {drew} and lost {lost}."
    if len(strengths := tables.get("strengths", pl.DataFrame())) <= FORM:
        return said
    first, last = (number(strengths["strength"][index]) for index in (-FORM, -1))
    return f"{said} Their strength was {first} going into the first of them, and {last} going into the last."


def _advice(tables: dict[str, pl.DataFrame]) -> list[Row]:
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
    team, compared = tables["teams"].row(0, named=True), teams >= FEWEST_TEAMS
    gain = policy_gain(tables.get("team_epo"))
    site.page(
        team_page(team),
        "team",
        team=team,
        standing=standing(team, teams),
        trend=_trend(tables),
        best=best_players(tables["profiles"]),
        compared=compared,
        defending=habits.habits(tables["styles"], habits.DEFENDING, compared),
        transitions=habits.habits(tables["styles"], habits.TRANSITIONS, compared),
        maps=[zone_map(name, tables, compared) for name in QUESTIONS],
        profile=tables["team_profiles"].row(0, named=True),
        players=tables["profiles"].rows(named=True),
        form=_form(site, team, tables),
        moments=notable(tables["shown"], MOMENTS),
        matches=matches,
        gain=gain,
        advice=_advice(tables) if advises(gain) else [],
        phases=_by_phase(tables) if "phases" in tables else [],
        downloads={
            key: site.download(f"{team_page(team)}-{key}", tables[key])
            for key in ("zones", "conceded", "styles", "build_up", "propensities")
            if key in tables
        },
    )
