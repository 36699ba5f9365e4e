"""Impact, strengths and levels, on seasons whose truth is planted."""

import datetime
import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from decision_value import load, starter
from decision_value.errors import SettingsError
from decision_value.pipeline.steps import impact as steps
from decision_value.ratings import impact
from decision_value.ratings.contributions import IMPACT_PARTS
from decision_value.ratings.impact_weights import FILE, Weights, learn_weights
from decision_value.ratings.levels import comparable_with, level_table, pooled_impacts
from decision_value.ratings.strengths import strength_table
from decision_value.scorecard import foretelling
from decision_value.simulation.league import League, two_leagues
from tests.kit import TINY, dv, train, update
from tests.seasons import GOALS_PER_MOVE, HOME, NOISE, SPREAD, SQUAD, WEIGHTS, planted_season


@pytest.fixture(scope="module")
def season():
    return planted_season(0)


def players_of(rows, truth):
    table = impact.impact_table(rows, WEIGHTS, rows.select("player_id", "position").unique())
    return table.with_columns(truth=truth[table["player_id"]])


def test_weights_are_learned_from_margins_and_a_sum_that_is_noise_earns_nothing():
    rows = pl.concat(planted_season(seed, season=seed)[0] for seed in range(20))
    weights = learn_weights(rows)
    assert weights.goals["moves"] == pytest.approx(GOALS_PER_MOVE, rel=0.25)
    assert weights.prior_nineties["moves"] == pytest.approx((NOISE / SPREAD) ** 2, rel=0.15)
    assert weights.prior_nineties["received"] > 100
    assert (weights.home, weights.shared) == pytest.approx((HOME, 0), abs=0.06)
    assert weights.is_whole


def test_a_sum_that_only_echoes_the_same_matchs_margin_earns_nothing():
    seasons = [planted_season(seed, season=seed)[0] for seed in range(6)]
    luck = pl.col("match_id").hash() % 1000 / 250 - 2
    lucky = pl.concat(seasons).with_columns(xg_margin=luck * (2 * pl.col("at_home") - 1), margin=0)
    echoed = lucky.with_columns(finishing=pl.col("xg_margin") / 11)
    weights = learn_weights(echoed)
    table = impact.impact_table(echoed.filter(season_id=0), weights, seasons[0].select("team_id").unique())
    assert table["impact_using"].abs().max() < 0.15


def test_impact_finds_the_truth_and_its_intervals_cover_it():
    table = pl.concat(players_of(*planted_season(seed)) for seed in range(4))
    assert 0.92 < table.select(pl.col("truth").is_between("impact_low", "impact_high").mean()).item() < 0.99
    assert np.polyfit(table["impact"], table["truth"], 1)[0] == pytest.approx(1, abs=0.15)
    np.testing.assert_allclose(table.select(pl.sum_horizontal(*IMPACT_PARTS)).to_series(), table["impact"], atol=1e-12)
    assert table.select(pl.corr("impact_rest", pl.col("truth") - pl.col("impact_getting"))).item() > 0.1


def test_a_strong_opponent_is_allowed_for(season):
    """Two teams are given the same margins, one against the strongest side and one against the weakest."""
    rows, truth = season
    order = truth.reshape(-1, SQUAD).sum(axis=1).argsort()
    first = rows.filter(pl.col("match_id").is_in(rows["match_id"].unique().sort().head(1).implode()))
    extra = [
        first.with_columns(
            match_id=pl.lit(5000 + 10 * new + leg, pl.Int64),
            team_id=pl.when("at_home").then(new).otherwise(old).cast(pl.Int64),
            player_id=pl.when("at_home").then(new).otherwise(old) * SQUAD + pl.int_range(22) % 11,
            moves=50.0,
            margin=pl.lit(0, pl.Int64),
            xg_margin=0.0,
        )
        for new, old in ((20, order[-1]), (21, order[0]))
        for leg in range(8)
    ]
    rows = pl.concat([rows, *extra])
    teams = dict(impact.impact_table(rows, WEIGHTS, rows.select("team_id").unique())["team_id", "impact"].rows())
    assert teams[20] > teams[21] + 0.1


def test_reliability_is_a_little_under_that_of_the_planted_sums(season):
    """The plus-minus adds more noise than signal to half a season, in which each has eight matches."""
    people = season[0].select("player_id", "position", "team_id").unique().sort("player_id")
    value, low, high = impact.reliability(season[0], WEIGHTS, people)
    assert -0.15 < value - SPREAD**2 / (SPREAD**2 + NOISE**2 / 8) < 0
    assert 0 < low < value < high


def test_luck_that_team_mates_share_does_not_pass_for_reliability():
    rows, shown = planted_season(0, rounds=6)[0], 0
    people = rows.select("player_id", "position", "team_id").unique().sort("player_id")
    for seed in range(12):
        luck = pl.struct("match_id", "team_id").hash(seed) % 1000 / 20
        _, low, _ = impact.reliability(rows.with_columns(moves=luck, margin=0, xg_margin=0.0), WEIGHTS, people)
        shown += low > 0
    assert shown <= 1


def test_a_match_without_a_date_is_earlier_than_none_that_has_one(season):
    rows, last = season[0], pl.col("date") == season[0]["date"].max()
    undated = pl.concat([rows.filter(last).with_columns(date=pl.lit(None, pl.Date)), rows.filter(~last)])
    assert_frame_equal(strength_table(undated, WEIGHTS).drop_nulls("date"), strength_table(rows.filter(~last), WEIGHTS))


def test_removing_later_matches_changes_no_strength(season):
    rows = season[0]
    whole = strength_table(rows, WEIGHTS)
    for weeks in (1, 2, 9):
        last = rows["date"].min() + datetime.timedelta(weeks=weeks - 1)
        found = strength_table(rows.filter(pl.col("date") <= last), WEIGHTS)
        assert_frame_equal(found, whole.head(12 * weeks), rel_tol=0, abs_tol=1e-12)


def test_a_strength_knows_its_eleven_and_nothing_else_of_its_own_day(season):
    rows, today = season[0], pl.col("date") == season[0]["date"].max()
    before = strength_table(rows, WEIGHTS).filter(today)
    upset = rows.with_columns(
        pl.when(today).then(-pl.col("moves", "margin", "xg_margin")).otherwise(pl.col("moves", "margin", "xg_margin"))
    )
    np.testing.assert_allclose(strength_table(upset, WEIGHTS).filter(today)["strength"], before["strength"], atol=1e-12)
    best = players_of(*season).join(rows.filter(today), on="player_id").sort("impact").row(-1, named=True)
    debutant = pl.when(today, player_id=best["player_id"]).then(9999).otherwise("player_id")
    without = strength_table(rows.with_columns(player_id=debutant), WEIGHTS).filter(today)
    assert (before["strength"] - without["strength"]).max() == pytest.approx(best["impact"], abs=0.05)


def test_strengths_start_level_narrow_and_cover_the_truth():
    tables = []
    for rows, truth in map(planted_season, range(3)):
        true = rows.with_columns(truth=truth[rows["player_id"]]).group_by("match_id", "team_id").agg(pl.sum("truth"))
        tables.append(strength_table(rows, WEIGHTS).join(true, on=["match_id", "team_id"]))
    table = pl.concat(tables).with_columns(margin=pl.col("strength_high") - pl.col("strength"))
    assert set(table.filter(played_before=0)["strength"]) == {0}
    assert table.filter(played_before=20)["margin"].mean() < 0.75 * table.filter(played_before=0)["margin"].mean()
    assert table.select(pl.col("truth").is_between("strength_low", "strength_high").mean()).item() > 0.92
    assert table.group_by("match_id").agg(pl.sum("expected_margin"))["expected_margin"].abs().max() < 1e-9


def test_the_scorecard_tells_what_foretells_from_what_does_not():
    rows = planted_season(1, rounds=44)[0].with_columns(
        split=pl.lit("held_out"), xt_added="received", vaep=pl.col("moves") * -1
    )
    by_teams = foretelling.by_teams(rows, strength_table(rows, WEIGHTS))
    for scored, ours in ((by_teams, "strength"), (foretelling.by_players(rows, WEIGHTS), "impact")):
        r = {name: draws[0] for name, (draws, _) in scored.items()}
        assert r[ours] > r["goal_difference"] and r[ours] > r["xt_added"] + 0.1
        assert r["moves"] == pytest.approx(-r["vaep"]) and r["moves"] > 0.15


def linked(seed, movers, levels=(0.0, -1.1, 0.55)):
    """Profiles of three seasons in a chain, and of a fourth that nobody links."""
    random, rows = np.random.default_rng(seed), []
    for season, level in enumerate([*levels, 0.0]):
        ids = 1000 * season + np.arange(300 - season)
        if season in (1, 2):
            ids[:movers] = 1000 * (season - 1) + 100 + np.arange(movers)
        ability, teams = np.sin(ids) / 10, np.arange(len(ids)) % 20
        seen = (
            ability - level / 11 + random.normal(0, 0.04, 20)[teams] + random.normal(0, np.hypot(0.05, 0.08), len(ids))
        )
        rows.append(pl.DataFrame({"season_id": season, "player_id": ids, "team_id": teams, "unshrunk": seen}))
    names = dict.fromkeys(["competition", "season"], pl.lit("Sim"))
    return pl.concat(rows).with_columns(**names, competition_id=1, minutes=900.0, unshrunk_variance=0.08**2)


def test_levels_cover_the_truth_along_a_chain_and_a_thin_link_is_wide(monkeypatch):
    monkeypatch.setattr("decision_value.ratings.levels.MODEL_ERROR", 0)  # these sums show all that players do
    table = pl.concat(level_table(linked(seed, 30)) for seed in range(150))
    for season, truth in ((1, -1.1), (2, 0.55)):
        found = table.filter(season_id=season)
        assert found["level"].mean() == pytest.approx(truth, abs=0.1)
        assert 0.9 < found.select(pl.lit(truth).is_between("level_low", "level_high").mean()).item() < 0.99
    thin, thick = (level_table(linked(0, movers)).filter(season_id=1).row(0, named=True) for movers in (4, 100))
    assert thin["level_high"] - thin["level"] > 3 * (thick["level_high"] - thick["level"])


def test_a_large_gap_is_not_known_exactly_however_many_players_link_it():
    found = level_table(linked(0, 190, (0.0, -3.0, 0.0))).filter(season_id=1).row(0, named=True)
    assert found["level_low"] < -3 / 0.75 < found["level_high"] < -1


def test_a_season_that_nothing_links_has_no_level_and_is_comparable_with_none():
    levels = level_table(linked(0, 100, (0.0, -2.0, 0.1)))
    assert levels["group"].to_list() == [1, 1, 1, 2]
    assert levels.row(-1, named=True)["level"] is None
    assert [comparable_with(levels, {"season_id": key})["season_id"].to_list() for key in (0, 3)] == [[0, 2], [3]]
    assert level_table(linked(0, 2))["group"].n_unique() == 4


def test_a_pooled_impact_allows_for_the_level_and_its_doubt():
    rows = linked(0, 100).filter(pl.col("season_id") < 2)
    rows = rows.with_columns(
        **dict.fromkeys(["impact", *IMPACT_PARTS], 0.0), impact_high=0.1, impact_reliability=0.5, impact_repeats=True
    )
    levels = level_table(rows)
    pooled = pooled_impacts(rows, levels).rows_by_key("player_id", named=True, unique=True)
    stayed, moved, below = pooled[0], pooled[100], pooled[1200]
    assert (stayed["impact"], stayed["impact_high"]) == pytest.approx((0, 0.1))
    assert (below["impact"], moved["impact"]) == pytest.approx((levels["level"][1] / 11, levels["level"][1] / 22))
    assert below["impact_high"] - below["impact"] > 0.1


def test_a_small_training_takes_the_starters_weights_and_a_large_one_learns_its_own(
    results, league, tmp_path, monkeypatch
):
    assert results.impact_weights == Weights.load(starter.read(FILE))
    monkeypatch.setattr(steps, "ENOUGH_MATCHES", 8)
    work = train(league, tmp_path, TINY)
    assert steps.read_weights(work).matches == 8
    assert set(work.record(steps.impact_weights).matches) == set(work.manifest.seen)


def test_the_tables_agree_on_impact_and_strength(results):
    for table in (results.profiles, results.team_profiles):
        np.testing.assert_allclose(
            table.select(pl.sum_horizontal(*IMPACT_PARTS)).to_series(), table["impact"], atol=1e-9
        )
    average = results.profiles.group_by("position").agg(pl.col("impact").dot("minutes"))
    assert average["impact"].abs().max() < 1e-6
    assert results.teams["strength"].is_sorted(descending=True)
    assert results.teams["strength"].sum() == pytest.approx(0, abs=1e-9)
    assert len(results.strengths) == 2 * len(results.matches)
    best, worst = results.teams["team_id"][0], results.teams["team_id"][-1]
    margin = results.expected_margin(best, worst, neutral=True)
    assert margin.low < margin.expected == pytest.approx(results.teams["strength"][0] - results.teams["strength"][-1])
    with pytest.raises(SettingsError, match="not two teams"):
        results.expected_margin(best, best)


def test_leagues_that_transfers_link_are_pooled_and_one_that_nothing_links_is_not(tmp_path):
    small = League(teams=4, rounds=6, frames=False)
    leagues = [*two_leagues(small, level=0.8, signings=8), League(2, 4, 3, frames=False, competition_id=9100)]
    sources = [league.write(tmp_path / str(league.competition_id)) for league in leagues]
    dv("model", "import", "starter", "--home", tmp_path / "home")
    update(tmp_path / "home", sources[0], "--source", sources[1], "--source", sources[2])
    results = load(tmp_path / "home")
    signed = {
        player["id"] for team in json.loads((sources[1] / "planted.json").read_text()) for player in team["players"]
    }
    mover = min(signed)
    assert results.levels.sort("competition_id").select("group", "linking_players").rows() == [(1, 32), (1, 32), (2, 0)]

    pooled = results.shortlist(pool=True)
    assert pooled.group_by("competition_id").len().sort("competition_id").rows() == [(-1, 56), (9100, 44)]
    assert pooled.filter(player_id=mover)["matches"].item() == 12
    assert set(results.similar_to(mover)["competition_id"]) <= {9000, 9001}
    assert 9100 in results.similar_to(mover, seasons="9000/1,9100/1")["competition_id"]
    assert results.shortlist()["competition_id"].is_sorted()
    said = dv("players", "--home", tmp_path / "home", "--pool", "--team", leagues[2].team(0)["id"]).output
    assert "Levels of their average teams" in said and "listed by itself" in said
