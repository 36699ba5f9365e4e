"""How a step is declared: its scope, what it reads, and the checks of what it makes."""

import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from typing import Any

from decision_value.errors import BadFileError


class Scope(Enum):
    """How often a step is built."""

    MATCH = "match"  # once per match, shared by all models
    MODEL = "model"  # once per model version, from its own matches; new or corrected matches never outdate it
    MODEL_MATCH = "model and match"
    SUMMARY = "summary"  # once per model version, over all usable matches


class Until(StrEnum):
    """How far a run goes. Each includes those before it."""

    VALUES = "values"
    SCORECARD = "scorecard"
    REPORT = "report"


WRITTEN = object()  # in place of the content of a file that is in the step's folder already


@dataclass
class Output:
    """What a step made. A file's content is a table, named arrays (.npz), a JSON value, bytes or `WRITTEN`."""

    files: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    matches: dict[int, str] | None = None  # where these are not simply the matches of its inputs
    unread: dict[str, BadFileError] = field(
        default_factory=dict
    )  # of a match as it is read: the kinds of file that it did without
    warnings: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Step:
    """A function that makes some files of the store from those of other steps. `step` explains the fields."""

    build: Callable[..., Output]
    scope: Scope
    reads: tuple["Step", ...]
    reads_catalogue: bool
    until: Until | None
    revision: int
    by_season: bool
    in_pieces: bool
    sample: Callable[..., list[int]] | None
    checks: list["Check"] = field(default_factory=list)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process finds the step in its module, where it stands in its function's place."""
        return pkgutil.resolve_name, (f"{self.build.__module__}:{self.name}",)

    def __repr__(self) -> str:
        return f"<Step {self.name}>"

    @property
    def name(self) -> str:
        return self.build.__name__

    @property
    def group(self) -> str:
        return self.build.__module__.rpartition(".")[2]

    @property
    def description(self) -> str:
        return inspect.getdoc(self.build) or ""

    @property
    def per_match(self) -> bool:
        return self.scope in (Scope.MATCH, Scope.MODEL_MATCH)

    @property
    def reads_source(self) -> bool:
        """Whether it reads a match from its source, and so decides whether the match is usable."""
        return self.scope is Scope.MATCH and self.reads_catalogue

    def check(self, blocking: bool) -> Callable[[Callable[..., dict[int, str]]], "Check"]:
        """Declare a check of what this step made. Its function returns what is wrong with each offending match."""

        def declare(offenders: Callable[..., dict[int, str]]) -> Check:
            self.checks.append(Check(offenders, blocking))
            return self.checks[-1]

        return declare


@dataclass(frozen=True)
class Check:
    """A test of the data. While a blocking one fails, nothing is published."""

    offenders: Callable[..., dict[int, str]]
    blocking: bool

    @property
    def name(self) -> str:
        return self.offenders.__name__


def step(
    scope: Scope,
    *reads: Step,
    catalogue: bool = False,
    until: Until | None = None,
    revision: int = 1,
    by_season: bool = False,
    in_pieces: bool = False,
    sample: Callable[..., list[int]] | None = None,
) -> Callable[[Callable[..., Output]], Step]:
    """Declare a step, named after its function and described by its docstring.

    It can read the steps in `reads`, the catalogue if it says so, and nothing else. `until` names the first run that
    asks for it; steps without one are built when another needs them. Raise `revision` when a change to the code must
    outdate what the step stored.

    A summary that is made `by_season` sees one season at a time, and one with a `sample` only the matches which that
    names. Seasons are spread over the workers, unless the tables are too long to hand back and so come `in_pieces`.
    Its function, its checks and its `sample` each take a `Workspace`.
    """

    def declare(build: Callable[..., Output]) -> Step:
        return Step(build, scope, reads, catalogue, until, revision, by_season, in_pieces, sample)

    return declare
