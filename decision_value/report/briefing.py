"""An opposition briefing. It describes, and gives no orders. Sides and zones are named from the reader's end."""

import re
from collections import Counter
from collections.abc import Iterable

import polars as pl

from decision_value import pitch
from decision_value.report import habits
from decision_value.report.findings import FEWEST_TEAMS, Said
from decision_value.report.site import Site, team_page
from decision_value.report.team import best_players
from decision_value.report.zone_maps import zone_map
from decision_value.store.table_schema import Row

LINKS = 8
_SURNAME = re.compile(r"(?:\b(?:al|d[aeio]|de[lnr]|dos|el|en|l[ae]|mac|te[nr]|v[ao]n) )*\S+$", re.IGNORECASE)


def _short_names(people: dict[int, str]) -> dict[int, str]:
    """Surnames, but for those who share one."""
    short = {player: found[0] if (found := _SURNAME.search(name)) else name for player, name in people.items()}
    counts = Counter(short.values())
    return {player: name if counts[name] == 1 else people[player] for player, name in short.items()}


def _network(links: pl.DataFrame, decisions: pl.DataFrame) -> Row:
    """The main links, between the players' usual places in build-up, as the reader faces them."""
    building = decisions.filter(pl.col("x") < 2 * pitch.LENGTH / 3, pl.col("restart").is_null())
    usual = building.group_by("player_id").agg(
        x=(pitch.LENGTH - pl.median("x")).round(1), y=(pitch.WIDTH - pl.median("y")).round(1)
    )
    at = {player: [x, y] for player, x, y in usual.rows()}
    rows = [row for row in links.rows(named=True) if {row["passer_id"], row["receiver_id"]} <= set(at)]
    people = _short_names({row[f"{end}_id"]: row[end] for row in rows for end in ("passer", "receiver")})
    return {
        "links": [{"from": at[r["passer_id"]], "to": at[r["receiver_id"]], "passes": r["passes"]} for r in rows],
        "people": [{"at": at[player], "name": name} for player, name in people.items()],
    }


def _traits(parts: Iterable[list[Said]]) -> list[Said]:
    """The surest finding of each part, so that an opening does not say one thing three times."""
    surest = (max(part, key=lambda one: (one.grade == "clear", one.size)) for part in parts if part)
    return sorted((one for one in surest if one.grade), key=lambda one: -one.size)


def write_briefing(site: Site, tables: dict[str, pl.DataFrame], teams: int) -> None:
    team, links, compared = tables["teams"].row(0, named=True), tables["pass_links"].head(LINKS), teams >= FEWEST_TEAMS
    said = {
        "defending": habits.habits(tables["styles"], habits.DEFENDING, compared),
        "transitions": habits.habits(tables["styles"], habits.TRANSITIONS, compared),
        "building": habits.building_up(tables["build_up"], compared),
    }
    maps = [zone_map(name, tables, compared, opponent=True) for name in ("won", "lost", "conceded")]
    restarts = habits.restarts(tables["build_up"], compared)
    takers = tables["decisions"].filter(restart="corner")["known_as"].value_counts()
    site.page(
        team_page(team, "briefing"),
        "briefing",
        **said,
        team=team,
        compared=compared,
        traits=_traits(said.values()) or _traits([restarts, *(one["said"] for one in maps)]),
        links=links.rows(named=True),
        network=_network(links, tables["decisions"]),
        maps=maps,
        restarts=restarts,
        corner_takers=takers.sort("count", "known_as", descending=True).rows(),
        dangers=best_players(tables["profiles"].filter(pl.col("position") != "goalkeeper")),
        download=site.download(f"{team_page(team)}-styles", tables["styles"]),
    )
