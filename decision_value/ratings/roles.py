"""A role finer than position, from where and how a player plays; and whether Choice says more than that does."""

import math

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.football.actions import IS_OPEN_PLAY, IS_SEEN
from decision_value.ratings.standings import SEASON
from decision_value.valuing.places import AIM_LENGTH, LONG, in_box

FEWEST_MOVES = 30
MOSTLY = 0.5  # of the variance of Choice in a position
FEWEST_PEERS = 10
# Each role is a direction among the traits. A player has the one along which he lies furthest from his position's mean.
ROLES = {
    "goalkeeper": {"short-passing keeper": {"long": -1}, "long-kicking keeper": {"long": 1}},
    "centre-back": {
        "ball-playing centre-back": {"moves": 1, "carrying": 1, "heading": -1},
        "stopper": {"moves": -1, "carrying": -1, "heading": 1},
    },
    "full-back": {
        "attacking full-back": {"final_third": 2, "into_box": 1},
        "defensive full-back": {"final_third": -2, "into_box": -1},
    },
    "midfielder": {
        "holding midfielder": {"depth": -2, "into_box": -1, "in_box": -1},
        "box-to-box midfielder": {"range": 2, "in_box": 1, "challenging": 1, "into_box": -1},
        "creating midfielder": {"depth": 1, "into_box": 2, "challenging": -1},
    },
    "attacking-midfielder": {
        "playmaker": {"moves": 1, "in_box": -1, "shooting": -1},
        "shadow striker": {"moves": -1, "in_box": 1, "shooting": 1},
    },
    "winger": {"wide winger": {"width": 1, "shooting": -1}, "inside forward": {"width": -1, "shooting": 1}},
    "striker": {
        "target man": {"heading": 1},
        "poacher": {"in_box": 1, "shooting": 1, "heading": -1},
        "link-up striker": {"moves": 1, "depth": -1, "in_box": -1},
    },
}
ROLE_NAMES = [role for roles in ROLES.values() for role in roles]
_PEERS, _WHO = [*SEASON, "position"], [*SEASON, "player_id"]
_STYLE = ["long", "high", "heading"]


def _traits(decisions: pl.DataFrame, appearances: pl.DataFrame) -> pl.DataFrame:
    """Shares are of his open-play moves or passes. `depth` is beside his team's, so a deep block makes nobody deep."""
    kind, is_pass = pl.col("type"), pl.col("type") == "pass"
    rows = decisions.filter(IS_OPEN_PLAY).with_columns(
        ahead=pl.col("x") - pl.col("x").mean().over("match_id", "team_id")
    )
    moves = pl.struct("match_id", "move").n_unique()
    on_the_ball = rows.group_by(_WHO).agg(
        count=moves,
        seen=IS_SEEN.mean(),
        depth=pl.mean("ahead"),
        final_third=(pl.col("x") > 2 * pitch.LENGTH / 3).mean(),
        range=pl.std("x"),
        width=(pl.col("y") - pitch.WIDTH / 2).abs().mean(),
        in_box=in_box().mean(),
        shooting=(kind == "shot").sum() / moves,
        heading=(pl.col("body_part") == "head").sum() / moves,
        carrying=(pl.col("end_x") - pl.col("x")).clip(0).filter(kind == "carry").sum() / moves,
        into_box=(in_box("aim_") & ~in_box()).filter(is_pass).mean(),
        long=(AIM_LENGTH > LONG).filter(is_pass).mean(),
        high=pl.col("height").eq_missing("high").filter(is_pass).mean(),
    )
    played = appearances.group_by(_WHO).agg(
        moves=pl.sum("moves") / pl.sum("minutes"),
        challenging=pl.sum_horizontal("^taken_(near|middle|far)$").sum() / pl.sum("minutes"),
    )
    return on_the_ball.join(played, on=_WHO)


def _standard(trait: str) -> pl.Expr:
    regulars = pl.col(trait).filter("enough_minutes")
    return ((pl.col(trait) - regulars.mean()) / regulars.std()).over(_PEERS).fill_nan(0).fill_null(0).clip(-3, 3)


def _role(roles: dict[str, dict[str, int]]) -> pl.Expr:
    along = (
        pl.sum_horizontal(weight * pl.col(trait) for trait, weight in way.items()) / math.hypot(*way.values())
        for way in roles.values()
    )
    return pl.concat_list(along).list.arg_max().replace_strict(dict(enumerate(roles)), return_dtype=pl.String)


def _explained(peers: pl.DataFrame) -> float:
    """The share of the variance of the regulars' `rating` that their style explains, as adjusted R²."""
    regulars = peers.filter("enough_minutes")
    if len(regulars) < FEWEST_PEERS:
        return 0.0
    design, rating = np.column_stack([regulars[_STYLE], np.ones(len(regulars))]), regulars["rating"].to_numpy()
    left = rating - design @ np.linalg.lstsq(design, rating, rcond=None)[0]
    return 1 - left.var(ddof=design.shape[1]) / max(rating.var(ddof=1), 1e-12)


def with_roles(profiles: pl.DataFrame, decisions: pl.DataFrame, appearances: pl.DataFrame) -> pl.DataFrame:
    """Add `role`, and `rating_is_style`: whether he is a keeper who was mostly not seen, or how long and high his
    position's players pass explains most of their ratings."""
    traits = _traits(decisions, appearances)
    table = profiles.select(*_WHO, "position", "enough_minutes", "rating").join(traits, on=_WHO, how="left")
    table = table.with_columns(_standard(name) for name in traits.columns if name not in (*_WHO, "count", "seen"))
    role = pl.coalesce(pl.when(position=position).then(_role(roles)) for position, roles in ROLES.items())
    unseen_keeper = (pl.col("position") == "goalkeeper") & (pl.col("seen").fill_null(0) < 0.5)
    found = (
        peers.select(
            *_WHO,
            role=pl.when(pl.col("count") >= FEWEST_MOVES).then(role),
            rating_is_style=unseen_keeper | (_explained(peers) > MOSTLY),
        )
        for peers in table.partition_by(_PEERS)
    )
    return profiles.join(pl.concat(found), on=_WHO, maintain_order="left")
