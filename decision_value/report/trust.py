"""The page that says how far the numbers hold."""

from typing import Any

import polars as pl

from decision_value import plots
from decision_value.football.actions import TYPES
from decision_value.ratings.standings import SEASON
from decision_value.report.selection import rows_of
from decision_value.report.site import Site
from decision_value.report.uses import fitness_for_use
from decision_value.results import Results
from decision_value.store.records import code_version

MODELS = {
    "dv": "DV",
    "advantage": "Advantage",
    "regret": "Regret",
    "choice": "Choice",
    "value_added": "Value added",
    "dv_recorded_ends": "DV on recorded ends (hindsight)",
    "dv_no_frame": "DV without the 360 frame",
    "xt": "xT of the aim",
    "xt_added": "xT added",
    "vaep": "VAEP",
    "obv": "OBV",
    "xg": "xG",
    "xg_difference": "xG difference",
    "retention": "Ball retention",
    "strength": "Strength",
    "impact": "Impact",
    "goal_difference": "Goal difference",
    "moves": "Moves",
}
RANKINGS = {
    "next_margin_correlation": (
        "Does strength foretell the next match?",
        "Correlation with its goal margin. The others are each side's mean lead in its earlier matches.",
        "matches",
    ),
    "later_margin_correlation": (
        "Does impact foretell later matches?",
        "The same, for players' figures from earlier matches, summed over later ones' starting elevens.",
        "matches",
    ),
    "net_xg_correlation": (
        "Does it foresee what is counted?",
        "Correlation with net xG: what the team made from its spell, less what the opponent made in reply.",
        "decisions",
    ),
    "later_xg_correlation": (
        "Does it foresee chances?",
        (
            "Correlation with the xG that the team goes on to create in the possession. VAEP, xT added, "
            "retention and recorded ends already know how the action turned out."
        ),
        "decisions",
    ),
    "points_spearman": (
        "Does it agree with results?",
        "Rank correlation of team means with points per match.",
        "teams",
    ),
    "later_points_spearman": (
        "Does it foresee results?",
        "The same, from each team's earlier matches to its later points.",
        "teams",
    ),
    "reliability_within_position": (
        "Is a player's rating repeatable?",
        "Correlation between random halves of a player's matches, within position. 1 is perfect and 0 is noise.",
        "players",
    ),
    "foretells_value_added": (
        "Does a player's rating foretell his value added?",
        "From half of his matches to the rest, within position, with value added scaled by the stakes.",
        "players",
    ),
    "foretells_value_added_within_team": (
        "The same, within teams",
        "So that a good team does not pass for a good player.",
        "players",
    ),
    "foretells_net_xg": ("Does it foretell net xG?", "The same, for what was counted after his actions.", "players"),
    "foretells_net_xg_within_team": ("The same, within teams", "Against his team-mates and his position.", "players"),
    "reliability": (
        "Is it repeatable across positions?",
        "A measure can do well here just by telling positions apart.",
        "players",
    ),
}
FIGURES = {
    "calibration_ratio": "Mean DV over mean realised return (1 is ideal)",
    "calibration_slope": "Slope of return on DV across tenths (1 is ideal)",
    "calibration_gap_best_option_taken": "Mean DV less mean realised return, where the best option was taken",
    "calibration_gap_best_option_passed_up": "The same where it was passed up",
    "pass_with_shot_as_best": "Share of passes whose best option is a shot",
    "own_half_pass_below_shot": "Share of completed own-half passes rated below a shot",
    "middle_third_best_is_clearance": "Share of middle-third decisions whose best option is a clearance",
    "opponent_in_lane_lowers": "Share of forward passes that an extra opponent in the lane lowers",
    "opponent_at_target_lowers": "Share that an extra opponent at the target lowers",
    "selection_log_loss": "Where a pass goes: log-loss over 7,140 cells (a blind guess scores 8.87)",
    "selection_log_loss_foot_in_view": "The same for foot passes in the camera's view",
    "receiver_accuracy_foot_in_view": "Share of those whose likeliest receiver was right",
    "success_auc": "Whether a pass arrives, knowing where it ended: AUC (0.5 is a guess)",
    "success_log_loss": "The same, log-loss",
    "success_auc_at_aim": "Whether it arrives, read at its aim: AUC",
    "success_auc_by_direction": "Whether it arrives, from its direction alone: AUC",
    "xg_log_loss_gap": "xG log-loss, less that of the provider's xG",
}
_TABLES = {
    *("matches", "accounting", "teams", "profiles", "scorecard", "calibration"),
    *("surface_scores", "surface_baselines", "policy_evaluation", "possessions"),
}
_DRAWN = ["type", "outcome", "kept", "terminal", "end_x", "end_y", "pitch_control", "reward_thesis"]
MATCHES_DRAWN = 400  # after which no further season is added


def _drawn_seasons(matches: pl.DataFrame) -> pl.DataFrame:
    """Those whose decisions the diagnostics show: first those with frames, and the latest first."""
    valued = matches.filter(pl.col("decisions") > 0).group_by(*SEASON, "competition", "season")
    seasons = valued.agg(pl.len(), pl.max("date"), framed=pl.max("frame_coverage") > 0)
    seasons = seasons.sort("framed", "date", *SEASON, descending=True, nulls_last=True)
    return seasons.filter(pl.col("len").cum_sum() - pl.col("len") < MATCHES_DRAWN)


def _season(site: Site, tables: dict[str, pl.DataFrame], season: dict[str, Any]) -> dict[str, Any]:
    mine = rows_of(tables, season, SEASON)
    key, scores = "-".join(str(season[key]) for key in SEASON), mine["scorecard"]
    figures = pl.concat(
        [scores.filter(model="dv"), *([mine["surface_scores"]] if "surface_scores" in mine else [])], how="diagonal"
    )
    pictures = [
        site.picture(f"calibration-{key}", plots.calibration(mine["calibration"], site.common["unit"]), "Calibration")
    ]
    if len(mine.get("possessions", [])):
        pictures.append(
            site.picture(
                f"epo-{key}", plots.epo_distributions(mine["possessions"]), "Distributions of possession value"
            )
        )
    return {
        "title": f"{season['competition']} {season['season']}",
        "rankings": [
            (*RANKINGS[metric], rows) for metric in RANKINGS if (rows := scores.filter(metric=metric).rows(named=True))
        ],
        "figures": [
            row | {"label": FIGURES[metric]}
            for metric in FIGURES
            for row in figures.filter(metric=metric).rows(named=True)
        ],
        "evaluation": mine["policy_evaluation"]
        .filter(pl.col("estimator") != "model_based", reward="goals")
        .rows(named=True)
        if "policy_evaluation" in mine
        else [],
        "pictures": pictures,
    }


def trust_page(site: Site, results: Results) -> None:
    snapshot, names = results.snapshot, _TABLES.intersection(results.table_names)
    tables = {name: snapshot.table(name).with_columns(simulated=results.simulated) for name in names}
    matches, drawn = tables["matches"], _drawn_seasons(tables["matches"])
    decisions = pl.concat(snapshot.table("decisions", _DRAWN, season) for season in drawn.select(SEASON).rows())
    decisions = decisions.with_columns(simulated=results.simulated)
    held_out = (
        matches.filter(split="held_out").unique(SEASON, maintain_order=True)
        if "scorecard" in tables
        else matches.clear()
    )
    curves = [
        (
            snapshot.table("critic_curves"),
            "Training the critic",
            {"critic_loss": "training loss", "validation_error": "validation error (squared)"},
        )
    ]
    if "surface_curves.parquet" in snapshot:
        selection = snapshot.table("surface_curves").filter(head="selection")
        curves.append(
            (
                selection,
                "Training the selection surface",
                {"loss": "training loss (sampled cells)", "validation_error": "validation loss"},
            )
        )
    diagnostics = [plots.action_counts, plots.destination_counts]
    if decisions["pitch_control"].count():
        diagnostics += [plots.pitch_control_by_outcome, plots.reward_spread]
    accounting = (
        tables["accounting"]
        .filter(of="action")
        .group_by("fate")
        .agg(pl.col("count").sum())
        .sort("count", "fate", descending=True)
    )
    site.page(
        "trust",
        "trust",
        uses=fitness_for_use(tables),
        models=MODELS,
        seasons=[_season(site, tables, season) for season in held_out.rows(named=True)],
        curves=[
            site.picture(f"curves-{i}", plots.training_curves(*curve, results.simulated), curve[1])
            for i, curve in enumerate(curves)
        ],
        diagnostics=[site.picture("coverage", plots.frame_coverage(matches), "Frame coverage")]
        + [site.picture(plot.__name__, plot(decisions), plot.__name__.replace("_", " ")) for plot in diagnostics],
        drawn=[f"{competition} {season}" for competition, season in drawn.select("competition", "season").rows()],
        terminal=[
            (
                name,
                decisions.filter(type=name)["terminal"].mean(),
                (decisions.filter(type=name)["outcome"] == "lost").mean(),
            )
            for name in TYPES
        ],
        baselines=tables["surface_baselines"].rows(named=True) if "surface_baselines" in tables else [],
        timings=snapshot.metadata("surface_baselines").get("ms_per_surface", {}),
        accounting=accounting.rows(),
        matches=matches.rows(named=True),
        settings=results.manifest.settings,
        code_version=code_version(),
        downloads={
            name: site.download(name, tables[name])
            for name in ("scorecard", "surface_scores", "policy_evaluation", "matches")
            if name in tables
        },
    )
