"""How a published table's columns are declared, and checked when it is written."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

Row = dict[str, Any]  # of a table, by column


class SchemaError(ValueError):
    """A step made a table that breaks its schema: a fault in the code, never in the user's data."""


@dataclass(frozen=True)
class Column:
    """A column's type, and what its values may be. A float is always finite."""

    dtype: Any
    nullable: bool = False
    among: tuple[str, ...] = ()
    bounds: tuple[float, float] | None = None

    @property
    def or_null(self) -> Self:
        return replace(self, nullable=True)

    def faults(self, values: pl.Series) -> Iterator[str]:
        if values.dtype != self.dtype:
            yield f"is {values.dtype}, not {self.dtype}"
            return
        if not self.nullable and values.has_nulls():
            yield "has nulls"
        if values.dtype.is_float() and not values.is_finite().all():
            yield "is not finite"
        if self.among and (strangers := set(values.drop_nulls().unique()) - set(self.among)):
            yield f"holds {min(strangers)!r}"
        if self.bounds and not values.is_between(*self.bounds).all():
            yield f"leaves the range {self.bounds[0]:g} to {self.bounds[1]:g}"


def one_of(values: Iterable[str]) -> Column:
    """Text from an enum or a fixed list. It is stored as plain text, so that users' joins and filters need no cast."""
    return Column(pl.String, among=tuple(map(str, values)))


def between(low: float, high: float) -> Column:
    return Column(pl.Float64, bounds=(low, high))


@dataclass(frozen=True)
class TableSchema:
    """`key` names the columns that tell one row from another."""

    key: list[str]
    columns: dict[str, Column]

    def empty(self) -> pl.DataFrame:
        return pl.DataFrame(schema={name: column.dtype for name, column in self.columns.items()})

    def known_columns(self, table: pl.DataFrame) -> pl.DataFrame:
        """The table without the columns that are not declared."""
        return table.select(name for name in self.columns if name in table.columns)

    def stamped(self, table: pl.DataFrame, stamps: dict[str, str]) -> pl.DataFrame:
        """The table with those of these constant columns that are declared."""
        return table.with_columns(**{name: pl.lit(text) for name, text in stamps.items() if name in self.columns})

    def conform(self, name: str, table: pl.DataFrame) -> pl.DataFrame:
        """The table in the declared order, with every number at full width. Raises SchemaError at any other fault."""
        if differing := set(table.columns) ^ set(self.columns):
            raise SchemaError(f"Table {name} and its schema differ in the columns {sorted(differing)}.")
        widened = pl.selectors.integer().cast(pl.Int64), pl.selectors.float().cast(pl.Float64)
        table = table.select(list(self.columns)).with_columns(widened)
        faults = [f"{title} {fault}" for title, column in self.columns.items() for fault in column.faults(table[title])]
        if not faults and table.select(self.key).is_duplicated().any():
            faults.append(f"two rows share their {', '.join(self.key)}")
        if faults:
            raise SchemaError(f"Table {name} breaks its schema: {'; '.join(faults)}.")
        return table
