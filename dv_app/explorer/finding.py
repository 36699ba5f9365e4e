"""Finding moments: by competition, match, team and player, and by what is typed."""

from functools import lru_cache
from typing import Annotated, Literal

import msgspec
import polars as pl

from decision_value.json_files import Id
from decision_value.names import fold, matching
from decision_value.ratings.standings import SEASON
from decision_value.results import Results
from decision_value.settings import build_settings, parse_seasons
from decision_value.valuing.verdicts import SIZE, Verdict

MOST_WORDS = 12
BRIEF = ["match_id", "event_id", "clock", "known_as", "team_name", "opponent", "type", "outcome", "dv"]


class Search(msgspec.Struct):
    """The finder's boxes. Where nothing has the verdict that is asked for, every move is listed."""

    q: str = ""
    season: str = ""  # C/S
    match: Id | None = None
    team: Id | None = None
    player: Id | None = None
    order: Literal["costliest", "best", "goals", "time"] = "costliest"
    limit: Annotated[int, msgspec.Meta(ge=1, le=5000)] = 40


def _named(moves: pl.DataFrame, query: str, keys: list[str], names: list[str]) -> pl.DataFrame:
    options = moves.select(*keys, *names).unique()
    # Keyed below zero, so that no number typed is taken for an id.
    found = matching(query, {-1 - row: own for row, own in enumerate(options.select(names).rows())})
    chosen = options.with_row_index().filter(pl.col("index").is_in([-1 - key for key in found]))
    return moves.join(chosen, on=keys, how="semi", maintain_order="left")


def _typed(moves: pl.DataFrame, words: list[str]) -> pl.DataFrame:
    """Two teams about a "v", or else a player or a team; and `#12`, a possession."""
    for number in (word[1:] for word in words if word.startswith("#")):
        moves = moves.filter(pl.col("possession").cast(pl.String) == number)
    words = [word for word in words if not word.startswith("#")]
    if versus := [index for index, word in enumerate(words) if word.lower() in ("v", "vs", "v.", "vs.")]:
        one, other = " ".join(words[: versus[0]]), " ".join(words[versus[0] + 1 :])
        met = _named(_named(moves, one, ["team_id"], ["team_name"]), other, ["opponent_id"], ["opponent"])
        return moves.join(met, on="match_id", how="semi", maintain_order="left")
    if not words:
        return moves
    return _named(moves, " ".join(words), ["player_id", "team_id"], ["known_as", "player_name", "team_name"])


@lru_cache(maxsize=1)
def _searchable(results: Results) -> pl.DataFrame:
    """Every move, with only the columns that a search reads."""
    searched = [
        "action_id",
        *SEASON,
        "team_id",
        "opponent_id",
        "player_id",
        "player_name",
        "verdict",
        "cost",
        "value_added",
    ]
    possessions = results.rows("decisions", ["match_id", "action_id", "possession"])
    return results.rows("moves", BRIEF + searched).join(
        possessions, on=["match_id", "action_id"], maintain_order="left"
    )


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
    rows = moves.head(search.limit).select(*BRIEF, "cost").rows(named=True)
    return {"rows": rows, "total": len(moves), "order": order, "players": players.rows(named=True)}
