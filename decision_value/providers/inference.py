"""What a provider leaves unsaid, from the touches before and after. Every table here is a match's rows in order."""

import polars as pl

from decision_value import pitch
from decision_value.football.actions import PASSES, Restart, before
from decision_value.football.match import SHOOT_OUT

SHORTEST_CARRY, LONGEST_CARRY, CARRY_SECONDS = 2.0, 60.0, 15.0  # metres, metres, and seconds at most
PASS_SPEED = 14.0  # m/s, to tell when a carry began
SAME_DUEL = 1.5  # seconds between a duel in the air and the header that came of it, at most
CENTRE_SPOT = 6.0  # metres within which a kick-off is recorded
GOAL_AREA = {"x": 5.5, "y": pitch.WIDTH / 2}
SIZES = {"x": pitch.LENGTH, "y": pitch.WIDTH}
_RESTARTS = {
    "throw_in": Restart.THROW_IN.value,
    "goalkick": Restart.GOAL_KICK.value,
    "shot_penalty": Restart.PENALTY.value,
    **dict.fromkeys(["corner_crossed", "corner_short"], Restart.CORNER.value),
    **dict.fromkeys(["freekick_crossed", "freekick_short", "shot_freekick"], Restart.FREE_KICK.value),
}
_LEAVE_THE_BALL_AT_FOOT = ["interception", "tackle", "take_on", "keeper_claim", "keeper_pick_up"]

_KIND, _TEAM, _PLAYER = pl.col("type_name"), pl.col("team_id"), pl.col("player_id")
_IS_PASS = _KIND.is_in(PASSES).fill_null(False)
IS_SHOT = _KIND.str.starts_with("shot").fill_null(False)
BY_THE_KEEPER = (_KIND.str.starts_with("keeper") | (_KIND == "goalkick")).fill_null(False)
_IS_PLAY = _IS_PASS | IS_SHOT | _KIND.is_in(["dribble", "take_on", "clearance"]).fill_null(False)


def _length(x: pl.Expr, y: pl.Expr, to_x: pl.Expr, to_y: pl.Expr) -> pl.Expr:
    return ((to_x - x) ** 2 + (to_y - y) ** 2).sqrt()


def _in_a_corner(prefix: str = "") -> pl.Expr:
    on_a_goal_line = ~pl.col(f"{prefix}x").is_between(0.1, pitch.LENGTH - 0.1)
    return on_a_goal_line & ~pl.col(f"{prefix}y").is_between(0.1, pitch.WIDTH - 0.1)


def _next(value: pl.Expr, among: pl.Expr) -> pl.Expr:
    """`value` in the period's next row of those `among`."""
    same_period = pl.when(among).then("period").shift(-1).backward_fill() == pl.col("period")
    return pl.when(same_period).then(pl.when(among).then(value).shift(-1).backward_fill())


def turned(where: pl.Expr) -> list[pl.Expr]:
    """The places of those rows as the other team sees them."""
    names = {f"{prefix}{axis}": size for prefix in ("", "end_") for axis, size in SIZES.items()}
    return [pl.when(where).then(size - pl.col(name)).otherwise(name).alias(name) for name, size in names.items()]


def without_placeholders(touches: pl.DataFrame) -> pl.DataFrame:
    """Providers write a corner of the pitch for a place that they did not see. Nobody but a taker plays from one."""
    from_a_corner = (_IS_PASS & (_KIND != "goalkick") & (pl.col("x") > pitch.LENGTH / 2)) | (_KIND == "throw_in")
    is_corner_kick = _KIND.str.starts_with("corner") | (pl.col("restart") == Restart.CORNER.value)
    unseen = _in_a_corner() & ~(from_a_corner | is_corner_kick).fill_null(False)
    return touches.with_columns(
        pl.when(~unseen).then(pl.col("x", "y")), pl.when(~_in_a_corner("end_")).then(pl.col("end_x", "end_y"))
    )


def facing_goal(touches: pl.DataFrame, together: bool = False) -> pl.DataFrame:
    """Turn each team's period round if it is played towards x = 0, as its shots, corners and defending show.

    Where both teams were recorded on one fixed pitch, they turn `together`.
    """
    attacks, defends = IS_SHOT | _KIND.str.starts_with("corner"), BY_THE_KEEPER | (_KIND == "clearance")
    evidence = (pl.col("x") - pitch.LENGTH / 2).sign() * (attacks.cast(pl.Int8) - defends.cast(pl.Int8))
    backwards = evidence.sum().over(["period"] if together else ["period", "team_id"]) < 0
    return touches.with_columns(backwards=backwards).with_columns(turned(pl.col("backwards"))).drop("backwards")


def _with_places(touches: pl.DataFrame) -> pl.DataFrame:
    """A keeper without a place is in his goal area, and anyone else where the ball last was.

    That is too rough to value a pass or a shot by, but for a goal kick.
    """
    unplaced = pl.col("x").is_null()
    last_team = pl.when(~unplaced).then(_TEAM).shift().forward_fill()

    def last_seen(axis: str) -> pl.Expr:
        place = pl.when(~unplaced).then(pl.coalesce(f"end_{axis}", axis)).shift().forward_fill()
        ours = pl.when(last_team == _TEAM).then(place).otherwise(SIZES[axis] - place).fill_null(SIZES[axis] / 2)
        return pl.when(BY_THE_KEEPER).then(GOAL_AREA[axis]).when(_KIND.is_not_null()).then(ours)

    return touches.with_columns(
        **{axis: pl.coalesce(axis, last_seen(axis)) for axis in SIZES},
        left_out=pl.coalesce(
            "left_out",
            pl.when(_IS_PLAY & _PLAYER.is_null()).then(pl.lit("no_player")),
            pl.when(unplaced & (_IS_PASS | IS_SHOT) & ~BY_THE_KEEPER).then(pl.lit("no_place")),
        ),
        placed=~unplaced | BY_THE_KEEPER,
    )


def _with_sequels(touches: pl.DataFrame) -> pl.DataFrame:
    """A pass without an end stops at the next touch, and one without a receiver went to the next team-mate."""
    same_team = _next(_TEAM, pl.col("placed")) == _TEAM
    moves_it, ends = _IS_PASS | (_KIND == "dribble"), {}
    for axis, size in SIZES.items():
        place = _next(pl.col(axis), pl.col("placed"))
        at_next_touch = pl.when(moves_it).then(pl.when(same_team).then(place).otherwise(size - place))
        ends[f"end_{axis}"] = pl.coalesce(f"end_{axis}", at_next_touch)
    kept = _next(_TEAM, _IS_PLAY) == _TEAM
    result = pl.coalesce("result_name", pl.when(kept).then(pl.lit("success")).otherwise(pl.lit("fail")))
    # A team-mate who only touches the ball after the opponent has played it did not receive this pass.
    touches = touches.with_columns(**ends, result_name=result, plays=_IS_PLAY.cum_sum() - _IS_PLAY)
    next_mate = _PLAYER.shift(-1).over("period", "team_id")
    straight_to_him = pl.col("plays").shift(-1).over("period", "team_id") == pl.col("plays") + 1
    receiver = pl.coalesce("receiver_id", pl.when(straight_to_him & next_mate.ne_missing(_PLAYER)).then(next_mate))
    return touches.with_columns(receiver_id=pl.when(_IS_PASS & (pl.col("result_name") == "success")).then(receiver))


def _with_duels(touches: pl.DataFrame) -> pl.DataFrame:
    """Providers record a duel in the air apart from what its winner played."""
    duel = pl.when("aerial").then("seconds")
    apart = pl.min_horizontal(pl.col("seconds") - duel.forward_fill(), duel.backward_fill() - pl.col("seconds"))
    released = (_IS_PASS | IS_SHOT | (_KIND == "clearance")) & pl.col("body_part").ne_missing("foot")
    return touches.with_columns(
        contested=(released & (apart.over("period", "player_id") <= SAME_DUEL)).fill_null(False)
    )


def _with_restarts(actions: pl.DataFrame) -> pl.DataFrame:
    """The first pass of a period, or after a goal, is a kick-off if it is from the centre spot."""
    scored = (IS_SHOT & (pl.col("result_name") == "success")) | (pl.col("result_name") == "owngoal")
    since = pl.col("period") * 1000 + scored.cum_sum()
    opens = pl.when(_IS_PASS).then(since).is_first_distinct() & (_KIND == "pass") & (pl.col("period") < SHOOT_OUT)
    central = _length(pl.col("x"), pl.col("y"), pl.lit(pitch.LENGTH / 2), pl.lit(pitch.WIDTH / 2)) <= CENTRE_SPOT
    kick_off = pl.when(opens & central).then(pl.lit(Restart.KICK_OFF.value))
    return actions.with_columns(
        restart=pl.coalesce("restart", _KIND.replace_strict(_RESTARTS, default=None), kick_off),
        # One that only the whistle follows has no end. Unlike a pass in open play, it is known to have been a tap.
        **{f"end_{axis}": pl.coalesce(f"end_{axis}", pl.when(opens & central).then(axis)) for axis in SIZES},
    )


def _with_carries(actions: pl.DataFrame) -> pl.DataFrame:
    """Add a carry wherever a player got the ball in one place and played it from another, and none is recorded."""
    won = before("type_name").is_in(_LEAVE_THE_BALL_AT_FOOT) & (before("player_id") == _PLAYER)
    x, y = (pl.coalesce(before(f"end_{axis}"), before(axis)) for axis in "xy")
    flight = _length(before("x"), before("y"), x, y) / PASS_SPEED
    gap = pl.col("seconds") - before("seconds")
    carried = (
        ((before("receiver_id") == _PLAYER) | won)
        & (before("result_name") == "success")
        & pl.col("placed")
        & pl.col("restart").is_null()
        & pl.col("body_part").ne_missing("head")
        & ~_KIND.is_in(["foul", "dribble"])
        & ~BY_THE_KEEPER
        & _length(x, y, pl.col("x"), pl.col("y")).is_between(SHORTEST_CARRY, LONGEST_CARRY)
        & (gap <= CARRY_SECONDS)
    )
    actions = actions.with_row_index("order")
    carries = actions.select(
        "order",
        "period",
        pl.selectors.ends_with("team_id", "player_id"),
        carried=carried,
        derived=True,
        event_id=pl.col("event_id") + "-carry",
        seconds=before("seconds") + pl.min_horizontal(flight, gap.clip(0) / 2),
        type_name=pl.lit("dribble"),
        result_name=pl.lit("success"),
        contested=False,
        x=x,
        y=y,
        end_x="x",
        end_y="y",
    )
    both = pl.concat([carries.filter("carried"), actions], how="diagonal")
    return both.sort("order", maintain_order=True).drop("order", "carried")


def actions_of(touches: pl.DataFrame, add_carries: bool = True) -> pl.DataFrame:
    """The actions among touches that are `facing_goal`, with all that the others show of them."""
    touches = _with_duels(_with_sequels(_with_places(touches)))
    failed_tackle = (_KIND == "tackle") & (pl.col("result_name") != "success")  # play went on as if it had not been
    actions = _with_restarts(touches.filter(_KIND.is_not_null(), ~failed_tackle))
    return _with_carries(actions) if add_carries else actions
