"""A season's section of the front page, and its page of players."""

from typing import Any

import polars as pl

from decision_value import plots
from decision_value.football.minutes import POSITION_GROUPS, UNKNOWN
from decision_value.plots.style import PER
from decision_value.ratings import means as ratings
from decision_value.ratings.shortlist import in_order
from decision_value.report.site import Site, season_page
from decision_value.report.team import advises, policy_gain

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


def _answer(teams: pl.DataFrame) -> str:
    by_value = teams.drop_nulls("dv_rank").sort("dv_rank")["team_name"].to_list()
    if len(by_value) < 2:
        return "too few matches have been played to place the teams."
    strongest = teams.filter(rank=1)["team_name"].to_list()
    opening = f"{strongest[0]} were the strongest. " if strongest else ""
    most = "They also" if strongest == by_value[:1] else by_value[0]
    return f"{opening}{most} made the most of the ball, and {by_value[-1]} the least."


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


def season_section(site: Site, tables: dict[str, pl.DataFrame]) -> dict[str, Any]:
    """Add the season's pictures and players' page, and return what the front page says of it."""
    teams, decisions, unit = tables["teams"], tables["decisions"], site.common["unit"]
    first = teams.row(0, named=True)
    key, title = season_page(first), f"{first['competition']} {first['season']}"
    _write_players(site, key, title, tables)
    pictures = [
        site.picture(f"{key}-destinations", plots.destination_maps(decisions, unit), "Turnovers and DV by destination"),
    ]
    if (gain := policy_gain(tables.get("policy_evaluation"))) and advises(gain):
        league = tables["propensities"].filter(pl.col("team_id").is_null())
        pictures += [
            site.picture(f"{key}-{view}", plots.propensities(league, view), f"The league's play by {view}")
            for view in ("lane", "phase")
        ]
    return {
        "key": key,
        "title": title,
        "answer": _answer(teams),
        "pictures": pictures,
        "download": site.download(f"{key}-teams", teams),
        "teams": teams.rows(named=True),
        "matches": tables["matches"].join(decisions, on="match_id", how="semi", maintain_order="left").rows(named=True),
        "in_sample": (decisions["split"] != "held_out").mean(),
    }
