"""The trust page's opening: what this data's results may be used for, and what not."""

import polars as pl

from decision_value.presenting.wording import number
from decision_value.ratings.standings import SEASON
from decision_value.report.selection import rows_of
from decision_value.report.team import policy_gain
from decision_value.store.table_schema import Row

DEPENDABLE = 0.6  # reliability from which an order of players can be read as it stands
ON_LEVEL = (0.85, 1.15)


def _values(scores: pl.DataFrame, title: str) -> tuple[bool, str]:
    figures = {(row["model"], row["metric"]): row for row in scores.rows(named=True)}
    slope, against_xt = figures.get(("dv", "calibration_slope")), figures.get(("xt", "net_xg_correlation"))
    if not slope or not against_xt or against_xt["lead_low"] is None:
        return False, f"Comparing moments in {title}: too few matches were held out to check the values."
    sound = slope["low"] <= ON_LEVEL[1] and slope["high"] >= ON_LEVEL[0] and against_xt["lead_high"] > 0
    lead = "about as well as"
    if against_xt["lead_low"] > 0:
        lead = "better than"
    elif against_xt["lead_high"] <= 0:
        lead = "worse than"
    return sound, (
        f"Comparing moments and teams in {title}. On matches that the model never saw, its values foresaw what "
        f"followed {lead} the ball's place alone. Where it expected 10 goals more, {10 * slope['value']:.1f} more came."
    )


def _ranks(profile: Row, title: str) -> tuple[bool, str]:
    if not profile.get("impact_repeats"):
        return False, f"Ranking the players of {title}: their impacts are not shown to repeat."
    reliability = profile["impact_reliability"]
    use = "Shortlisting players" if reliability >= DEPENDABLE else "A rough long list of players, and no more,"
    return (
        True,
        f"{use} in {title}. Ratings from two halves of their matches agree {reliability:.2f} out of 1.",
    )


def _policy(gain: Row, title: str) -> str:
    figure, low, high = (number(gain[f"goals_per_match{end}"]) for end in ("", "_low", "_high"))
    said = f"In {title}, our best estimate is {figure} goals a match, and it could be from {low} to {high}."
    said += " It assumes that opponents would not adapt."
    return said if gain["verdict"] == "gain" else f"{said} That is no clear gain."


def fitness_for_use(tables: dict[str, pl.DataFrame]) -> dict[str, list[str]]:
    uses, policies = [], []
    for season in tables["teams"].unique(SEASON, maintain_order=True).rows(named=True):
        title = f"{season['competition']} {season['season']}"
        mine = rows_of(
            {name: tables[name] for name in ("scorecard", "profiles", "policy_evaluation") if name in tables},
            season,
            SEASON,
        )
        if len(mine.get("scorecard", [])):
            uses.append(_values(mine["scorecard"], title))
        uses.append(_ranks(mine["profiles"].row(0, named=True), title))
        if gain := policy_gain(mine.get("policy_evaluation")):
            policies.append(_policy(gain, title))
    uses.append((True, "Finding moments to watch again. The video has the last word: the model sees no body shape."))
    uses.append(
        (
            False,
            "Adding up what better options would have gained, as goals lost; or comparing unlinked leagues.",
        )
    )
    return {
        "Use it for": [words for sound, words in uses if sound],
        "Do not use it for": [words for sound, words in uses if not sound],
        "What a better way of playing would gain": policies,
    }
