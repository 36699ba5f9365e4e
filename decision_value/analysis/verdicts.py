"""Which moves a page may call good, or a mistake."""

from enum import StrEnum

import polars as pl

from decision_value.football.actions import CONFIDENT, STAKES_FLOOR

# A gap counts if it is large in goals, or large for what was at stake and more than a trifle.
LARGE, LARGE_FOR_STAKES, TRIFLE = 0.03, 0.6, 0.008
OBVIOUS = 0.5  # a shot that players take more often than this, such as a tap-in, earns no praise
PROMISE_KEPT = 0.8  # a move that made this share of what its better option promised is no mistake to show


class Verdict(StrEnum):
    """What a move may be listed as."""

    MISTAKE = "mistake"
    GOOD = "good"


STAKES = pl.col("state_value").abs() + STAKES_FLOOR


def _counts(gap: pl.Expr) -> pl.Expr:
    return (gap >= LARGE) | ((gap >= TRIFLE) & (gap >= LARGE_FOR_STAKES * STAKES))


def with_sequels(decisions: pl.DataFrame) -> pl.DataFrame:
    """Add what came of each of one match's decisions: whether its spell `scored`, and the best `reached` after it."""
    goal = (pl.col("outcome") == "goal") | (pl.col("ending") == "own_goal_for")
    return decisions.with_columns(
        scored=goal.cum_max(reverse=True).over("spell"),
        reached=pl.col("state_value").shift(-1).over("spell"),
    )


def verdict() -> pl.Expr:
    """Over judged decisions `with_sequels`. No move is both: a good one has no option that is surely better."""
    shot = pl.col("type") == "shot"
    made = pl.max_horizontal("spell_xg", "reached")
    came_off = pl.col("scored") | (made >= PROMISE_KEPT * pl.col("best_dv")) & (pl.col("best_dv") > 0)
    # Where even the better option promised a loss, the move came off if it cost no more than that.
    came_off |= (pl.col("best_dv") <= 0) & (pl.col("net_xg") >= pl.col("best_dv"))
    sure = pl.col("aim_confidence") >= CONFIDENT
    # A pass that arrived although the frame shows its receiver offside says that the frame is wrong.
    sure &= ~(pl.col("kept") & (pl.col("keep_probability").fill_null(1) < 0.05))
    mistake = sure & _counts(pl.col("regret_low")) & ~came_off
    good = sure & _counts(pl.col("advantage")) & (pl.col("regret_low").fill_null(0) == 0)
    bold = (pl.col("usual") <= OBVIOUS) & (pl.col("scored") | (pl.col("advantage") >= LARGE))
    good &= pl.when(shot).then(bold).otherwise(pl.col("completed") & pl.col("kept"))
    return pl.when(mistake).then(pl.lit(Verdict.MISTAKE)).when(good).then(pl.lit(Verdict.GOOD))


def listed(moves: pl.DataFrame, kind: Verdict, count: int) -> pl.DataFrame:
    """The `count` moves of this kind to show, at most one from a spell.

    Every third is the largest for what was at stake, so that build-up play is not drowned by the penalty area.
    """
    gap = pl.col("regret" if kind is Verdict.MISTAKE else "advantage")
    candidates = moves.filter(verdict=kind).sort(gap, descending=True)
    candidates = candidates.unique(["match_id", "spell"], keep="first", maintain_order=True)
    largest = candidates.head(count - count // 3)
    for_stakes = candidates.slice(len(largest)).sort(gap / STAKES, descending=True).head(count // 3)
    return pl.concat([largest, for_stakes])
