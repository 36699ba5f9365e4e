"""socceraction's VAEP and xT, called as its docs show. Each job is a process of its own, and pays for its imports.

Its classifiers are LightGBM's, one of the three learners that it offers, with its own settings for the trees.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

SeasonKey = tuple[int, int]
Games = list[tuple[Any, Any]]  # each game, and its SPADL actions


def _converted(loader: Any, convert: Callable[..., Any], seasons: list[SeasonKey]) -> Iterator[tuple[Any, Any]]:
    for season in seasons:
        for _, game in loader.games(*season).iterrows():
            yield game, convert(loader.events(game.game_id), game.home_team_id)


def _fitted(games: Games) -> tuple[Any, Any]:
    import pandas as pd
    from socceraction import spadl, xthreat
    from socceraction.vaep import VAEP

    vaep = VAEP(nb_prev_actions=3)
    features = pd.concat(vaep.compute_features(*game) for game in games)
    labels = pd.concat(vaep.compute_labels(*game) for game in games)
    trees = {"n_estimators": 100, "max_depth": 3, "verbose": -1}
    vaep.fit(features, labels, "lightgbm", val_size=0, tree_params=trees, fit_params={})
    forwards = pd.concat(spadl.play_left_to_right(actions, game.home_team_id) for game, actions in games)
    return vaep, xthreat.ExpectedThreat(l=16, w=12).fit(forwards)


def _rate(vaep: Any, threat: Any, game: Any, actions: Any) -> None:
    from socceraction import spadl

    vaep.rate(game, actions)
    threat.rate(spadl.play_left_to_right(actions, game.home_team_id))


def trains_and_rates(folder: Path, train: list[SeasonKey], others: list[SeasonKey]) -> float:
    """On StatsBomb's events. Returns the seconds that do not count: none."""
    from socceraction.data.statsbomb import StatsBombLoader
    from socceraction.spadl.statsbomb import convert_to_actions

    loader = StatsBombLoader(getter="local", root=str(folder))
    learned, rest = (list(_converted(loader, convert_to_actions, seasons)) for seasons in (train, others))
    models = _fitted(learned)
    for game in learned + rest:
        _rate(*models, *game)
    return 0.0


def rates(folder: Path, season: SeasonKey) -> float:
    """On Wyscout's public events. Returns the seconds spent on a standing model, which do not count."""
    from socceraction.data.wyscout import PublicWyscoutLoader
    from socceraction.spadl.wyscout import convert_to_actions

    games = list(_converted(PublicWyscoutLoader(str(folder)), convert_to_actions, [season]))
    started = time.perf_counter()
    models = _fitted(games[:20])
    fitting = time.perf_counter() - started
    for game in games:
        _rate(*models, *game)
    return fitting


def seconds(job: Callable[..., float], *arguments: Any) -> float:
    started = time.perf_counter()
    with ProcessPoolExecutor(1, get_context("spawn"), warnings.simplefilter, ("ignore",)) as process:
        uncounted = process.submit(job, *arguments).result()
    return time.perf_counter() - started - uncounted
