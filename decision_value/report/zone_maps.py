"""A team's nine zones, as a map and in words. For its opponent, places are drawn and named from the reader's end."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from decision_value import pitch
from decision_value.presenting.wording import number, per_100, percent
from decision_value.report.findings import Finding, Said
from decision_value.store.table_schema import Row

MOST_SAID = 2  # zones that differ from the average
_PLACES = (
    *("in {own} right-back area", "in front of {own} goal", "in {own} left-back area"),
    *("on {own} right of midfield", "in central midfield", "on {own} left of midfield"),
    *("on {own} right wing", "in front of {other} goal", "on {own} left wing"),
)


class Question(NamedTuple):
    """One map, and the words for its largest zone, and for one above the average, or below."""

    title: str
    of: str
    shown: Callable[[float], str]
    most: str
    more: str
    less: str


QUESTIONS = {
    "won": Question(
        "Where they win the ball",
        "of the balls that they win",
        percent,
        "They win it most often",
        "They win a larger share than most teams",
        "They win a smaller share than most teams",
    ),
    "lost": Question(
        "Where they lose it",
        "of the balls that they lose",
        percent,
        "They lose it most often",
        "They lose a larger share than most teams",
        "They lose a smaller share than most teams",
    ),
    "conceded": Question(
        "Where they are open",
        "xG a match in open play",
        number,
        "Opponents set up the most",
        "Opponents set up more than is usual",
        "Opponents set up less than is usual",
    ),
    "choosing": Question(
        "How well they choose",
        "advantage per 100 decisions",
        per_100,
        "",
        "They choose better than most teams",
        "They choose worse than most teams",
    ),
}


def _findings(name: str, tables: dict[str, pl.DataFrame], compared: bool) -> dict[str, Finding]:
    shown = QUESTIONS[name].shown
    if name == "choosing":
        rows, average = tables["zones"].drop_nulls("advantage"), "league_advantage" if compared else None
        return {r["zone"]: Finding.of(r, "advantage", average, r["decisions"], shown) for r in rows.rows(named=True)}
    rows, average = tables["styles"].filter(measure=name), "average" if compared else None
    return {r["zone"]: Finding.of(r, "value", average, r["cases"], shown) for r in rows.rows(named=True)}


def zone_map(name: str, tables: dict[str, pl.DataFrame], compared: bool, opponent: bool = False) -> Row:
    """What pitch.js draws, and in words the largest zone, and those that clearly differ, which are marked."""
    asked, (own, other) = QUESTIONS[name], ("your", "their") if opponent else ("their", "the opponent's")
    order = pitch.ZONES[::-1] if opponent else pitch.ZONES
    found = {order.index(zone): finding for zone, finding in _findings(name, tables, compared).items()}
    places = [place.format(own=own, other=other) for place in _PLACES]
    clear = sorted((zone for zone in found if found[zone].grade == "clear"), key=lambda zone: -abs(found[zone].lead))
    clear, largest = clear[:MOST_SAID], max((finding.value for finding in found.values()), default=0)
    said: dict[int | None, Said] = {}
    if asked.most and largest > 0:
        top, *level = (zone for zone in found if asked.shown(found[zone].value) == asked.shown(largest))
        if level:
            where = " and ".join(places[zone] for zone in (top, *level))
            said[None] = Said(f"{asked.most} {where}: {asked.shown(largest)} {asked.of}, in each.")
        else:
            said[top] = Said(f"{asked.most} {places[top]}: {found[top].figures(asked.of)}.")
    for zone in clear:
        more, less = f"{asked.more} {places[zone]}", f"{asked.less} {places[zone]}"
        if zone in said:
            more, less = (f"{asked.most} {places[zone]}, and {than} than is usual" for than in ("more", "less"))
        said[zone] = found[zone].said(more, less, "", asked.of)
    cells = [
        {
            "zone": zone,
            "shade": round(finding.value / (largest or 1) if asked.most else max(-1, min(1, finding.lead / 4)), 2),
            "text": asked.shown(finding.value),
            "average": "" if finding.average is None else asked.shown(finding.average),
            "marked": zone in clear,
        }
        for zone, finding in found.items()
    ]
    return {"title": asked.title, "of": asked.of, "said": [*said.values()], "drawing": {"zones": cells}}
