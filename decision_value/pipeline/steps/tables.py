"""The DV tables, over all matches."""

import msgspec
import polars as pl

from decision_value.analysis import contributions, ratings
from decision_value.analysis.build_up import NEEDED as NEEDED_FOR_BUILD_UP
from decision_value.analysis.build_up import build_up_table, link_table
from decision_value.analysis.goals import goal_table
from decision_value.analysis.profiles import TEAMS, profile_table
from decision_value.analysis.standings import SEASON, team_results
from decision_value.football.match import Status
from decision_value.pipeline.step import Output, Scope, Until, step
from decision_value.pipeline.steps.matches import episodes, freeze_frames, match_columns, raw_match, read_fixture
from decision_value.pipeline.steps.rewards import rewards
from decision_value.pipeline.steps.values import decision_values
from decision_value.pipeline.workspace import Workspace
from decision_value.store.schemas import SCHEMAS


def tables(**named: pl.DataFrame) -> Output:
    """A summary step's output. Each table is stamped with the model version and held to its schema when written."""
    first = next(iter(named.values()))
    return Output({f"{name}.parquet": table for name, table in named.items()}, {"rows": len(first)})


def _match_row(match: Workspace) -> dict[str, object]:
    listed, verdict = match.catalogue.matches[match.match_id or 0].fixture, match.verdict()
    if verdict is None:
        return msgspec.to_builtins(listed) | {"status": Status.SET_ASIDE.value, "reason": "not yet prepared"}
    if verdict.status != Status.OK:
        return msgspec.to_builtins(listed) | {"status": verdict.status.value, "reason": verdict.reason}
    return msgspec.to_builtins(read_fixture(match)) | {
        "status": Status.OK.value,
        "reason": verdict.warning or None,
        "notes": "; ".join(match.metadata(raw_match)["notes"]) or None,
        "tracking_coverage": match.metadata(freeze_frames)["tracking_coverage"],
        "split": match.manifest.split_of(listed.match_id).value,
        "content_hash": verdict.matches[listed.match_id],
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
    rows = [_match_row(work.on(i)) | {"provider": listing.provider} for i, listing in work.catalogue.matches.items()]
    seasons = pl.DataFrame(msgspec.to_builtins(work.catalogue.seasons))
    types = {name: column.dtype for name, column in SCHEMAS["matches"].columns.items()} | {"date": pl.String}
    table = pl.DataFrame(rows, schema=types).drop("competition", "season", "simulated")
    table = table.join(seasons, on=SEASON, how="left", maintain_order="left")
    accounts = [row for match in work.each() for row in _accounts(match)]
    return tables(
        matches=table.with_columns(pl.col("date").str.to_date("%Y-%m-%d", strict=False)),
        accounting=pl.DataFrame(accounts, ["match_id", *SEASON, "of", "fate", "count"], orient="row"),
    )


@step(Scope.SUMMARY, raw_match, until=Until.VALUES)
def goals(work: Workspace) -> Output:
    """One row per goal, own goal and kick of a shoot-out."""
    found = (
        goal_table(match.table(raw_match, "actions"), read_fixture(match)).with_columns(match_columns(match))
        for match in work.each()
    )
    return tables(goals=pl.concat(found))


@step(Scope.SUMMARY, decision_values, matches, until=Until.VALUES)
def decisions(work: Workspace) -> Output:
    """One row per valued decision, in every usable match; and `moves`, one per move."""
    about_match = work.table(matches, columns=["match_id", "competition", "season", "date"])
    # Ids are the keys. Where a name was respelled, the latest spelling stands, and the latest nickname.
    nickname = pl.col("known_as").filter(pl.col("known_as") != pl.col("player_name")).last()
    latest_names = (
        pl.col("player_name").last().over("player_id"),
        pl.coalesce(nickname, pl.last("player_name")).over("player_id").alias("known_as"),
        pl.col("team_name").last().over("team_id"),
        pl.col("opponent").last().over("opponent_id"),
    )

    def gathered(name: str) -> pl.DataFrame:
        table = work.gather(decision_values, name).join(about_match, on="match_id", how="left", maintain_order="left")
        return table.with_columns(latest_names)

    return tables(decisions=gathered("decision_values"), moves=gathered("moves"))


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


def _rated(work: Workspace) -> pl.DataFrame:
    """Restarts too: the ratings keep to open play, and set restarts beside it."""
    return work.table(decisions, columns=ratings.NEEDED)


def _minutes(work: Workspace) -> pl.DataFrame:
    return pl.concat(match.table(raw_match, "minutes").with_columns(match_columns(match)) for match in work.each())


@step(Scope.SUMMARY, decisions, raw_match, until=Until.VALUES)
def profiles(work: Workspace) -> Output:
    """One row per player and season, with his rating and other measures; `team_profiles`; and `minutes`."""
    rows, minutes = work.table(decisions, columns=contributions.NEEDED), _minutes(work)
    by_team = profile_table(rows, minutes, TEAMS)
    return tables(profiles=profile_table(rows, minutes), team_profiles=by_team, minutes=minutes)


@step(Scope.SUMMARY, decisions, matches, profiles, until=Until.VALUES)
def teams(work: Workspace) -> Output:
    """One row per team and season, beside its points; `team_actions` by action type, and `restarts` by restart."""
    rows = _rated(work)
    league = ratings.team_table(rows, rows, team_results(work.table(matches)), work.table(profiles, "team_profiles"))
    by_type = ratings.breakdown(rows, ratings.TEAM, ["type"])
    return tables(teams=league, team_actions=by_type, restarts=ratings.restart_table(rows))


@step(Scope.SUMMARY, decisions, until=Until.VALUES)
def build_up(work: Workspace) -> Output:
    """One row per team and way of building up, against its league; and `pass_links`, its main passing pairs."""
    rows = work.table(decisions, columns=NEEDED_FOR_BUILD_UP)
    return tables(build_up=build_up_table(rows), pass_links=link_table(rows))


@step(Scope.SUMMARY, decisions, profiles, until=Until.VALUES)
def players(work: Workspace) -> Output:
    """One row per player, season, club and position played; and `player_actions`, by action type."""
    rows = _rated(work)
    table = ratings.player_table(rows, work.table(profiles, "minutes"), work.table(profiles))
    return tables(players=table, player_actions=ratings.breakdown(rows, ratings.PLAYER, ["position", "type"]))


@step(Scope.SUMMARY, decisions, until=Until.VALUES)
def zones(work: Workspace) -> Output:
    """One row per team, season and zone, against the league mean; and `conceded`, what opponents made there."""
    rows = _rated(work)
    return tables(zones=ratings.zone_table(rows), conceded=ratings.conceded_table(rows))
