"""What each on-ball decision was worth, given where everyone stood.

>>> import decision_value
>>> results = decision_value.load("dv-home")
>>> results.teams
"""

from pathlib import Path
from typing import TYPE_CHECKING

from decision_value import deferred

if TYPE_CHECKING:
    from decision_value.results import Results


def load(home: str | Path | None = None, model: str = "production") -> "Results":
    """The tables, what-ifs, surfaces and plots of a home. `model` is a variant's name, a version or 'previous'."""
    return deferred.Results.open(home, model)
