"""A season's section of the front page, and its page of players."""

import polars as pl

from decision_value import plots
from decision_value.football.minutes import POSITION_GROUPS, UNKNOWN
from decision_value.plots.style import PER
from decision_value.presenting.wording import number
from decision_value.ratings import means as ratings
from decision_value.ratings.shortlist import in_order
from decision_value.report.site import Site, season_page
from decision_value.report.team import FORM, advises, last_results, policy_gain
from decision_value.store.table_schema import Row

LEADERS = 8  # of each position
MIN_ACTIONS = 5  # clearances or shots that a player needs to be drawn


def _scatters(site: Site, key: str, tables: dict[str, pl.DataFrame]) -> list[dict[str, str]]:
    """Figures 5.17 and 5.19."""
    unit, by_type = site.common["unit"], tables["player_actions"].filter(pl.col("decisions") >= MIN_ACTIONS)
    scaled = pl.col("dv", "dv_low", "dv_high") * PER
    others = ratings.breakdown(
        tables["decisions"].filter(pl.col("type") != "clearance", position="centre-back"), ratings.PLAYER, [], ("dv",)
    )
    defenders = (
        by_type.filter(type="clearance")
        .select(*ratings.PLAYER, "simulated", clearing=pl.col("dv") * PER)
        .join(others, on=ratings.PLAYER, maintain_order="left")
    )
    shooters = by_type.filter(type="shot").join(
        tables["players"].select(*ratings.PLAYER, "shots_per_match"), on=ratings.PLAYER, maintain_order="left"
    )
    plans = {
        "defenders": (
            defenders,
            "clearing",
            (f"DV of clearances, {unit}", "DV of other decisions, with 95% interval"),
            "Centre-backs: clearances and the rest",
        ),
        "shooters": (
            shooters,
            "shots_per_match",
            ("open-play shots per match", "DV per 100 shots, with 95% interval"),
            "Who shoots often, and from good places",
        ),
    }
    return [
        site.picture(f"{key}-{name}", plots.player_scatter(rows.with_columns(scaled), x, "dv", labels, title), title)
        for name, (rows, x, labels, title) in plans.items()
        if len(rows) > 2
    ]


def _leader(teams: list[Row]) -> str:
    first = teams[0]
    if first["strength"] is None:
        return f"{max(teams, key=lambda team: team['dv'])['team_name']} made the most of the ball."
    said = f"{first['team_name']} rate strongest, {number(first['strength'])} goals a match above the average team"
    if first["rank"] is None:
        return f"{said}, though there is too little here to rank them."
    rivals = sum(team["rank_low"] == 1 for team in teams[1:])
    return f"{said}, though {rivals} other{'s' * (rivals > 1)} could be." if rivals else f"{said}."


def _answer(teams: list[Row]) -> str:
    """`teams` are strongest first, each with its `form`."""
    if sum(team["dv_rank"] is not None for team in teams) < 2:
        return "too few matches have been played to place the teams."
    said = _leader(teams)
    points = {team["team_name"]: team["form"]["points"].sum() for team in teams if len(team["form"]) == FORM}
    if not points:
        return said
    best = [name for name in points if points[name] == max(points.values())]
    return f"{said} In form: {', '.join(best)}, with {points[best[0]]} points from the last {FORM} matches."


def _write_players(site: Site, key: str, title: str, tables: dict[str, pl.DataFrame]) -> None:
    players = in_order(tables["profiles"])
    by_position = {position: players.filter(position=position) for position in (*POSITION_GROUPS, UNKNOWN)}
    site.page(
        f"{key}-players",
        "players",
        title=title,
        players=players.rows(named=True),
        positions=[position for position, rows in by_position.items() if len(rows)],
        leaders={
            position: rows.drop_nulls("rank").head(LEADERS).rows(named=True)
            for position, rows in by_position.items()
            if rows["rank"].count()
        },
        pictures=_scatters(site, key, tables),
    )


def season_section(site: Site, tables: dict[str, pl.DataFrame]) -> dict[str, str]:
    """Add the season's pictures and players' page, and return what the front page says of it."""
    teams, decisions, unit = tables["teams"], tables["decisions"], site.common["unit"]
    first = teams.row(0, named=True)
    key, title = season_page(first), f"{first['competition']} {first['season']}"
    _write_players(site, key, title, tables)
    pictures = [
        site.picture(f"{key}-destinations", plots.destination_maps(decisions, unit), "Turnovers and DV by destination"),
    ]
    if advises(policy_gain(tables.get("policy_evaluation"))):
        league = tables["propensities"].filter(pl.col("team_id").is_null())
        pictures += [
            site.picture(f"{key}-{view}", plots.propensities(league, view), f"The league's play by {view}")
            for view in ("lane", "phase")
        ]
    rows = [
        team | {"form": last_results(tables["results"].filter(team_id=team["team_id"]))}
        for team in teams.rows(named=True)
    ]
    season = {
        "key": key,
        "title": title,
        "pictures": pictures,
        "download": site.download(f"{key}-teams", teams),
        "teams": rows,
        "matches": tables["matches"].join(decisions, on="match_id", how="semi", maintain_order="left").rows(named=True),
        "in_sample": (decisions["split"] != "held_out").mean(),
    }
    return {"key": key, "title": title, "answer": _answer(rows), "html": site.html("season", season=season)}
