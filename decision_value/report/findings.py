"""Where a team differs from its league. One test decides both the words and the marks on the maps."""

from statistics import NormalDist
from typing import NamedTuple

import polars as pl

from decision_value import pitch
from decision_value.estimation.intervals import Z
from decision_value.store.table_schema import Row

# Looking at nine zones gives chance nine tries, so the 95% level is shared out among them (Bonferroni).
CLEAR = NormalDist().inv_cdf(1 - 0.025 / len(pitch.ZONES))
FEWEST_TEAMS = 3  # in a season; with two, "other teams" would be one, and half of the average the team itself
_PLACES = (
    *("{own} right-back area", "the area in front of {own} goal", "{own} left-back area"),
    *("{own} right side of midfield", "central midfield", "{own} left side of midfield"),
    *("{own} right wing", "the area in front of {other} goal", "{own} left wing"),
)


class Question(NamedTuple):
    """One map: its table and column, whether more is better for the team, and what to say if it is more, or less."""

    title: str
    table: str
    value: str
    more_is_better: bool
    more: str
    less: str


QUESTIONS = {
    "choosing": Question("How well they choose", "zones", "advantage", True, "choose better", "choose worse"),
    "losing": Question(
        "How often they lose the ball",
        "zones",
        "turnover",
        False,
        "lose the ball more often",
        "lose the ball less often",
    ),
    "conceding": Question(
        "What opponents make of the ball", "conceded", "dv", False, "are more open", "give opponents less"
    ),
}


class Finding(NamedTuple):
    """One zone of one map. `merit` is in standard errors, and above zero where the team is the better for it."""

    question: str
    zone: str  # from the team's own side
    difference: float
    margin: float
    merit: float

    @property
    def grade(self) -> str:
        return "clear" if abs(self.merit) > CLEAR else "hint"

    def zone_for(self, opponent: bool) -> int:
        index = pitch.ZONES.index(self.zone)
        return len(pitch.ZONES) - 1 - index if opponent else index

    def words(self, opponent: bool = False) -> str:
        """For an `opponent`, the place is named from the reader's side of the pitch."""
        own, other = ("your", "their") if opponent else ("their", "the opponent's")
        place, asked = _PLACES[self.zone_for(opponent)].format(own=own, other=other), QUESTIONS[self.question]
        where = f"on {place}" if place.endswith(("wing", "side of midfield")) else f"in {place}"
        return f"They {asked.more if self.difference > 0 else asked.less} than other teams {where}."


def _finding(question: str, row: Row) -> Finding:
    asked = QUESTIONS[question]
    difference, margin = row[f"{asked.value}_vs_league"], row[f"{asked.value}_high"] - row[asked.value]
    certainty = Z * difference / margin if margin else 0.0
    return Finding(question, row["zone"], difference, margin, certainty if asked.more_is_better else -certainty)


def findings(tables: dict[str, pl.DataFrame]) -> list[Finding]:
    """Every zone of every map, from one team's rows, from the clearest strength to the clearest weakness."""
    found = [_finding(name, row) for name, asked in QUESTIONS.items() for row in tables[asked.table].rows(named=True)]
    return sorted(found, key=lambda finding: -finding.merit)


def worth_saying(found: list[Finding]) -> tuple[list[Finding], list[Finding]]:
    """Strengths and weaknesses, surest first: the clearest of each, and any other whose range leaves out the league."""
    sides = [f for f in found if f.merit > 0], [f for f in reversed(found) if f.merit < 0]
    strengths, weaknesses = (side[:1] + [f for f in side[1:] if abs(f.merit) > Z] for side in sides)
    return strengths, weaknesses


def zone_map(found: list[Finding], question: str, said: list[Finding], opponent: bool = False) -> Row:
    """What pitch.js draws. A zone is marked only if it is `said`, and with the same grade."""
    digits = 1 if question == "losing" else 2
    cells = [
        {
            "zone": finding.zone_for(opponent),
            "shade": round(max(-1, min(1, finding.merit / 4)), 2),
            "text": f"{100 * finding.difference:+z.{digits}f}".replace("-", "−"),
            "grade": finding.grade if finding in said else "",
        }
        for finding in found
        if finding.question == question
    ]
    return {"title": QUESTIONS[question].title, "question": question, "drawing": {"zones": cells}}
