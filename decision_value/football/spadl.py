"""SPADL's names, the xT grid, and VAEP's features and formula, all from socceraction."""

import io
import warnings
from contextlib import redirect_stdout
from typing import Any

import pandas as pd
import polars as pl
from socceraction import spadl, xthreat
from socceraction.vaep import VAEP, formula

from decision_value import pitch
from decision_value.pitch import Array

_NAMES = {"type": spadl.config.actiontypes, "result": spadl.config.results, "bodypart": spadl.config.bodyparts}


def with_names(actions: pl.DataFrame) -> pl.DataFrame:
    """Add `type_name`, `result_name` and `bodypart_name` beside SPADL's ids."""
    return actions.with_columns(
        pl.col(f"{kind}_id").replace_strict(dict(enumerate(names))).alias(f"{kind}_name")
        for kind, names in _NAMES.items()
    )


def with_ids(actions: pl.DataFrame) -> pl.DataFrame:
    """Add SPADL's ids beside its names."""
    return actions.with_columns(
        pl.col(f"{kind}_name").replace_strict({name: code for code, name in enumerate(names)}).alias(f"{kind}_id")
        for kind, names in _NAMES.items()
    )


def name_of(kind: str, action: dict[str, Any]) -> str:
    """An action's "type", "result" or "bodypart", from its name or its id."""
    name = action.get(f"{kind}_name") or _NAMES[kind][int(action.get(f"{kind}_id", 0))]
    return _NAMES[kind][_NAMES[kind].index(name)]


def _own_side(actions: pl.DataFrame) -> pl.DataFrame:
    """The actions turned so that every team attacks x = 105."""
    sizes = {"start_x": pitch.LENGTH, "end_x": pitch.LENGTH, "start_y": pitch.WIDTH, "end_y": pitch.WIDTH}
    return actions.with_columns(
        pl.when("at_home").then(pl.col(name)).otherwise(size - pl.col(name)) for name, size in sizes.items()
    )


def fit_xt_grid(actions: pl.DataFrame) -> Array:
    """(16, 12) expected threat, indexed [x, y], from SPADL actions that say whether their team is `at_home`."""
    with redirect_stdout(io.StringIO()):
        grid = xthreat.ExpectedThreat().fit(_own_side(actions).to_pandas()).xT
    return grid[::-1].T.copy()


def vaep_features(actions: pl.DataFrame) -> Array:
    """socceraction's default features of each action and the two before it."""
    home_team_id = actions.filter("at_home")["team_id"].first()
    frame = actions.drop("at_home", "type_name", "result_name", "bodypart_name").to_pandas()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return VAEP().compute_features(pd.Series({"home_team_id": home_team_id}), frame).to_numpy(dtype="float32")


def vaep_values(actions: pl.DataFrame, scores: Array, concedes: Array) -> Array:
    """Each action's VAEP, from the chances of scoring and of conceding after it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return formula.value(actions.to_pandas(), pd.Series(scores), pd.Series(concedes))["vaep_value"].to_numpy()
