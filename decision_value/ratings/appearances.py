"""One row for each player and match, with the sums that impact and defending are made of."""

import polars as pl

from decision_value.football.actions import IS_OPEN_PLAY, Restart
from decision_value.football.challenges import AREAS, Challenge
from decision_value.football.match import Fixture
from decision_value.ratings.contributions import RECEIVED
from decision_value.ratings.standings import SEASON
from decision_value.valuing.defending import AREA, AT_STAKE, LOSSES

NINETIES = pl.col("minutes") / 90
_STARTS_A_MOVE = pl.col("move").is_first_distinct()


def _line_up(line_ups: pl.DataFrame) -> pl.DataFrame:
    """Each player's time on the pitch, and the position that he held longest."""
    held = (pl.col("end") - pl.col("start")).sum().over("player_id", "position")
    players = line_ups.with_columns(held=held).group_by("team_id", "player_id", maintain_order=True)
    table = players.agg(pl.col("position").get(pl.col("held").arg_max()), pl.min("start"), pl.max("end"))
    return table.with_columns(started=pl.col("start") == 0, minutes=(pl.col("end") - pl.col("start")) / 60)


def _on_the_ball(decisions: pl.DataFrame) -> pl.DataFrame:
    added, gets_it = pl.col("value_added"), IS_OPEN_PLAY & pl.col("first")
    rows = decisions.with_columns(first=_STARTS_A_MOVE, received=RECEIVED)
    table = rows.group_by("player_id").agg(
        moves=gets_it.sum(),
        ball_worth=pl.col("state_value").filter(gets_it).sum(),
        received=pl.sum("received"),
        dv=pl.col("dv").filter(IS_OPEN_PLAY).sum(),
        value_added=added.filter(IS_OPEN_PLAY).sum(),
        finishing=((pl.col("outcome") == "goal") - pl.col("xg")).sum(),
        restart_value_added=added.filter(~IS_OPEN_PLAY).sum(),
        restart_worth=(pl.col("state_value") + added).filter(pl.col("restart") != Restart.PENALTY).sum(),
    )
    penalties_won = decisions.group_by(player_id="won_by_id").agg(won=pl.sum("value_won"))
    table = table.join(penalties_won, on="player_id", how="left")
    return table.with_columns(added + pl.col("won").fill_null(0)).drop("won")


def _faced(decisions: pl.DataFrame, line_up: pl.DataFrame) -> pl.DataFrame:
    """What the opponent played while each was on the pitch."""
    theirs = decisions.select("elapsed", team_id="opponent_id", first=_STARTS_A_MOVE, area=AREA, at_stake=AT_STAKE)
    pairs = line_up.select("team_id", "player_id", "start", "end").join(
        theirs, on="team_id", maintain_order="left_right"
    )
    return (
        pairs.filter(pl.col("elapsed").is_between("start", "end"))
        .group_by("player_id")
        .agg(
            moves_faced=pl.sum("first"),
            **{f"at_stake_{area}": pl.col("at_stake").filter(area=area).sum() for area in AREAS},
        )
    )


def _off_the_ball(challenges: pl.DataFrame) -> pl.DataFrame:
    kind, value = pl.col("challenge"), pl.col("value")
    in_goal, lost = kind.is_in([Challenge.SAVE, Challenge.CONCEDED]), kind.is_in(LOSSES)
    return challenges.group_by("player_id").agg(
        **{f"taken_{area}": value.filter(~in_goal, ~lost, area=area).sum() for area in AREAS},
        given=-value.filter(lost).sum(),
        saves=(kind == Challenge.SAVE).sum(),
        conceded=(kind == Challenge.CONCEDED).sum(),
        on_target_xg=(value + (kind == Challenge.CONCEDED)).filter(in_goal).sum(),
    )


def appearance_table(
    decisions: pl.DataFrame, challenges: pl.DataFrame, line_ups: pl.DataFrame, fixture: Fixture
) -> pl.DataFrame:
    """From one match's valued decisions and challenges. Margins are of the whole match, from the player's side."""
    table = _line_up(line_ups).head(len(decisions) and len(line_ups))  # nobody, where the model values nothing
    for sums in (_on_the_ball(decisions), _faced(decisions, table), _off_the_ball(challenges)):
        table = table.join(sums, on="player_id", how="left", maintain_order="left")
    at_home = pl.col("team_id") == fixture.home_team_id
    side = pl.when(at_home).then(1).otherwise(-1)
    return (
        table.drop("start", "end")
        .with_columns(pl.selectors.numeric().fill_null(0))
        .with_columns(
            at_home=at_home,
            margin=side * ((fixture.home_score or 0) - (fixture.away_score or 0)),
            xg_margin=side * float(decisions.select((side * pl.col("xg")).sum()).item()),
        )
    )


def _expected(total: str, exposure: str, peers: list[str]) -> pl.Expr:
    """What his peers would have of `total`, given as much of `exposure`."""
    rate = pl.col(total).sum().over(peers) / pl.col(exposure).sum().over(peers)
    return (rate * pl.col(exposure)).fill_nan(0)


def beyond_position(appearances: pl.DataFrame, sums: list[str]) -> pl.DataFrame:
    """These columns, less what an average player in the position would have in as many minutes."""
    return appearances.with_columns(pl.col(name) - _expected(name, "minutes", [*SEASON, "position"]) for name in sums)


def with_defending(appearances: pl.DataFrame) -> pl.DataFrame:
    """Add three sums in goals, each against the season's own averages.

    `challenging` is what he took and gave, beyond what his position does with the same chances. `danger_faced` is what
    his position would have had to take. `shot_stopping` is the goals that he kept out, beyond the average keeper.
    """
    peers = [*SEASON, "position"]
    taken = pl.sum_horizontal(f"taken_{area}" for area in AREAS)
    usual = pl.sum_horizontal(_expected(f"taken_{area}", f"at_stake_{area}", peers) for area in AREAS)
    has_saves = pl.col("saves").sum().over(SEASON) > 0  # some providers record none
    return appearances.with_columns(
        challenging=taken - usual - pl.col("given") + _expected("given", "moves_faced", peers),
        danger_faced=usual,
        shot_stopping=has_saves * (_expected("conceded", "on_target_xg", SEASON) - pl.col("conceded")),
    )
