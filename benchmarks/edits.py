"""Whether values answer to the players in the picture: real passes, with players taken away or put in the way."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from sklearn.metrics import log_loss

from benchmarks import Row
from decision_value import pitch
from decision_value.critic.actions import Actions
from decision_value.critic.options import objections
from decision_value.critic.protocol import Critic
from decision_value.critic.view import is_in_view
from decision_value.football.actions import GROUND, IS_OPEN_PLAY, IS_SEEN, PASS, SHOT, places
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array
from decision_value.results import Results

WELL_INSIDE = 5.0  # metres about an aim that the camera must show
CLEARED_AROUND = 25.0  # metres about an aim from which team-mates are taken
_RING = WELL_INSIDE * np.stack([np.cos(np.arange(8) * np.pi / 4), np.sin(np.arange(8) * np.pi / 4)], axis=-1)


def _passes(aims: Array) -> Actions:
    return Actions.imagined(np.full((len(aims), 1), PASS), aims[:, None])


def without_receivers(scenes: Scenes, aims: Array) -> Scenes:
    near = pitch.length_of(scenes.mates - aims[:, None]) <= CLEARED_AROUND
    return replace(scenes, mates=np.where(near[..., None], np.float32(np.nan), scenes.mates))


def shut_off(scenes: Scenes, aims: Array) -> Scenes:
    """Two more opponents on the lane, 1.5 and 3 m in front of the aim."""
    back = pitch.unit(scenes.ball - aims)
    return scenes.with_opponent(aims + 1.5 * back).with_opponent(aims + 3 * back)


def without_keeper(scenes: Scenes) -> Scenes:
    nobody = np.full_like(scenes.keeper, np.nan)
    return replace(scenes, opponents=scenes.outfield_opponents(), keeper=nobody, empty_goal=np.ones_like(scenes.seen))


def spoilt_passes(critic: Critic, passes: pl.DataFrame, scenes: Scenes) -> dict[str, Array]:
    """Chances of keeping the ball, for passes of 12 to 30 m with an opponent nearer to the aim than the passer is."""
    aims = places(passes, "aim_")
    length = pitch.length_of(aims - scenes.ball)
    marker = np.nan_to_num(pitch.length_of(scenes.opponents - aims[:, None]), nan=np.inf).min(axis=1)
    rows = (length >= 12) & (length <= 30) & (marker < length)
    scenes, aims, asked = scenes[rows], aims[rows], _passes(aims[rows])
    along_the_ground = asked._replace(manners=np.full_like(asked.manners, GROUND))
    return {
        "as it was": critic.values(scenes, asked).keep[:, 0],
        "with no receiver": critic.values(without_receivers(scenes, aims), asked).keep[:, 0],
        "along the ground, shut off": critic.values(shut_off(scenes, aims), along_the_ground).keep[:, 0],
    }


def cut_backs(critic: Critic, passes: pl.DataFrame, scenes: Scenes) -> Array:
    """Without the keeper: `value_if_kept` of passes back or square into the box, over the value of the shot."""
    central = (pl.col("aim_x") >= 90) & ((pl.col("aim_y") - pitch.WIDTH / 2).abs() <= 10)
    is_cut_back = central & (pl.col("x") >= pl.col("aim_x") - 2) & pl.col("height").ne_missing("high")
    rows = passes.select(is_cut_back).to_series().to_numpy()
    scenes, aims = without_keeper(scenes[rows]), places(passes, "aim_")[rows]
    shots = Actions.imagined(np.full((len(aims), 1), SHOT), np.tile(pitch.GOAL, (len(aims), 1, 1)))
    shot_value = critic.values(replace(scenes, ball=aims.astype(np.float32)), shots).dv
    return (critic.values(scenes, _passes(aims)).if_kept / shot_value)[:, 0]


def well_inside(passes: pl.DataFrame, scenes: Scenes) -> tuple[pl.DataFrame, Scenes]:
    """The seen passes of open play that arrived well inside the view."""
    inside = is_in_view(scenes, pitch.clip(places(passes, "aim_")[:, None] + _RING)).all(axis=1)
    rows = inside & passes.select(IS_OPEN_PLAY & IS_SEEN & pl.col("completed")).to_series().to_numpy()
    return passes.filter(rows), scenes[rows]


def against_edits(critic: Critic, passes: pl.DataFrame, scenes: Scenes) -> Iterator[Row]:
    for name, rows in (("all", passes), ("seen", passes.filter(IS_SEEN))):
        loss = log_loss(rows["kept"], rows["keep_probability"].clip(1e-3, 1 - 1e-3))
        yield f"Log-loss of keep_probability, {name} passes", f"{loss:.4f} on {len(rows):,}"
    passes, scenes = well_inside(passes, scenes)
    supported = ~np.any(list(objections(scenes, Actions.played(passes)).values()), axis=0)
    yield "Passes that arrived well inside the view and are supported", f"{supported.mean():.1%} of {len(passes):,}"
    for name, chances in spoilt_passes(critic, passes, scenes).items():
        middle, high = np.quantile(chances, [0.5, 0.9])
        yield f"Chance of a pass {name}: median; 90th percentile", f"{middle:.0%}; {high:.0%} of {len(chances):,}"
    ratios = cut_backs(critic, passes, scenes)
    low, middle = np.quantile(ratios, [0.1, 0.5])
    yield "Cut-back over the shot, no keeper: median; 10th percentile", f"{middle:.2f}; {low:.2f} of {len(ratios)}"


def scenes_of(results: Results, decisions: pl.DataFrame) -> tuple[pl.DataFrame, Scenes]:
    matches = decisions.partition_by("match_id", maintain_order=True)
    scenes = Scenes.join([results.scenes(own["match_id"][0]).of_actions(own["action_id"]) for own in matches])
    return pl.concat(matches), scenes


def edited(results: Results) -> Iterator[Row]:
    yield from against_edits(
        results.critic, *scenes_of(results, results.decisions.filter(split="held_out", type="pass"))
    )
