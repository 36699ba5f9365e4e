"""What each on-ball decision was worth, given where everyone stood.

>>> import decision_value
>>> results = decision_value.load("dv-home")
>>> results.teams
"""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from decision_value.results import Results


def load(home: str | Path | None = None, model: str = "production") -> "Results":
    """The tables, what-ifs, surfaces and plots of a home. `model` is a variant's name, a version or 'previous'."""
    from decision_value.results import Results  # here, so that `dv --help` imports nothing heavy

    return Results.open(home, model)
