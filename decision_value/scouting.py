"""The part of `Results` that a scout uses: finding people by name, shortlists, likenesses and form."""

import math
from typing import Any, NamedTuple

import polars as pl

from decision_value.errors import SettingsError, StoreError
from decision_value.names import find_one, matching
from decision_value.ratings import contributions, shortlist
from decision_value.ratings.form import NEEDED, split_table, trend_table
from decision_value.ratings.impact_weights import FILE, Weights
from decision_value.ratings.levels import comparable_with
from decision_value.ratings.profiles import Played, pooled_profiles
from decision_value.ratings.standings import SEASON
from decision_value.settings import SeasonKey, build_settings, parse_seasons, season_label
from decision_value.store.schemas import SCHEMAS
from decision_value.store.snapshots import Snapshot


class Margin(NamedTuple):
    """The home side's expected lead in goals, with its 95% interval. Single results scatter far more widely."""

    expected: float
    low: float
    high: float


def _season_of(row: dict[str, Any]) -> SeasonKey:
    return row["competition_id"], row["season_id"]


class Scouting:
    """Needs only `snapshot`, `table` and `rows`, which `Results` gives."""

    snapshot: Snapshot

    def table(self, name: str) -> pl.DataFrame:
        raise NotImplementedError

    def rows(self, name: str, columns: list[str] | None = None, **keys: Any) -> pl.DataFrame:
        raise NotImplementedError

    def _require_impact(self) -> None:
        if "appearances.parquet" not in self.snapshot:
            raise StoreError(
                f"The results of model {self.snapshot.manifest.version} have no impact, strengths or roles, which this "
                "needs. `dv run` makes them, with a successor if the model is of an earlier release."
            )

    @property
    def impact_weights(self) -> Weights:
        """What each of a player's sums is worth, in goals."""
        self._require_impact()
        return Weights.load(self.snapshot.read(FILE))

    def _player_names(self) -> dict[int, list[str]]:
        return {
            key: names for key, *names in self.table("players").select("player_id", "known_as", "player_name").rows()
        }

    def find_team(self, name: str | int) -> int:
        """The id of the team with this id or name. Part of a name will do if only one team has it."""
        return find_one(
            name, {key: [own] for key, own in self.table("teams").select("team_id", "team_name").rows()}, "team"
        )

    def find_player(self, name: str | int) -> int:
        """The same for a player, by his full name or the one that he is known by."""
        return find_one(name, self._player_names(), "player")

    def find_match(self, match: str, team_id: int | None = None) -> dict[str, Any]:
        """The row of `matches` for an id, or for 'latest': the team's latest valued match, or anyone's."""
        matches = self.rows("matches")
        if team_id is not None:
            matches = matches.filter((pl.col("home_team_id") == team_id) | (pl.col("away_team_id") == team_id))
        found = matches.filter(
            pl.col("status") == "ok" if match.lower() == "latest" else pl.col("match_id").cast(pl.String) == match
        )
        if found.is_empty():
            raise SettingsError(
                f"There is no match {match!r}{'' if team_id is None else ' of that team'}. Give a match id, or latest."
            )
        row = found.row(-1, named=True)
        if row["status"] != "ok":
            raise SettingsError(f"Match {match} was not valued: {row['reason']}")
        return row

    def in_seasons(self, name: str, seasons: str, **values: Any) -> pl.DataFrame:
        """A table's rows of the seasons "C/S,C/S", or of all, that have these `values`."""
        keys = parse_seasons(build_settings({"seasons": seasons}).seasons)
        table = self.rows(name, **values)
        if not keys:
            return table
        have = self.rows(name, SEASON).unique().sort(SEASON).rows()
        if absent := [key for key in keys if key not in have]:
            names = ", ".join(map(season_label, have))
            raise SettingsError(f"There is no season {season_label(absent[0])}. There are: {names}.")
        return table.join(pl.DataFrame(keys, SEASON, orient="row"), on=SEASON, how="semi", maintain_order="left")

    def _pooled(self, profiles: pl.DataFrame, levels: pl.DataFrame) -> pl.DataFrame:
        """The seasons of `levels`, which are linked, as one."""
        own = profiles.join(levels, on=SEASON, how="semi", maintain_order="left")
        if len(levels) == 1:
            return own
        columns = {"decisions": contributions.NEEDED, "minutes": None, "appearances": None}
        seasons = levels.select(SEASON).rows()
        played = Played(
            *(pl.concat(self.snapshot.table(*wanted, key) for key in seasons) for wanted in columns.items())
        )
        played = played._replace(decisions=played.decisions.sort("date", maintain_order=True))
        stamps = {name: pl.lit(own[name][0]) for name in ("unit", "model_version")}
        pooled = pooled_profiles(played, own, levels).with_columns(**stamps)
        return SCHEMAS["profiles"].known_columns(pooled)

    def _profiles(self, seasons: str, pool: bool) -> pl.DataFrame:
        profiles = self.in_seasons("profiles", seasons)
        if not pool or profiles.n_unique(SEASON) == 1:
            return profiles
        self._require_impact()
        groups = self.in_seasons("levels", seasons).partition_by("group")
        return pl.concat((self._pooled(profiles, levels) for levels in groups), how="diagonal_relaxed")

    def _narrowed(
        self,
        table: pl.DataFrame,
        *,
        role: str = "",
        team: str = "",
        min_minutes: float = 0,
        min_age: int | None = None,
        max_age: int | None = None,
    ) -> pl.DataFrame:
        if (min_age, max_age) != (None, None):
            if not self._profiles("", pool=False)["age"].count():
                raise SettingsError("No player's age is known: these matches' files give no birthdays, or no dates.")
            table = table.filter(pl.col("age").floor().is_between(min_age or 0, 200 if max_age is None else max_age))
        table = table.filter(pl.col("minutes").fill_null(0) >= min_minutes)
        if role:
            self._require_impact()
            table = table.filter(role=shortlist.role_named(role))
        if team:
            squad = self.table("players").filter(team_id=self.find_team(team))
            is_pooled = pl.col("competition_id") < 0
            in_squad = pl.struct(*SEASON, "player_id").is_in(
                squad.select(pl.struct(*SEASON, "player_id")).to_series().implode()
            )
            table = table.filter(in_squad | (is_pooled & pl.col("player_id").is_in(squad["player_id"].implode())))
        return table

    def shortlist(
        self,
        position: str = "",
        *,
        sort: str = "impact",
        player: str = "",
        seasons: str = "",
        pool: bool = False,
        **filters: Any,
    ) -> pl.DataFrame:
        """Rows of `profiles`, season by season and best first by `sort`.

        `seasons` is "C/S,C/S", and `pool` rates those that are linked as one. The `filters` are `role`, `team`,
        `min_minutes`, `min_age` and `max_age`, in whole years.
        """
        table = shortlist.in_order(self._profiles(seasons, pool), shortlist.measure_named(sort))
        if player:
            table = table.filter(pl.col("player_id").is_in(matching(player, self._player_names())))
        if position:
            table = table.filter(position=shortlist.position_named(position))
        return self._narrowed(table, **filters)

    def profile(self, player: str | int, *, seasons: str = "", pool: bool = False) -> dict[str, Any]:
        """A player's row of `profiles`: of the seasons asked for, the one in which he played most."""
        return self._longest(self._profiles(seasons, pool), player)

    def _longest(self, profiles: pl.DataFrame, player: str | int) -> dict[str, Any]:
        own = profiles.filter(player_id=self.find_player(player))
        if own.is_empty():
            raise SettingsError(f"{player!r} did not play in those seasons.")
        return own.sort("minutes").row(-1, named=True)

    def similar_to(self, player: str | int, *, seasons: str = "", pool: bool = False, **filters: Any) -> pl.DataFrame:
        """The players of his position who are most like him, with `alike_in` and `differs_in`.

        They come from the `seasons` that are named, or else from those that are comparable with his.
        """
        profiles = self._profiles(seasons, pool)
        own = self._longest(profiles, player)
        similar = shortlist.similar_to(profiles, own)
        if not seasons:
            season, has_level = {key: own[key] for key in SEASON}, not pool and "levels.parquet" in self.snapshot
            searched = comparable_with(self.table("levels"), season) if has_level else pl.DataFrame([season])
            similar = similar.join(searched, on=SEASON, how="semi", maintain_order="left")
            # A few matches of a tournament would be near him by chance.
            similar = similar.filter(pl.col("minutes") >= own["minutes_needed"])
        return self._narrowed(similar, **filters)

    def _his_season(self, player: str | int, seasons: str) -> tuple[dict[str, Any], pl.DataFrame, pl.DataFrame]:
        """His profile, and its season's decisions and profiles."""
        own = self.profile(player, seasons=seasons)
        season = _season_of(own)
        return own, self.snapshot.table("decisions", NEEDED, season), self.snapshot.table("profiles", None, season)

    def trend(self, player: str | int, *, seasons: str = "") -> pl.DataFrame:
        """For each match of his `profile`'s season: his impact as it then stood, and his last five matches' means."""
        weights, (own, decisions, profiles) = self.impact_weights, self._his_season(player, seasons)
        appearances = self.snapshot.table("appearances", None, _season_of(own))
        return trend_table(decisions, appearances, weights, profiles, own)

    def splits(self, player: str | int, *, seasons: str = "") -> pl.DataFrame:
        """His means by the score and by quarter-hour in his `profile`'s season, beside those of his position."""
        self._require_impact()
        own, decisions, profiles = self._his_season(player, seasons)
        return split_table(decisions, profiles, own)

    def expected_margin(self, home: str | int, away: str | int, *, neutral: bool = False, seasons: str = "") -> Margin:
        """For a match still to come, from the strengths of the latest season that both teams are in."""
        self._require_impact()
        ids, teams = [self.find_team(home), self.find_team(away)], self.in_seasons("teams", seasons)
        sides = (
            self.table("strengths")
            .join(teams, on=[*SEASON, "team_id"], how="semi")
            .filter(pl.col("team_id").is_in(ids))
        )
        shared = sides.filter(pl.n_unique("team_id").over(SEASON) == 2).sort("date")
        if shared.is_empty():
            raise SettingsError(f"{home!r} and {away!r} are not two teams of one season.")
        season = shared.select(SEASON).row(-1, named=True)
        first, second = (teams.filter(**season, team_id=key).row(0, named=True) for key in ids)
        lead = first["strength"] - second["strength"] + (0 if neutral else first["home_advantage"])
        # Strengths add up to zero, so one that is too high makes each of the others a little too low.
        rivals = len(teams.filter(**season)) - 1
        margin = (
            math.hypot(*(team["strength_high"] - team["strength"] for team in (first, second)))
            * (1 + 1 / rivals) ** 0.5
        )
        return Margin(lead, lead - margin, lead + margin)
