"""Which moves a page may call good, or a mistake, and where it may name another option."""

from enum import StrEnum

import polars as pl

from decision_value.football.actions import IS_OPEN_PLAY
from decision_value.football.match import GOAL_DIFFERENCE, MINUTE
from decision_value.rules import RULES


class Verdict(StrEnum):
    """What a move may be listed as."""

    MISTAKE = "mistake"
    GOOD = "good"


class Cause(StrEnum):
    """Of a mistake: a better option was on, or a sound idea was badly played."""

    CHOICE = "choice"
    EXECUTION = "execution"


STAKES = pl.col("state_value").abs() + RULES.stakes_floor
CHOICE_SLOPE = 5  # without options, `choice` is the logistic of this times the advantage over the stakes
SIZE = pl.coalesce("cost", "value_added")  # what lists are ordered by: a mistake's cost, else what the move added
SURE_OF_AIM = pl.col("aim_confidence") >= RULES.confident
# A pass that arrived although the frame shows its receiver offside, or nobody there, says that the frame is wrong.
_TRUSTED = SURE_OF_AIM & ~(pl.col("kept") & (pl.col("keep_probability").fill_null(1) < RULES.hopeless))
_MAY_BLAME = _TRUSTED & ~pl.col("scored") & ~pl.col("contested").fill_null(False)


def counts(gap: pl.Expr) -> pl.Expr:
    """Whether a gap is large in goals, or large for what was at stake and more than a trifle."""
    return (gap >= RULES.large_gap) | ((gap >= RULES.trifle) & (gap >= RULES.large_for_stakes * STAKES))


def _is_good() -> pl.Expr:
    from_little = pl.col("state_value") < RULES.clear_chance  # a tap-in was somebody else's good move
    came_off = (
        pl.when(type="shot").then((pl.col("outcome") == "goal") & from_little).otherwise(pl.col("outcome") == "kept")
    )
    well_played = pl.col("judged") & _TRUSTED & came_off & pl.col("completed")
    return (well_played | pl.col("before_penalty")) & (pl.col("value_added") >= RULES.much_added)


def _gap_counts() -> pl.Expr:
    """Whether the best option is surely and markedly better, and may be held against him."""
    made = pl.max_horizontal("spell_xg", "reached")
    as_promised = (pl.col("best_dv") > 0) & (made >= RULES.promise_kept * pl.col("best_dv"))
    seeing_it_out = GOAL_DIFFERENCE.gt(0) & MINUTE.ge(RULES.closing_minutes) & pl.col("kept")
    excused = _is_good() | as_promised | seeing_it_out
    return (_MAY_BLAME & counts(pl.col("regret_low")) & ~excused).fill_null(False)


def with_verdicts(decisions: pl.DataFrame) -> pl.DataFrame:
    """Add `gap_counts`, `verdict`, and a mistake's `cause` and `cost`, to decisions `with_sequels`."""
    table = decisions.with_columns(gap_counts=_gap_counts())
    lost = (pl.col("outcome") == "lost") & ~pl.col("kept") & pl.col("body_part").ne_missing("head")
    given_away = pl.col("keep_probability") * pl.col("danger")
    cheaply = _MAY_BLAME & lost & (pl.col("keep_probability") >= RULES.cheap) & (given_away >= RULES.costly)
    clear = (pl.col("best_dv") >= RULES.clear_chance) & (pl.col("regret_low") >= RULES.clear_gap)
    passed_up = pl.col("gap_counts") & clear & IS_OPEN_PLAY
    cost = pl.max_horizontal(pl.when(cheaply).then(given_away), pl.when(passed_up).then("regret"))
    cause = pl.when("gap_counts").then(pl.lit(Cause.CHOICE)).otherwise(pl.lit(Cause.EXECUTION))
    return table.with_columns(
        verdict=pl.when(cost.is_not_null()).then(pl.lit(Verdict.MISTAKE)).when(_is_good()).then(pl.lit(Verdict.GOOD)),
        cause=pl.when(cost.is_not_null()).then(cause),
        cost=cost,
    )


def listed(moves: pl.DataFrame, kind: Verdict, count: int) -> pl.DataFrame:
    """The `count` largest moves of this kind, at most one from a spell."""
    largest = moves.filter(verdict=kind).sort(SIZE, descending=True)
    return largest.unique(["match_id", "spell"], keep="first", maintain_order=True).head(count)
