"""Profiles, their one order, and the scout's tools, on seasons whose truth is planted."""

import io

import numpy as np
import polars as pl
import pytest

from decision_value.errors import SettingsError
from decision_value.estimation.heavy_tails import total_with_interval
from decision_value.names import find_one, fold
from decision_value.ratings import means, profiles, shortlist
from decision_value.ratings.levels import level_table
from decision_value.ratings.profiles import Played
from tests.kit import dv
from tests.seasons import WEIGHTS, with_sums

PLAYERS, MOVED, SUBSTITUTE = 80, 3, 999


def made_up(seed=0, matches=8, season=1, skill=None, spread=0.03):
    """Full-backs with a planted quality of choice, taste for risk and share of the ball. All else is noise."""
    random = np.random.default_rng(seed)
    skill, risk = random.normal(0, spread, PLAYERS) if skill is None else skill, random.normal(0, 0.03, PLAYERS)
    match, player, turn = np.indices((matches, PLAYERS, 30)).reshape(3, -1)
    rows = pl.DataFrame(
        {
            "match_id": match + 100 * season,
            "player_id": player,
            "spell": 30 * player + turn,
            "team_id": np.where((player == MOVED) & (match > 4), 2, 1 + (player >= PLAYERS / 2)),
            "skill": skill[player],
            "choice": 0.5 + skill[player] + random.normal(0, 0.3, len(player)),
            "keep_probability": 0.8 - risk[player],
            "kept": random.random(len(player)) < 0.8 - risk[player],
            "value_added": random.normal(0, 0.01, len(player)),
            "under_pressure": turn % 3 == 0,
        }
    )
    rows = pl.concat([rows, rows.head(5).with_columns(player_id=pl.lit(SUBSTITUTE, pl.Int64), choice=1.0)])
    words = {"position": "full-back", "type": "pass", "view": "360", "zone": "middle left", "split": "held_out"}
    rows = rows.with_columns(
        **{
            name: pl.lit(word)
            for name, word in (words | {"competition": "Sim", "season": str(season), "outcome": "kept"}).items()
        },
        **{
            name: pl.lit(value, pl.Int64)
            for name, value in (("competition_id", 1), ("season_id", season), ("period", 1))
        },
        **dict.fromkeys(["dv", "advantage", "regret", "execution"], pl.col("value_added")),
        **dict.fromkeys(["player_name", "known_as"], pl.format("Sim {}", "player_id")),
        **dict.fromkeys(["team_name", "opponent", "provider_team_id"], pl.format("Sim {}", "team_id")),
        **dict.fromkeys(["x", "end_x", "aim_x"], 50.0),
        **dict.fromkeys(["y", "aim_y"], 30.0),
        **dict.fromkeys(["value_if_kept", "value_if_lost", "net_xg", "value_won"], 0.0),
        **dict.fromkeys(["height", "body_part", "provider_player_id"], pl.lit("")),
        date=pl.date(2000 + season, 1, pl.col("match_id") % 100 + 1),
        opponent_id=3 - pl.col("team_id"),
        won_by_id=pl.lit(None, pl.Int64),
        move="spell",
        restart=pl.lit(None, pl.String),
        episode="spell",
        completed="kept",
        state_value=0.01,
        aim_confidence=1.0,
    )
    minutes = rows.group_by(*means.PLAYER, "match_id", "date", maintain_order=True).agg(minutes=3.0 * pl.len())
    usual = np.linspace(-20, 20, PLAYERS)[minutes["player_id"].to_numpy() % PLAYERS] * (spread > 0)
    sums = minutes.with_columns(moves=50 + usual + random.normal(0, 9, len(usual)), at_home=pl.col("team_id") == 1)
    return Played(rows, minutes, with_sums(sums))


def unshrunk(*seasons):
    return pl.concat(profiles.unshrunk_profiles(played, WEIGHTS, profiles.PLAYERS) for played in seasons)


def profile_table(*seasons):
    return profiles.ranked_profiles(unshrunk(*seasons), profiles.PLAYERS)


@pytest.fixture(scope="module")
def season():
    played = made_up()
    return played, profile_table(played)


def with_truth(table, played):
    rows = played.decisions
    truth = rows.group_by("player_id").agg(truth=0.5 + pl.first("skill") - rows["skill"].mean())
    return table.filter("enough_minutes").join(truth, on="player_id")


def error(table, name="rating"):
    return (table[name] - table["truth"]).pow(2).mean()


def test_ratings_are_nearer_the_truth_than_plain_means_and_their_ranges_cover_it():
    table = pl.concat(with_truth(profile_table(played), played) for played in map(made_up, range(4)))
    assert error(table) < error(table, "mean_choice")
    assert 0.91 < table.select(pl.col("truth").is_between("rating_low", "rating_high").mean()).item() < 0.99
    # Each half has 120 choices: a skill variance of 0.0009 against noise of 0.09 / 120.
    assert table["rating_reliability"].mean() == pytest.approx(0.0009 / (0.0009 + 0.09 / 120), abs=0.07)


def test_everyone_with_enough_minutes_is_ranked_in_the_order_of_impact(season):
    table = season[1]
    assert table["rank"].to_list() == [*range(1, PLAYERS + 1), None]
    assert table["impact"].head(PLAYERS).is_sorted(descending=True)
    substitute = table.row(-1, named=True)
    assert substitute["mean_choice"] > table["rating"].max() > substitute["rating"]
    assert substitute["rank_withheld"].startswith("under ")


def test_a_transfer_gives_one_profile_and_one_rank_and_nothing_is_counted_twice(season):
    played, table = season
    assert table.filter(player_id=MOVED).select("clubs", "team_id", "minutes").rows() == [("Sim 1, Sim 2", 2, 720)]
    players = means.player_table(means.player_means(played.decisions, played.minutes), table)
    moved = players.filter(player_id=MOVED).sort("team_id")
    assert moved.select("team_id", "decisions", "minutes", "enough_decisions").rows() == [
        (1, 150, 450, True),
        (2, 90, 270, False),
    ]
    assert players["decisions"].sum() == table["decisions"].sum() == len(played.decisions)
    assert players.drop_nulls("rank").select("player_id", "rank").equals(table.drop_nulls("rank")["player_id", "rank"])


def test_a_measure_that_does_not_repeat_ranks_nobody(season):
    table = season[1]
    assert table.select("risk_repeats", "value_added_per_90_repeats").row(0) == (True, False)
    assert shortlist.in_order(table, "value_added_per_90")["rank"].count() == 0
    by_risk = shortlist.in_order(table, "risk").head(PLAYERS)
    assert (by_risk["rank"].is_sorted(), by_risk["risk"].is_sorted(descending=True)) == (True, True)
    alike = profile_table(made_up(spread=0))
    assert alike["rank"].count() == shortlist.in_order(alike, "rating")["rank"].count() == 0


def changed(played, *columns, **named):
    return played._replace(decisions=played.decisions.with_columns(*columns, **named))


def test_an_easier_view_position_or_pressure_earns_nothing(season):
    played, table = season
    odd = pl.col("player_id") % 2 == 1
    easier = pl.when(odd).then(0.8 + (pl.col("choice") - 0.5) / 2).otherwise("choice")
    for name, word in (("view", "events"), ("position", "striker"), ("zone", "defensive centre")):
        elsewhere = pl.when(odd).then(pl.lit(word)).otherwise(name).alias(name)
        found = profile_table(changed(played, elsewhere, choice=easier)).filter("enough_minutes")
        assert found.filter(odd)["rating"].mean() == pytest.approx(0.5, abs=0.005), name
        assert found.join(table, on="player_id").select(pl.corr("rating", "rating_right")).item() > 0.85


def with_long_balls(played, view, completes):
    """Everyone plays the same long balls, with the same odds, and the same short ones."""
    is_long = pl.col("spell") % 2 == 0
    luck = pl.Series(np.random.default_rng(1).random(len(played.decisions)))
    return changed(
        played,
        view=pl.lit(view),
        aim_x=50 + 40.0 * is_long,
        choice=0.5 + (pl.col("choice") - 0.5 - pl.col("skill")) / 10,
        keep_probability=0.6,
        kept=pl.lit(luck) < completes(is_long),
        value_if_kept=0.02 * is_long + 0.002,
    )


@pytest.mark.parametrize("view", ["events", "360"])
def test_a_long_ball_is_a_good_choice_for_one_who_completes_them(season, view):
    gifted = pl.col("player_id") < 20
    table = profile_table(with_long_balls(season[0], view, lambda long: 0.6 + 0.25 * (gifted & long)))
    table = table.filter("enough_minutes")
    assert table.filter(gifted)["rating"].mean() - table.filter(~gifted)["rating"].mean() > 0.01


def test_luck_with_long_balls_does_not_pass_for_a_choice_that_repeats(season):
    table = profile_table(with_long_balls(season[0], "events", lambda _: 0.6))
    assert (table["rating_repeats"][0], abs(table["rating_reliability"][0]) < 0.2) == (False, True)


def test_choice_ranks_nobody_where_it_is_mostly_style(season):
    played, table = season
    assert shortlist.in_order(table, "rating")["rank"].count() == PLAYERS
    high = pl.col("spell") % 30 < pl.col("player_id") % 25
    stylish = changed(played, height=pl.when(high).then(pl.lit("high")), choice=pl.col("choice") - 0.4 * high)
    keepers = Played(*(part.with_columns(position=pl.lit("goalkeeper"), view=pl.lit("events")) for part in played))
    for found in map(profile_table, (stylish, keepers)):
        assert (found["rating_repeats"][0], found["rank"].count()) == (True, PLAYERS)
        assert shortlist.in_order(found, "rating")["rank"].count() == found["rating_percentile"].count() == 0


def test_midfielders_roles_follow_where_and_how_they_play(season):
    kind, turn = pl.col("player_id") % 3, pl.col("spell") % 30
    played = Played(*(part.with_columns(position=pl.lit("midfielder")) for part in season[0]))
    x = pl.when(kind == 0).then(35.0).when(kind == 1).then(10.0 + 3 * turn).otherwise(65.0)
    table = profile_table(changed(played, x=x, aim_x=pl.when(kind == 2, turn < 9).then(95.0).otherwise(x)))
    assert sorted(table.filter("enough_minutes").select(kind, "role").unique().rows()) == [
        (0, "holding midfielder"),
        (1, "box-to-box midfielder"),
        (2, "creating midfielder"),
    ]
    assert table.filter(player_id=SUBSTITUTE)["role"].item() is None


def test_other_seasons_lend_strength_and_can_be_pooled():
    skill = np.random.default_rng(9).normal(0, 0.03, PLAYERS)
    short, long = made_up(1, 2, 1, skill), made_up(2, 12, 2, skill)
    together = profile_table(short, long)
    alone, helped = (with_truth(table.filter(season_id=1), short) for table in (profile_table(short), together))
    assert error(helped) < 0.8 * error(alone)
    both = Played(*map(pl.concat, zip(short, long, strict=True)))
    pooled = profiles.pooled_profiles(both, together, level_table(unshrunk(short, long))).filter(player_id=0)
    assert pooled.select("minutes", "matches", "season").rows() == [(1260, 14, "Sim 2, Sim 1")]


@pytest.mark.parametrize("count", [30, 300])
def test_intervals_cover_totals_with_heavy_tails_where_plain_ones_do_not(count):
    random, players = np.random.default_rng(0), 1500
    drawn = random.normal(0, 0.004, (players, count)) + (random.random((players, count)) < 0.01) * random.exponential(
        0.2, (players, count)
    )
    player, order = np.indices(drawn.shape).reshape(2, -1)
    rows = pl.DataFrame({"player": player, "match_id": order // 30, "y": drawn.ravel(), "peers": 0})
    found, truth = total_with_interval(rows, "y", ["player"], ["peers"]), count * 0.01 * 0.2
    assert found.select(pl.lit(truth).is_between("low", "high").mean()).item() > 0.94
    assert (np.abs(drawn.sum(axis=1) - truth) < 1.96 * drawn.std(axis=1) * count**0.5).mean() < 0.85


def test_the_most_similar_player_is_his_twin_and_the_list_says_in_what(season):
    table = season[1].sort("risk")
    boldest = table.filter("enough_minutes").row(-1, named=True)
    twin = pl.DataFrame([boldest | {"player_id": 500}], schema=table.schema)
    nearest = shortlist.similar_to(pl.concat([table, twin]), boldest).row(0, named=True)
    assert (nearest["player_id"], nearest["distance"]) == (500, 0)
    assert "high risk taken" in nearest["alike_in"]


@pytest.mark.parametrize(
    ("typed", "name"),
    [("Hojbjerg", "Højbjerg"), ("kjaer", "Kjær"), ("yilmaz", "Yılmaz"), ("NGOLO", "N'Golo"), ("gross", "Groß")],
)
def test_search_folds_letters(typed, name):
    assert fold(typed) == fold(name)


def test_a_whole_word_is_found_before_a_part_of_one():
    names = {1: ["Son Heung-min"], 2: ["Jordan Henderson"], 3: ["Jordan Pickford"]}
    assert [find_one(query, names, "player") for query in ("son", "hender", 3)] == [1, 2, 3]
    with pytest.raises(SettingsError, match=r"Several players match 'jordan'.*Henderson \(2\)"):
        find_one("jordan", names, "player")


def test_value_added_is_the_sum_of_its_parts_and_of_the_decisions(results):
    players = results.profiles
    parts = players.select(pl.sum_horizontal("^(passing|carrying|shooting|restarts)_per_90$")).to_series()
    np.testing.assert_allclose(parts, players["value_added_per_90"], atol=1e-9)
    for table in (players, results.team_profiles):
        assert (table["value_added_per_90"] * table["minutes"]).sum() / 90 == pytest.approx(
            results.decisions["value_added"].sum()
        )
    strikers, keepers = (players.filter(position=name)["received_per_90"].mean() for name in ("striker", "goalkeeper"))
    assert strikers > 0 >= keepers


def test_build_up_shares_add_up_and_links_are_counted_passes(results):
    totals = results.build_up.filter(pl.col("aspect") != "restart").group_by("team_id", "aspect").agg(pl.sum("share"))
    np.testing.assert_allclose(totals["share"], np.ones(12))
    link = results.pass_links.row(0, named=True)
    rows = results.decisions.with_columns(to=pl.col("player_id").shift(-1)).filter(
        pl.col("restart").is_null(), pl.col("x") < 70
    )
    assert (
        len(rows.filter("completed", type="pass", player_id=link["passer_id"], to=link["receiver_id"]))
        == link["passes"]
    )


def test_the_terminal_the_tables_and_the_chart_have_one_order(home, results):
    expected = results.profiles.filter(position="winger")
    printed = pl.read_csv(io.StringIO(dv("players", "--home", home, "--position", "Wingers", "--csv").stdout))
    assert printed["player_id"].to_list() == expected["player_id"].to_list()
    assert results.players.filter(position="winger")["player_id"].to_list() == expected["player_id"].to_list()
    labels = results.plots.player_ranking(expected.reverse(), "").axes[0].get_yticklabels()
    assert [label.get_text().split(" (")[0] for label in labels] == expected["known_as"].to_list()


def test_the_scouts_options(home, results, tmp_path):
    def players(*options):
        return dv("players", "--home", home, *options).output

    assert "Execution" in players("--player", "ngolo kante", "--picture", tmp_path / "profile.png")
    assert (tmp_path / "profile.png").read_bytes().startswith(b"\x89PNG")
    squad = pl.read_csv(
        io.StringIO(dv("players", "--home", home, "--team", "kante", "--sort", "value-added", "--csv").stdout)
    )
    assert (len(squad), squad["value_added_per_90"].is_sorted(descending=True)) == (11, True)
    assert "alike in" in players("--similar-to", "Kanté")
    assert results.similar_to("kante")["position"].to_list() == ["striker"] * 3
    with pytest.raises(SettingsError, match="no measure 'pace'"):
        players("--sort", "pace")


def test_execution_is_one_figure_in_every_table(results):
    open_play = results.decisions.filter(pl.col("restart").is_null())
    for key, names in (("player_id", ("players", "profiles")), ("team_id", ("teams", "team_profiles"))):
        counted = open_play.group_by(key).agg((pl.col("value_added") - pl.col("advantage")).mean()).sort(key)
        for name in names:
            np.testing.assert_allclose(results.table(name).sort(key)["execution"], counted["value_added"], atol=1e-12)


def test_a_trend_ends_at_his_profile_and_splits_share_out_his_decisions(home, results):
    own, trend, splits = results.profile("kante"), results.trend("kante"), results.splits("kante")
    assert (len(trend), trend["date"].is_sorted()) == (5, True)
    last = trend.row(-1, named=True)
    for name in ("impact", "impact_low", "execution", "decisions"):
        assert last[name] == pytest.approx(own[name])
    assert trend["impact_high"][0] - trend["impact"][0] > own["impact_high"] - own["impact"]
    assert splits.group_by("by").agg(pl.sum("decisions"))["decisions"].to_list() == [own["decisions"]] * 2
    level = results.decisions.filter(pl.col("restart").is_null(), player_id=own["player_id"], goal_difference=0)
    assert splits.filter(state="level")["value_added"].item() == pytest.approx(level["value_added"].mean())
    said = dv("players", "--home", home, "--player", "kante", "--trend", "--splits").output
    assert all(words in said for words in (str(last["date"]), "by quarter-hour", "45–60", "simulated"))


def test_a_role_filters_and_an_age_that_nobody_has_is_refused(home, results):
    listed = pl.read_csv(io.StringIO(dv("players", "--home", home, "--role", "Holding", "--csv").stdout))
    assert listed["player_id"].to_list() == results.profiles.filter(role="holding midfielder")["player_id"].to_list()
    with pytest.raises(SettingsError, match="names 3 roles"):
        results.shortlist(role="midfielder")
    with pytest.raises(SettingsError, match="no birthdays"):
        results.shortlist(max_age=23)
