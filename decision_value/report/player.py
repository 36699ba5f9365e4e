"""A ranked player's page."""

from decision_value.presenting.wording import ordinal, plural
from decision_value.ratings.contributions import MEASURES
from decision_value.report.site import Site, player_page
from decision_value.store.table_schema import Row

MOMENTS = 3
NOTABLE = 25  # percentile points from either end
_NO_VIRTUE = ("impact", "risk")  # the first is the headline, and the second a style


def _extremes(player: Row) -> tuple[list[str], list[str]]:
    """The measures that repeat in which he stands highest, and lowest."""
    known = {
        measure.label.lower(): player[f"{name}_percentile"]
        for name, measure in MEASURES.items()
        if name not in _NO_VIRTUE and player[f"{name}_repeats"] and player[f"{name}_percentile"] is not None
    }
    rising = sorted(known, key=known.__getitem__)
    high = [name for name in reversed(rising) if known[name] >= 100 - NOTABLE]
    low = [name for name in rising if known[name] <= NOTABLE]
    return high[:2], low[:2]


def summary(player: Row) -> str:
    rank, best, worst = (ordinal(player[name]) for name in ("rank", "rank_low", "rank_high"))
    said = (
        f"{player['known_as']} is {rank} of {player['peers']} {plural(player['position'])} for impact, "
        f"and could be anywhere from {best} to {worst}."
    )
    for quarter, measures in zip(("top", "bottom"), _extremes(player), strict=True):
        if measures:
            said += f" He is in their {quarter} quarter for {' and '.join(measures)}."
    return said


def _largest(moves: list[Row], verdict: str | None, by: str) -> list[Row]:
    return sorted((move for move in moves if move["verdict"] == verdict), key=lambda move: -move[by])[:MOMENTS]


def write_player(site: Site, player: Row, similar: list[Row], moves: list[Row], clips: Row) -> None:
    valuable = [
        move for move in _largest(moves, None, "value_added") if move["value_added"] > 0 and not move["gap_counts"]
    ]
    best = (_largest(moves, "good", "value_added") + valuable)[:MOMENTS]
    site.page(
        player_page(player),
        "player",
        player=player,
        summary=summary(player),
        clips=clips,
        similar=similar,
        moments={"good": best, "mistake": _largest(moves, "mistake", "cost")},
    )
