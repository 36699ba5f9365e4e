import numpy as np
import polars as pl
import pytest
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import roc_auc_score

from decision_value.estimation import bootstrap
from decision_value.estimation.intervals import mean_with_interval
from decision_value.presenting.spreadsheet import csv_text
from decision_value.scorecard import measures, surface_scores
from decision_value.scorecard.scoring import paired


def made_up(groups, matches, seed=0, skill=0.0, form=0.3):
    """Skill per group, form per match, luck per episode, and noise."""
    random = np.random.default_rng(seed)
    shape = (groups, matches, 20, 4)
    parts = [
        random.normal(0, spread, shape[:depth] + (1,) * (4 - depth))
        for depth, spread in enumerate((skill, form, 1, 1), 1)
    ]
    group, match, episode, _ = np.indices(shape).reshape(4, -1)
    return pl.DataFrame(
        {
            "player_id": group,
            "match_id": match,
            "episode": episode,
            "advantage": sum(parts).ravel(),
            "skill": (parts[0] + np.zeros(shape)).ravel(),
        }
    ).with_columns(pl.lit(1).cast(pl.Int64).alias(name) for name in ("competition_id", "season_id", "team_id"))


@pytest.mark.parametrize("matches", [1, 2, 8])
def test_intervals_cover_the_truth_even_for_a_single_match(matches):
    table = mean_with_interval(made_up(600, matches), "advantage", ["season_id", "player_id"], ["season_id"])
    assert 0.92 < table.select((pl.col("advantage_low") < 0) & (pl.col("advantage_high") > 0)).mean().item() < 0.98


def test_bootstrap_statistics_agree_with_the_libraries():
    rows = made_up(3, 10, skill=1).with_columns(completed=pl.col("advantage") + pl.col("episode") / 9 > 1)
    x, y = rows["advantage"].to_numpy(), rows["episode"].to_numpy().astype(float)
    assert bootstrap.correlation(x, y, *bootstrap.units_of(rows))[0] == pytest.approx(pearsonr(x, y)[0])
    assert bootstrap.rank_correlation(x[:99], y[:99])[0] == pytest.approx(spearmanr(x[:99], y[:99])[0])
    assert surface_scores._auc(rows, "advantage")[0][0] == pytest.approx(roc_auc_score(rows["completed"], x), abs=1e-3)


def test_calibration_and_paired_verdicts():
    noise = pl.Series(np.random.default_rng(0).normal(size=2400))
    rows = (
        made_up(3, 10)
        .with_columns(dv=pl.col("advantage") + 5, noise=noise)
        .with_columns(realised_return=2 * pl.col("dv"))
    )
    assert measures.calibration_ratio(rows, "dv")[0][0] == pytest.approx(0.5)
    assert measures.calibration_slope(rows, "dv")[0][0] == pytest.approx(2)
    good, bad = (measures.return_correlation(rows, column) for column in ("dv", "noise"))
    assert [paired(a, b, ("a", "b"))[3] for a, b in ((good, bad), (bad, good), (good, good))] == [
        "a ahead",
        "b ahead",
        "no clear difference",
    ]


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers():
    assert (
        csv_text(pl.DataFrame({"name": ["=1+1", "@a", "N'Golo"], "dv": [-1.5] * 3}))
        == "name,dv\n'=1+1,-1.5\n'@a,-1.5\nN'Golo,-1.5\n"
    )
