"""A season's section of the front page, and its page of players."""

from typing import Any

import polars as pl

from decision_value import plots
from decision_value.analysis import ratings
from decision_value.analysis.shortlist import in_order
from decision_value.football.minutes import POSITION_GROUPS
from decision_value.plots.style import PER
from decision_value.report.site import Site
from decision_value.report.team import advises, page_name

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


def _heading(position: str, players: pl.DataFrame) -> str:
    return f"Best-rated: {position}" + " (order not reliable)" * players["rank"].is_null().all()


def _policy_gains(tables: dict[str, pl.DataFrame]) -> bool:
    if "policy_evaluation" not in tables:
        return False
    return any(
        map(advises, tables["policy_evaluation"].filter(reward="goals", estimator="doubly_robust").rows(named=True))
    )


def season_section(site: Site, tables: dict[str, pl.DataFrame], paged: set[str]) -> dict[str, Any]:
    """Add the season's pictures and players' page, and return what the front page says of it."""
    teams, unit = tables["teams"], site.common["unit"]
    first = teams.row(0, named=True)
    key, title = f"season-{first['competition_id']}-{first['season_id']}", f"{first['competition']} {first['season']}"
    players = in_order(tables["profiles"])
    rankings = [
        site.picture(
            f"{key}-{position}",
            plots.player_ranking(ranked, _heading(position, ranked), unit),
            f"The best-rated at {position}",
        )
        for position in POSITION_GROUPS
        if len(ranked := players.filter("enough_minutes", position=position)) > 1
    ]
    site.page(
        f"{key}-players",
        "players",
        title=title,
        players=players.rows(named=True),
        positions=[position for position in POSITION_GROUPS if position in players["position"]],
        pictures=rankings + _scatters(site, key, tables),
        download=site.download(f"{key}-players", players),
    )
    pictures = [
        site.picture(f"{key}-table", plots.league_table(teams, unit), "Each team's DV beside its points"),
        site.picture(
            f"{key}-destinations", plots.destination_maps(tables["decisions"], unit), "Turnovers and DV by destination"
        ),
    ]
    if _policy_gains(tables):
        league = tables["propensities"].filter(pl.col("team_id").is_null())
        pictures += [
            site.picture(f"{key}-{view}", plots.propensities(league, view), f"The league's play by {view}")
            for view in ("lane", "phase")
        ]
    return {
        "key": key,
        "title": title,
        "pictures": pictures,
        "download": site.download(f"{key}-teams", teams),
        "teams": [
            row | {"page": page_name(row) if page_name(row) in paged else None} for row in teams.rows(named=True)
        ],
        "matches": tables["decisions"]["match_id"].n_unique(),
        "in_sample": (tables["decisions"]["split"] != "held_out").mean(),
    }
