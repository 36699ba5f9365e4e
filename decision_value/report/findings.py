"""A team's figure beside the average. One test decides the words, their grade and the marks on the maps."""

from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

from decision_value import pitch
from decision_value.estimation.intervals import Z
from decision_value.store.table_schema import Row

# Nine zones, or as many measures, give chance nine tries, so the 95% level is shared out among them (Bonferroni).
CLEAR = NormalDist().inv_cdf(1 - 0.025 / len(pitch.ZONES))
FEWEST_TEAMS = 3  # in a season; with two, half of the average is the team itself
FEWEST_CASES = 30  # such as corners or balls won, below which nothing is called clear


class Said(NamedTuple):
    """A sentence. Its `grade` is "clear" or "hint" if it says that a team differs, and `size` is by how much."""

    words: str
    grade: str = ""
    size: float = 0.0


class Finding(NamedTuple):
    """`margin` is half of the value's 95% interval. Without a league there is no `average`."""

    value: float
    average: float | None
    margin: float
    cases: int
    shown: Callable[[float], str]

    @classmethod
    def of(cls, row: Row, value: str, average: str | None, cases: int, shown: Callable[[float], str]) -> "Finding":
        return cls(row[value], row[average] if average else None, row[f"{value}_high"] - row[value], cases, shown)

    @property
    def lead(self) -> float:
        """Over the average, in standard errors. A difference too small to show in print is none."""
        if self.average is None or not self.margin or self.shown(self.value) == self.shown(self.average):
            return 0.0
        return Z * (self.value - self.average) / self.margin

    @property
    def grade(self) -> str:
        if abs(self.lead) > CLEAR and self.cases >= FEWEST_CASES:
            return "clear"
        return "hint" if abs(self.lead) > Z else ""

    def figures(self, of: str) -> str:
        """Such as "18% of them, against an average of 16%"."""
        own = self.shown(self.value)
        if self.average is None:
            return f"{own} {of}"
        average = self.shown(self.average)
        return f"{own} {of}, which is the average" if own == average else f"{own} {of}, against an average of {average}"

    def said(self, more: str, less: str, plain: str, of: str) -> Said:
        """Words that compare are used only where the test finds a difference."""
        words = plain if not self.grade else more if self.lead > 0 else less
        return Said(f"{words}: {self.figures(of)}.", self.grade, abs(self.lead))
