"""A team's habits in words: without the ball, when it changes hands, in build-up and at restarts."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import polars as pl

from decision_value.presenting.wording import per_100, percent
from decision_value.report.findings import Finding, Said

FEWEST_RESTARTS = 5
_SIDES = {"left": "down your right", "centre": "through the middle", "right": "down your left"}
_LENGTHS = {"short": "short (under 15 m)", "long": "long (over 30 m)"}
_RESTARTS = {"goal kick": "long", "corner": "short", "free kick": "long", "throw in": "long"}
_ALWAYS_SAID = ("goal kick", "corner")


class Habit(NamedTuple):
    """The words for a measure of `styles` above the average, below it and near it, and what its figure is of."""

    more: str
    less: str
    plain: str
    of: str
    shown: Callable[[float], str] = percent


def _metres(value: float) -> str:
    return f"{value:.0f} m"


_per_100_balls = partial(per_100, signed=False)

DEFENDING = {
    "block": Habit(
        "They defend higher than most teams",
        "They defend deeper than most teams",
        "How high they defend",
        "from their goal is where opponents have the ball",
        _metres,
    ),
    "height": Habit(
        "They win the ball higher than most teams",
        "They win the ball deeper than most teams",
        "Where they win the ball",
        "from their goal",
        _metres,
    ),
    "pressure": Habit(
        "They press high more than most teams",
        "They press high less than most teams",
        "Their high press",
        "of opponents' actions in their own half are under pressure",
    ),
    "high_wins": Habit(
        "They force more losses high up than most teams",
        "They force fewer losses high up than most teams",
        "Losses that they force high up",
        "of opponents' actions in their own half lose the ball there",
        lambda share: f"{share:.1%}",
    ),
}
TRANSITIONS = {
    "counters": Habit(
        "They break from deep more than most teams",
        "They break from deep less than most teams",
        "Breaks from deep",
        "of the balls won in their half reach the final third in ten seconds",
    ),
    "counter_xg": Habit(
        "They make more of counter-attacks than most teams",
        "They make less of counter-attacks than most teams",
        "Their counter-attacks",
        "xG in the first ten seconds, per 100 balls won short of the final third",
        _per_100_balls,
    ),
    "won_back": Habit(
        "They win it straight back more than most teams",
        "They win it straight back less than most teams",
        "Their counter-press",
        "of the balls that opponents win are won back in ten seconds",
    ),
    "countered": Habit(
        "They are broken against more than most teams",
        "They are broken against less than most teams",
        "Breaks against them",
        "of the balls that opponents win in their own half reach the final third in ten seconds",
    ),
    "countered_xg": Habit(
        "They concede more to counter-attacks than most teams",
        "They concede less to counter-attacks than most teams",
        "Counter-attacks against them",
        "xG in the first ten seconds, per 100 balls that opponents win short of the final third",
        _per_100_balls,
    ),
}


def habits(styles: pl.DataFrame, asked: dict[str, Habit], compared: bool) -> list[Said]:
    """One team's, in the order asked. Pressure is left out where the provider records none."""
    rows, average = {row["measure"]: row for row in styles.rows(named=True)}, "average" if compared else None
    return [
        Finding.of(rows[name], "value", average, rows[name]["cases"], shown).said(*words)
        for name, (*words, shown) in asked.items()
        if name in rows
    ]


def _shares(rows: pl.DataFrame, compared: bool) -> dict[str, Finding]:
    average, cases = "league_share" if compared else None, int(rows["passes"].sum())
    return {row["kind"]: Finding.of(row, "share", average, cases, percent) for row in rows.rows(named=True)}


def building_up(build_up: pl.DataFrame, compared: bool) -> list[Said]:
    """How long they go, and the side that they favour: beyond the average, or else in all."""
    said, of = [], "of their forward passes"
    if long := _shares(build_up.filter(aspect="length"), compared).get("long"):
        words = "They go long more than most teams", "They go long less than most teams", "Long balls"
        said.append(long.said(*words, f"{of} are over 30 m"))
    sides = _shares(build_up.filter(aspect="side"), compared)
    if favoured := [side for side, finding in sides.items() if finding.grade and finding.lead > 0]:
        side = max(favoured, key=lambda side: sides[side].lead)
        said.append(sides[side].said(f"They come {_SIDES[side]} more than most teams", "", "", of))
    elif sides:
        side = max(sides, key=lambda side: sides[side].value)
        said.append(Said(f"They come {_SIDES[side]} most often: {sides[side].figures(of)}."))
    return said


def restarts(build_up: pl.DataFrame, compared: bool) -> list[Said]:
    """How often their goal kicks go long and their corners short; and other restarts, where they clearly differ."""
    said = []
    for restart, length in _RESTARTS.items():
        lengths = _shares(build_up.filter(pl.col("kind").str.ends_with(restart), aspect="restart"), compared)
        found = lengths.get(f"{length} {restart}")
        if not found or found.cases < FEWEST_RESTARTS or not (found.grade == "clear" or restart in _ALWAYS_SAID):
            continue
        name, way = f"{restart.capitalize().replace(' in', '-in')}s", _LENGTHS[length]
        more, less = (f"{name} go {way} {how} often than is usual" for how in ("more", "less"))
        said.append(found.said(more, less, f"{name} that go {way}", f"of {found.cases:,}"))
    return said
