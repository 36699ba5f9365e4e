"""Profiles, their one order, and the scout's tools, on seasons whose truth is planted."""

import io

import numpy as np
import polars as pl
import pytest

from decision_value.errors import SettingsError
from decision_value.estimation.heavy_tails import total_with_interval
from decision_value.names import find_one, fold
from decision_value.ratings import means as ratings
from decision_value.ratings import shortlist
from decision_value.ratings.profiles import profile_table
from tests.kit import dv

PLAYERS, MOVED, SUBSTITUTE = 80, 3, 999


def made_up(seed=0, matches=8, season=1, skill=None, spread=0.03):
    """Decisions and minutes of full-backs with a planted quality of choice and taste for risk. All else is noise."""
    random = np.random.default_rng(seed)
    skill, risk = random.normal(0, spread, PLAYERS) if skill is None else skill, random.normal(0, 0.03, PLAYERS)
    match, player, turn = np.indices((matches, PLAYERS, 30)).reshape(3, -1)
    rows = pl.DataFrame(
        {
            "match_id": match + 100 * season,
            "player_id": player,
            "spell": 30 * player + turn,
            "team_id": np.where((player == MOVED) & (match > 4), 2, 1),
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
        team_name=pl.format("Sim {}", "team_id"),
        restart=pl.lit(None, pl.String),
        episode="spell",
        completed="kept",
        state_value=0.01,
        aim_confidence=1.0,
        x=50.0,
        y=30.0,
    )
    return rows, rows.group_by(*ratings.PLAYER, "match_id").agg(minutes=3.0 * pl.len())


@pytest.fixture(scope="module")
def season():
    rows, minutes = made_up()
    return rows, minutes, profile_table(rows, minutes)


def with_truth(profiles, rows):
    truth = rows.group_by("player_id").agg(truth=0.5 + pl.first("skill") - rows["skill"].mean())
    return profiles.filter("enough_minutes").join(truth, on="player_id")


def error(table, name="rating"):
    return (table[name] - table["truth"]).pow(2).mean()


def test_ratings_are_nearer_the_truth_than_plain_means_and_their_ranges_cover_it():
    tables = [with_truth(profile_table(rows, minutes), rows) for rows, minutes in map(made_up, range(4))]
    table = pl.concat(part.with_columns(true_rank=pl.col("truth").rank("ordinal", descending=True)) for part in tables)
    assert error(table) < error(table, "mean_choice")
    assert 0.91 < table.select(pl.col("truth").is_between("rating_low", "rating_high").mean()).item() < 0.99
    assert table.select(pl.col("true_rank").is_between("rank_low", "rank_high").mean()).item() > 0.9
    # Each half has 120 choices: a skill variance of 0.0009 against noise of 0.09 / 120.
    assert table["rating_reliability"].mean() == pytest.approx(0.0009 / (0.0009 + 0.09 / 120), abs=0.07)


def test_everyone_with_enough_minutes_is_ranked_in_the_order_of_the_rating(season):
    profiles = season[2]
    assert profiles["rank"].to_list() == [*range(1, PLAYERS + 1), None]
    assert profiles["rating"].head(PLAYERS).is_sorted(descending=True)
    substitute = profiles.row(-1, named=True)
    assert substitute["mean_choice"] > profiles["rating"].max() > substitute["rating"]
    assert substitute["rank_withheld"].startswith("under ")


def test_a_transfer_gives_one_profile_and_one_rank(season):
    rows, minutes, profiles = season
    assert profiles.filter(player_id=MOVED).select("clubs", "team_id", "minutes").rows() == [("Sim 1, Sim 2", 2, 720)]
    players = ratings.player_table(ratings.player_means(rows, minutes), profiles)
    moved = players.filter(player_id=MOVED).sort("team_id").select("team_id", "combined", "decisions", "minutes")
    assert moved.rows() == [(None, True, 240, 720), (1, False, 150, 450), (2, False, 90, 270)]
    assert (
        players.drop_nulls("rank").select("player_id", "rank").equals(profiles.drop_nulls("rank")["player_id", "rank"])
    )


def test_a_measure_that_does_not_repeat_ranks_nobody(season):
    profiles = season[2]
    assert profiles.select("risk_repeats", "value_added_per_90_repeats").row(0) == (True, False)
    assert shortlist.in_order(profiles, "value_added_per_90")["rank"].count() == 0
    by_risk = shortlist.in_order(profiles, "risk").head(PLAYERS)
    assert (by_risk["rank"].is_sorted(), by_risk["risk"].is_sorted(descending=True)) == (True, True)
    assert profile_table(*made_up(spread=0))["rank"].count() == 0


def test_an_easier_view_position_or_pressure_earns_nothing(season):
    rows, minutes, profiles = season
    odd = pl.col("player_id") % 2 == 1
    easier = pl.when(odd).then(0.8 + (pl.col("choice") - 0.5) / 2).otherwise("choice")
    for name, word in (("view", "events"), ("position", "striker"), ("zone", "defensive centre")):
        changed = rows.with_columns(pl.when(odd).then(pl.lit(word)).otherwise(name).alias(name), choice=easier)
        found = profile_table(changed, minutes).filter("enough_minutes")
        assert found.filter(odd)["rating"].mean() == pytest.approx(0.5, abs=0.005), name
        assert found.join(profiles, on="player_id").select(pl.corr("rating", "rating_right")).item() > 0.85


def test_other_seasons_lend_strength_and_can_be_pooled():
    skill = np.random.default_rng(9).normal(0, 0.03, PLAYERS)
    short, long = made_up(1, 2, 1, skill), made_up(2, 12, 2, skill)
    both = [pl.concat(parts) for parts in zip(short, long, strict=True)]
    alone, helped = (with_truth(profile_table(*data).filter(season_id=1), short[0]) for data in (short, both))
    assert error(helped) < 0.8 * error(alone)
    pooled = profile_table(*both, pooled=True).filter(player_id=0)
    assert pooled.select("minutes", "matches", "season").rows() == [(1260, 14, "Sim 1, Sim 2")]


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
    profiles = season[2].sort("risk")
    boldest = profiles.filter("enough_minutes").row(-1, named=True)
    twin = pl.DataFrame([boldest | {"player_id": 500}], schema=profiles.schema)
    nearest = shortlist.similar_to(pl.concat([profiles, twin]), boldest).row(0, named=True)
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
    profiles = results.profiles
    parts = profiles.select(pl.sum_horizontal("^(passing|carrying|shooting|restarts)_per_90$")).to_series()
    np.testing.assert_allclose(parts, profiles["value_added_per_90"], atol=1e-9)
    for table in (profiles, results.team_profiles):
        assert (table["value_added_per_90"] * table["minutes"]).sum() / 90 == pytest.approx(
            results.decisions["value_added"].sum()
        )
    strikers, keepers = (profiles.filter(position=name)["received_per_90"].mean() for name in ("striker", "goalkeeper"))
    assert strikers > 2 * keepers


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
