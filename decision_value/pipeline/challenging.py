"""The weekly contest: whether a challenger can be trained, on which matches, and whether it has won."""

import math
from typing import NamedTuple

import polars as pl

from decision_value.estimation import bootstrap
from decision_value.football.actions import IS_OPEN_PLAY
from decision_value.pipeline.comparison import paired_decisions
from decision_value.pipeline.model_choice import Choice, data_fingerprint, new_version, stored_choice
from decision_value.pipeline.split import HELD_OUT_SHARE, bounded_sample, split_off_validation
from decision_value.pipeline.steps.critic import critic
from decision_value.pipeline.steps.matches import freeze_frames
from decision_value.pipeline.workspace import Workspace
from decision_value.settings import parse_seasons
from decision_value.store.home import Home
from decision_value.store.manifests import Origin
from decision_value.store.registry import read_alias
from decision_value.store.snapshots import Snapshot

CONTEST_MATCHES = 20  # the fewest on which a challenger can be shown better


def _training_seasons(work: Workspace, champion: Choice) -> str:
    """The champion's `train`, unless that was set for another home's seasons."""
    train = champion.manifest.settings["train"]
    return "" if champion.origin.imported and not set(parse_seasons(train)) & set(work.seasons) else train


def _split(work: Workspace, champion: Choice) -> tuple[list[int], list[int]]:
    """The matches that a challenger would learn from, and those that neither model would have seen."""
    seasons = parse_seasons(_training_seasons(work, champion))
    allowed = {i for season in seasons for i in work.in_season(season).usable} if seasons else set(work.usable)
    unseen = [i for i in work.usable if i not in champion.manifest.seen]
    wanted = max(CONTEST_MATCHES, 0 if seasons else math.ceil(HELD_OUT_SHARE * len(work.usable)))
    # The contest gets every match outside the training seasons, and then the newest inside them.
    outside, inside = [i for i in unseen if i not in allowed], [i for i in unseen if i in allowed]
    kept_back = {*outside, *(inside + outside)[-wanted:]}
    return bounded_sample(work, allowed - kept_back), sorted(kept_back)


def why_no_contest(home: Home) -> str:
    """Why no challenger should be trained now; empty if one should."""
    production = read_alias(home)
    if not production.published:
        return "There is no champion yet."
    if production.pinned:
        return f"Model {production.published} is pinned."
    work, champion = Workspace(home, production.published), stored_choice(home, production.published)
    if work.settings.reward != "goals":
        return "The champion values the thesis's reward, so its error against net xG says nothing."
    seen, (learned, kept_back) = champion.manifest.seen, _split(work, champion)
    if len(learned) < len(seen) or len(kept_back) < CONTEST_MATCHES:
        return (
            f"There are too few matches. A challenger must learn from the champion's {len(seen)} or more, and be "
            f"compared on {CONTEST_MATCHES} that neither has seen. It would have {len(learned)} and {len(kept_back)}."
        )
    # A match of the champion's that is not here counts as having had frames.
    framed = {i: bool(work.on(i).metadata(freeze_frames).get("frame_coverage")) for i in work.usable}
    theirs, ours = sum(framed.get(i, True) for i in seen), sum(framed[i] for i in learned)
    if work.metadata(critic).get("reads_frames", True) and ours < theirs:
        return (
            f"The champion learned from {theirs} matches with frames or tracking, and a challenger would have {ours}."
        )
    if production.considered == data_fingerprint(home) or {i: work.usable[i] for i in learned} == seen:
        return "There is no new data to learn from since the last training."
    return ""


def choose_challenger(home: Home) -> Choice:
    """The champion's settings, on today's matches."""
    work = Workspace(home, read_alias(home).published)
    champion = stored_choice(home, work.version)
    settings = work.settings.model_copy(update={"train": _training_seasons(work, champion)})
    train, validation = split_off_validation(_split(work, champion)[0], settings.seed)
    return Choice(new_version(home, train, validation, settings), Origin(champion.origin.flags))


class Contest(NamedTuple):
    """Mean squared errors of DV against net xG, in open play."""

    challenger: float
    champion: float
    low: float  # of the challenger's less the champion's, over resampled matches
    high: float
    matches: int

    def is_won(self, margin: float) -> bool:
        return self.matches >= CONTEST_MATCHES and self.high < -margin * self.champion

    def describe(self) -> str:
        return (
            f"Squared error against net xG on {self.matches} matches that neither saw: challenger {self.challenger:.6f}"
            f", champion {self.champion:.6f}; the difference lies between {self.low:+.2g} and {self.high:+.2g}."
        )


def contest(challenger: Snapshot, champion: Snapshot) -> Contest:
    """Where the provider gives no xG, each model counts its own. Both are held to the champion's."""
    new, old, _ = paired_decisions(challenger, champion, ["episode", "restart", "dv", "net_xg"])
    rows = old.with_columns(new=(new["dv"] - pl.col("net_xg")) ** 2, old=(pl.col("dv") - pl.col("net_xg")) ** 2)
    rows = rows.filter(IS_OPEN_PLAY)
    ours, theirs = (bootstrap.mean(rows[name].to_numpy(), *bootstrap.units_of(rows)) for name in ("new", "old"))
    _, low, high = bootstrap.summarise(ours - theirs)
    return Contest(float(ours[0]), float(theirs[0]), low or 0.0, high or 0.0, rows["match_id"].n_unique())
