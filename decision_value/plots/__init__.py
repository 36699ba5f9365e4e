"""Pictures, each a function from tables to a Matplotlib figure that a notebook shows as it is."""

from decision_value.plots.league import destination_maps, form, league_table, player_ranking, player_scatter
from decision_value.plots.moments import decision, possession_curves, what_if
from decision_value.plots.profiles import profile
from decision_value.plots.style import png
from decision_value.plots.teams import propensities, zones
from decision_value.plots.trust import (
    action_counts,
    calibration,
    destination_counts,
    epo_distributions,
    frame_coverage,
    pitch_control_by_outcome,
    reward_spread,
    training_curves,
)

__all__ = [
    "action_counts",
    "calibration",
    "decision",
    "destination_counts",
    "destination_maps",
    "epo_distributions",
    "form",
    "frame_coverage",
    "league_table",
    "pitch_control_by_outcome",
    "player_ranking",
    "player_scatter",
    "png",
    "possession_curves",
    "profile",
    "propensities",
    "reward_spread",
    "training_curves",
    "what_if",
    "zones",
]
