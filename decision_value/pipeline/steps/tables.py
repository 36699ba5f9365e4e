"""The tables of matches, goals and decisions."""

from collections.abc import Iterator

import msgspec
import polars as pl

from decision_value.football.match import Status
from decision_value.pipeline.step import Output, Scope, Until, step
from decision_value.pipeline.steps.matches import episodes, freeze_frames, match_columns, raw_match, read_fixture
from decision_value.pipeline.steps.rewards import rewards
from decision_value.pipeline.steps.values import decision_values
from decision_value.pipeline.summaries import tables
from decision_value.pipeline.workspace import Workspace
from decision_value.ratings.standings import SEASON
from decision_value.store.schemas import SCHEMAS
from decision_value.valuing import goals as scoring


def _match_row(match: Workspace, twin: str | None) -> dict[str, object]:
    listed, reading = match.catalogue.matches[match.match_id or 0].fixture, match.reading()
    if reading is None:
        return msgspec.to_builtins(listed) | {"status": Status.SET_ASIDE.value, "reason": "not yet prepared"}
    if twin or reading.status != Status.OK:
        return msgspec.to_builtins(listed) | {"status": Status.SET_ASIDE.value, "reason": twin or reading.reason}
    read = match.metadata(raw_match)
    return msgspec.to_builtins(read_fixture(match)) | {
        "status": Status.OK.value,
        "reason": reading.warning or None,
        "notes": "; ".join(filter(None, [*read["notes"], match.manifest.small_training])) or None,
        "credit": "; ".join(read["credits"]),
        "tracking_coverage": match.metadata(freeze_frames)["tracking_coverage"],
        "split": match.manifest.split_of(listed.match_id).value,
        "content_hash": reading.matches[listed.match_id],
        "frame_coverage": match.metadata(freeze_frames)["frame_coverage"],
        "actions": match.metadata(episodes)["actions"],
        "decisions": match.metadata(rewards)["rows"],
    }


def _accounts(match: Workspace) -> list[tuple[object, ...]]:
    fixture, counted = read_fixture(match), match.metadata(episodes)
    valued = match.metadata(rewards)["rows"]
    unvalued = {"not_for_this_model": counted["rows"] - valued} if counted["rows"] > valued else {}
    fates = {
        "event": match.metadata(raw_match)["events"],
        "action": {"decision": valued} | counted["left_out"] | unvalued,
        "frame": match.metadata(freeze_frames)["frames"],
    }
    return [(fixture.match_id, *fixture.season_key, of, *fate) for of in fates for fate in fates[of].items()]


@step(Scope.SUMMARY, raw_match, freeze_frames, episodes, rewards, catalogue=True, until=Until.VALUES)
def matches(work: Workspace) -> Output:
    """One row per listed match with its status, and `accounting`: what became of every event, action and frame."""
    rows = [
        _match_row(work.on(i), work.twins.get(i)) | {"provider": listing.provider, "stage": listing.stage}
        for i, listing in work.catalogue.matches.items()
    ]
    seasons = pl.DataFrame(msgspec.to_builtins(work.catalogue.seasons))
    types = {name: column.dtype for name, column in SCHEMAS["matches"].columns.items()} | {"date": pl.String}
    table = pl.DataFrame(rows, schema=types).drop("competition", "season", "simulated")
    table = table.join(seasons, on=SEASON, how="left", maintain_order="left").sort("date", maintain_order=True)
    accounts = [row for match in work.each() for row in _accounts(match)]
    return tables(
        matches=table.with_columns(pl.col("date").str.to_date("%Y-%m-%d", strict=False)),
        accounting=pl.DataFrame(accounts, ["match_id", *SEASON, "of", "fate", "count"], orient="row"),
    )


@step(Scope.SUMMARY, raw_match, until=Until.VALUES, by_season=True)
def goals(work: Workspace) -> Output:
    """One row per goal, own goal and kick of a shoot-out."""
    found = (
        scoring.goal_table(match.table(raw_match, "actions", scoring.NEEDED), read_fixture(match)).with_columns(
            match_columns(match)
        )
        for match in work.each()
    )
    return tables(goals=pl.concat(found))


@step(Scope.SUMMARY, raw_match, decision_values, by_season=True)
def spellings(work: Workspace) -> Output:
    """How each match spells its players' and teams' names."""
    found = (match.table(decision_values, "names").with_columns(match_columns(match)) for match in work.each())
    return tables(spelling_workings=pl.concat(found))


@step(Scope.SUMMARY, spellings)
def names(work: Workspace) -> Output:
    """Ids are the keys. Where a name was respelled, the latest spelling stands in every season, and the latest
    nickname."""
    played = pl.col("match_id").replace_strict({match_id: order for order, match_id in enumerate(work.usable)})
    nickname = pl.col("known_as").filter(pl.col("known_as") != pl.col("player_name")).last()
    latest = (
        work.table(spellings, "spelling_workings")
        .sort(played, maintain_order=True)
        .select(
            *SEASON,
            "player_id",
            "team_id",
            pl.last("player_name").over("player_id"),
            pl.last("team_name").over("team_id"),
            known_as=pl.coalesce(nickname, pl.last("player_name")).over("player_id"),
        )
    )
    return tables(name_workings=latest.unique(maintain_order=True))


def _latest_names(work: Workspace) -> list[pl.Expr]:
    latest = work.table(names, "name_workings")
    if latest.is_empty():  # a model that needs frames values nothing in a season without them
        return []
    players, teams = latest.unique("player_id"), dict(latest.select("team_id", "team_name").rows())
    return [
        *(
            pl.col("player_id").replace_strict(players["player_id"], players[name]).alias(name)
            for name in ("player_name", "known_as")
        ),
        pl.col("team_id").replace_strict(teams).alias("team_name"),
        pl.col("opponent_id").replace_strict(teams, default=pl.col("opponent")).alias("opponent"),
    ]


@step(Scope.SUMMARY, decision_values, matches, names, until=Until.VALUES, by_season=True, in_pieces=True, revision=2)
def decisions(work: Workspace) -> Output:
    """One row per valued decision, in every usable match; and `moves`, one per move."""
    about_match = work.table(matches, columns=["match_id", "competition", "season", "date"])
    latest = _latest_names(work)

    def pieces(name: str) -> Iterator[pl.DataFrame]:
        for group in work.in_groups():
            rows = pl.concat(match.table(decision_values, name) for match in group)
            yield rows.join(about_match, on="match_id", how="left", maintain_order="left").with_columns(latest)

    return tables(decisions=pieces("decision_values"), moves=pieces("moves"))


@decisions.check(blocking=True)
def transitions_in_equal_out(work: Workspace) -> dict[int, str]:
    """Every action is left out for a reason, or has one scene; and every reward has one value."""
    valued = dict(work.table(decisions, columns=["match_id"])["match_id"].value_counts().iter_rows())
    offenders = {}
    for match_id in work.usable:
        match = work.on(match_id)
        left_out = sum(match.metadata(episodes)["left_out"].values())
        counts = {
            "actions not left out": match.metadata(raw_match)["rows"] - left_out,
            "scenes": match.metadata(freeze_frames)["rows"],
            "rewards": match.metadata(rewards)["rows"],
            "values": valued.get(match_id, 0),
        }
        if counts["actions not left out"] != counts["scenes"] or counts["rewards"] != counts["values"]:
            offenders[match_id] = ", ".join(f"{count} {what}" for what, count in counts.items())
    return offenders
