"""Both rewards, their episodes, and the returns that they add up to."""

import numpy as np
import polars as pl

from decision_value.pitch import Array


def possession_reward(delta_pv: Array, control: Array) -> Array:
    """R_p, Equation 4.2: a gain counts as far as the team controls the destination, a loss as far as it does not."""
    return np.where(delta_pv >= 0, delta_pv * control, delta_pv * (1 - control))


def thesis_reward(episodes: pl.DataFrame, delta_pv: Array, control: Array, turnover_cost: float) -> Array:
    """Equation 4.1. A clearance earns R_p, as the thesis's prose says."""
    kind = episodes["type"].to_numpy()
    return np.select(
        [kind == "shot", (kind == "clearance") | episodes["kept"].to_numpy()],
        [episodes["xg"].to_numpy(), possession_reward(delta_pv, control)],
        -turnover_cost,
    )


def goals_reward() -> pl.Expr:
    """The xG made before the spell's next decision; for its last, less the opponent's reply. They sum to `net_xg`."""
    return pl.col("net_xg") - pl.col("net_xg").shift(-1, fill_value=0).over("spell")


def discounted_returns(rewards: Array, terminal: Array, gamma: float) -> Array:
    """Each step's discounted reward to the end of its episode, whose steps are consecutive."""
    returns, later = np.zeros(len(rewards)), 0.0
    for row in range(len(rewards) - 1, -1, -1):
        later = returns[row] = rewards[row] + (0.0 if terminal[row] else gamma * later)
    return returns


def with_returns(decisions: pl.DataFrame, gamma: float) -> pl.DataFrame:
    """Add `terminal` and `realised_return` from `episode` and `reward`. An opponent's clearance may lie within one."""
    table = decisions.with_row_index("row").with_columns(terminal=pl.col("episode").is_last_distinct())
    table = table.sort("episode", "row")
    returns = discounted_returns(table["reward"].to_numpy(), table["terminal"].to_numpy(), gamma)
    return table.with_columns(realised_return=returns).sort("row").drop("row")
