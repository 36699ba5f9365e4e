"""The library's messages name the terminal's flags. In Dagster they name the launchpad's keys instead."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from decision_value.errors import DecisionValueError

_REWORDED = {
    r"`dv run --(retrain|prune|verify)`": r"the job `update` with `\1: true`",
    r"`dv run`": "the job `update`",
    r"--(retrain|prune|verify)\b": r"`\1: true`",
    r"--variant(?: NAME)?": "`variant`",
    r"`--until (\w+)`": r"`until: \1`",
    r"--(source|seed)\b": r"`\1`",
    r"--home\b": "`home` under `resources: store`",
}


def in_launchpad_words(message: str) -> str:
    for flag, key in _REWORDED.items():
        message = re.sub(flag, key, message)
    return re.sub(r"(^|\. )the job", r"\1The job", message)


@contextmanager
def explained() -> Iterator[None]:
    """Fail with the cause as the first thing shown. Dagster would open on a wrapper of its own."""
    try:
        yield
    except (DecisionValueError, OSError) as error:
        raise dg.Failure(in_launchpad_words(str(error)), allow_retries=False) from error
