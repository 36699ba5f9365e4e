"""An opposition briefing. Every side and zone is named from the reader's end of the pitch."""

import polars as pl

from decision_value import pitch
from decision_value.presenting.wording import percent
from decision_value.report.findings import FEWEST_TEAMS, findings, worth_saying, zone_map
from decision_value.report.site import Site, team_page
from decision_value.store.table_schema import Row

LINKS, DANGERS, FEWEST = 8, 3, 5
_SIDES = {"left": "down your right", "centre": "through the middle", "right": "down your left"}
_LENGTHS = {"short": "short (under 15 m)", "medium": "15 to 30 m", "long": "long (over 30 m)"}


def _graded(row: Row, words: str, compared: bool) -> Row:
    if not compared:
        return {"words": f"{words}: {percent(row['share'])} of them.", "grade": "hint"}
    differs = not row["share_low"] <= row["league_share"] <= row["share_high"]
    figures = f"{percent(row['share'])}, against {percent(row['league_share'])} for other teams"
    return {"words": f"{words}: {figures}.", "grade": "clear" if differs else "hint"}


def _habits(build_up: pl.DataFrame, compared: bool) -> list[Row]:
    """The side and the length that they favour most, beyond the league if they can be `compared` with one."""
    habits, favour = [], pl.col("share") - pl.col("league_share") * compared
    for aspect, names, verb in (("side", _SIDES, "come"), ("length", _LENGTHS, "go")):
        for row in build_up.filter(aspect=aspect).top_k(1, by=favour).rows(named=True):
            how = "more than most teams' do" if compared else "most often"
            habits.append(_graded(row, f"Their forward passes {verb} {names[row['kind']]} {how}", compared))
    return habits


def _restarts(build_up: pl.DataFrame, compared: bool) -> list[Row]:
    """How they most often take each kind."""
    rows = build_up.filter(aspect="restart").with_columns(
        pl.col("kind").str.splitn(" ", 2).struct.rename_fields(["length", "restart"])
    )
    rows = rows.unnest("kind").filter(pl.col("passes").sum().over("restart") >= FEWEST)
    usual = rows.sort("restart", "share", "length").unique("restart", keep="last", maintain_order=True)
    return [
        _graded(
            row,
            f"{row['restart'].capitalize().replace('Throw in', 'Throw-in')}s mostly go {_LENGTHS[row['length']]}",
            compared,
        )
        for row in usual.rows(named=True)
    ]


def _network(links: pl.DataFrame, decisions: pl.DataFrame) -> Row:
    """The main links, between the players' usual places in build-up, as the reader faces them."""
    building = decisions.filter(pl.col("x") < 2 * pitch.LENGTH / 3, pl.col("restart").is_null())
    usual = building.group_by("player_id").agg(
        x=(pitch.LENGTH - pl.median("x")).round(1), y=(pitch.WIDTH - pl.median("y")).round(1)
    )
    at = {player: [x, y] for player, x, y in usual.rows()}
    rows = [row for row in links.rows(named=True) if {row["passer_id"], row["receiver_id"]} <= set(at)]
    people = {row[f"{end}_id"]: row[end] for row in rows for end in ("passer", "receiver")}
    return {
        "links": [{"from": at[r["passer_id"]], "to": at[r["receiver_id"]], "passes": r["passes"]} for r in rows],
        "people": [
            {"at": at[player], "name": name.split()[-1] if name.split() else ""} for player, name in people.items()
        ],
    }


def write_briefing(site: Site, tables: dict[str, pl.DataFrame], teams: int) -> None:
    team, links, compared = tables["teams"].row(0, named=True), tables["pass_links"].head(LINKS), teams >= FEWEST_TEAMS
    found = findings(tables) if compared else []
    weak = {name: worth_saying([f for f in found if f.question == name])[1][:2] for name in ("losing", "conceding")}
    takers = (
        tables["decisions"]
        .filter(restart="corner")["known_as"]
        .value_counts()
        .sort("count", "known_as", descending=True)
    )
    regulars = tables["profiles"].filter("enough_minutes").drop_nulls("value_added_per_90")
    site.page(
        team_page(team, "briefing"),
        "briefing",
        team=team,
        compared=compared,
        habits=_habits(tables["build_up"], compared),
        links=links.rows(named=True),
        network=_network(links, tables["decisions"]),
        weak=weak,
        maps={name: zone_map(found, name, said, opponent=True) for name, said in weak.items()},
        restarts=_restarts(tables["build_up"], compared),
        corner_takers=takers["known_as"].head(2).to_list(),
        corners=next(iter(tables["restarts"].filter(restart="corner").rows(named=True)), None),
        dangers=regulars.sort("value_added_per_90", descending=True).head(DANGERS).rows(named=True),
    )
