"""Finding moments: by competition, match, team and player, and by what is typed."""

import re
from functools import lru_cache
from typing import Annotated, Literal

import msgspec
import polars as pl

from decision_value.json_files import Id
from decision_value.names import fold, matching
from decision_value.presenting.wording import MATCH_TIME
from decision_value.ratings.standings import SEASON
from decision_value.results import Results
from decision_value.settings import build_settings, parse_seasons
from decision_value.valuing.verdicts import SIZE, Verdict

MOST_WORDS = 12
BRIEF = ["match_id", "event_id", "clock", "known_as", "team_name", "opponent", "type", "outcome", "dv"]
_WHO, _MATCH = ["known_as", "player_name", "team_name"], ["team_name", "opponent", "occasion"]
_VERSUS = re.compile(r" vs?\.?(?: |$)", re.IGNORECASE)


class Search(msgspec.Struct):
    """The finder's boxes. Where nothing has the verdict that is asked for, every move is listed."""

    q: str = ""
    season: str = ""  # C/S
    match: Id | None = None
    team: Id | None = None
    player: Id | None = None
    order: Literal["costliest", "best", "goals", "time"] = "costliest"
    limit: Annotated[int, msgspec.Meta(ge=1, le=5000)] = 40


def _named(moves: pl.DataFrame, query: str, names: list[str]) -> pl.DataFrame:
    options = moves.select(names).unique()
    # Keyed below zero, so that no number typed is taken for an id.
    found = matching(query, {-1 - row: own for row, own in enumerate(options.rows())})
    chosen = options.with_row_index().filter(pl.col("index").is_in([-1 - key for key in found]))
    return moves.join(chosen, on=names, how="semi", maintain_order="left")


def _first_named(moves: pl.DataFrame, query: str, *readings: list[str]) -> pl.DataFrame:
    """The moves of the first reading of the query that finds any."""
    found = (_named(moves, query, names) for names in readings)
    return next((rows for rows in found if len(rows)), moves.clear())


def _typed(moves: pl.DataFrame, words: list[str]) -> pl.DataFrame:
    """A player or a team; a match, by its teams or its stage; a player in a match; and `#12`, a possession."""
    for number in (word[1:] for word in words if word.startswith("#")):
        moves = moves.filter(pl.col("possession").cast(pl.String) == number)
    one, *others = _VERSUS.split(" ".join(word for word in words if not word.startswith("#")), maxsplit=1)
    if not others:
        return _first_named(moves, one, _WHO, _MATCH, _WHO + _MATCH[1:]) if one else moves
    against = _first_named(moves, others[0], ["opponent"], _MATCH[1:])
    if len(met := _named(against, one, ["team_name"])):
        return moves.join(met, on="match_id", how="semi", maintain_order="left")
    return _named(against, one, _WHO)


@lru_cache(maxsize=1)
def _searchable(results: Results) -> pl.DataFrame:
    """Every move, with only the columns that a search reads."""
    searched = [
        "action_id",
        *SEASON,
        "team_id",
        "period",
        "seconds",
        "player_id",
        "player_name",
        "verdict",
        "cost",
        "value_added",
    ]
    possessions = results.rows("decisions", ["match_id", "action_id", "possession"])
    occasion = pl.concat_str("competition", "season", "stage", separator=" ", ignore_nulls=True)
    occasions = results.rows("matches").select("match_id", "stage", occasion=occasion)
    moves = results.rows("moves", BRIEF + searched).join(occasions, on="match_id", maintain_order="left")
    return moves.join(possessions, on=["match_id", "action_id"], maintain_order="left")


def find(results: Results, search: Search) -> dict[str, object]:
    """The first moves that fit, how many do, and the players who can be picked."""
    moves = _searchable(results)
    if seasons := parse_seasons(build_settings({"seasons": search.season}).seasons):
        moves = moves.filter(**dict(zip(SEASON, seasons[0], strict=True)))
    chosen = {
        name: value for name, value in (("match_id", search.match), ("team_id", search.team)) if value is not None
    }
    moves = moves.filter(**chosen) if chosen else moves
    players = (moves if chosen else moves.clear()).select("player_id", "known_as").unique().sort("known_as")
    if search.player is not None:
        moves = moves.filter(player_id=search.player)
    typed = search.q.split()[:MOST_WORDS]
    words = [word for word in typed if fold(word) not in ("goal", "goals")]
    moves, order = _typed(moves, words), "goals" if words != typed else search.order
    verdict = Verdict.GOOD if order == "best" else Verdict.MISTAKE
    if order == "goals":
        moves = moves.filter(outcome="goal")
    elif order != "time" and verdict in moves["verdict"]:
        moves = moves.filter(verdict=verdict).sort(SIZE, descending=True)
    else:
        order = "time"
    rows = moves.head(search.limit).with_columns(clock=MATCH_TIME).select(*BRIEF, "cost", "stage").rows(named=True)
    return {"rows": rows, "total": len(moves), "order": order, "players": players.rows(named=True)}
