"""The part of `Results` that a scout uses: finding people by name, shortlists, and likenesses."""

from typing import Any

import polars as pl

from decision_value.errors import SettingsError
from decision_value.names import find_one, matching
from decision_value.ratings import shortlist
from decision_value.ratings.standings import SEASON
from decision_value.settings import build_settings, parse_seasons, season_label


class Scouting:
    """Needs only `table`, which `Results` gives."""

    def table(self, name: str) -> pl.DataFrame:
        raise NotImplementedError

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

    def in_seasons(self, name: str, seasons: str) -> pl.DataFrame:
        """A table's rows of the seasons "C/S,C/S", or all of them."""
        keys = parse_seasons(build_settings({"seasons": seasons}).seasons)
        table = self.table(name)
        if not keys:
            return table
        have = table.select(SEASON).unique().sort(SEASON).rows()
        if absent := [key for key in keys if key not in have]:
            names = ", ".join(map(season_label, have))
            raise SettingsError(f"There is no season {season_label(absent[0])}. There are: {names}.")
        return table.join(pl.DataFrame(keys, SEASON, orient="row"), on=SEASON, how="semi", maintain_order="left")

    def _profiles(self, seasons: str, pool: bool) -> pl.DataFrame:
        profiles = self.in_seasons("profiles", seasons)
        if not pool or profiles.n_unique(SEASON) == 1:
            return profiles
        from decision_value.ratings.profiles import profile_table

        pooled = profile_table(self.in_seasons("decisions", seasons), self.in_seasons("minutes", seasons), pooled=True)
        return pooled.with_columns(model_version=pl.lit(profiles["model_version"][0]))

    def _narrowed(self, table: pl.DataFrame, position: str, team: str, min_minutes: float) -> pl.DataFrame:
        table = table.filter(pl.col("minutes").fill_null(0) >= min_minutes)
        if position:
            table = table.filter(position=shortlist.position_named(position))
        if team:
            squad = self.table("players").filter(team_id=self.find_team(team))
            keys = [*SEASON, "player_id"] if len(table.join(squad, on=SEASON, how="semi")) else ["player_id"]
            table = table.join(squad, on=keys, how="semi", maintain_order="left")
        return table

    def shortlist(
        self,
        position: str = "",
        *,
        sort: str = "rating",
        team: str = "",
        player: str = "",
        min_minutes: float = 0,
        seasons: str = "",
        pool: bool = False,
    ) -> pl.DataFrame:
        """Rows of `profiles`, best first by `sort`. `seasons` is "C/S,C/S", and `pool` rates them as one."""
        table = shortlist.in_order(self._profiles(seasons, pool), shortlist.measure_named(sort))
        if player:
            table = table.filter(pl.col("player_id").is_in(matching(player, self._player_names())))
        return self._narrowed(table, position, team, min_minutes)

    def profile(self, player: str | int, *, seasons: str = "", pool: bool = False) -> dict[str, Any]:
        """A player's row of `profiles`: of the seasons asked for, the one in which he played most."""
        return self._longest(self._profiles(seasons, pool), player)

    def _longest(self, profiles: pl.DataFrame, player: str | int) -> dict[str, Any]:
        own = profiles.filter(player_id=self.find_player(player))
        if own.is_empty():
            raise SettingsError(f"{player!r} did not play in those seasons.")
        return own.sort("minutes").row(-1, named=True)

    def similar_to(
        self, player: str | int, *, team: str = "", min_minutes: float = 0, seasons: str = "", pool: bool = False
    ) -> pl.DataFrame:
        """The players of his position who are most like him, with `alike_in` and `differs_in`."""
        profiles = self._profiles(seasons, pool)
        return self._narrowed(shortlist.similar_to(profiles, self._longest(profiles, player)), "", team, min_minutes)
